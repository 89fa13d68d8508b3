"""Plan an NVIDIA host: the repository, the driver or only its user space, holds, boot files and the CUDA toolkit."""

from __future__ import annotations

from typing import Iterator

from ...errors import Refusal
from ...model import versions
from ...vendors import nvidia
from ..context import DriverByHand, PlanningContext
from ..repositories import add_repository, choose_source, configured_elsewhere
from ..steps import ChangePackages, Step
from . import nvidia_boot, nvidia_driver, nvidia_fabric, nvidia_hold
from .nvidia_toolkit import plan_toolkit
from .usual import usual_packages


def _repository(context: PlanningContext, manages_driver: bool) -> Iterator[Step]:
    source = choose_source(context, "nvidia")
    # Added only for the toolkit, its newer driver packages must not replace the working ones at the next upgrade.
    avoid = not manages_driver and not configured_elsewhere(context, source)
    yield from context.ensure(context.drivers("nvidia").source_choice(avoid), "choose the driver's source")
    yield from add_repository(context, source)


def _user_space(context: PlanningContext) -> Iterator[Step]:
    loaded, settings, names = context.host.machine.nvidia_module, context.settings, usual_packages(context, "nvidia")
    yield from nvidia_driver.open_components(context, names)
    modules = (each for each in context.host.installed if context.manager.nvidia.module_kind(each.name))
    driver = loaded or next((versions.upstream(each.version) for each in modules), "")
    for step in context.install(names, driver or settings.runtime_nvidia_version or settings.runtime_nvidia_branch):
        version = nvidia_driver.resulting_version(context, step)
        if loaded and version and version != loaded:
            raise Refusal(
                f"{', '.join(step.request.install)} {version} does not match the loaded driver, {loaded}, and would "
                "break CUDA as well. Install the driver and its libraries from one source."
            )
        yield step


def plan_nvidia(context: PlanningContext) -> Iterator[Step]:
    if context.host.system.wsl:
        raise Refusal("NVIDIA offers no OpenCL under WSL2, and installing a Linux driver there would break CUDA.")
    try:
        yield from _with_the_driver(context) if context.manager.drivers else _around_the_driver(context)
    except DriverByHand as refusal:
        context.leave_undone("nvidia", refusal)


def _around_the_driver(context: PlanningContext) -> Iterator[Step]:
    """For a system whose kernel driver is the operator's to install. Planning a change to it ends in their steps."""
    host, settings = context.host, context.settings
    has_kernel = not host.system.container
    if has_kernel and (nvidia_driver.must_change(context) or settings.runtime_nvidia_reinstall):
        yield from nvidia_driver.change_driver(context)
    if settings.runtime_nvidia_repository:
        yield from add_repository(context, choose_source(context, "nvidia"))
    yield from _user_space(context)
    yield from nvidia_boot.plan_uvm_node(context, managed=False) if has_kernel else ()
    asked = {"hold": settings.runtime_nvidia_hold, "module_options": settings.runtime_nvidia_module_options}
    context.notes.extend(
        f"opencl_runtime_nvidia_{name} has no effect on {host.system.distribution}, whose kernel driver is left alone."
        for name, value in asked.items()
        if value
    )
    version = nvidia.library_version(host) or host.machine.nvidia_module
    yield from plan_toolkit(context, version or settings.runtime_nvidia_branch)


def _with_the_driver(context: PlanningContext) -> Iterator[Step]:
    host, settings = context.host, context.settings
    has_kernel = not host.system.container
    changing = has_kernel and nvidia_driver.must_change(context)
    managed = changing or nvidia_driver.is_managed(context)
    if settings.runtime_nvidia_repository:
        yield from _repository(context, managed)
    if changing:
        steps = list(nvidia_driver.change_driver(context))
    elif has_kernel and settings.runtime_nvidia_reinstall:
        steps = list(nvidia_driver.reinstall_driver(context))
    else:
        steps = list(_user_space(context))
    if has_kernel and not changing:
        steps += nvidia_fabric.plan_fabric_manager(context)
    yield from steps
    changes = [step for step in steps if isinstance(step, ChangePackages)]
    version = nvidia_driver.resulting_version(context, changes[0]) if changes else nvidia.library_version(host)
    yield from nvidia_hold.plan_hold(context, changes, version)
    if has_kernel and not changing:
        yield from nvidia_driver.keep_buildable(context) if managed else ()
        yield from nvidia_driver.next_kernels_module(context)
    if has_kernel:
        yield from nvidia_boot.plan_boot_files(context, managed)
    yield from plan_toolkit(context, version or settings.runtime_nvidia_branch)


def remove_nvidia(context: PlanningContext) -> Iterator[Step]:
    if not context.manager.drivers:
        if any(context.manager.nvidia.is_driver_part(each.name) for each in context.host.installed):
            raise Refusal(
                f"Provisioning removes no kernel driver on {context.host.system.distribution}. Remove NVIDIA's as its "
                "guide says, or leave opencl_runtime_nvidia_state out."
            )
        return
    yield from nvidia_driver.remove_driver(context)
    yield from nvidia_boot.remove_boot_files(context)
    yield from nvidia_fabric.start_at_boot(context, wanted=False)
    yield from context.ensure(context.drivers("nvidia").version_choice(None), "remove the NVIDIA driver")
    yield from nvidia_hold.release_kernel(context)
