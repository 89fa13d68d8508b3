"""Plan a runtime that needs nothing but its usual packages."""

from __future__ import annotations

from typing import Iterator, Sequence

from ..context import PlanningContext
from ..steps import ChangePackages, Step


def install_usual_packages(context: PlanningContext, vendor: str) -> Iterator[ChangePackages]:
    return context.install(usual_packages(context, vendor))


def usual_packages(context: PlanningContext, vendor: str) -> Sequence[str]:
    """A runtime that is there is kept, wherever it came from: it may belong to a driver or a container engine."""
    host, manager = context.host, context.manager
    names, present = context.settings.runtime_packages.get(vendor), host.runtimes_of(vendor)
    if not names and present:
        # A removed package leaves its library working, until an autoremove takes that too.
        owners = (host.package(icd.package) for each in present for icd in host.registrations(each))
        names = [package.spec for package in owners if package and package.status == "removed"]
    elif not names:
        names = (
            manager.nvidia_user_space(host, context.settings) if vendor == "nvidia" else manager.runtime(vendor, host)
        )
    return names


def plan_pocl(context: PlanningContext) -> Iterator[Step]:
    """The purge may have banned it."""
    yield from context.ensure(context.manager.ban("pocl", False, context.files), "let PoCL be installed")
    yield from install_usual_packages(context, "pocl")
