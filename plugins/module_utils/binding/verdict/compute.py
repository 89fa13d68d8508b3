"""The stage compute: kernels must run on a GPU, enough of them, and the command must fail without it."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Sequence

from ...apis.cuda import CUDA
from ...apis.opencl import OPENCL
from ...model.proof import BOUND, COMPUTE, FALLS_BACK, INCONCLUSIVE, MIXED, NOT_ON_GPU
from ..runs import Run
from . import cuda, fixes
from .evidence import (
    ALL_HIDDEN,
    BOTH_HIDDEN,
    DECOY,
    HIDDEN,
    LOOSE,
    STRICT,
    UNKNOWN,
    Answer,
    Demands,
    Evidence,
    unfinished,
    unseen,
    untraced,
)
from .kernels import all_work, did_instead, through, work

_LONGEST_NAME = 127
"""The tracer cuts a kernel's name there."""
_NAMES_SHOWN = 8
_WORST_FIRST = (FALLS_BACK, INCONCLUSIVE, BOUND)


def judge(evidence: Evidence, control: Run) -> Answer:
    """Each API that launched kernels on a GPU is taken away in turn."""
    of_opencl = replace(evidence, runs={name: through(run, OPENCL) for name, run in evidence.runs.items()})
    answers = [cuda.judge(evidence, control)] if work(through(control, CUDA), gpu=True) else []
    if work(through(control, OPENCL), gpu=True):
        answers.append(_without_the_gpu(of_opencl, through(control, OPENCL)))
    if answers:
        return _without_both(evidence, control) if _changed_api(evidence, control, answers) else _worst(answers)
    if not (control.blind and evidence.view.gpu_names):
        answer = _not_on_gpu(of_opencl, through(control, OPENCL))
        return (answer.verdict == NOT_ON_GPU and cuda.unseen_use(evidence, control)) or answer
    answer = _without_the_gpu(of_opencl, control)
    by_cuda = cuda.unseen_use(evidence, control) if answer.fallback == "no_opencl" else None
    return by_cuda if by_cuda and by_cuda.verdict != FALLS_BACK else answer


def only_software(evidence: Evidence, control: Run) -> Answer | None:
    """For a command that failed. One that sees through a software GPU, as the built-in workload does, is not broken."""
    view, trace = evidence.view, control.trace
    declined = not any(each.queues or each.type == "gpu" for each in trace.devices)
    if view.gpu_names or not (view.software_gpus and declined and (trace.device_queries or control.blind)):
        return None
    reason = f"The command {control.ending}. Its only GPU is {view.software_gpus[0]}, which runs on the CPU."
    return Answer(NOT_ON_GPU, reason, fixes.audit(control), telling=control)


def _worst(answers: Sequence[Answer]) -> Answer:
    worst = min(answers, key=lambda each: _WORST_FIRST.index(each.verdict))
    selections = {each.selection for each in answers}
    return replace(
        worst,
        reason=" ".join(each.reason for each in answers if each.verdict == worst.verdict),
        selection=next(each for each in (LOOSE, UNKNOWN, STRICT) if each in selections),
    )


def _changed_api(evidence: Evidence, control: Run, answers: Sequence[Answer]) -> bool:
    """Whether, denied one API, it reached a GPU through the other, as hashcat does."""
    used = {each.api for each in control.trace.computed_on(gpu=True)}
    denied = (evidence.runs[each.telling.name] for each in answers if each.telling and each.verdict == FALLS_BACK)
    return any(device.api not in used for run in denied for device in run.trace.computed_on(gpu=True))


