"""The facts of a sick host, with its experiments, beside those of the same host when it is healthy."""

import shlex
import statistics
import sys
import time

from lab import clients, hardware, services
from lab.findings import codes

ROUNDS, TARGET = 5, 3
TIMED = 'TIMEFORMAT="%U %S"; { time "$@"; } 2>/run/cpu'
SUSPECTS = "LD_LIBRARY_PATH=/opt " + " ".join(f"CUDA_SETTING_{number}=1" for number in range(8))
STATES = {
    "healthy": ("", set()),
    "no device": ("PICKY=none", {"no_gpu_device"}),
    "no context": ("PICKY=memory", {"kernel_failed", "no_gpu_device"}),
    "no context, and nine variables to try": (f"PICKY=memory {SUSPECTS}", {"kernel_failed", "no_gpu_device"}),
}


def compare(host):
    """The states take turns, without Ansible's own time, which would flatter the ratio. The first round warms up."""
    host.write("/opt/picky.c", clients.source("picky.c"))
    hardware.install_runtime(host, hardware.NVIDIA, '-DEXTENSION="/opt/picky.c"')
    services.install(host)
    times, cpu_times = ({name: [] for name in STATES} for _kind in range(2))
    for _round in range(ROUNDS + 1):
        for name, (variables, errors) in STATES.items():
            started = time.perf_counter()
            facts = host.diagnose(env=f"{variables} bash -c {shlex.quote(TIMED)} -")
            times[name].append(time.perf_counter() - started)
            cpu_times[name].append(sum(map(float, host.sh("cat /run/cpu").split())))
            if codes(facts, "error") != errors:
                sys.exit(f"FAILED: {name} gave {facts['findings']}")
    for kind, measured in {"Time": times, "CPU time": cpu_times}.items():
        medians = {name: statistics.median(each[1:]) for name, each in measured.items()}
        for name, seconds in medians.items():
            print(f"{kind}, {name}: {seconds:.2f} s, {seconds / medians['healthy']:.1f} times the healthy host's")
    print(f"These are medians of {ROUNDS}. The target is at most {TARGET} times.")
