"""Plan the runtimes: install what is missing, then repair registrations and access."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterator, Sequence

from ...errors import Refusal
from ...judge.rule import Case
from ...vendors import planning
from .. import by_hand
from ..context import PlanningContext
from ..memberships import plan_group_memberships
from ..registrations import plan_repairs
from ..repositories import add_repository, choose_source
from ..steps import ChangePackages, RepairAfterInstalling, Step
from . import amd, intel, mesa, nvidia, nvidia_hold
from .usual import install_usual_packages, plan_pocl
from .video import plan_video

_PLANNERS = {
    "nvidia": nvidia.plan_nvidia,
    "intel": intel.plan_intel,
    "amd": amd.plan_rocm,
    "mesa": mesa.plan_mesa,
    "pocl": plan_pocl,
}


def with_amd_runtime(context: PlanningContext, named: Sequence[str]) -> Case:
    """Under auto, an AMD GPU gets ROCm where that is asked for or to be had, and Mesa otherwise."""
    case = context.case
    if "amd" in named or not case.plan.auto or not case.fitted("amd"):
        return case
    if amd.is_asked_for(context.settings):
        vendors = ({*case.plan.vendors} - {"mesa"}) | {"amd", *named}
    elif "amd" in case.plan.vendors and amd.can_serve(context):
        return case
    else:
        vendors = {*case.plan.vendors, "mesa"} - {"amd"}
    return replace(case, plan=planning.of(vendors, auto=True))


def _installations(context: PlanningContext) -> Iterator[Step]:
    planned = context.case.plan.vendors
    if context.settings.runtime_nvidia_state == "absent":
        if "nvidia" in planned:
            raise Refusal("opencl_runtime_nvidia_state is absent, and nvidia is planned. Name other opencl_vendors.")
        yield from nvidia.remove_nvidia(context)
    elif "nvidia" not in planned:
        yield from nvidia_hold.release_forgotten_kernel(context)
    if context.settings.runtime_epel_repository and context.manager.has_epel:
        yield from add_repository(context, choose_source(context, "epel"))
    for vendor in planned:
        yield from _PLANNERS[vendor](context) if vendor in _PLANNERS else install_usual_packages(context, vendor)


def plan_runtimes(context: PlanningContext) -> Iterator[Step]:
    steps = list(by_hand.remaining(context, _installations(context)))
    yield from steps
    yield from plan_video(context, steps) if context.settings.video else ()
    if any(isinstance(step, ChangePackages) for step in steps) or mesa.enables_more(context):
        yield RepairAfterInstalling()
    else:
        yield from plan_repairs(context)
    yield from plan_group_memberships(context)
