"""From what was seen of a workload's processes to its state. Pure."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Iterator, Sequence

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
from .scan import CPU, GPU
from .stages import BUSY, Stages, held, is_at_work
from .use import Use

_ENGINE_CLIENTS = ("docker", "docker-compose", "podman", "nerdctl", "ctr")
_KERNELS_SHOWN = 3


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
    guilty = sample.cores >= BUSY and not sample.uses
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
        if not each.uses and each.process.loaded(GPU, CPU) and (each.cores >= BUSY or kind == PROCESS)
        if any(holder.program == each.process.program for holder in holders)
        if each.process.pid not in family and all(each.process.parent != holder.pid for holder in holders)
    ]


def _doubts(samples: Sequence[Sample]) -> Iterator[str]:
    for sample in samples:
        if not sample.process.readable:
            yield "Looking at another account's process needs root. Add --become."
        if os.path.basename(sample.process.program or "") in _ENGINE_CLIENTS:
            yield "It only starts a container, which runs elsewhere. Declare that container in its place."
        yield from (use.doubt for use in sample.uses if use.doubt)


def _evidence(samples: Sequence[Sample], on_runtime: bool) -> Iterator[str]:
    for sample in samples if on_runtime else ():
        kernels = _kernels(sample)
        if kernels:
            more = f" and {len(kernels) - _KERNELS_SHOWN} more" if len(kernels) > _KERNELS_SHOWN else ""
            yield f"It has run kernels on PoCL: {', '.join(kernels[:_KERNELS_SHOWN])}{more}."
    for use in held(samples):
        work = "it is at work there" if use.worked else "no work was seen" if use.load else "its load is not told"
        yield f"By {use.source}, it holds {f'the GPU at {use.gpu}' if use.gpu else 'a GPU'}, and {work}."
        if use.one_video_engine:
            yield "One engine decodes and encodes, and its load is given for both."


def _importance(sample: Sample) -> tuple[int, ...]:
    """The first process stands for the workload. A pod's oldest only holds its namespaces."""
    process = sample.process
    return not _kernels(sample), not sample.held, process.name == "pause", process.started, process.pid


def _is_on_cpu_runtime(members: Sequence[Sample], stages: Stages) -> bool:
    """Kernels stay in a process for good. Beside a GPU they count only while they run, or if that cannot be told."""
    only_a_self_test = held(members) and stages.are_sampled
    return stages.weighing.on_cpu_runtime or (any(map(_kernels, members)) and not only_a_self_test)


def _state(members: Sequence[Sample], stages: Stages, on_runtime: bool) -> str:
    uses, unclear = held(members), any(use.doubt for each in members for use in each.uses)
    if on_runtime:
        return MIXED if uses else ON_CPU
    if not all(each.process.readable for each in members):
        return NOT_KNOWN
    if (uses or unclear) and stages.weighing.on_cpu:
        return MIXED if stages.gpu_works else ON_CPU
    if uses:
        return ON_GPU if stages.gpu_works else IDLE
    return NOT_KNOWN if any(_doubts(members)) else NO_GPU


def settle(workload: Workload, members: Sequence[Sample], max_cpu_cores: float = 0) -> Workload:
    """The workload with all that its processes show."""
    active = [each for each in members if each.process.libraries or each.held]
    shown = active or [each for each in members if each.process.has_loader] or members
    shown = sorted(shown, key=_importance)
    uses, doubts, stages = held(members), list(_doubts(members)), Stages(members, workload.required, max_cpu_cores)
    readable, on_cpu = all(each.process.readable for each in members), _is_on_cpu_runtime(members, stages)
    state = _state(members, stages, on_cpu)
    told = stages.required if workload.declared_by and readable else ()
    verdicts = {
        stage: stages.state(stage) for stage in told if uses or (state == ON_CPU and stage in stages.weighing.on_cpu)
    }
    if on_cpu and COMPUTE in verdicts:
        verdicts[COMPUTE] = ON_CPU, ""
    libraries = list(dict.fromkeys(library for each in shown for library in each.process.libraries))
    # A desktop's players outlive every upgrade of a video driver, and come to no harm.
    stale = [each for each in libraries if each.stale and (workload.declared or each.role in (GPU, CPU))]
    evidence = [*_evidence(shown, on_cpu), *(doubts if not uses or state == NOT_KNOWN else ())]
    if state == NO_GPU:
        loaded = ", ".join(dict.fromkeys(os.path.basename(each.path) for each in libraries))
        evidence.append(
            f"It holds no GPU, and has loaded {loaded or 'no OpenCL runtime, no CUDA and no video driver'}."
        )
    evidence += [f"Its stage {stage} spends {words}." for stage, words in stages.weighing.on_cpu.items()]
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
        required=stages.required if workload.declared_by else (),
        cpu=stages.weighing.cpu,
        own_cpu_code=state in (ON_CPU, MIXED) and not on_cpu,
        stages={stage: own for stage, (own, _why) in verdicts.items()},
        libraries=libraries,
        has_loader=any(each.process.has_loader for each in members),
        at_rest=readable and not (uses or on_cpu or is_at_work(members) or any(each.missed_gpu for each in members)),
        pids_without_gpu=_left_out(workload.kind, members),
    )
