"""From what was seen of a workload's processes to its state. Pure."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Iterable, Iterator, Sequence

from ...model.workload import (
    COMPUTE,
    IDLE,
    MIXED,
    NO_GPU,
    NOT_KNOWN,
    ON_CPU,
    ON_GPU,
    PROCESS,
    STAGES,
    Load,
    Workload,
)
from ...system import files
from .sampling import Sample
from .scan import CPU, GPU, VIDEO
from .use import Use

_BUSY = 0.25
"""The share of a CPU core from which a process is at work, and not between two jobs."""
_ENGINE_CLIENTS = ("docker", "docker-compose", "podman", "nerdctl", "ctr")
_KERNELS_SHOWN = 3


def _held(samples: Iterable[Sample]) -> list[Use]:
    return list({use.key: use for sample in samples for use in sample.held}.values())


def _load(uses: Sequence[Use]) -> Load:
    """The sum of its clients, on its busiest GPU. ROCm does not tell, and its work is missing from the counters."""

    def percent(stage: str) -> float | None:
        told = [(use.gpu, use.load[stage]) for use in uses if use.load]
        most = max((sum(load for gpu, load in told if gpu == each) for each, _load in told), default=None)
        untold = stage == COMPUTE and not all(use.load for use in uses)
        return None if most is None or untold else round(min(most, 100), 1)

    return Load(**{stage: percent(stage) for stage in STAGES})


def _kernels(sample: Sample) -> Sequence[str]:
    """A kernel that was only built proves nothing, unless the process is busy and has nowhere else to run it."""
    guilty = sample.cores >= _BUSY and not sample.uses
    return sample.process.launched or (sample.process.built if guilty else ())


def _left_out(kind: str, samples: Sequence[Sample]) -> list[int]:
    """Processes with OpenCL and no GPU, though the same program has one beside them.

    The master and the helpers of one that has are excused. So is a worker at rest, which may take its GPU with its
    first job; but not a process that was declared by its name.
    """
    holders = [each.process for each in samples if each.held]
    family = {pid for holder in holders for pid in (holder.pid, holder.parent)}
    return [
        each.process.pid
        for each in samples
        if not each.uses and each.process.loaded(GPU, CPU) and (each.cores >= _BUSY or kind == PROCESS)
        if any(holder.program == each.process.program for holder in holders)
        if each.process.pid not in family and all(each.process.parent != holder.pid for holder in holders)
    ]


def _stage(stage: str, declared: Sequence[str], samples: Sequence[Sample]) -> tuple[str, str]:
    """The stage's state and its evidence, for a workload that holds a GPU."""
    uses, processes = _held(samples), [sample.process for sample in samples]
    tried = any(each.loaded(CPU) or (each.has_loader and _at_work(samples)) for each in processes)
    if stage == COMPUTE and tried and not any(each.loaded(GPU) for each in processes):
        return ON_CPU, "It has loaded OpenCL, and no runtime for a GPU."
    working = [use for use in uses if (use.load[stage] > 0 if use.load else stage == COMPUTE and use.worked)]
    if working:
        if len(set(declared) - {COMPUTE}) > 1 and stage != COMPUTE and all(use.one_video_engine for use in working):
            return NOT_KNOWN, f"One engine decodes and encodes, so its work does not prove the {stage} stage."
        return ON_GPU, ""
    if not _at_work(samples):
        return IDLE, ""
    if stage != COMPUTE and not any(each.loaded(stage, VIDEO) for each in processes):
        return ON_CPU, f"It is at work, and has loaded no driver to {stage} on a GPU."
    # ROCm's queues only compute, so they leave no doubt about the video engines.
    counted = [use for use in uses if use.load or stage == COMPUTE]
    if counted and all(use.ever is not None for use in counted):
        if not any(stage in (use.ever or ()) for use in counted):
            return ON_CPU, f"It is at work, and the GPU has never done its {stage} stage."
        if stage != COMPUTE and any(use.worked for use in counted):
            return ON_CPU, f"It is at work on the GPU, which has stopped doing its {stage} stage."
        return IDLE, ""
    if stage == COMPUTE:
        return IDLE, ""
    return NOT_KNOWN, f"It has loaded a driver to {stage}, and the load is too small to show, or is not told."


