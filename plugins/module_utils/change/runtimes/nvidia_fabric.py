"""Plan NVIDIA's fabric manager, which a host with NVSwitches needs at the driver's very version."""

from __future__ import annotations

from typing import Collection, Iterator, Sequence

from ...errors import Refusal
from ...model import versions
from ...model.config_file import ConfigFile
from ...model.settings import ChangeSettings
from ...packages.transaction import Request
from ...vendors import nvidia
from ..context import PlanningContext
from ..steps import ChangePackages, Step

_START = ConfigFile.managed(
    "/etc/systemd/system/multi-user.target.d/gpuhost-opencl-fabricmanager.conf",
    f"[Unit]\nWants={nvidia.FABRIC_SERVICE}\n",
)
_MODULE = ConfigFile.managed("/etc/modules-load.d/gpuhost-opencl-fabricmanager.conf", f"{nvidia.SUBNET_MODULE}\n")


def _installed(context: PlanningContext) -> dict[str, str]:
    present = (each for each in context.host.installed if context.manager.is_fabric_manager(each.name))
    return {each.name: versions.upstream(each.version) for each in present}


def settings_for_driver(context: PlanningContext) -> ChangeSettings:
    settings = context.settings
    fitting = context.drivers("nvidia").for_nvswitches(settings) if context.host.machine.nvswitches else settings
    if fitting != settings:
        context.notes.append(
            "The server driver is installed in spite of opencl_runtime_nvidia_server=false: this host's NVSwitches "
            "need the fabric manager, which comes with no other."
        )
    return fitting


def _subnet_manager(context: PlanningContext) -> list[str]:
    needed = context.host.machine.nvswitches and nvidia.needs_subnet_manager(context.host)
    return context.missing(context.manager.subnet_manager) if needed else []


def _one_of(context: PlanningContext, names: Sequence[str]) -> str:
    found = next((name for name in names if context.available(name) is not None), None)
    if not found:
        raise Refusal(
            f"This host's GPUs need NVIDIA's fabric manager, and {' or '.join(names)} is not available. "
            "NVIDIA's repository has it: set opencl_runtime_nvidia_repository=true."
        )
    return found


def packages_for(context: PlanningContext, branch: int, driver: Collection[str]) -> list[str]:
    """To install with these packages of a driver; nothing on a host that neither has nor needs a fabric manager."""
    if not context.host.machine.nvswitches and not _installed(context):
        return []
    manager = _one_of(context, context.drivers("nvidia").fabric_manager(branch, driver))
    return [manager, *(_one_of(context, [name]) for name in _subnet_manager(context))]


def check_version(context: PlanningContext, step: ChangePackages, driver: str) -> None:
    for name, version in step.effects.installed.items() if step.effects else ():
        if context.manager.is_fabric_manager(name) and versions.upstream(version) != driver:
            raise Refusal(
                f"{name} is on offer at {versions.upstream(version)}, and runs only with a driver of that version, "
                f"not {driver}. Set opencl_runtime_nvidia_version to a version that both have."
            )


def start_at_boot(context: PlanningContext, wanted: bool = True) -> Iterator[Step]:
    for file, needed in ((_START, wanted), (_MODULE, wanted and nvidia.needs_subnet_manager(context.host))):
        yield from context.ensure(
            file if needed else ConfigFile(file.path, None), "set whether the fabric manager starts at boot"
        )


def plan_fabric_manager(context: PlanningContext) -> Iterator[Step]:
    """Beside a driver that stays. Where the GPUs are offered, something already does its job."""
    host, driver = context.host, nvidia.library_version(context.host)
    packaged = all(runtime.package for runtime in host.runtimes_of("nvidia"))
    offered = any(context.offers("nvidia", gpu) for gpu in context.case.fitted("nvidia"))
    present = _installed(context)
    lacking = host.machine.nvswitches and not host.machine.fabric_manager_runs and not offered
    if not (lacking and driver and packaged) or (driver in present.values() and not _subnet_manager(context)):
        return
    names = packages_for(context, versions.parse(driver)[0], [each.name for each in host.installed])
    request = Request(names, [name for name in present if name not in names], forced=True)
    if driver in present.values():
        request = Request(_subnet_manager(context))
    step = context.change_packages(request)
    check_version(context, step, driver)
    yield step
    yield from start_at_boot(context)
    load = f"sudo modprobe {nvidia.SUBNET_MODULE} && " if nvidia.needs_subnet_manager(host) else ""
    context.notes.append(
        f"The GPUs work once the fabric manager runs: `{load}sudo systemctl restart {nvidia.FABRIC_SERVICE}`."
    )
