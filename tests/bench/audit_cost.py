"""The CPU time of the playbook `audit`, beside a play that has only the opencl_facts task."""

import json
import resource
import statistics
import tempfile
from pathlib import Path

from lab.host import BIN, inventory, run_ansible

HOSTS, ROUNDS, TARGET = 50, 3, 1.2
# Those of the processes that the host's init has reaped, and of those that still run, with their children.
HOST_TICKS = "cat /proc/[0-9]*/stat | sed 's/.*) //' | awk '{ sum += $12 + $13 + $14 + $15 } END { print sum }'"


def cpu_seconds(host, *argv):
    """On the controller, and on the host."""

    def now():
        own = resource.getrusage(resource.RUSAGE_CHILDREN)
        return own.ru_utime + own.ru_stime, int(host.sh(HOST_TICKS)) / 100

    before = now()
    run = run_ansible(BIN / "ansible-playbook", *argv)
    assert run.code == 0, run.output
    return [end - start for start, end in zip(before, now(), strict=True)]


def compare(host):
    """One lab host stands under all the names. The two take turns."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        login = ["-i", inventory(folder, {f"host{number}": host for number in range(HOSTS)}), "-u", "guest"]
        plain = [{"hosts": "all", "gather_facts": False, "tasks": [{"gpuhost.opencl.opencl_facts": {}}]}]
        (folder / "plain.json").write_text(json.dumps(plain))
        audit = ["gpuhost.opencl.audit", "-e", f"opencl_report_dir={folder}"]
        rounds = [
            (cpu_seconds(host, folder / "plain.json", *login), cpu_seconds(host, *audit, *login)) for _ in range(ROUNDS)
        ]
    for title, part in (("controller and hosts", sum), ("controller alone", lambda seconds: seconds[0])):
        facts, whole = (statistics.median(part(each[side]) for each in rounds) for side in (0, 1))
        print(f"{HOSTS} hosts, {title}: {whole:.1f} s of CPU against {facts:.1f} s, {whole / facts:.2f} times")
    print(f"The target is {TARGET}. These are medians of {ROUNDS} rounds.")
