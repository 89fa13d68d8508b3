"""The stage compute: kernels must run on a GPU, enough of them, and the command must fail without it."""

from __future__ import annotations

import math
from dataclasses import replace

from ...model.proof import BOUND, FALLS_BACK, INCONCLUSIVE, MIXED, NOT_ON_GPU
from ..runs import Run
from .evidence import (
    ALL_HIDDEN,
    DECOY,
    HIDDEN,
    LOOSE,
    MANUAL,
    STRICT,
    UNKNOWN,
    Answer,
    Demands,
    Evidence,
    counted,
    unfinished,
    unseen,
)

_BE_STRICT = f"Make the program ask for a device of type GPU, and exit with an error if there is none. See {MANUAL}."
_AUDIT = "Audit the host as the command's account, to see why it is offered no GPU."
_LONGEST_NAME = 127
"""The tracer cuts a kernel's name there."""
_NAMES_SHOWN = 8
_CPU_NOISE = 1.0
"""Seconds."""


def work(run: Run, *, gpu: bool) -> str:
    """Empty if there was none."""
    return " and ".join(f"{counted(each.launches, 'kernel')} on {each.name}" for each in run.trace.computed_on(gpu=gpu))


def _all_work(run: Run) -> str:
    return " and ".join(filter(None, [work(run, gpu=True), work(run, gpu=False)]))


def judge(evidence: Evidence, control: Run) -> Answer:
    if work(control, gpu=True) or (control.blind and evidence.view.gpu_names):
        return _without_the_gpu(evidence, control)
    return _not_on_gpu(evidence, control)


def shortfall(run: Run, demands: Demands) -> Answer | None:
    """Whether too little of a good run's work was seen on a GPU."""
    share = run.trace.gpu_share
    if share is not None and work(run, gpu=True) and share < demands.min_gpu_share:
        reason = (
            f"The command launched {_all_work(run)}. The GPU's share of the launches or of their work items is "
            f"{math.floor(share * 1000) / 10:g}%, and min_gpu_share asks for {demands.min_gpu_share * 100:g}%."
        )
        fix = "Make each part of the program select a GPU by type. If the split is meant, lower min_gpu_share."
        return Answer(MIXED, reason, fix, selection=LOOSE)
    lack = _lack(run, demands)
    if run.blind and (lack or (run.blind.at_work and work(run, gpu=True))):
        return unseen(
            run.blind.reason,
            f"The command launched {_all_work(run) or 'nothing that was seen'}, and may have done more",
        )
    fix = "Move the missing steps to the GPU; a profile lists those that are there. In OpenCV, that takes a UMat."
    return Answer(MIXED, lack, fix) if lack else None


def _lack(run: Run, demands: Demands) -> str | None:
    if run.trace.launches(gpu=True) < (demands.min_kernels or 0):
        return f"The command launched {_all_work(run)}, and min_kernels asks for {demands.min_kernels:,} on a GPU."
    ran = sorted({kernel.name for device in run.trace.computed_on(gpu=True) for kernel in device.kernels})
    missing = [name for name in demands.kernels if name[:_LONGEST_NAME] not in ran]
    more = f" and {len(ran) - _NAMES_SHOWN} more" if len(ran) > _NAMES_SHOWN else ""
    return f"No GPU ran {', '.join(missing)}, only {', '.join(ran[:_NAMES_SHOWN])}{more}." if missing else None


def _not_on_gpu(evidence: Evidence, control: Run) -> Answer:
    elsewhere, offered = work(control, gpu=False), control.trace.devices
    gpu_offered = any(each.type == "gpu" for each in offered)
    if elsewhere:
        fix = _BE_STRICT if gpu_offered or evidence.view.gpu_names else _AUDIT
        return Answer(NOT_ON_GPU, f"The command launched {elsewhere}, and none on a GPU.", fix, selection=LOOSE)
    if not evidence.view.gpu_names and not gpu_offered:
        reason = "The command succeeded although no runtime offers a GPU."
        return Answer(NOT_ON_GPU, reason, _AUDIT, telling=control)
    if not control.trace.runtimes:
        # It may have reached the GPU by a way that the tracer does not know. Then it will miss the runtime.
        hidden = evidence.run(HIDDEN)
        if not (hidden.succeeded or hidden.problem) and evidence.repeated(control).succeeded:
            reason = f"The tracer saw no OpenCL, yet without the GPU runtime it {hidden.ending}."
            return Answer(INCONCLUSIVE, reason, "To go by exit codes alone, set trace to false.", telling=hidden)
        fix = "Turn OpenCL on in the program. If it only decodes or encodes on the GPU, say so in stages."
        return Answer(NOT_ON_GPU, "The command succeeded, and none of its processes used OpenCL.", fix, telling=control)
    names = ", ".join(each.name for each in offered) or "no device"
    reason = f"The command was offered {names}, and {control.ending} without a kernel."
    fix = "Give it input that makes it compute, and time to start on that." if gpu_offered else _AUDIT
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
    did = _did_instead(hidden, control)
    if did:
        reason = f"With the GPU runtime hidden, the command {did}, and then {hidden.ending}: it fell back, and failed."
        return Answer(INCONCLUSIVE, reason, _BE_STRICT, selection=LOOSE, telling=hidden)
    if control.blind and work(control, gpu=False) and not work(control, gpu=True):
        seen = f"The command needs the GPU runtime, but all that was seen is {work(control, gpu=False)}"
        return unseen(control.blind.reason, seen)
    decoy = _decoy(evidence, control)
    if decoy and decoy.succeeded:
        reason = f"Offered only CPU devices, the command {decoy.ending}: it can do without the GPU."
        return Answer(FALLS_BACK, reason, _BE_STRICT, "no_opencl", LOOSE, decoy)
    did = f"launched {_all_work(control)}" if work(control, gpu=True) else "works"
    return Answer(
        BOUND, f"The command {did}, and without the GPU runtime {hidden.ending}.", selection=_selection(decoy)
    )


def _did_instead(hidden: Run, control: Run) -> str | None:
    """The signs that a run fell back before it failed, for instance at a time limit of its own."""
    if _leans_on_cpu(hidden) > _leans_on_cpu(control):
        return f"launched {work(hidden, gpu=False)}" if work(hidden, gpu=False) else "took a CPU device"
    if (hidden.cpu_seconds or 0) > 2 * (control.cpu_seconds or 0) + _CPU_NOISE:
        return f"worked on for {hidden.cpu_seconds:.1f} s of CPU time, against {control.cpu_seconds or 0:.1f} s with it"
    return None


def _leans_on_cpu(run: Run) -> tuple[int, bool]:
    return run.trace.launches(gpu=False), any(each.queues for each in run.trace.devices if each.type != "gpu")


def _falls_back(evidence: Evidence, control: Run, hidden: Run) -> Answer:
    on_cpu = work(hidden, gpu=False)
    needs_a_runtime = bool(on_cpu)
    if not on_cpu and hidden.blind and evidence.view.cpu_libraries:
        needs_a_runtime = evidence.run(ALL_HIDDEN).failed
    how = f" and launched {on_cpu}" if on_cpu else "" if hidden.stopped else f" after {hidden.seconds:.1f} s"
    reason = f"With the GPU runtime hidden, the command {hidden.ending}{how}, so its caller would not notice the loss."
    answer = Answer(FALLS_BACK, reason, _BE_STRICT, "cpu_runtime", LOOSE, hidden)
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
