"""Probe the runtimes for a plan, without mending the host by it.

Loaded by root, NVIDIA's library creates a /dev/nvidia-uvm that is missing. The next look would then find it there, and
plan nothing for the next boot. So where it is missing, the probes get a copy of /dev.
"""

from __future__ import annotations

import os
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import Iterator, Mapping

from ..judge.rule import Case
from ..model.snapshot import UNKNOWN, Snapshot
from ..observe import host, probing
from ..observe.vantage import Vantage
from ..system import atomic, commands, linux, login, proc


def lacks_uvm_node(snapshot: Snapshot) -> bool:
    driven = any(gpu.kernel_driver == "nvidia" for gpu in snapshot.gpus)
    return driven and all(node.path != "/dev/nvidia-uvm" for node in snapshot.machine.nodes)


@contextmanager
def _own_device_folder() -> Iterator[None]:
    with atomic.scratch() as copy, ExitStack() as back:
        folder, mounts = os.open(".", os.O_PATH), os.open(proc.path("self", "ns/mnt"), os.O_RDONLY)
        back.callback(os.close, folder)
        back.callback(os.close, mounts)
        back.callback(os.fchdir, folder)
        with suppress(PermissionError):  # A root that may not mount, as in a container, may not make nodes either.
            linux.unshare(linux.CLONE_NEWNS)
            back.callback(linux.setns, mounts)
            linux.mount("none", "/", linux.MS_REC | linux.MS_SLAVE)
            linux.mount("none", copy, 0, b"tmpfs")
            commands.run("cp", "--archive", "--one-file-system", "/dev/.", copy)
            linux.mount(copy, "/dev", linux.MS_BIND)
        yield


def probe(survey: Snapshot, environment: Mapping[str, str], compute: bool) -> Snapshot:
    with ExitStack() as stack:
        if lacks_uvm_node(survey) and os.geteuid() == 0:
            stack.enter_context(_own_device_folder())
        return host.probed(survey, probing.Probes(survey, environment, host.PROBE_TIMEOUT, compute))


def observe(probed: bool) -> Snapshot:
    environment = login.environment()
    survey = host.survey(Vantage(environment))
    return probe(survey, environment, compute=False) if probed else survey


def planned_device_works(case: Case) -> bool:
    survey = observe(probed=False)
    wanted = [runtime for runtime in survey.runtimes if runtime.vendor in (*case.plan.vendors, UNKNOWN)]
    tried = Case(probe(replace(survey, runtimes=wanted), login.environment(), compute=True), case.plan)
    return any(map(tried.usable_from, case.plan.vendors))


def create_device_nodes() -> None:
    """As NVIDIA means it to happen: root loads the runtime."""
    host.observe(login.environment(), compute=False)
