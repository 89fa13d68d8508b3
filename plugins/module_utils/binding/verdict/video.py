"""The stages decode and encode: a GPU must handle the frames, and the command must fail where it cannot."""

from __future__ import annotations

from ...apis.registry import APIS, ways_to_ask
from ...apis.vaapi import VAAPI
from ...model.proof import BOUND, DECODE, FALLS_BACK, INCONCLUSIVE, MIXED, NOT_ON_GPU, NOTHING
from ...model.video import Video
from ...trace.layout import BlindSpot
from ...trace.record import Trace
from ..runs import Run
from . import fixes
from .evidence import (
    ABILITIES,
    LOOSE,
    STRICT,
    UNKNOWN,
    Answer,
    Demands,
    Evidence,
    Wanted,
    counted,
    unfinished,
    unseen,
    untraced,
)

_NOISE, _CPU_NOISE = 1.2, 0.1
"""By which factor, and by how many seconds, the CPU time of like runs differs."""


def decoy_run(stage: str) -> str:
    return f"{stage}_decoy"


def hidden_run(stage: str) -> str:
    return f"{stage}_hidden"


def work(run: Run, stage: str) -> str:
    """Such as "decoded 10 frames with NVDEC"; empty if there was none."""
    busy = [each for each in run.trace.engines_of(stage) if each.frames]
    frames = " and ".join(f"{counted(each.frames, 'frame')} with {APIS[each.api].title}" for each in busy)
    return frames and f"{stage}d {frames}"


def judge(evidence: Evidence, control: Run, stage: str) -> Answer:
    if not control.trace.frames(stage):
        return _not_on_gpu(evidence, control, stage)
    decoy = evidence.run(decoy_run(stage))
    refusing = f"With a driver that refuses to {stage} the stream"
    if decoy.succeeded and not decoy.trace.frames(stage):
        answer = _carried_on(decoy, control, stage, refusing)
        return (answer.fallback == NOTHING and _in_software(evidence, control, stage)) or answer
    if not (decoy.failed or decoy.succeeded):
        return unfinished(decoy, refusing)
    hidden = evidence.run(hidden_run(stage))
    if hidden.trace.frames(stage) or decoy.succeeded:
        reason = (
            f"The video driver could not be taken away: the command still {work(hidden, stage) or work(decoy, stage)}."
        )
        return Answer(INCONCLUSIVE, reason, "Leave the command one video driver for its GPU.")
    if hidden.succeeded:
        return _carried_on(hidden, control, stage, f"With the driver that {stage}s hidden")
    if not hidden.failed:
        return unfinished(hidden, f"With the driver that {stage}s hidden")
    selection = STRICT if any(each.refused for each in decoy.trace.engines_of(stage)) else UNKNOWN
    return Answer(BOUND, f"The command {work(control, stage)}, and without that {hidden.ending}.", selection=selection)


def _in_software(evidence: Evidence, control: Run, stage: str) -> Answer | None:
    """GStreamer's decodebin does nothing with a driver that refuses, and takes a software decoder with no driver."""
    hidden = evidence.run(hidden_run(stage))
    answer = _carried_on(hidden, control, stage, f"With the driver that {stage}s hidden")
    return answer if hidden.succeeded and not hidden.trace.frames(stage) and answer.fallback != NOTHING else None


def _carried_on(run: Run, control: Run, stage: str, when: str) -> Answer:
    """Without the GPU, a command may do the work in software, or leave it undone."""
    fix = fixes.be_strict(control, stage)
    worked = run.cpu_seconds is None or run.cpu_seconds > _NOISE * (control.cpu_seconds or 0) + _CPU_NOISE
    if worked or run.blind or stage in run.trace.software_codecs:
        reason = f"{when}, the command {run.ending}, so its caller would not notice the loss."
        return Answer(FALLS_BACK, reason, fix, "software", LOOSE, run)
    reason = (
        f"{when}, the command did nothing without a word: it {run.ending}, with no frame {stage}d on the GPU, and no "
        f"sign of a software {stage}r."
    )
    return Answer(FALLS_BACK, reason, fix, NOTHING, LOOSE, run)


