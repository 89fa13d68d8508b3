"""Compute through CUDA. It offers no CPU device, so a program is strict if it fails whenever it is denied the GPU."""

from __future__ import annotations

from typing import Iterator

from ...apis.cuda import CUDA
from ...model.proof import BOUND, COMPUTE, FALLS_BACK, INCONCLUSIVE, NOT_ON_GPU
from ..runs import Run
from . import fixes
from .evidence import LOOSE, STRICT, UNKNOWN, Answer, Evidence, unfinished, unseen
from .kernels import did_instead, through, work

DECOY, HIDDEN = "cuda_decoy", "cuda_hidden"
RUNTIME_DECOY, KERNEL_DECOY = "cuda_runtime_decoy", "cuda_kernel_decoy"
_WHEN = {
    DECOY: "With a CUDA driver that has no device",
    HIDDEN: "With CUDA's driver hidden",
    RUNTIME_DECOY: "With no device for CUDA's runtime",
    KERNEL_DECOY: "With a CUDA driver that refuses its kernels",
}
_NOT_SERVED = "why NVIDIA's driver does not serve it"


def judge(evidence: Evidence, control: Run) -> Answer:
    """For a command that launched kernels through CUDA."""
    selection = UNKNOWN
    for name in _denials(control):
        run = evidence.run(name)
        if answer := _unless_it_failed(run, control):
            return answer
        if run.trace.cuda.refused and not run.blind and (name == KERNEL_DECOY or not control.trace.cuda_for_video):
            selection = STRICT
    reason = f"The command launched {work(through(control, CUDA), gpu=True)}, and without CUDA {run.ending}."
    return Answer(BOUND, reason, selection=selection)


def _denials(control: Run) -> Iterator[str]:
    """NVDEC and NVENC need CUDA too. A command may fail for their sake, so then it is also denied its kernels alone."""
    decoys_reach_it = not (control.blind and control.blind.at_work)
    if decoys_reach_it:
        yield DECOY
    yield HIDDEN
    if decoys_reach_it and control.trace.cuda_for_video:
        if control.trace.cuda.asked_by_runtime:
            yield RUNTIME_DECOY
        yield KERNEL_DECOY


def _unless_it_failed(run: Run, control: Run) -> Answer | None:
    when, leaked = _WHEN[run.name], work(through(run, CUDA), gpu=True)
    fix = fixes.be_strict(control, COMPUTE, CUDA.name)
    if leaked and run.name != RUNTIME_DECOY:
        reason = f"CUDA could not be taken away: the command still launched {leaked}."
        return Answer(INCONCLUSIVE, reason, "Leave the command one copy of libcuda.so.1.")
    if run.succeeded:
        on_cpu = run.trace.launches(gpu=False) > control.trace.launches(gpu=False)
        how = f" and launched {work(run, gpu=False)}" if on_cpu else ""
        reason = f"{when}, the command {run.ending}{how}, so its caller would not notice the loss."
        return Answer(
            FALLS_BACK,
            reason,
            fix,
            "cpu_runtime" if on_cpu else "software",
            LOOSE,
            run,
        )
    if not run.failed:
        return unfinished(run, when)
    if did := did_instead(run, control):
        reason = f"{when}, the command {did}, and then {run.ending}: it fell back, and failed."
        return Answer(INCONCLUSIVE, reason, fix, selection=LOOSE, telling=run)
    return None


def without_a_kernel(control: Run) -> Answer | None:
    """For a command that launched nothing on a GPU. None if it never asked CUDA to compute."""
    trace, loaded = control.trace, CUDA.name in control.trace.apis
    if loaded and trace.cuda.sought and not trace.cuda.hooked:
        reason = "No kernel was seen on a GPU. The command loaded CUDA's driver, and the tracer saw no call of it."
        return Answer(INCONCLUSIVE, reason, "If the program links libcuda, build it without -fno-plt and -z now.")
    if not trace.asked_cuda:
        return None
    audit = fixes.audit(control, _NOT_SERVED, CUDA.name)
    if not loaded:
        what, fix = "looked for CUDA's driver and could not load it", audit
    elif trace.cuda.error:
        what, fix = f"asked for CUDA, which failed to start with error {trace.cuda.error}", audit
    else:
        feed = "Put its work on the CUDA device, and give it input and time to start on that."
        what, fix = "started CUDA", fixes.turn_on(control, COMPUTE, feed, CUDA.name)
    reason = f"The command {what}, and {control.ending} without a kernel."
    return Answer(NOT_ON_GPU, reason, fix, telling=control)


def unseen_use(evidence: Evidence, control: Run) -> Answer | None:
    """For a command that does without OpenCL's GPUs. None if the tracer saw all of it, or there is no CUDA."""
    if not (control.blind and evidence.view.cuda_libraries):
        return None
    hidden = evidence.run(HIDDEN)
    what = "The command needs CUDA, and whether for kernels or only for video is not known"
    return _unless_it_failed(hidden, control) or unseen(control.blind.reason, what)