def _without_both(evidence: Evidence, control: Run) -> Answer:
    run, when = evidence.run(BOTH_HIDDEN), "With no GPU through CUDA or OpenCL"
    if work(run, gpu=True) or (run.failed and control.trace.cuda_for_video):
        reason = "The command takes CUDA or OpenCL, and the two could not be taken away from its kernels alone."
        return Answer(INCONCLUSIVE, reason, "Tell the program which of them to use.")
    if did := did_instead(run, control) if run.failed else None:
        reason = f"{when}, the command {did}, and then {run.ending}: it fell back, and failed."
        return Answer(INCONCLUSIVE, reason, fixes.be_strict(control, COMPUTE), selection=LOOSE, telling=run)
    if run.failed:
        reason = f"The command launched {all_work(control)}. It takes CUDA or OpenCL, and with neither {run.ending}."
        return Answer(BOUND, reason)
    if not run.succeeded:
        return unfinished(run, when)
    reason = f"{when}, the command {run.ending}, so its caller would not notice the loss."
    return Answer(
        FALLS_BACK,
        reason,
        fixes.be_strict(control, COMPUTE),
        "cpu_runtime" if work(run, gpu=False) else "software",
        LOOSE,
        run,
    )


def shortfall(run: Run, demands: Demands) -> Answer | None:
    """Whether too little of a good run's work was seen on a GPU."""
    share = run.trace.gpu_share
    if share is not None and work(run, gpu=True) and share < demands.min_gpu_share:
        reason = (
            f"The command launched {all_work(run)}. The GPU's share of the launches or of their work items is "
            f"{math.floor(share * 1000) / 10:g}%, and min_gpu_share asks for {demands.min_gpu_share * 100:g}%."
        )
        fix = f"{fixes.be_strict(run, COMPUTE)} Do so in each part of it. If the split is meant, lower min_gpu_share."
        return Answer(MIXED, reason, fix, selection=LOOSE)
    lack = _lack(run, demands)
    if run.blind and (lack or (run.blind.at_work and work(run, gpu=True))):
        return unseen(
            run.blind.reason,
            f"The command launched {all_work(run) or 'nothing that was seen'}, and may have done more",
        )
    fix = fixes.move(run, COMPUTE, "Move the missing steps to the GPU; a profile lists those that are there.")
    return Answer(MIXED, lack, fix) if lack else None


def _lack(run: Run, demands: Demands) -> str | None:
    if run.trace.launches(gpu=True) < (demands.min_kernels or 0):
        return f"The command launched {all_work(run)}, and min_kernels asks for {demands.min_kernels:,} on a GPU."
    ran = sorted({kernel.name for device in run.trace.computed_on(gpu=True) for kernel in device.kernels})
    missing = [name for name in demands.kernels if not any(_is_called(name, each) for each in ran)]
    more = f" and {len(ran) - _NAMES_SHOWN} more" if len(ran) > _NAMES_SHOWN else ""
    return f"No GPU ran {', '.join(missing)}, only {', '.join(ran[:_NAMES_SHOWN])}{more}." if missing else None


def _is_called(name: str, kernel: str) -> bool:
    """C++ spells detect as _Z6detectPf."""
    return kernel == name[:_LONGEST_NAME] or (kernel.startswith("_Z") and f"{len(name)}{name}" in kernel)


def _not_on_gpu(evidence: Evidence, control: Run) -> Answer:
    if answer := untraced(control, COMPUTE, "No kernel was seen on a GPU"):
        return answer
    elsewhere, offered = work(control, gpu=False), control.trace.devices
    gpu_offered = any(each.type == "gpu" for each in offered)
    if elsewhere:
        fix = fixes.be_strict(control, COMPUTE) if gpu_offered or evidence.view.gpu_names else fixes.audit(control)
        return Answer(NOT_ON_GPU, f"The command launched {elsewhere}, and none on a GPU.", fix, selection=LOOSE)
    if answer := cuda.without_a_kernel(control):
        return answer
    if not (evidence.view.gpu_names or gpu_offered) and (control.trace.runtimes or not evidence.view.cuda_libraries):
        reason = "The command succeeded although no runtime offers a GPU."
        return Answer(NOT_ON_GPU, reason, fixes.audit(control), telling=control)
    if not control.trace.runtimes:
        # It may have reached the GPU by a way that the tracer does not know. Then it will miss the runtime.
        hidden = evidence.run(HIDDEN)
        if not (hidden.succeeded or hidden.problem) and evidence.repeated(control).succeeded:
            reason = f"The tracer saw no OpenCL, yet without the GPU runtime it {hidden.ending}."
            return Answer(INCONCLUSIVE, reason, "To go by exit codes alone, set trace to false.", telling=hidden)
        fix = f"{fixes.turn_on(control, COMPUTE)} If it only decodes or encodes on the GPU, say so in stages."
        reason = "The command succeeded, and none of its processes used OpenCL or asked CUDA to compute."
        return Answer(NOT_ON_GPU, reason, fix, telling=control)
    names = ", ".join(each.name for each in offered) or "no device"
    reason = f"The command was offered {names}, and {control.ending} without a kernel."
    feed = "Give it input that makes it compute, and time to start on that."
    fix = fixes.turn_on(control, COMPUTE, feed) if gpu_offered else fixes.audit(control)
    return Answer(NOT_ON_GPU, reason, fix, telling=control)