def shortfall(evidence: Evidence, run: Run, stage: str, demands: Demands) -> Answer | None:
    """Whether too few of a good run's frames were seen on a GPU."""
    done, failed = run.trace.frames(stage), _failed(run.trace, stage)
    if stage == DECODE and run.trace.hwaccel_unserved:
        lack = f"{counted(run.trace.hwaccel_unserved, 'run')} of FFmpeg with -hwaccel decoded nothing on a GPU"
    elif done < demands.min_gpu_share * (done + failed):
        lack = f"the driver failed on {counted(failed, 'other')}"
    elif run.blind and run.blind.at_work:
        return unseen(run.blind.reason, f"The command {work(run, stage)}, and may have done more")
    elif stage in demands.stages and done < (demands.frames or 0):
        lack = f"frames asks for {demands.frames:,}"
    else:
        return None
    return Answer(
        MIXED, f"The command {work(run, stage)}, but {lack}.{_abilities(evidence, stage)}", _other_stream(run, stage)
    )


def _failed(trace: Trace, stage: str) -> int:
    return sum(each.failed for each in trace.engines_of(stage))


def _abilities(evidence: Evidence, stage: str) -> str:
    if evidence.abilities is None:
        raise Wanted(ABILITIES)
    told = {each.pci_address: _able(each, stage) for each in evidence.abilities}
    if len(set(told.values())) == 1:
        return "".join(f" The GPU {able}." for able in set(told.values()) if able)
    return "".join(f" The GPU at {address} {able}." for address, able in told.items() if able)


def _able(gpu: Video, stage: str) -> str | None:
    """None where that is not known."""
    if gpu.fault == "untried" or (stage != DECODE and gpu.encode is None):
        return None
    if gpu.fault:
        return f"has no working video driver ({gpu.fault}), and an audit says why"
    sizes = next(iter(gpu.largest.get(stage, {}).items()), None)
    limit = f" ({sizes[0]} up to {sizes[1][0]}x{sizes[1][1]})" if sizes else ""
    return f"can {stage} {', '.join(gpu.formats(stage)) or 'nothing'}{limit}"


def _other_stream(run: Run, stage: str) -> str:
    return f"Use a codec, depth, chroma and size that the GPU can {stage}. {fixes.be_strict(run, stage)}"


def _not_on_gpu(evidence: Evidence, control: Run, stage: str) -> Answer:
    trace, nothing = control.trace, f"No frame was seen to be {stage}d on a GPU"
    if control.blind:
        return unseen(control.blind.reason, nothing)
    if answer := untraced(control, stage, nothing):
        return answer
    if _failed(trace, stage):
        reason = f"The video driver failed to {stage} all {counted(_failed(trace, stage), 'picture')}."
        stop = " FFmpeg needs -xerror to stop there." if trace.ffmpegs else ""
        fix = f"Look in the kernel's log for why the driver fails.{stop}"
        return Answer(NOT_ON_GPU, reason, fix, telling=control)
    if trace.wanted(stage):
        reason = (
            f"The command asked to {stage} on the GPU, and no frame was {stage}d there.{_abilities(evidence, stage)}"
        )
        return Answer(NOT_ON_GPU, reason, _other_stream(control, stage), selection=LOOSE, telling=control)
    # NVENC's library brings NVDEC's along.
    loaded = [each for each in trace.engines if each.library and each.api != VAAPI.name]
    if any(each.stage == stage for each in loaded) and not any(each.hooked for each in loaded):
        reason = f"{nothing}. The command loaded NVIDIA's library, and the tracer saw no call of it."
        return Answer(INCONCLUSIVE, reason, "If the program links that library, build it without -fno-plt and -z now.")
    if stage == DECODE and trace.has(BlindSpot.OTHER_VIDEO_API):
        reason = f"{nothing}. FFmpeg was given a -hwaccel that the tracer does not follow."
        return Answer(INCONCLUSIVE, reason, f"Use {ways_to_ask(stage)}, or leave decode out of stages.")
    reason = f"The command never asked to {stage} on a GPU.{_abilities(evidence, stage)}"
    return Answer(NOT_ON_GPU, reason, fixes.turn_on(control, stage))
