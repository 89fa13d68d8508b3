"""Plan the parts of provisioning, one after another on one snapshot."""

from __future__ import annotations

from dataclasses import replace
from typing import Callable, Iterator, Mapping, Sequence

from ..errors import Refusal
from ..judge.rule import Case
from ..model.snapshot import Package
from ..vendors import planning
from . import by_hand
from .context import PlanningContext
from .loader import plan_loader
from .memberships import plan_group_memberships
from .purge import plan_purge
from .registrations import plan_repairs
from .runtimes.planned import plan_runtimes, with_amd_runtime
from .runtimes.video import plan_video
from .steps import Step

REPAIRS = "repairs"
"""No part of its own: it follows the runtimes' new packages."""
_PLANNERS: Mapping[str, Callable[[PlanningContext], Iterator[Step]]] = {
    "loader": plan_loader,
    "runtime": plan_runtimes,
    "purge": plan_purge,
    REPAIRS: plan_repairs,
}


def case_for(context: PlanningContext, requested: Sequence[str]) -> Case:
    case = with_amd_runtime(
        replace(context, case=Case(context.host, planning.resolve(requested, context.host))), requested
    )
    if requested and case.plan.opencl and not case.plan.vendors:
        raise Refusal(
            "opencl_vendors is auto, and this host has no NVIDIA, Intel or AMD GPU. "
            "Name the vendors instead, as in `-e opencl_vendors=nvidia`."
        )
    return case


def _check_agreement(context: PlanningContext, vendors: Mapping[str, Sequence[str]]) -> None:
    """Otherwise each run would install a runtime, and purge it again."""
    if "purge" in vendors:
        kept = case_for(context, vendors["purge"]).plan.vendors
        for vendor in context.case.plan.cpu_vendors:
            if vendor not in kept and not context.host.runtimes_of(vendor):
                raise Refusal(
                    f"The runtimes' plan would install {vendor}, and the purge's plan would remove it again. "
                    "Name it in both opencl_runtime_vendors and opencl_purge_vendors, or in neither."
                )


def _without_opencl(context: PlanningContext, part: str) -> Iterator[Step]:
    """Nothing of OpenCL is installed or removed. What is left is the video drivers, and the groups that reach them."""
    if part == "runtime":
        own = replace(context, case=Case(context.host, planning.for_video(context.host)))
        yield from plan_video(own, ()) if context.settings.video else ()
        yield from plan_group_memberships(own)


def plan_parts(context: PlanningContext, parts: Sequence[str], vendors: Mapping[str, Sequence[str]]) -> list[Step]:
    """`vendors` has the requested plan of each part of this run that needs one."""
    steps: list[Step] = []
    for part in parts:
        own = replace(context, case=case_for(context, vendors.get(part, ())), earlier=tuple(steps))
        if part == "runtime":
            _check_agreement(own, vendors)
        no_opencl = planning.NONE in vendors.get(part, context.settings.purge_vendors)
        steps += by_hand.remaining(own, _without_opencl(own, part) if no_opencl else _PLANNERS[part](own))
    return steps


def own_unfinished(context: PlanningContext, noted: Sequence[str], requested: Sequence[str]) -> list[Package]:
    """The half-installed packages that a run of ours left, or that the planned runtimes themselves consist of."""
    host, manager = context.host, context.manager
    planned = planning.resolve(requested, host).vendors
    own = {*noted, manager.loader, *(each.package for each in host.runtimes if each.vendor in planned)}
    return [
        each
        for each in host.packages
        if each.unfinished and (each.spec in own or ("nvidia" in planned and manager.nvidia.is_driver_part(each.name)))
    ]
