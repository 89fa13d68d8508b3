"""What a rehearsal adds to a run: `true` in one, against `true` without, in turns."""

import subprocess
import sys

from lab import busy
from lab.host import ROOT, Host

TARGET = 0.3
MEASURE = """
import statistics, sys, time
from dataclasses import replace
from module_utils.binding import runs
from module_utils.binding.command import prepared
from module_utils.binding.supervisor import Conditions
from module_utils.system import mounts
from module_utils.trace.tracer import Tracer

def seconds(command):
    started = time.perf_counter()
    assert runs.run("control", command, Conditions(Tracer())).succeeded
    return time.perf_counter() - started

defaults = {"cmd": "true", "timeout": 60, "max_written_mib": 2048}
with prepared(defaults) as plain, prepared({**defaults, "unit": sys.argv[1] or None}) as command:
    assert command.isolated
    turns = [(seconds(command), seconds(replace(plain, no_namespace="none is wanted"))) for _ in range(15)]
print(*map(statistics.median, zip(*turns)), len(mounts.visible()))
"""


def report(what, printed):
    inside, outside, mounts = map(float, printed.split())
    print(f"{what}, {mounts:.0f} mounts: {inside:.3f} s against {outside:.3f} s (it may add {TARGET} s); medians of 15")
    return inside - outside <= TARGET


def here():
    """On this machine, as root."""
    done = subprocess.run([sys.executable, "-c", MEASURE, ""], cwd=ROOT / "plugins", stdout=subprocess.PIPE, check=True)
    return report("A command", done.stdout)


def in_the_lab():
    with busy.with_gpu(Host) as host:
        busy.define(
            host, {"job": "DynamicUser=yes\nStateDirectory=job\nSystemCallFilter=@system-service\nExecStart=true"}
        )
        host.diagnose()  # This brings the collection there.
        host.write("/run/measure.py", MEASURE)
        host.sh("for n in $(seq 50); do mount -m -t tmpfs more /mnt/$n; done")
        met = [
            report(what, host.sh(f"python3 /run/measure.py '{unit}'"))
            for what, unit in (("A command", ""), ("A service", "job"))
        ]
    if not all(met):
        sys.exit("FAILED")
