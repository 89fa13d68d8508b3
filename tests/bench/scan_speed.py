"""Discovery beside `ps -e`, on a host with thousands of processes."""

import json
import sys

from bench import sources
from lab import clients, hardware, images, services
from lab.host import Host

COUNTS, ROUNDS = (1250, 2500, 5000), 7
CROWD = """
#include <stdlib.h>
#include <unistd.h>
int main(int count, char **words) {
    for (int left = atoi(words[1]); left--;)
        if (!fork()) for (;;) pause();
}
"""
# The time that sampling sleeps is the same for any number of processes, and passes beside the probes.
MEASURE = f"""
import json, resource, statistics, subprocess, time
from {sources.COLLECTION}.observe import workloads
workloads.GLANCE = 0.001
contenders = [workloads.discover, lambda: subprocess.run(["ps", "-e"], stdout=subprocess.DEVNULL, check=True)]
def timed(function):
    started = time.perf_counter()
    function()
    return time.perf_counter() - started
rounds = [[timed(each) for each in contenders] for _ in range({ROUNDS})]
peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)) / 1024
states = [each.state for each in workloads.discover().workloads]
print(json.dumps([*map(statistics.median, zip(*rounds)), peak, states]))
"""


def compare():
    with Host(images.GPU) as host:
        hardware.unregister(host, "mesa", "rusticl")
        services.install(host)
        services.spawn(host)
        clients.compile_program(host, "/opt/crowd", CROWD)
        each_process = []
        for before, count in zip((0, *COUNTS), COUNTS, strict=False):
            host.sh(f"/opt/crowd {count - before} >/dev/null 2>&1 </dev/null")
            ours, theirs, peak, found = json.loads(sources.run(host, MEASURE))
            print(
                f"{count} processes: discovery {ours * 1000:.0f} ms, ps -e {theirs * 1000:.0f} ms, "
                f"{ours / theirs:.1f} times as long, {peak:.0f} MiB (medians of {ROUNDS})"
            )
            each_process.append(ours / count)
    if found != ["on_cpu"] or ours > 3 * theirs or peak >= 50 or each_process[-1] > 1.5 * each_process[0]:
        sys.exit("FAILED: it must find the one job, in at most 3 times as long as ps -e and 50 MiB, and grow linearly")
