"""The CPU's samples: what they cost a running job, and whether they are right."""

import os
import statistics
import subprocess
import sys
import time
from collections import Counter

from ansible_collections.gpuhost.opencl.plugins.module_utils.cpu import running
from bench import sources
from lab import images
from lab.host import Host

TURNS, MOST_COST, MOST_POINTS = 60, 0.01, 10
# It counts its rounds for a quarter of a second, each time that it is asked.
COUNTER = """
import sys, time
for _ in sys.stdin:
    rounds, until = 0, time.perf_counter() + 0.25
    while time.perf_counter() < until:
        rounds += sum(range(200)) > 0
    print(rounds, flush=True)
"""
TRANSCODE = "ffmpeg -v error -f lavfi -i testsrc2=size=1280x720 -vf gblur,scale=960:540 -c:v libx264 -f null -"


def cost():
    """The share by which a job that never waits gets slower while it is sampled. The two take turns."""
    with subprocess.Popen([sys.executable, "-c", COUNTER], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:

        def rounds(sampled):
            watch = running.Watch({job.pid}) if sampled else None
            os.write(job.stdin.fileno(), b"\n")
            done = int(job.stdout.readline())
            return done if not watch or watch.end().spent else sys.exit("FAILED: nothing was sampled")

        slowdown = statistics.median(1 - rounds(True) / rounds(False) for _ in range(TURNS))
    print(f"Sampling slows a job by {slowdown:.2%}, as the median of {TURNS} pairs (the target is 1%).")
    return slowdown < MOST_COST


def shares(pid, meanwhile=lambda: time.sleep(2)):
    """Percent, by library."""
    watch, found = running.Watch({pid}), Counter()
    meanwhile()
    spent = watch.end().spent
    for each in spent:
        found[os.path.basename(each.library)] += 100 * each.seconds / sum(each.seconds for each in spent)
    return found


def agree(what, ours, others):
    gap = max(abs(share - others[name]) for name, share in ours.most_common(5))
    print(f"{what}: the five busiest libraries differ by at most {gap:.1f} points (the target is {MOST_POINTS}).")
    print(*(f"  {name}: {share:.0f} and {others[name]:.0f}" for name, share in ours.most_common(5)), sep="\n")
    return gap <= MOST_POINTS


PERF = images.Image("perf", images.APPS, f"{images.INSTALL} linux-perf; {images.TIDY}")
BESIDE_PERF = f"""
import re, subprocess, sys
from collections import Counter
from bench.cpu_samples import agree, cost, shares
job = subprocess.Popen({TRANSCODE.split()}, stdin=subprocess.DEVNULL)
subprocess.run(["sleep", "2"])
record = f"perf record -q -e cpu-clock -o /tmp/perf -p {{job.pid}} sleep 3"
ours = shares(job.pid, lambda: subprocess.run(record.split(), check=True))
job.kill()
report = subprocess.check_output("perf report -i /tmp/perf --sort dso --stdio", shell=True, text=True)
rows = re.findall(r"(?m)^ +([0-9.]+)% +(\\S+)", report.replace("[kernel.kallsyms]", "kernel"))
sys.exit(not all([agree("Against perf", ours, Counter({{name: float(share) for share, name in rows}})), cost()]))
"""


def in_the_lab():
    with Host(PERF) as host:
        print(sources.run(host, BESIDE_PERF), end="")
