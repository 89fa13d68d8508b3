"""The one rule for proofs and for running workloads: a stage is on the CPU when most of its work is. Pure.

docs/reference/cpu.md says from which measurements the thresholds come.
"""

from __future__ import annotations

import os
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Callable, Collection, Iterable, Mapping, Sequence

from ..model.cpu import DRIVER, Cpu, LibraryTime
from ..model.proof import COMPUTE, DECODE, ENCODE, STAGES
from . import attribution, libraries
from .attribution import Part
from .libraries import CODEC, CPU_RUNTIME, FILTER, FRAMEWORK
from .reading import KERNEL, UNSAMPLED, Reading

GLUE = 1 / 3
"""The cores that a thread may spend around the work that it gives a GPU."""
HEARTBEAT = 0.1
"""The cores that a service may use at rest, and FFmpeg in software filters, which are no glue."""
_PLAINLY = 0.05
"""The cores from which a codec or a CPU runtime is at work. Neither is ever glue."""
_CORES_FOR_A_GPU = 4
"""A GPU that is busy all the time is taken to do at least the work of this many."""
_WAITING = 2.5
"""The most cores that a process was seen to spend on waiting for a GPU and copying, with a margin."""
_LIBRARIES_SHOWN, _TELLING_SHARE = 10, 0.02


@dataclass(frozen=True)
class Context:
    """What is known of the GPU's side, and what the operator accepts."""

    required: Collection[str]
    at_work: Collection[str] = ()
    """The stages for which a GPU was seen to work meanwhile."""
    at_rest: Collection[str] = ()
    """Those for which it surely did not. Of the others, light work may have gone unseen."""
    compute_load: float = 0.0
    """The share of the time in which a GPU computed, where that is told."""
    accepted: float = 0.0
    """max_cpu_cores."""
    split_is_meant: bool = False
    """Whether a CPU runtime may have any share of the kernels."""
    least_seconds: Mapping[str, float] = field(default_factory=dict)
    """For what has only just started: the CPU time that proves nothing yet, in the KERNEL, a FRAMEWORK, or COMPUTE."""


@dataclass(frozen=True)
class Weighing:
    cpu: Cpu = field(default_factory=Cpu)
    on_cpu: Mapping[str, str] = field(default_factory=dict)
    """Of the required stages, each with such words as "11 cores in OpenCV's CPU code"."""
    doubtful: Collection[str] = ()
    """Required stages with so much time that could not be told apart that they may be on the CPU."""
    on_cpu_runtime: bool = False
    """Whether kernels ran on one, such as PoCL."""
    codecs: float = 0.0
    """The cores in codecs of which it is not known whether they decode or encode."""


def _cores(parts: Iterable[Part]) -> float:
    return sum(part.cores for part in parts)


def _by(key: Callable[[Part], str], parts: Iterable[Part]) -> dict[str, list[Part]]:
    """The busiest first."""
    groups = defaultdict(list)
    for part in parts:
        groups[key(part)].append(part)
    return dict(sorted(groups.items(), key=lambda item: (-_cores(item[1]), item[0])))


def cores_text(cores: float) -> str:
    number = f"{cores:.0f}" if cores >= 10 else f"{cores:.2g}" if cores >= 0.095 else f"{cores:.2f}"
    return f"{number} core{'' if number == '1' else 's'}"


def _words(parts: Sequence[Part]) -> str:
    """The system, generated code and a pool of threads work for some library, which says more."""
    titles = _by(lambda part: libraries.title(part.library), parts)
    telling = [title for title, own in titles.items() if libraries.is_telling(own[0].library)]
    worth = [title for title in telling if _cores(titles[title]) >= _TELLING_SHARE * _cores(parts)]
    return f"{cores_text(_cores(parts))} in {next(iter(worth or titles))}"


def _codec_stage(context: Context) -> str | None:
    """For a library that both decodes and encodes, on threads without a name: the stage that no GPU is doing."""
    return next((stage for stage in (DECODE, ENCODE) if stage not in context.at_work), None)


def _stage_of(part: Part, context: Context) -> str | None:
    if part.role == CODEC:
        return _codec_stage(context)
    if part.role in (FRAMEWORK, CPU_RUNTIME, FILTER):
        return COMPUTE
    return part.role if part.role in (*STAGES, DRIVER) else None


