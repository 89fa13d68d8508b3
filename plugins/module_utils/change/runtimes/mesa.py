"""Plan Mesa: the package, and Rusticl enabled for the fitted GPUs in sessions and in services."""

from __future__ import annotations

from typing import Iterator

from ...model.config_file import ConfigFile
from ...vendors.mesa import VENDOR, rusticl_drivers
from ..configuration import LOGIN_FILE, RUSTICL
from ..context import PlanningContext
from ..steps import Step
from .usual import install_usual_packages

RUSTICL_LINE = rf"\s*(export\s+)?{RUSTICL}="
_SERVICES = "/etc/systemd/system.conf.d/gpuhost-opencl.conf"


def _needed(context: PlanningContext) -> list[str]:
    """The variable replaces Mesa's built-in list, so it must name every GPU as soon as one needs it."""
    gpus = [gpu for gpu in context.case.fitted("mesa") if gpu.kernel_driver in VENDOR.kernel_drivers]
    rusticl = [each for each in context.host.runtimes_of("mesa") if "Rusticl" in each.library]
    offered = all(any(gpu.could_be(device) for each in rusticl for device in each.listing.gpus) for gpu in gpus)
    if offered and not context.configuration.rusticl_is_set:
        return []
    return rusticl_drivers(gpus)


def enables_more(context: PlanningContext) -> bool:
    enabled = context.configuration.rusticl_drivers
    return "mesa" in context.case.plan.vendors and not set(_needed(context)) <= set(enabled)


def plan_mesa(context: PlanningContext) -> Iterator[Step]:
    yield from install_usual_packages(context, "mesa")
    if not _needed(context):
        return
    setting = f"{RUSTICL}={','.join(dict.fromkeys([*context.configuration.rusticl_drivers, *_needed(context)]))}"
    if enables_more(context):
        line = ConfigFile(LOGIN_FILE, setting.encode(), own_lines=RUSTICL_LINE)
        yield from context.ensure(line, "enable Rusticl in sessions")
    if context.configuration.has_systemd:
        default = ConfigFile.managed(_SERVICES, f"[Manager]\nDefaultEnvironment={setting}\n")
        for step in context.ensure(default, "enable it in services"):
            context.notes.append("Services get Rusticl after a reboot, or a daemon-reexec and their restart.")
            yield step
