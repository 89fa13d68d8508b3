"""Plan NVIDIA's driver packages: whether they must change, and which branch and kernel module fit."""

from __future__ import annotations

from typing import Iterator, Mapping, Sequence

from ...errors import Refusal
from ...judge.hardware import outdated_card
from ...model import versions
from ...model.config_file import ConfigFile
from ...packages.changing import NvidiaDriver
from ...packages.transaction import Effects, Request
from ...vendors import nvidia
from ..context import PlanningContext
from ..steps import ChangePackages, Step
from . import kernel, nvidia_fabric

_OPEN_IS_DEFAULT = 560


def is_managed(context: PlanningContext) -> bool:
    """The choice of version exists, if only as a comment, from the moment that this collection installs the driver."""
    return context.drivers("nvidia").version_choice(None).path in context.files


def of_version(context: PlanningContext, packages: Mapping[str, str], version: str | None) -> list[str]:
    """The driver's packages among these. They all carry its version, except prebuilt modules."""
    is_prebuilt = context.drivers("nvidia").is_prebuilt_module
    return [
        name
        for name, own in packages.items()
        if context.manager.nvidia.is_driver_part(name) and (versions.upstream(own) == version or is_prebuilt(name))
    ]


def _installed(context: PlanningContext) -> list[str]:
    present = {each.spec: each.version for each in context.host.installed}
    return of_version(context, present, nvidia.library_version(context.host))


def must_change(context: PlanningContext) -> bool:
    """A driver that works is kept, unless the settings ask for another."""
    host, settings, gpus = context.host, context.settings, context.case.fitted("nvidia")
    version = nvidia.library_version(host)
    present = (each.name for each in host.packages if each.status != "removed")
    modules = set(filter(None, map(context.manager.nvidia.module_kind, present)))
    pinned = settings.runtime_nvidia_version or settings.runtime_nvidia_branch
    if pinned and (not version or pinned not in (version, version.partition(".")[0])):
        return bool(version) or pinned not in (host.machine.nvidia_module, str(nvidia.branch(host)))
    if modules and settings.runtime_nvidia_module not in ("auto", "open" if "open" in modules else "proprietary"):
        return True
    if any(context.offers("nvidia", gpu) for gpu in gpus):
        return False
    loaded = host.machine.nvidia_module or any(gpu.kernel_driver == "nvidia" for gpu in gpus)
    unfit = any(nvidia.VENDOR.misfit(gpu, host) for gpu in gpus) or outdated_card(context.case)
    # Under a variable such as CUDA_VISIBLE_DEVICES, a driver that offers nothing may be working well.
    in_doubt = pinned or host.steering
    return bool((unfit and not in_doubt) or ((gpus or pinned) and not loaded and not modules))


def _check_fit(context: PlanningContext, branch: int) -> None:
    for gpu in context.case.fitted("nvidia"):
        card = nvidia.generation(gpu)
        if not card.first_branch <= branch <= (card.last_branch or branch):
            span = f"{card.first_branch} to {card.last_branch or 'the newest'}"
            raise Refusal(
                f"Branch {branch} does not drive the GPU at {gpu.pci_address}: {card.name} takes {span}. "
                "Set opencl_runtime_nvidia_branch, and opencl_runtime_nvidia_repository=true if the release lacks it."
            )


def _choose_branch(context: PlanningContext) -> int:
    settings = context.settings
    cards = [nvidia.generation(gpu) for gpu in context.case.fitted("nvidia")]
    pinned = {
        each.partition(".")[0] for each in (settings.runtime_nvidia_version, settings.runtime_nvidia_branch) if each
    }
    if len(pinned) > 1:
        raise Refusal("opencl_runtime_nvidia_version is not of the branch in opencl_runtime_nvidia_branch.")
    branch = int(pinned.pop()) if pinned else nvidia.usual_branch(context.case.fitted("nvidia"))
    if not pinned and branch < nvidia.OLDEST_PACKAGED_BRANCH:
        raise Refusal(
            f"The NVIDIA GPU is {' and '.join(sorted({card.name for card in cards if card.last_branch == branch}))}, "
            f"whose last driver is of branch {branch} or older. That gets no updates, so it is not installed unasked. "
            "Leave nvidia out of opencl_vendors, or set opencl_runtime_nvidia_branch and opencl_runtime_packages."
        )
    _check_fit(context, branch)
    return branch