def _without_the_gpu(evidence: Evidence, control: Run) -> Answer:
    hidden = evidence.run(HIDDEN)
    leaked = [each.name for each in hidden.trace.devices if each.type == "gpu"]
    if leaked:
        reason = f"{leaked[0]} could not be hidden: the command found another runtime for it."
        return Answer(INCONCLUSIVE, reason, "Leave the command one runtime for its GPU.")
    if hidden.succeeded:
        return _falls_back(evidence, control, hidden)
    if not hidden.failed:
        return unfinished(hidden, "With the GPU runtime hidden")
    did = did_instead(hidden, control)
    if did:
        reason = f"With the GPU runtime hidden, the command {did}, and then {hidden.ending}: it fell back, and failed."
        return Answer(INCONCLUSIVE, reason, fixes.be_strict(control, COMPUTE), selection=LOOSE, telling=hidden)
    if control.blind and work(control, gpu=False) and not work(control, gpu=True):
        seen = f"The command needs the GPU runtime, but all that was seen is {work(control, gpu=False)}"
        return unseen(control.blind.reason, seen)
    decoy = _decoy(evidence, control)
    if decoy and decoy.succeeded:
        reason = f"Offered only CPU devices, the command {decoy.ending}: it can do without the GPU."
        return Answer(FALLS_BACK, reason, fixes.be_strict(control, COMPUTE), "no_opencl", LOOSE, decoy)
    did = f"launched {all_work(control)}" if work(control, gpu=True) else "works"
    return Answer(
        BOUND, f"The command {did}, and without the GPU runtime {hidden.ending}.", selection=_selection(decoy)
    )


def _falls_back(evidence: Evidence, control: Run, hidden: Run) -> Answer:
    on_cpu = work(hidden, gpu=False)
    needs_a_runtime = bool(on_cpu)
    if not on_cpu and hidden.blind and evidence.view.cpu_libraries:
        needs_a_runtime = evidence.run(ALL_HIDDEN).failed
    how = f" and launched {on_cpu}" if on_cpu else "" if hidden.stopped else f" after {hidden.seconds:.1f} s"
    reason = f"With the GPU runtime hidden, the command {hidden.ending}{how}, so its caller would not notice the loss."
    answer = Answer(FALLS_BACK, reason, fixes.be_strict(control, COMPUTE), "cpu_runtime", LOOSE, hidden)
    if needs_a_runtime:
        return answer
    return replace(answer, fallback="no_opencl", selection=_selection(_decoy(evidence, control)))


def _decoy(evidence: Evidence, control: Run) -> Run | None:
    """The run with the same devices, all disguised as CPUs. None where the disguise cannot reach all of the command."""
    if not work(control, gpu=True) or (control.blind and control.blind.at_work):
        return None
    decoy = evidence.run(DECOY)
    return None if work(decoy, gpu=True) else decoy


def _selection(decoy: Run | None) -> str:
    """A program that declines a CPU device and carries on has not insisted on a GPU either."""
    if not decoy:
        return UNKNOWN
    if decoy.succeeded or any(each.queues for each in decoy.trace.devices):
        return LOOSE
    return (
        STRICT if decoy.failed and decoy.trace.device_queries and not (decoy.blind and decoy.blind.at_work) else UNKNOWN
    )