def _at_work(samples: Sequence[Sample]) -> bool:
    return any(use.worked for use in _held(samples)) or sum(sample.cores for sample in samples) >= _BUSY


def _doubts(samples: Sequence[Sample]) -> Iterator[str]:
    for sample in samples:
        if not sample.process.readable:
            yield "Looking at another account's process needs root. Add --become."
        if os.path.basename(sample.process.program or "") in _ENGINE_CLIENTS:
            yield "It only starts a container, which runs elsewhere. Declare that container in its place."
        yield from (use.doubt for use in sample.uses if use.doubt)


def _evidence(samples: Sequence[Sample]) -> Iterator[str]:
    for sample in samples:
        kernels = _kernels(sample)
        if kernels:
            more = f" and {len(kernels) - _KERNELS_SHOWN} more" if len(kernels) > _KERNELS_SHOWN else ""
            yield f"It has run kernels on PoCL: {', '.join(kernels[:_KERNELS_SHOWN])}{more}."
    for use in _held(samples):
        work = "it is at work there" if use.worked else "no work was seen" if use.load else "its load is not told"
        yield f"By {use.source}, it holds {f'the GPU at {use.gpu}' if use.gpu else 'a GPU'}, and {work}."
        if use.one_video_engine:
            yield "One engine decodes and encodes, and its load is given for both."


def _importance(sample: Sample) -> tuple[int, ...]:
    """The first process stands for the workload. A pod's oldest only holds its namespaces."""
    process = sample.process
    return not _kernels(sample), not sample.held, process.name == "pause", process.started, process.pid


def settle(workload: Workload, members: Sequence[Sample]) -> Workload:
    """The workload with all that its processes show."""
    active = [each for each in members if each.process.libraries or each.held]
    shown = active or [each for each in members if each.process.has_loader] or members
    shown = sorted(shown, key=_importance)
    uses, doubts, on_cpu = _held(members), list(_doubts(members)), any(map(_kernels, members))
    readable = all(each.process.readable for each in members)
    if on_cpu:
        state = MIXED if uses else ON_CPU
    elif uses and readable:
        state = ON_GPU if any(use.worked for use in uses) else IDLE
    else:
        state = NOT_KNOWN if doubts else NO_GPU
    verdicts = {stage: _stage(stage, workload.required, members) for stage in workload.required if uses and readable}
    if on_cpu and COMPUTE in verdicts:
        verdicts[COMPUTE] = ON_CPU, ""
    libraries = list(dict.fromkeys(library for each in shown for library in each.process.libraries))
    # A desktop's players outlive every upgrade of a video driver, and come to no harm.
    stale = [each for each in libraries if each.stale and (workload.declared or each.role in (GPU, CPU))]
    evidence = [*_evidence(shown), *(doubts if not uses or state == NOT_KNOWN else ())]
    if state == NO_GPU:
        loaded = ", ".join(dict.fromkeys(os.path.basename(each.path) for each in libraries))
        evidence.append(f"It holds no GPU, and has loaded {loaded or 'no OpenCL runtime and no video driver'}.")
    evidence += [why for _state, why in verdicts.values() if why]
    evidence += [f"It still maps {each.path}, which was since removed or replaced." for each in stale]
    return replace(
        workload,
        state=state,
        pids=[each.process.pid for each in shown],
        user=files.user_name(shown[0].process.uid),
        program=shown[0].process.program,
        programs=sorted({name for each in members for name in each.process.programs}),
        gpus=sorted({use.gpu for use in uses if use.gpu}),
        load=_load(uses),
        stale=bool(stale),
        evidence=list(dict.fromkeys([*workload.evidence, *evidence])),
        stages={stage: own for stage, (own, _why) in verdicts.items()},
        libraries=libraries,
        has_loader=any(each.process.has_loader for each in members),
        at_rest=readable and not (uses or on_cpu or _at_work(members) or any(each.missed_gpu for each in members)),
        pids_without_gpu=_left_out(workload.kind, members),
    )