def _choose_driver(context: PlanningContext, branch: int) -> NvidiaDriver:
    settings = context.settings
    cards = [nvidia.generation(gpu) for gpu in context.case.fitted("nvidia")]
    kinds = nvidia.module_kinds(context.case.fitted("nvidia"))
    asked = settings.runtime_nvidia_module
    if not kinds or asked not in ("auto", *kinds):
        raise Refusal(f"The {asked} kernel module cannot drive {' and '.join(sorted({card.name for card in cards}))}.")
    mature = branch >= _OPEN_IS_DEFAULT and context.drivers("nvidia").prefers_open_module(settings)
    return NvidiaDriver(
        branch, asked == "open" or kinds == ["open"] or (asked == "auto" and "open" in kinds and mature)
    )


def resulting_version(context: PlanningContext, step: ChangePackages) -> str | None:
    if not step.effects:
        return context.settings.runtime_nvidia_version or None
    new = [version for name, version in step.effects.installed.items() if context.manager.nvidia.is_runtime(name)]
    return versions.upstream(new[0]) if new else nvidia.library_version(context.host)


def _check_result(context: PlanningContext, wanted: NvidiaDriver, version: str) -> None:
    """The number in a package's name is no pin: Ubuntu turns old branches into pointers to newer ones."""
    settings, host = context.settings, context.host
    branch = versions.parse(version)[0]
    pinned = settings.runtime_nvidia_version or settings.runtime_nvidia_branch
    if pinned and pinned not in (version, str(branch)):
        raise Refusal(f"The packages of branch {wanted.branch} would install {version}, not {pinned}.")
    if settings.runtime_nvidia_repository and branch != wanted.branch:
        raise Refusal(
            f"NVIDIA's repository has no branch {wanted.branch} for this release, and would install {version}. "
            f"To have that, set opencl_runtime_nvidia_branch={branch}."
        )
    _check_fit(context, branch)
    before = nvidia.library_version(host)
    works = any(context.offers("nvidia", gpu) for gpu in context.case.fitted("nvidia"))
    if versions.parse(version) < versions.parse(before) and (pinned or works) and not settings.runtime_nvidia_downgrade:
        raise Refusal(f"{version} is older than the installed {before}. Set opencl_runtime_nvidia_downgrade=true.")


def open_components(context: PlanningContext, names: Sequence[str]) -> Iterator[Step]:
    """A stock Debian does not offer the driver. Whether it is on offer is asked, since a mirror may have it anyway."""
    if not context.manager.drivers:
        return
    closed, file = context.manager.drivers.closed_components(context.host, context.files)
    wanted, listed = context.missing(names), " and ".join(closed)
    if not closed or not wanted:
        return
    if context.settings.runtime_nvidia_components:
        yield from context.ensure(file, f"switch on {listed}")
    elif context.available(wanted[0]) is None:
        raise Refusal(
            f"NVIDIA's driver needs {listed}, which this host's package sources lack. "
            "Add them, or set opencl_runtime_nvidia_components=true to have them added."
        )


def keep_buildable(context: PlanningContext) -> Iterator[Step]:
    """For a driver of ours that was installed without the headers of the kernels to come."""
    names = (each.name for each in context.host.installed if context.manager.nvidia.module_kind(each.name))
    drivers = context.drivers("nvidia")
    if any(map(drivers.builds_kernel_module, names)):
        yield from context.install(kernel.future_headers(context, drivers))


def next_kernels_module(context: PlanningContext) -> Iterator[Step]:
    """Where a prebuilt one is to be had for the driver as it is. Otherwise the audit says what is left to do."""
    host, coming = context.host, context.host.machine.next_kernel
    if not coming or coming.has_nvidia:
        return
    for name in context.missing(context.manager.prebuilt_nvidia_module(host, coming.release)):
        effects = context.simulate(Request([name])) if context.available(name) else None
        if effects and not effects.removed and not any(map(host.has_package, effects.installed)):
            yield context.change_packages(Request([name]))


