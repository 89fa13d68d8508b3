"""Plan ROCm's OpenCL runtime, checked against the GPU and the kernel before anything is installed."""

from __future__ import annotations

from typing import Iterator

from ...errors import Refusal
from ...model import versions
from ...model.settings import ChangeSettings
from ...packages.transaction import Request
from ...vendors import amd
from ..context import PlanningContext
from ..repositories import add_repository, choose_source
from ..steps import Step
from . import kernel
from .usual import install_usual_packages

DEFAULT_VERSION = "7.1"


def is_asked_for(settings: ChangeSettings) -> bool:
    return bool(settings.runtime_amd_repository or settings.runtime_amd_version or "amd" in settings.runtime_packages)


def _packaged_version(context: PlanningContext) -> str | None:
    """None if the release has no ROCm, and empty if its version is not known."""
    try:
        name = context.manager.runtime("amd", context.host)[0]
    except Refusal:
        return None
    return versions.upstream(context.available(name) or "")


def can_serve(context: PlanningContext) -> bool:
    case, runtimes = context.case, context.host.runtimes_of("amd")
    if not runtimes:
        version = _packaged_version(context)
        return version is not None and not all(amd.misfit(gpu, version) for gpu in case.fitted("amd"))
    fits = any(not amd.misfit(gpu, amd.installed_version(case.host)) for gpu in case.fitted("amd"))
    return fits or any(runtime.listing.gpus for runtime in runtimes)


def _check(context: PlanningContext, version: str, from_amd: bool) -> None:
    """One GPU that ROCm drives is enough, as when a card sits beside an old integrated one."""
    if not context.settings.runtime_amd_check:
        return
    anyway = "or set opencl_runtime_amd_check=false to go ahead anyway"
    misfits = [amd.misfit(gpu, version) for gpu in context.case.fitted("amd")]
    if misfits and all(misfits) and misfits[0]:
        raise Refusal(f"The AMD GPU would not work: {misfits[0].reason}. Plan mesa, choose another version, {anyway}.")
    system = context.host.system
    listed = amd.listed_kernels(system, version) if from_amd and misfits else None
    if listed and versions.parse(system.kernel)[:2] > max(map(versions.parse, listed)):
        context.notes.append(
            f"Kernel {system.kernel} is newer than those that AMD is known to list for ROCm {version} "
            f"({', '.join(listed)}). The audit afterwards shows whether it works."
        )
    elif listed is not None:
        raise Refusal(
            f"AMD does not support ROCm {version} on {system.distribution} {system.release} with kernel "
            f"{system.kernel}; it lists {', '.join(listed) or 'no kernel'}. Change kernel or version, {anyway}."
        )


def _is(version: str | None, wanted: str) -> bool:
    return versions.parse(version)[: len(versions.parse(wanted))] == versions.parse(wanted)


def plan_rocm(context: PlanningContext) -> Iterator[Step]:
    settings, host, manager = context.settings, context.host, context.manager
    pinned, installed = settings.runtime_amd_version, amd.installed_version(host)
    present = host.runtimes_of("amd")
    unfit = any(amd.misfit(gpu, installed) and not context.offers("amd", gpu) for gpu in context.case.fitted("amd"))
    change = not present or (pinned and not any(_is(each.version, pinned) for each in present))
    change = change or (unfit and settings.runtime_amd_repository and not _is(installed, pinned or DEFAULT_VERSION))
    version = pinned or (DEFAULT_VERSION if change else installed or DEFAULT_VERSION)
    if change and settings.runtime_amd_repository:
        _check(context, version, from_amd=True)
        yield from add_repository(context, choose_source(context, "amd", version))
        choice = manager.rocm_choice()
        yield from context.ensure(choice, f"hold ROCm at {version}") if choice else ()
        names = settings.runtime_packages.get("amd") or manager.rocm_from_amd
        yield context.change_packages(Request(names, forced=True))
    elif change and "amd" not in settings.runtime_packages:
        step = context.change_packages(Request(manager.runtime("amd", host)))
        offered = versions.upstream(context.available(step.request.install[0]) or "")
        if pinned and offered and not _is(offered, pinned):
            raise Refusal(f"The distribution has ROCm {offered}, not {pinned}. Set opencl_runtime_amd_repository=true.")
        _check(context, offered, from_amd=False)
        yield step
    else:
        yield from install_usual_packages(context, "amd")
    if settings.runtime_amd_kernel_driver and not host.system.container:
        yield from _kernel_driver(context, version)


def _kernel_driver(context: PlanningContext, version: str) -> Iterator[Step]:
    if not context.missing([context.manager.amd_kernel_driver]):
        if context.manager.drivers:
            yield from context.install(kernel.future_headers(context, context.manager.drivers))
        return
    drivers = context.drivers("amd")
    if not context.settings.runtime_amd_repository:
        raise Refusal("AMD's kernel driver is only in its repository. Set opencl_runtime_amd_repository=true.")
    _check(context, version, from_amd=True)
    yield from add_repository(context, choose_source(context, "amdgpu", version))
    request = Request([context.manager.amd_kernel_driver, *kernel.headers(context, drivers)])
    step = context.change_packages(request, reboot="AMD's new kernel driver")
    kernel.check_secure_boot(context, drivers, step)
    yield step
