"""Discovery: which running services are on a GPU, and which should be. A running workload is only read."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Callable, Collection, Iterable, Iterator, Mapping, Sequence

from ..child import jobs
from ..child.channel import Channel
from ..errors import Refusal
from ..model import codec
from ..model.snapshot import Unchecked
from ..model.workload import (
    BY_GUARD,
    BY_NAME,
    BY_OBSERVER,
    COMPUTE,
    CONTAINER,
    MIXED,
    NO_GPU,
    NOT_KNOWN,
    NOT_RUNNING,
    PROCESS,
    UNIT,
    Declaration,
    Owner,
    Workload,
)
from ..subject import finding, owners
from ..subject.subject import Subject
from ..system import proc, systemd
from . import guarding
from .live import sampling, scan, states, steadiness
from .live.scan import Process

TIMEOUT = 30

GLANCE, _FIRST_LOOK, _SECOND_LOOK = 0.25, 1.0, 2.0
"""Seconds of sampling. A declared workload gets more than a glance, and the longest look if it seems wrong."""
_NVML_SECONDS, _SCAN_SECONDS = 10, 60
_SUBJECT = "running workloads"


@dataclass(frozen=True)
class Discovery:
    workloads: Sequence[Workload] = ()
    unchecked: Sequence[Unchecked] = ()
    is_complete: bool = True
    """False if the look itself failed."""


def discover(declared: Sequence[Declaration] = (), timeout: float = TIMEOUT) -> Discovery:
    """The declared workloads, the guarded units, and every other owner of a runtime or a video driver."""
    return result(jobs.run(job(declared, timeout)), declared)


def job(declared: Sequence[Declaration], timeout: float) -> jobs.Job:
    """Discovery as a job, to run beside others."""

    def look(ours: Collection[int]) -> Discovery:
        every = [*declared, *guarding.declarations()]
        every.sort(key=lambda each: (BY_NAME, BY_GUARD, BY_OBSERVER).index(each.source))
        first = _look(every, _with_runtimes, ours, _FIRST_LOOK if every else GLANCE, timeout)
        doubted = any(map(_looks_wrong, first.workloads))
        return _look(every, _with_runtimes, ours, _SECOND_LOOK, timeout) if doubted else first

    return _job(look, timeout)


def result(outcome: jobs.Outcome, declared: Sequence[Declaration] = ()) -> Discovery:
    """What the job found. Reading a process that is stuck in a driver can hang, and then nothing is known."""
    if outcome.get("discovery"):
        return codec.load(Discovery, outcome.get("discovery"))
    reason = f"The process that looked for them {outcome.ending}. {outcome.output[-400:]}".strip()
    return Discovery(
        [
            Workload(each.kind, each.name, NOT_KNOWN, declared=True, declared_by=each.source, evidence=[reason])
            for each in declared
            if each.source == BY_NAME
        ],
        [Unchecked(_SUBJECT, reason)],
        is_complete=False,
    )


def _is_meant(workload: Workload, subject: Declaration) -> bool:
    """A subject that has the guard is listed as guarded."""
    by_pid = subject.kind == PROCESS and subject.name in map(str, workload.pids)
    return by_pid or (workload.kind, workload.name) == (subject.kind, subject.name)


def only_named(found: Discovery, subject: Declaration) -> Discovery:
    """Without the workloads that were only discovered or guarded, and what could not be told of them."""
    unnamed = (each for each in found.workloads if each.declared_by not in (BY_NAME, BY_OBSERVER))
    others = [each for each in unnamed if not _is_meant(each, subject)]
    return replace(
        found,
        workloads=[each for each in found.workloads if each not in others],
        unchecked=[each for each in found.unchecked if all(each.subject != other.label for other in others)],
    )


def users_of(paths: Iterable[str]) -> Discovery:
    """The owners of the processes that map any of these files, or that mapped them when they were deleted."""
    wanted = {spelling for path in paths for spelling in (path, os.path.realpath(path))}

    def maps_one(pid: int) -> bool:
        with suppress(OSError):
            return any(path in wanted and _is_ours(pid, path, gone) for path, gone in scan.mapped_files(pid))
        return False

    def find() -> tuple[set[int], set[int]]:
        found, closed = scan.matching({os.path.basename(path) for path in wanted if ".so" in path}, known=False)
        return set(filter(maps_one, found)), closed

    return result(jobs.run(_job(lambda ours: _look((), find, ours, GLANCE, TIMEOUT, only_loaded=False), TIMEOUT)))


def _is_ours(pid: int, path: str, gone: bool) -> bool:
    """A container has files of its own at the same paths."""
    if gone:
        return owners.of_process(pid).kind in (UNIT, PROCESS)
    return os.path.samefile(path, proc.path(pid, f"root{path}"))


def unit_now(name: str) -> Workload:
    return now(Declaration(UNIT, systemd.service_name(name)))


def now(named: Declaration) -> Workload:
    """At a glance. One that is busy without a GPU gets the longer look, which outlasts a short burst."""
    declared = [named]

    def look(ours: Collection[int]) -> Discovery:
        first = _look(declared, lambda: (set(), set()), ours, GLANCE, TIMEOUT)
        doubted = any(each.state == NO_GPU and each.has_loader and not each.at_rest for each in first.workloads)
        return _look(declared, lambda: (set(), set()), ours, _SECOND_LOOK, TIMEOUT) if doubted else first

    return result(jobs.run(_job(look, TIMEOUT)), declared).workloads[0]


def container(named: Declaration) -> Subject:
    """Its first process is the one that best stands for it: one that uses OpenCL, if any does."""

    def look(ours: Collection[int]) -> Discovery:
        return _look([replace(named, source=BY_NAME)], lambda: (set(), set()), ours, 0.01, TIMEOUT)

    found = result(jobs.run(_job(look, TIMEOUT)), [replace(named, source=BY_NAME)]).workloads
    if len(found) > 1:
        raise Refusal(f"container must name one container, and it matches {', '.join(each.name for each in found)}.")
    if not found[0].pids:
        raise Refusal(f"The container {named.name!r} was not found. {' '.join(found[0].evidence)}")
    return Subject(CONTAINER, found[0].name, found[0].owner, found[0].pids)


def _job(look: Callable[[Collection[int]], Discovery], timeout: float) -> jobs.Job:
    caller = os.getpid()

    def work(channel: Channel) -> None:
        channel.send(discovery=codec.dump(look({caller, os.getppid(), os.getpid()})))

    return jobs.Job(work, _SCAN_SECONDS + 2 * min(timeout, _NVML_SECONDS))


def _with_runtimes() -> tuple[set[int], set[int]]:
    return scan.matching(scan.unknown_runtimes())


def _looks_wrong(workload: Workload) -> bool:
    """In a way that a longer look may change: a burst on the CPU, or a pause on the GPU."""
    doubted = workload.own_cpu_code or workload.state == MIXED or NOT_KNOWN in workload.stages.values()
    missing = (workload.state == NO_GPU and not workload.waits_for_job) or bool(workload.pids_without_gpu)
    return (bool(workload.declared_by) and doubted) or (workload.declared_by == BY_NAME and missing)


def _look(
    declared: Sequence[Declaration],
    find: Callable[[], tuple[set[int], set[int]]],
    ours: Collection[int],
    seconds: float,
    timeout: float,
    only_loaded: bool = True,
) -> Discovery:
    census, others = finding.Census(ours), scan.unknown_runtimes()
    distinct: dict[tuple[str, str], tuple[Subject, Declaration | None]] = {}
    for declaration in declared:
        for subject in census.find(declaration):
            distinct.setdefault((subject.kind, subject.name), (subject, declaration))
    claimed = {pid for subject, _declaration in distinct.values() for pid in subject.pids}
    found, closed = find()
    read = (scan.read(pid, others) for pid in sorted(found.union(claimed).difference(ours)))
    processes = {
        each.pid: each
        for each in read
        if each and (each.pid in claimed or each.libraries or not only_loaded) and not _descends(each, ours)
    }
    samples = sampling.watch(list(processes.values()), seconds, min(timeout, _NVML_SECONDS))
    owner = owners.of_each({pid: each.group for pid, each in processes.items()})
    undeclared = _undeclared([each for each in processes.values() if each.pid not in claimed], owner)
    workloads = []
    for subject, declared_as in [*distinct.values(), *((each, None) for each in undeclared)]:
        members = [samples[pid] for pid in subject.pids if pid in samples]
        workload = _without_processes(subject, declared_as)
        workload = (
            states.settle(workload, members, declared_as.max_cpu_cores if declared_as else 0) if members else workload
        )
        if declared_as and not workload.required:
            workload = replace(workload, required=[COMPUTE])
        if workload.kind == PROCESS and members:
            first = workload.pids[0]
            workload = replace(workload, owner=owner[first], name=workload.name or _name(processes[first]))
        workload = steadiness.added(workload, subject.pids) if workload.declared else workload
        if workload.declared or (members and (workload.libraries or workload.has_loader or not only_loaded)):
            workloads.append(workload)
    return Discovery(workloads, list(_unchecked(workloads, closed - claimed)))


def _descends(process: Process, ours: Collection[int]) -> bool:
    """Our probes bear a mark, except where they found no Python to start."""
    parent = process.parent
    with suppress(OSError):
        for _generation in range(8):
            if parent in ours or parent <= 1:
                break
            parent = proc.stat(parent).parent
    return parent in ours and parent > 1


def _without_processes(subject: Subject, declared: Declaration | None) -> Workload:
    """The workload, as it is if none of its processes turns out to run."""
    if not declared:
        return Workload(subject.kind, subject.name, NOT_KNOWN, owner=subject.owner)
    return Workload(
        subject.kind,
        subject.name,
        NOT_KNOWN if subject.is_hidden else NOT_RUNNING,
        declared=declared.source != BY_OBSERVER,
        declared_by=declared.source,
        required=declared.stages,
        stages_declared=bool(declared.stages),
        on_demand=declared.on_demand,
        owner=subject.owner,
        evidence=[subject.absence] if subject.absence else [],
        unit_state=(subject.service.state or None) if subject.service else None,
    )


def _name(process: Process) -> str:
    return os.path.basename(process.program or "") or process.name


def _undeclared(processes: Sequence[Process], owner: Mapping[int, Owner]) -> Iterator[Subject]:
    """Outside services and containers, a process and the workers that it has forked are one workload."""
    by_pid = {process.pid: process for process in processes}
    groups: dict[tuple[str, str, int], list[int]] = {}
    for process in processes:
        top, own = process, owner[process.pid]
        while top.parent in by_pid and by_pid[top.parent].program == process.program and top.parent != process.pid:
            top = by_pid[top.parent]
        key = (PROCESS, _name(top), top.pid) if own.kind == PROCESS else (own.kind, own.name, 0)
        groups.setdefault(key, []).append(process.pid)
    for (kind, name, _top), pids in sorted(groups.items()):
        yield Subject(kind, name, owner[pids[0]], pids)


def _unchecked(workloads: Sequence[Workload], closed: Collection[int]) -> Iterator[Unchecked]:
    """What could hide a finding. A workload that nobody declared has none that depends on its GPU."""
    for workload in workloads:
        if workload.declared_by and NOT_KNOWN in (workload.state, *workload.stages.values()):
            yield Unchecked(workload.label, " ".join(workload.evidence))
    suspects = sum(map(scan.could_hold_runtime, closed))
    if proc.hides_others():
        yield Unchecked(_SUBJECT, finding.HIDDEN)
    elif suspects:
        reason = (
            "Some processes of other accounts are large enough to hold an OpenCL runtime, and reading them needs root."
        )
        yield Unchecked(_SUBJECT, f"{reason} Add --become.")
