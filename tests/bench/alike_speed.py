"""An audit of forty instances with the same view, against one: units of a template, and containers of an image."""

import statistics
import sys
import time

from lab import docker, hardware, services
from lab.host import Host

MANY, ROUNDS = 40, 3


def _seconds(host, entry, count):
    times = []
    for _round in range(ROUNDS):
        started = time.perf_counter()
        facts = host.facts(workloads=[entry])
        times.append(time.perf_counter() - started)
        if [each["state"] for each in facts["workloads"]] != ["on_gpu"] * count or facts["status"] != "ok":
            sys.exit(f"FAILED: not all of {count} were found on the GPU: {facts['findings']} {facts['unchecked']}")
    return statistics.median(times)


def compare():
    with Host(docker.IMAGE, systemd=True) as host:
        docker.set_up(host, hardware.NVIDIA)
        services.define(host, "cam@", CAMERA="%i")

        def start_units(numbers):
            services.start(host, *(f"cam@{number}" for number in numbers))

        def start_containers(numbers):
            for number in numbers:
                docker.run(host, f"cam{number}", f"{docker.devices(hardware.NVIDIA)} -e CAMERA={number}")

        ratios = []
        for kind, name, start in (("unit", "cam@*", start_units), ("container", "cam*", start_containers)):
            start([0])
            one = _seconds(host, {kind: name}, 1)
            start(range(1, MANY))
            many = _seconds(host, {kind: name}, MANY)
            ratios.append(many / one)
            print(
                f"1 {kind}: {one:.1f} s. {MANY}: {many:.1f} s, {many / one:.2f} times (medians of {ROUNDS})", flush=True
            )
            host.sh("systemctl stop 'cam@*'")
    if max(ratios) > 2:
        sys.exit("FAILED: forty must cost at most twice one")
