"""What the CPU's samples say against a stage of a proof."""

from __future__ import annotations

from dataclasses import replace

from ...cpu import rule
from ...cpu.libraries import FRAMEWORK
from ...cpu.reading import KERNEL
from ...model.proof import COMPUTE, INCONCLUSIVE, MIXED, NOT_ON_GPU, STAGES
from ..runs import Run
from . import fixes, stages
from .evidence import USUAL_SHARE, Answer, Demands

_LEAST_SECONDS = {COMPUTE: 0.3, FRAMEWORK: 2.0, KERNEL: 4.0}
"""After its first kernel, Python may still import and must end, and hashcat has the kernel clear much memory."""
_MOVE_IT = "Move that work to the GPU or, if it is meant to be on the CPU, accept it with max_cpu_cores."


def weigh(run: Run, demands: Demands, *more: str) -> rule.Weighing:
    """For the required stages, and any more. Where the tracer was blind, the GPU may have worked for any of them."""
    required = [*demands.stages, *more]
    context = rule.Context(
        required,
        at_work=[each for each in STAGES if stages.on_gpu(run, each) or (run.blind and each in required)],
        at_rest=STAGES if run.reading.gpu_rested and not run.blind else (),
        accepted=demands.max_cpu_cores,
        split_is_meant=demands.min_gpu_share < USUAL_SHARE,
        least_seconds=_LEAST_SECONDS,
    )
    return rule.weigh(run.reading, context)


def shortfall(run: Run, stage: str, demands: Demands) -> Answer | None:
    weighed = weigh(run, demands, stage)
    if stage in weighed.on_cpu:
        reason = f"Most of the work of its stage {stage} was on the CPU: {weighed.on_cpu[stage]}."
        return Answer(MIXED, reason, fixes.move(run, stage, _MOVE_IT))
    if stage in weighed.doubtful:
        reason = (
            f"The command used {rule.cores_text(weighed.cpu.cores)}, for work or for waiting. {weighed.cpu.unknown}"
        )
        return Answer(INCONCLUSIVE, reason, "Let the CPU be sampled, or accept those cores with max_cpu_cores.")
    return None


def explained(answer: Answer, run: Run, stage: str, demands: Demands) -> Answer:
    """A stage that was not on the GPU, with where it was."""
    instead = weigh(run, demands, stage).on_cpu.get(stage) if answer.verdict == NOT_ON_GPU else None
    return replace(answer, reason=f"{answer.reason} It spent {instead}.") if instead else answer
