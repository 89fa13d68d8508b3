"""Decide which running workloads a list of steps affects."""

from __future__ import annotations

from dataclasses import dataclass, field
from posixpath import basename, dirname
from typing import Iterator, Mapping, Sequence

from ..judge.rule import Case
from ..model.affected import Affected
from ..model.snapshot import VENDORS_FOLDER
from ..model.workload import NO_GPU, Workload
from ..packages.changing import PackageManager
from .steps import ChangeFile, ChangePackages, MakeReadable, RepairAfterInstalling, Step


@dataclass(frozen=True)
class Impact:
    packages: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The installed packages that the steps touch, by what happens to them: removes, or replaces."""
    unregistered: Sequence[str] = ()
    """The libraries that lose their last registration."""
    brings_gpu: bool = False
    """Whether a new process may get a GPU that it would not get now."""


def _registration(step: Step) -> ChangeFile | None:
    return step if isinstance(step, ChangeFile) and dirname(step.file.path) == VENDORS_FOLDER else None


def impact_of(steps: Sequence[Step], case: Case, manager: PackageManager) -> Impact:
    """A library that is only upgraded along with a runtime, such as the C library, is no concern of ours."""
    host = case.host
    removed: list[str] = []
    replaced: list[str] = []
    runtimes = {runtime.package for runtime in host.runtimes}
    for step in (step for step in steps if isinstance(step, ChangePackages)):
        removed += step.effects.removed if step.effects else step.request.purge
        incoming = step.effects.installed if step.effects else step.request.install
        replaced += [name for name in incoming if name in runtimes or manager.nvidia.is_driver_part(name)]
    files = [step.file for step in filter(None, map(_registration, steps))]
    gone = {file.path for file in files if file.content is None}
    return Impact(
        packages={"removes": removed, "replaces": list(filter(host.has_package, replaced))},
        unregistered=[each.library for each in host.registered if {i.file for i in host.registrations(each)} <= gone],
        brings_gpu=bool(case.plan.gpu_vendors)
        and any(
            [*(file.content for file in files), *(isinstance(s, (RepairAfterInstalling, MakeReadable)) for s in steps)]
        ),
    )


def _entry(workload: Workload, reason: str) -> Affected:
    return Affected(
        workload.kind, workload.name, workload.label, reason, workload.state, workload.pids, workload.restart_name
    )


def losing(users: Sequence[Workload], paths: Sequence[str], fate: str) -> Iterator[Affected]:
    """`users` have some of these libraries loaded."""
    for workload in users:
        names = [basename(library.path) for library in workload.libraries if library.path in paths]
        loaded = " and ".join(dict.fromkeys(names)) or "a library"
        yield _entry(workload, f"has {loaded} loaded, which this run {fate}")


def waiting_for_gpu(running: Sequence[Workload], cpu_is_planned: bool) -> Iterator[Affected]:
    """A process lists the runtimes once. One that is on a planned CPU runtime may well mean to be."""
    for workload in running:
        on_cpu = workload.is_on_cpu_runtime and (workload.declared or not cpu_is_planned)
        without = workload.state == NO_GPU and (workload.libraries or (workload.declared and workload.has_loader))
        if on_cpu or without:
            now = "computes on the CPU" if on_cpu else "holds no GPU"
            yield _entry(workload, f"{now}, and gets the runtime that this run repairs only when it is restarted")


def merged(entries: Sequence[Affected]) -> list[Affected]:
    """Each workload once, with its first reason."""
    first: dict[tuple[str, str], Affected] = {}
    for entry in entries:
        first.setdefault((entry.kind, entry.label), entry)
    return list(first.values())
