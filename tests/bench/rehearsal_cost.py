"""What a rehearsal adds to a run: `true` in one, against `true` without, in turns."""

import subprocess
import sys

from bench import sources
from lab import busy
from lab.host import Host

TARGET = 0.3
MEASURE = f"""
import statistics, sys, time
from dataclasses import replace
from {sources.COLLECTION}.binding import runs
from {sources.COLLECTION}.binding.command import prepared
from {sources.COLLECTION}.binding.supervisor import Conditions
from {sources.COLLECTION}.system import mounts
from {sources.COLLECTION}.trace.tracer import Tracer

def seconds(command):
    started = time.perf_counter()
    assert runs.run("control", command, Conditions(Tracer())).succeeded
    return time.perf_counter() - started

defaults = dict(cmd="true", timeout=60, max_written_mib=2048)
with prepared(defaults) as plain, prepared(dict(defaults, unit=sys.argv[1] or None)) as command:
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
    done = subprocess.run([sys.executable, "-c", MEASURE, ""], stdout=subprocess.PIPE, check=True)
    return report("A command", done.stdout)


def in_the_lab():
    with busy.with_gpu(Host) as host:
        busy.define(
            host, {"job": "DynamicUser=yes\nStateDirectory=job\nSystemCallFilter=@system-service\nExecStart=true"}
        )
        host.sh("for n in $(seq 50); do mount -m -t tmpfs more /mnt/$n; done")
        met = [
            report(what, sources.run(host, MEASURE, unit)) for what, unit in (("A command", ""), ("A service", "job"))
        ]
    if not all(met):
        sys.exit("FAILED")