def _install_driver(context: PlanningContext, request: Request) -> ChangePackages:
    """A prebuilt module brings its kernel, but not that kernel's other modules, which drive disks and networks."""
    host, drivers, is_part = context.host, context.drivers("nvidia"), context.manager.nvidia.is_driver_part
    step = context.change_packages(request, is_part, reboot="the new NVIDIA driver")
    effects = step.effects or Effects()
    if not any(map(drivers.is_kernel, context.missing(effects.installed))):
        return step
    after = {*(each.spec for each in host.installed), *effects.installed} - set(effects.removed)
    without_dkms = [name for name in after if not context.manager.builds_nvidia_module(name)]
    tied = context.manager.kernel_updates_tied_to_nvidia(without_dkms)
    whole = [name for name in tied if name not in request.install]
    held = {each.spec for each in host.installed if each.held} - set(context.configuration.held_kernel)
    theirs = [name for name in whole if name in held and not is_part(name)]
    if theirs:
        raise Refusal(f"This driver's signed module needs a newer kernel, and someone has held {', '.join(theirs)}.")
    return context.change_packages(request + Request(whole), is_part, step.reboot)


def _staying_on_signed_modules(context: PlanningContext, wanted: NvidiaDriver) -> list[str]:
    """A host on signed modules stays on them when only another version of its branch is asked for."""
    host, settings, manager = context.host, context.settings, context.manager
    tied = manager.kernel_updates_tied_to_nvidia([each.spec for each in host.installed])
    modules = [name for name in tied if manager.nvidia.module_kind(name)]
    same_kind = settings.runtime_nvidia_module in ("auto", *map(manager.nvidia.module_kind, modules))
    same_source = wanted.branch == nvidia.branch(host) and not settings.runtime_nvidia_repository
    if modules and settings.runtime_nvidia_version and same_kind and same_source:
        return [*(each.spec for each in manager.nvidia_driver(host)), *modules]
    return []


def change_driver(context: PlanningContext) -> Iterator[Step]:
    host, settings = context.host, context.settings
    if any(not runtime.package for runtime in host.runtimes_of("nvidia")):
        raise Refusal("The NVIDIA driver must change, but no package owns it. Run `sudo nvidia-uninstall` first.")
    if {gpu.kernel_driver for gpu in context.case.fitted("nvidia")} in ({"vfio-pci"}, {"pci-stub"}):
        raise Refusal("Every NVIDIA GPU here is reserved for virtual machines, and a driver could take it from them.")
    branch = _choose_branch(context)
    drivers = context.drivers("nvidia", branch)
    wanted = _choose_driver(context, branch)
    prefix = settings.runtime_nvidia_version or (f"{wanted.branch}." if settings.runtime_nvidia_repository else "")
    yield from context.ensure(drivers.version_choice(prefix), "choose the NVIDIA driver's version")
    for path, source in drivers.rival_sources(context.files).items():
        yield from context.ensure(ConfigFile(path, None), f"keep {source} from mixing its packages in")
    old = nvidia.branch(host)
    outgoing = [name for name in _installed(context) if old != wanted.branch and drivers.is_named_for(name, old)]
    incoming = settings.runtime_packages.get("nvidia") or _staying_on_signed_modules(context, wanted)
    if not incoming:  # DKMS takes over. Signed modules that were upgraded along would bring a kernel.
        incoming = drivers.nvidia_packages(wanted, nvidia_fabric.settings_for_driver(context))
        outgoing += [name for name in _installed(context) if drivers.is_prebuilt_module(name) and name not in outgoing]
    yield from open_components(context, incoming)
    fabric = nvidia_fabric.packages_for(context, wanted.branch, incoming)
    request = Request([*incoming, *fabric, *kernel.headers(context, drivers)], outgoing, forced=True)
    step = _install_driver(context, request)
    version = resulting_version(context, step)
    if version:
        _check_result(context, wanted, version)
        nvidia_fabric.check_version(context, step, version)
    kernel.check_secure_boot(context, drivers, step)
    yield step
    yield from nvidia_fabric.start_at_boot(context) if host.machine.nvswitches else ()


def reinstall_driver(context: PlanningContext) -> Iterator[ChangePackages]:
    """In place, so that the driver is never absent. What earlier drivers left behind is purged."""
    is_part = context.manager.nvidia.is_driver_part
    remains = [each.spec for each in context.host.packages if each.status == "removed" and is_part(each.name)]
    if _installed(context):
        request = Request(_installed(context), remains, reinstall=True, forced=True)
        step = context.change_packages(request, reboot="the reinstalled NVIDIA driver")
        kernel.check_secure_boot(context, context.drivers("nvidia"), step)
        yield step


def remove_driver(context: PlanningContext) -> Iterator[Step]:
    if _installed(context):
        request = Request(purge=_installed(context), forced=True)
        yield context.change_packages(request, context.manager.nvidia.is_driver_part, "removing the NVIDIA driver")
