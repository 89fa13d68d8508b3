"""A healthy, guarded service with a low limit on processes: how often it starts, and how long the guard takes."""

import sys
import time

from lab import hardware, images
from lab.host import Host

STARTS, TARGET = 100, 1
SERVICE = "[Unit]\nStartLimitIntervalSec=0\n[Service]\nUser=lone\nLimitNPROC=16\nExecStart=sleep 600\n"


def _cpu_seconds(host):
    return int(host.sh("systemctl show --value -p CPUUsageNSec system.slice")) / 1e9


def _measure(host, name):
    """The seconds and the CPU's seconds for one start, and how many started."""
    began, cpu = time.perf_counter(), _cpu_seconds(host)
    start = f"systemctl restart {name} 2>/dev/null && echo up"
    started = host.sh(f"for _ in $(seq {STARTS}); do {start}; done; systemctl stop {name}").count("up")
    seconds, cpu = (time.perf_counter() - began) / STARTS, (_cpu_seconds(host) - cpu) / STARTS
    print(f"{name}: {started} of {STARTS} starts under LimitNPROC=16, {seconds:.2f} s each, {cpu:.2f} s of CPU time")
    return seconds, cpu, started


def count_starts():
    """Mesa's two runtimes and PoCL stay registered beside the GPU's, since the loader opens each."""
    with Host(images.SYSTEM, systemd=True) as host:
        hardware.fit(host, hardware.NVIDIA)
        hardware.install_runtime(host, hardware.NVIDIA)
        host.add_lone_account("lone")
        for name in ("plain", "guarded"):
            host.write(f"/etc/systemd/system/{name}.service", SERVICE)
        assert "refusal" not in host.guard(units=["guarded"], vendors=["nvidia", "pocl"], reload=True)
        (plain, plain_cpu, _), (guarded, guarded_cpu, started) = (_measure(host, name) for name in ("plain", "guarded"))
        print(f"The guard adds {guarded - plain:.2f} s, and {guarded_cpu - plain_cpu:.2f} s of CPU time.")
        if started < STARTS:
            sys.exit("FAILED:\n" + host.sh("journalctl -o cat -t opencl-guard | sort | uniq -c"))
        if guarded - plain > TARGET:
            sys.exit(f"FAILED: the target is {TARGET} s, on a machine that does nothing else.")
