"""What deserves a warning, though it does not change the verdict."""

from __future__ import annotations

from typing import Iterator, Mapping

from ...model.proof import BOUND, COMPUTE, DECODE, ENCODE, MIXED, NOT_ON_GPU, Remark
from ..runs import Run
from . import cuda
from .evidence import DECOY, HIDDEN, Answer, Demands, Evidence, counted

# Generous prices in CPU seconds, so that a program whose work is on the GPU stays well below their sum.
_START, _KERNEL, _LAUNCH, _WORK_ITEM, _FRAME = 0.5, 0.1, 0.005, 5e-8, 0.02
_LONGEST_PRELUDE, _PRELUDE_FOR_A_CORE = 2.0, 0.3
"""A pool of threads, such as numpy's, spins on every core as it starts."""
_NOISE = 1.2


def of(evidence: Evidence, control: Run, answers: Mapping[str, Answer], demands: Demands) -> Iterator[Remark]:
    for stage in (DECODE, ENCODE):
        if stage in answers and stage not in demands.stages and answers[stage].verdict in (NOT_ON_GPU, MIXED):
            fix = f"{answers[stage].fix} To make this a failure, add {stage} to stages."
            yield Remark(f"{stage}_on_cpu", answers[stage].reason, fix)
    if COMPUTE not in answers:
        return
    if COMPUTE not in demands.stages and answers[COMPUTE].verdict in (NOT_ON_GPU, MIXED):
        fix = f"{answers[COMPUTE].fix} To make this a failure, add {COMPUTE} to stages."
        yield Remark("compute_on_cpu", answers[COMPUTE].reason, fix)
    if answers[COMPUTE].verdict == BOUND and not (control.blind or demands.min_kernels or demands.kernels):
        run = min(control, evidence.repeated(control), key=_own_cpu_seconds)
        if _own_cpu_seconds(run) > _explained(run, evidence):
            yield Remark(
                "little_gpu_work",
                f"The command used {run.cpu_seconds:.1f} s of CPU time, and launched only "
                f"{counted(run.trace.launches(gpu=True), 'kernel')} on the GPU. Most of its work may be on the CPU.",
                "Say in min_kernels or kernels what must run on the GPU. In OpenCV, only a UMat reaches it.",
            )


def _own_cpu_seconds(run: Run) -> float:
    return (run.cpu_seconds or 0) - run.trace.setup_cpu_seconds


def _explained(run: Run, evidence: Evidence) -> float:
    """The runs without the GPU show what the program takes to get as far as asking for one."""
    denied = (HIDDEN, DECOY, cuda.DECOY)
    measured = max(_own_cpu_seconds(evidence.runs[name]) for name in denied if name in evidence.runs)
    prelude = min(_NOISE * measured, _LONGEST_PRELUDE + _PRELUDE_FOR_A_CORE * evidence.view.cores)
    on_devices = sum(
        _KERNEL * len(each.kernels) + _LAUNCH * each.launches + _WORK_ITEM * each.work_items
        for each in run.trace.devices
    )
    return _START + prelude + on_devices + _FRAME * sum(each.frames for each in run.trace.engines)
