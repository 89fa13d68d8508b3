"""Run a command once under the tracer, and lay out what it did."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Iterator, Mapping

from ..apis.cuda import CUDA
from ..apis.registry import APIS
from ..binding import runs
from ..binding.command import prepared
from ..binding.runs import Run
from ..binding.supervisor import Conditions
from ..binding.verdict.decision import short_lived
from ..errors import Refusal
from ..model.profile import Profile
from ..model.proof import DECODE, ENCODE
from ..observe import registrations
from ..observe.linker import Linker
from ..trace.layout import BlindSpot, Option
from ..trace.tracer import Tracer
from . import advice, figures
from .chain import Chain, with_video_copies
from .timeline import chrome_trace

_UNSEEN = {
    BlindSpot.COMMAND_BUFFERS: "The command may use command buffers, whose kernels and copies the tracer does not see.",
    BlindSpot.UNIFIED_SHARED_MEMORY: (
        "The command may copy through Intel's unified shared memory, which the tracer does not see."
    ),
    BlindSpot.TABLE_FULL: "The command has more kernels, boundaries, maps or allocations than the tracer keeps apart.",
    BlindSpot.VA_UNSEEN_COPIES: (
        "The command may copy frames with Quick Sync's own kernels, or into VA-API's buffers, "
        "which the tracer does not see."
    ),
    BlindSpot.CUDA_UNSEEN_COPIES: (
        "The command copies in a way of CUDA's that the tracer does not count, such as managed memory or a graph."
    ),
    BlindSpot.OTHER_VIDEO_API: "FFmpeg was given a -hwaccel that the tracer does not follow.",
}


def profile(options: Mapping[str, Any]) -> Profile:
    """What opencl_profile returns for its options."""
    tracer = Tracer.received(options)
    if tracer.problem:
        raise Refusal(f"Nothing can be profiled, because there is no tracer: {tracer.problem}.")
    wanted = Option.COPIES
    wanted |= Option.DEVICE_TIME if options["device_time"] else Option.NONE
    wanted |= Option.TIMELINE if options["timeline"] else Option.NONE
    with prepared(options) as command:
        icds = registrations.observe(command.environment, Linker.of(command.environment))
        done = runs.run(
            "profile", command, Conditions(tracer, wanted, (), [icd.library for icd in icds if icd.library])
        )
    result = lay_out(done, options)
    exposed = [f"{each.message} {each.fix}" for each in runs.exposure(command)]
    return replace(result, unchecked=[*result.unchecked, *exposed], scope=runs.scope(command))


def lay_out(done: Run, options: Mapping[str, Any]) -> Profile:
    trace = with_video_copies(done.trace)
    done = replace(done, trace=trace)
    frames = options.get("frames") or trace.frames(DECODE) or trace.frames(ENCODE) or None
    busy = (each for each in trace.devices if each.launches or any(tally.count for tally in each.moved.values()))
    chain = Chain(trace, [figures.of_device(each, frames) for each in busy], frames)
    unseen = list(_unseen(done))
    blank = done.blind if not (chain.devices or trace.frames(DECODE) or trace.frames(ENCODE)) else None
    failure = _failure(done, options.get("duration"))
    problems = (
        [f"Nothing was seen, because {blank.reason}."] if blank else [failure, *_over_budget(chain, unseen, options)]
    )
    crossed = (each for device in chain.devices for each in device.boundaries if each.h2d.count or each.d2h.count)
    result = Profile(
        problem=" ".join(filter(None, problems)) or None,
        way=chain.way,
        frames=frames,
        crossings=chain.crossings,
        copies_per_frame=chain.copies_per_frame,
        round_trips=chain.round_trips,
        advice=[] if blank else advice.advise(chain, done.seconds, succeeded=not failure, all_seen=not unseen),
        unchecked=[*unseen, *(_untimed(done) if options.get("device_time") else ())],
        last_lines=done.last_lines if failure else (),
        devices=chain.devices,
        boundaries=sorted(crossed, key=lambda each: each.h2d.bytes + each.d2h.bytes, reverse=True),
        run=done.outline(),
        timeline=chrome_trace(trace) if options.get("timeline") else None,
    )
    return result if options.get("detail", True) else replace(result, devices=(), boundaries=(), run=None)


def _failure(done: Run, duration: float | None) -> str | None:
    if not done.succeeded:
        cause = done.problem or f"The command {done.ending}. {done.lack or ''}".strip()
        return f"{cause} The figures are those of what it did until then."
    return f"The command {short_lived(done, duration)}." if duration and not done.stopped else None


def _over_budget(chain: Chain, unseen: list[str], options: Mapping[str, Any]) -> Iterator[str]:
    """A budget that cannot be checked is not met."""
    on_gpu = chain.gpus or chain.engine(DECODE) or chain.engine(ENCODE)
    for name, figure, what in (
        ("max_copies_per_frame", chain.copies_per_frame, "copies a frame"),
        ("max_round_trips", chain.round_trips, "round trips"),
    ):
        if options.get(name) is None:
            continue
        if not on_gpu:
            yield f"{name} cannot be checked: no work was seen on a GPU."
        elif figure is None and not chain.frames:
            yield f"{name} cannot be checked without the number of frames. Set frames."
        elif figure is not None and figure > options[name]:
            yield f"The command makes {figure:,g} {what}, and {name} allows {options[name]:g}."
        elif unseen:
            yield f"{name} cannot be checked. {unseen[0]}"


def _unseen(done: Run) -> Iterator[str]:
    if done.blind:
        yield f"Work may be missing, because {done.blind.reason}."
    yield from (sentence for spot, sentence in _UNSEEN.items() if done.trace.has(spot))
    for api in (APIS[name] for name in done.trace.apis if not APIS[name].traced):
        yield f"The command loaded a driver for {api.title}, which the tracer does not follow."
    stray = sum(each.copied.bytes for each in done.trace.engines if not each.frames)
    if stray:
        yield f"{figures.size(stray)} crossed through CUDA or VA-API for no decoder or encoder, and is left out."


def _untimed(done: Run) -> Iterator[str]:
    for device in done.trace.devices:
        if device.api == CUDA.name:
            yield f"device_time is not taken for CUDA's work on {device.name}."
        elif not figures.clock_is_believable(device):
            yield f"The clock of {device.name} gives times that cannot be true, so they are left out."
