"""The running workloads that steps reach, and those that a purge would leave with no device. They are only read."""

from __future__ import annotations

import os
from typing import Callable, Iterator, Sequence

from ..model.affected import Affected
from ..model.plan import Plan
from ..model.snapshot import Runtime
from ..model.workload import COMPUTE, NO_GPU, NOT_KNOWN, PROCESS, Declaration, Workload
from ..observe import workloads
from ..packages.changing import PackageManager
from ..system import proc
from ..vendors import planning
from . import offers
from .impact import Impact, losing, waiting_for_gpu
from .offers import Offer


def find(impact: Impact, plan: Plan, manager: PackageManager) -> tuple[list[Affected], list[str]]:
    """Also a note for each reason why some may have been missed."""
    libraries = {fate: manager.files_of(names) for fate, names in impact.packages.items() if names}
    affected: list[Affected] = []
    looks = []
    for fate, files in {**libraries, "unregisters": impact.unregistered}.items():
        paths = list(dict.fromkeys(os.path.realpath(path) for path in files if ".so" in os.path.basename(path)))
        if paths:
            looks.append(workloads.users_of(paths))
            affected += losing(looks[-1].workloads, paths, fate)
    if impact.brings_gpu:
        looks.append(workloads.discover())
        affected += waiting_for_gpu(looks[-1].workloads, bool(plan.cpu_vendors))
    reasons = (each.reason for look in looks for each in look.unchecked)
    return affected, [f"More running workloads may be affected than are named. {reason}" for reason in reasons]


def stranded(declared: Sequence[Declaration], leaving: Sequence[Runtime], plan: Plan) -> list[str]:
    """A sentence for each. The guarded units count as declared. Without root, in check mode, none can be asked."""
    if os.geteuid() != 0:
        return []
    libraries = [each.library for each in leaving]
    users, expected = workloads.users_of(libraries), workloads.discover(declared)
    for look in (look for look in (users, expected) if not look.is_complete):
        return [f"The running workloads could not be read. {look.unchecked[0].reason}"]
    requested = [*plan.vendors, *([planning.AUTO] if plan.auto else [])]

    def ask(workload: Workload) -> Offer | None:
        offer = offers.at_next_start(workload, requested)
        return offer if workload.service or proc.pids().intersection(workload.pids) else None

    return list(without_device(users.workloads, expected.workloads, libraries, ask))


def without_device(
    users: Sequence[Workload],
    running: Sequence[Workload],
    leaving: Sequence[str],
    ask: Callable[[Workload], Offer | None],
) -> Iterator[str]:
    """`users` have one of the leaving libraries loaded. One that is only declared may load it for its next job.

    `ask` gives None for a process that has ended meanwhile.
    """
    loaded = {(each.kind, each.label): each for each in users if not _has_only_listed(each)}
    pids = {pid for each in loaded.values() for pid in each.pids}
    declared = [each for each in running if each.declared and COMPUTE in each.required and each.pids]
    for workload in [*loaded.values(), *(each for each in declared if pids.isdisjoint(each.pids))]:
        if workload in declared and workload.owner.engine:
            continue  # Its runtimes are its own, unless it is seen with one of the host's.
        offer = ask(workload)
        if not offer or offer.gpus:
            continue
        if workload not in declared or offer.runtimes is None or set(offer.runtimes).intersection(leaving):
            yield f"{workload.label} runs, and would get no GPU at its next start. {offer.obstacle}"


def _has_only_listed(workload: Workload) -> bool:
    """A program outside any service. Other CPU runtimes than PoCL leave no trace of their work."""
    cpu = {library.vendor for library in workload.libraries if library.role == "cpu"}
    return workload.kind == PROCESS and workload.state in (NO_GPU, NOT_KNOWN) and cpu == {"pocl"}
