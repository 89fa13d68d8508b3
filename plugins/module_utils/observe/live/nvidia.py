"""NVIDIA's processes, from NVML in a child, since a sick driver makes that library hang."""

from __future__ import annotations

import os
from dataclasses import dataclass
from statistics import mean
from typing import Any, Callable, Iterator, Mapping, Sequence

from ...child import jobs
from ...child.channel import Channel
from ...model.workload import STAGES
from ...probe import nvml
from ...system import files
from ..linker import Linker
from .scan import Process
from .use import Use

_ORDER = ("compute", "decode", "encode")


def concerns(process: Process) -> bool:
    return process.has_cuda_context or any(each.vendor == "nvidia" for each in process.libraries)


@dataclass(frozen=True)
class Answer:
    gpus: Sequence[Mapping[str, Any]] = ()
    problem: str | None = None
    """Why a GPU, or every GPU, is missing from the answer."""

    def uses(self, process: Process) -> Iterator[Use]:
        holding = [gpu for gpu in self.gpus if process.pid in gpu["pids"]]
        for gpu in holding:
            rows = [row[1:] for row in gpu["samples"] or () if row[0] == process.pid] or [[0] * len(STAGES)]
            load = None if gpu["samples"] is None else dict(zip(_ORDER, map(mean, zip(*rows))))
            yield Use(f"nvml {process.pid} {gpu['address']}", "NVML", gpu["address"], load, any(map(any, rows)))
        if not holding and self.problem and concerns(process):
            yield Use("nvml", doubt=f"It has loaded NVIDIA's libraries, and NVML does not tell: {self.problem}.")
        elif not holding and process.has_cuda_context:
            why = "Some drivers list other pids inside a container: audit the host."
            yield Use("nvml", doubt=f"It maps /dev/nvidia-uvm, as a context does, and NVML does not list it. {why}")


def call(report: Callable[[Channel, str], None], timeout: float) -> tuple[list[Mapping[str, Any]], str | None]:
    """The GPUs that a child reports with the library's path, or why there is no report."""
    path = Linker.of(os.environ).find(nvml.LIBRARY)
    if not path:
        return [], f"{nvml.LIBRARY} is not installed"
    unsafe = files.insecurity(path) if os.geteuid() == 0 else None
    if unsafe:
        return [], f"root does not load what others can change, and {unsafe}"
    outcome = jobs.run(jobs.Job(lambda channel: report(channel, path), timeout))
    gpus = outcome.get("gpus")
    return ([], f"the process that asked {outcome.ending}") if gpus is None else (gpus, None)


def ask(until: float, timeout: float) -> Answer:
    gpus, problem = call(lambda channel, path: nvml.report(channel, path, until), timeout)
    error = next((gpu["error"] for gpu in gpus if "error" in gpu), problem)
    return Answer([gpu for gpu in gpus if "pids" in gpu], error)
