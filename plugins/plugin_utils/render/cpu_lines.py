"""The work that workloads and proved commands do on the CPU, in words."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Collection, Iterator

from ...module_utils.model.cpu import Cpu
from ...module_utils.model.proof import BOUND
from ...module_utils.model.workload import COMPUTE, IDLE, NO_GPU, ON_CPU, ON_GPU, PROCESS, STAGES, Workload
from ..outcome.host import HostOutcome, ProofOutcome

_SOFTWARE_STAGE, _BESIDE_THE_GPU = 0.1, 1.0
"""The cores from which a stage is worth a line: one that no GPU does, and the glue around one that a GPU does."""


@dataclass(frozen=True)
class Line:
    name: str
    """The same on each host."""
    text: str
    cpu: Cpu


def cores(count: float) -> str:
    figure = f"{count:,.0f}" if count >= 10 else f"{round(count, 2):.2g}"
    return f"{figure} core{'' if figure == '1' else 's'}"


def of(host: HostOutcome) -> Iterator[Line]:
    """A bystander, which has only listed the devices, is left out."""
    for workload in host.workloads:
        cpu, bystander = workload.cpu, workload.state == NO_GPU and not workload.declared
        if cpu and (cpu.misplaced or (not bystander and _has_work(cpu, _on_gpu(workload)))):
            name = workload.name if workload.kind == PROCESS else workload.label
            yield Line(name, ", ".join(filter(None, [_said(cpu), _gpu(workload)])), cpu)
    for proof in host.proofs:
        if proof.cpu and (proof.cpu.misplaced or _has_work(proof.cpu, _bound(proof))):
            yield Line(f"proof of {proof.name}", _said(proof.cpu), proof.cpu)


def by_stage(cpu: Cpu) -> str:
    stages = ", ".join(f"{stage} {each:.2f}" for stage, each in cpu.by_stage.items() if each)
    return cores(cpu.cores) + (f" ({stages})" if stages else "") + (f". {cpu.unknown}" if cpu.unknown else "")


def _said(cpu: Cpu) -> str:
    return cpu.summary or f"{cores(cpu.cores)} on the CPU"


def _has_work(cpu: Cpu, on_gpu: Collection[str]) -> bool:
    return any(cpu.stages.get(each, 0) >= (_BESIDE_THE_GPU if each in on_gpu else _SOFTWARE_STAGE) for each in STAGES)


def _bound(proof: ProofOutcome) -> list[str]:
    return [name for name, stage in proof.stages.items() if stage.verdict == BOUND]


def _on_gpu(workload: Workload) -> list[str]:
    """Light work shows as no load, so a workload that holds a GPU and does no video there computes there."""
    seen = [each for each in STAGES if workload.stages.get(each) in (ON_GPU, IDLE) or getattr(workload.load, each)]
    return seen or ([COMPUTE] if workload.state in (ON_GPU, IDLE) else [])


def _gpu(workload: Workload) -> str:
    """Empty where the driver does not tell."""
    loads = [percent for percent in vars(workload.load).values() if percent is not None]
    if max(loads, default=0) >= 1:
        return f"GPU at {max(loads):.0f}%"
    if workload.state not in (IDLE, ON_CPU, NO_GPU):
        return ""
    return "GPU idle" if loads else "" if workload.gpus or workload.state == IDLE else "no GPU"
