"""Find the running workloads that an impact reaches, before the steps are taken. They are only read."""

from __future__ import annotations

import os

from ..model.affected import Affected
from ..model.plan import Plan
from ..observe import workloads
from ..packages.changing import PackageManager
from .impact import Impact, losing, waiting_for_gpu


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