def _compute_limit(work: Sequence[Part], feeding: Sequence[Part], context: Context) -> float:
    if COMPUTE in context.at_rest or _cores(part for part in work if part.role == FILTER) > HEARTBEAT:
        return HEARTBEAT + _CORES_FOR_A_GPU * context.compute_load
    feeders = {part.thread for part in feeding}
    by_thread = _by(lambda part: str(part.thread), (part for part in work if part.thread in feeders))
    gluing = sum(_cores(own) >= _PLAINLY for own in by_thread.values())
    return max(GLUE * max(gluing, 1), _cores(feeding) + _CORES_FOR_A_GPU * context.compute_load)


def _lasting(work: Sequence[Part], reading: Reading, context: Context) -> list[Part]:
    """Without the kinds of time of which there is too little to go by."""
    kinds = _by(
        lambda part: KERNEL if part.library == KERNEL else FRAMEWORK if part.role == FRAMEWORK else COMPUTE, work
    )
    enough = (own for kind, own in kinds.items() if _cores(own) * reading.seconds >= context.least_seconds.get(kind, 0))
    return [part for own in enough for part in own if not (part.role == CPU_RUNTIME and context.split_is_meant)]


def _is_on_cpu(stage: str, work: Sequence[Part], feeding: Sequence[Part], reading: Reading, context: Context) -> bool:
    work = _lasting(work, reading, context)
    if _cores(work) <= context.accepted:
        return False
    # On a crowded host, a thread that never sleeps gets less than the core that it wants.
    wanted = sum(part.cores * reading.held_back.get(part.thread.pid, 1) for part in work)
    plain = _cores(part for part in work if stage != COMPUTE or part.role == CPU_RUNTIME)
    if plain > max(_PLAINLY, _cores(feeding) if stage in context.at_work else 0):
        return True
    return stage == COMPUTE and wanted > _compute_limit(work, feeding, context) and _cores(work) > _cores(feeding)


def _unsampled(parts: Sequence[Part], context: Context) -> tuple[list[Part], bool]:
    """Only more than waiting could explain is surely work. Also whether less than that may be."""
    unknown = [part for part in parts if part.role == UNSAMPLED]
    if _cores(unknown) <= max(GLUE, context.accepted):
        return list(parts), False
    busy = sum(_cores(own) > GLUE for own in _by(lambda part: str(part.thread.pid), unknown).values())
    if context.at_work and _cores(unknown) <= _WAITING * max(busy, 1):
        return list(parts), True
    stage = next((each for each in (COMPUTE, DECODE, ENCODE) if each in context.required), COMPUTE)
    if stage != COMPUTE and stage in context.at_work:
        return list(parts), True
    return [part._replace(role=stage) if part.role == UNSAMPLED else part for part in parts], False


def weigh(reading: Reading, context: Context) -> Weighing:
    parts, in_doubt = _unsampled(attribution.parts(reading), context)
    stages = _by(lambda part: _stage_of(part, context) or "", parts)
    feeding = [part for part in stages.get(DRIVER, []) if not libraries.compiles(part.library)]
    failing = {
        stage: work
        for stage, work in stages.items()
        if stage in context.required and _is_on_cpu(stage, work, feeding, reading, context)
    }
    software = [work for stage, work in stages.items() if stage in STAGES and _cores(work) > HEARTBEAT]
    names = _by(lambda part: os.path.basename(part.library), [] if reading.unsampled else parts)
    cpu = Cpu(
        cores=round(_cores(parts), 3),
        libraries=[
            LibraryTime(
                name, round(_cores(own), 3), next(iter(_by(lambda p: _stage_of(p, context) or "", own))) or None
            )
            for name, own in list(names.items())[:_LIBRARIES_SHOWN]
        ],
        stages={stage: round(_cores(own), 3) for stage, own in stages.items() if stage},
        misplaced=round(sum(map(_cores, failing.values())), 3),
        summary=_words([*failing.values(), *software][0]) if failing or software else "",
        unknown=reading.unsampled and f"Only the threads' times are known, because {reading.unsampled}.",
    )
    lasts = _cores(parts) * reading.seconds >= context.least_seconds.get(FRAMEWORK, 0)
    return Weighing(
        cpu,
        {stage: _words(work) for stage, work in failing.items()},
        [stage for stage in context.required if in_doubt and lasts and stage not in failing],
        on_cpu_runtime=COMPUTE in failing and any(part.role == CPU_RUNTIME for part in failing[COMPUTE]),
        codecs=_cores(part for part in parts if part.role == CODEC),
    )
