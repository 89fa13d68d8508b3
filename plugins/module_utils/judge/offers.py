"""Rules that hold what the host offers against what was planned."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterator, Sequence

from ..model import versions
from ..model.counting import each_card_once
from ..model.finding import ERROR, WARNING, Finding
from ..model.snapshot import UNKNOWN, VENDORS_FOLDER, Gpu, Icd, Runtime
from ..vendors import mesa, registry
from ..vendors.registry import VENDORS
from ..vendors.spare import spare_gpus
from . import fixes
from .hardware import identify
from .icds import is_leftover
from .loaders import one_loader
from .programs import private_cpu_runtimes
from .rule import NO_VARIABLES, Case, following, rule

_NOT_INSTALLABLE = ("runtime_unsupported_gpu", "unsupported_environment")


def is_cpu_runtime(runtime: Runtime) -> bool:
    return registry.is_cpu(runtime.vendor) or any(device.is_on_cpu for device in runtime.listing.devices)


@rule(ERROR)
def runtime_missing(case: Case) -> Iterator[Finding]:
    """A vendor is planned, or its GPU is fitted under `auto`, and its runtime is not installed.

    Evidence: The GPUs concerned, and the libraries that were looked for.
    Fix: Install the runtime.
    """
    host = case.host
    present = {each.vendor for each in host.runtimes} | {icd.vendor for icd in host.icds if not icd.variable}
    for name in case.plan.vendors:
        if name not in present and not any(
            each.blocks == name and each.code in _NOT_INSTALLABLE for each in case.earlier
        ):
            gpus = case.fitted(name)
            evidence = [*map(identify, gpus), f"not found: {', '.join(VENDORS[name].installed_as)}"]
            message = f"{registry.title(name)}'s OpenCL runtime is {'needed' if gpus else 'planned'} and not installed."
            fix = fixes.install_runtime(host, name)
            yield Finding(
                name, message, evidence, fix, blocks=name, provision=NO_VARIABLES if fixes.is_command(fix) else None
            )


@rule(ERROR)
def no_platform(case: Case) -> Iterator[Finding]:
    """The vendors folder registers nothing. Only a warning where nothing is planned or fitted.

    Seen as: -1001, `CL_PLATFORM_NOT_FOUND_KHR`, `Number of platforms 0`, `clGetPlatformIDs failed`.
    Evidence: The folder.
    Fix: Install or register the GPU's runtime.
    """
    if all(icd.variable for icd in case.host.icds):
        causes = [finding for finding in case.earlier if finding.code in ("icd_missing", "runtime_missing")]
        finding = Finding(
            VENDORS_FOLDER,
            "No OpenCL runtime is registered: programs get error -1001, CL_PLATFORM_NOT_FOUND_KHR.",
            [f"{VENDORS_FOLDER} holds no .icd file"],
            "If this host is to run OpenCL, provision it with opencl_vendors set.",
            severity=WARNING if case.idle else ERROR,
        )
        yield following(causes[0], finding) if causes else finding


def _removal(case: Case, icds: Sequence[Icd]) -> str:
    packages = fixes.packages(case.host).whole_runtime(icds[0].vendor, case.host)
    if not packages or not any(icd.package in packages for icd in icds):
        return fixes.unregister(icds)
    return f"{fixes.remove(case.host, packages)}  # decline if it lists an application; provision keeps those"


@rule(ERROR)
def unplanned_runtime(case: Case) -> Iterator[Finding]:
    """A runtime is registered that the plan does not name.

    A CPU runtime is an error, because work falls back to it without a message. Any other is a warning, and so is a CPU
    runtime where nothing is planned and there is no GPU. A package that was removed but not purged counts, and so does
    one inside an environment named in `programs`.

    Seen as: The pipeline works, slowly, with the CPU at 100% and the GPU idle.
    Evidence: How it is registered, and its devices.
    Fix: Purge it, or add it to the plan.
    """
    host = case.host
    groups: dict[str, list[Icd]] = {}
    cpu: set[str] = set()
    for runtime in host.registered:
        if not case.plan.wants(runtime) and (runtime.vendor != UNKNOWN or runtime.listing.platforms):
            key = runtime.library if runtime.vendor == UNKNOWN else runtime.vendor
            groups.setdefault(key, []).extend(host.registrations(runtime))
            cpu.update([key] if is_cpu_runtime(runtime) else [])
    for icd in host.icds:
        if not icd.library and is_leftover(case, icd):
            groups.setdefault(icd.vendor, []).append(icd)
            cpu.update([icd.vendor] if registry.is_cpu(icd.vendor) else [])
    for key, icds in groups.items():
        libraries = {icd.library for icd in icds}
        evidence = [f"registered by {icd.label}" for icd in icds]
        evidence += [f"{icd.package} was removed but not purged" for icd in icds if is_leftover(case, icd)]
        evidence += [f"it offers {each.listing}" for each in host.runtimes if each.library in libraries]
        name = VENDORS[key].title if key in VENDORS else key
        danger = " It runs on the CPU, and programs fall back to it without a message." if key in cpu else ""
        yield Finding(
            key,
            f"{name} is registered, and the plan is {case.plan}.{danger}",
            evidence,
            _removal(case, icds),
            severity=ERROR if key in cpu and not case.idle else WARNING,
            provision=NO_VARIABLES
            if key in cpu and case.plan.vendors and not all(icd.variable for icd in icds)
            else None,
        )
    yield from private_cpu_runtimes(case)


@rule(ERROR)
def cpu_first(case: Case) -> Iterator[Finding]:
    """A loader lists a CPU ahead of the GPU, and most programs take the first device.

    Only a warning if the loader is shadowed, so that a program gets it only by asking for its path.

    Evidence: The loader's order.
    Fix: Purge the CPU runtime, or use ocl-icd, which puts GPUs first.
    """
    unplanned = [each for each in case.earlier if each.code == "unplanned_runtime" and each.severity == ERROR]
    sorting_off = any(each.name == "OCL_ICD_PLATFORM_SORT" and each.value == "none" for each in case.host.overrides)
    for loader in case.host.loaders:
        seen = loader.listing
        if loader.on_linker_path and seen.gpus and seen.devices[0].is_on_cpu:
            reorder = "unset OCL_ICD_PLATFORM_SORT" if sorting_off else one_loader(case.host)
            finding = Finding(
                loader.path,
                f"{loader.path} lists {seen.devices[0].name} ahead of {seen.gpus[0].name}.",
                [f"its order: {seen}"],
                reorder,
                severity=ERROR if loader.names else WARNING,
            )
            yield following(unplanned[0], finding) if unplanned else finding


def rivals(case: Case) -> Iterator[tuple[str, list[Runtime]]]:
    """Each GPU that several runtimes offer, with those runtimes, the one to keep first."""
    offers: dict[str, list[Runtime]] = {}
    for runtime in case.host.registered:
        addresses = {device.pci_address for device in runtime.listing.gpus}
        if None in addresses:  # Clover gives no address, which leaves no doubt where its vendor has one GPU.
            guesses = ([gpu for gpu in case.host.gpus if gpu.could_be(each)] for each in runtime.listing.gpus)
            addresses.update(gpus[0].pci_address for gpus in guesses if len(gpus) == 1)
        for address in filter(None, addresses):
            offers.setdefault(address, []).append(runtime)
    for address, runtimes in sorted(offers.items()):
        if len(runtimes) > 1:
            yield address, sorted(runtimes, key=lambda each: _preference(case, each))


def _preference(case: Case, runtime: Runtime) -> tuple[int, ...]:
    clover = any(platform.name == "Clover" for platform in runtime.listing.platforms)
    broken = any(device.kernel == "failed" for device in runtime.listing.gpus)
    newest = [-number for number in versions.parse(runtime.version)]
    return (broken, not case.plan.wants(runtime), runtime.vendor == "mesa", clover, *newest)


@rule(WARNING)
def duplicate_device(case: Case) -> Iterator[Finding]:
    """Two runtimes offer the same GPU, such as Clover and ROCm. A program may take the weaker one, or both.

    Evidence: What each runtime offers.
    Fix: Unregister one.
    """
    for address, runtimes in rivals(case):
        yield Finding(
            address,
            f"{len(runtimes)} runtimes offer the GPU at {address}.",
            [f"{runtime.library} offers {runtime.listing}" for runtime in runtimes],
            fixes.unregister(icd for runtime in runtimes[1:] for icd in case.host.registrations(runtime)),
        )


@rule(WARNING)
def platform_empty(case: Case) -> Iterator[Finding]:
    """A registered runtime has no device. An error for a planned PoCL.

    Rusticl offers only the drivers named in `RUSTICL_ENABLE`. Mesa's package also registers Clover, which few GPUs use.

    Seen as: -1, `CL_DEVICE_NOT_FOUND`, from a program that takes the first platform.
    Evidence: What the runtime answers.
    Fix: Enable Rusticl for the GPU, or unregister the runtime.
    """
    host = case.host
    drivers = mesa.rusticl_drivers(host.gpus)
    for runtime in host.registered:
        seen, planned = runtime.listing, case.plan.wants(runtime)
        if seen.devices or runtime.failed not in (None, "refused"):
            continue
        if planned and runtime.vendor in case.plan.gpu_vendors and runtime.vendor != "mesa":
            continue  # no_gpu_device says it.
        icds = host.registrations(runtime)
        name = seen.platforms[0].name if seen.platforms else runtime.entry
        if name == "rusticl" and drivers == ["radeonsi"] and () < versions.parse(runtime.version) < mesa.RADEONSI_SINCE:
            yield Finding(
                icds[0].label,
                f"Rusticl of Mesa {runtime.version} drives no AMD GPU, whatever RUSTICL_ENABLE says.",
                [f"{runtime.library} gives: {seen}"],
                f"Use a release with Mesa {versions.show(mesa.RADEONSI_SINCE)} or newer, or plan amd.",
                blocks=runtime.vendor if planned else None,
            )
            continue
        disabled = name == "rusticl" and planned and drivers
        tried = [f"it works with {each.subjects[0]}" for each in runtime.diagnosis.cures if each.kind == "enabled"]
        needed = planned and not disabled and not any(each.listing.devices for each in host.runtimes_of(runtime.vendor))
        yield Finding(
            icds[0].label,
            f"{name} is registered and has no device.",
            [f"{runtime.library} gives: {seen}", *(each.error for each in seen.platforms if each.error), *tried],
            f"echo RUSTICL_ENABLE={','.join(drivers)} | sudo tee -a /etc/environment"
            if disabled
            else fixes.NOT_KNOWN
            if needed and name != "Clover"
            else fixes.unregister(icds),
            severity=ERROR if planned and is_cpu_runtime(runtime) else WARNING,
            blocks=runtime.vendor if disabled else None,
            provision=NO_VARIABLES if disabled or (seen.platforms and not planned) else None,
        )


@rule(ERROR)
def software_gpu(case: Case) -> Iterator[Finding]:
    """A device calls itself a GPU and runs on the CPU, as Oclgrind does, and llvmpipe under `RUSTICL_DEVICE_TYPE=gpu`.

    Even a strict program takes it. It never counts as a GPU, and is only a warning beside a real one that works.

    Evidence: The device and its runtime.
    Fix: Stop offering it.
    """
    has_gpu = any(device.type == "gpu" for runtime in case.host.registered for device in case.usable(runtime))
    for runtime in case.host.registered:
        for device in (device for device in runtime.listing.devices if device.is_software):
            yield Finding(
                device.name,
                f"{device.name} calls itself a GPU, but runs on the CPU.",
                [f"offered by {runtime.library}"],
                "Unset RUSTICL_DEVICE_TYPE, and name the GPU's own driver in RUSTICL_ENABLE in the place of llvmpipe."
                if runtime.vendor == "mesa"
                else fixes.unregister(case.host.registrations(runtime)),
                severity=WARNING if has_gpu else ERROR,
                blocks=runtime.vendor if case.plan.wants(runtime) and not runtime.listing.gpus else None,
            )


@rule(WARNING)
def no_gpu_fitted(case: Case) -> Iterator[Finding]:
    """The plan is `auto`, and there is no GPU on the PCI bus. Management chips and virtual displays are not GPUs.

    It is an error where video is expected, unless the bus cannot tell, as under WSL2.

    Evidence: None found in `/sys/bus/pci/devices`.
    Fix: Name the vendor in the plan, so that a GPU that has dropped off the bus is an error.
    """
    if case.plan.auto and not case.host.gpus and not any(each.drives_hardware for each in case.host.runtimes):
        yield Finding(
            "PCI bus",
            "No GPU is fitted.",
            ["no display controller on PCI, other than management chips and virtual displays"],
            "If this host should have one, look for it with `lspci` and name its vendor in opencl_vendors.",
            ERROR if case.host.video_expected and not case.host.may_have_gpu_off_the_bus else "",
        )


def _without_device(case: Case, subject: str, vendor: str, message: str, gpus: Sequence[Gpu]) -> Finding:
    host, cause = case.host, case.cause(vendor)
    evidence = [identify(gpu) for gpu in gpus] or ["no GPU of this vendor is on the PCI bus"]
    evidence += [f"{each.library} gives: {each.listing}" for each in host.runtimes_of(vendor)]
    evidence += [f"{host.loader.path} lists: {host.loader.listing}"] if host.loader else []
    if cause:
        return following(cause, Finding(subject, f"{message} Cause: {cause.code}.", evidence))
    if not gpus and (vendor != "mesa" or not host.gpus):
        return Finding(subject, f"{message} No such GPU is fitted.", evidence, "Fit the GPU, or change opencl_vendors.")
    look = "" if host.runtimes_of(vendor) else " Look first at whether any runtime that is installed is for this GPU."
    return Finding(subject, message, evidence, fixes.NOT_KNOWN + look)


@rule(ERROR)
def no_gpu_device(case: Case) -> Iterator[Finding]:
    """A vendor that is planned, or a GPU that is fitted, gives programs no GPU that can compute.

    It names the finding that is its cause, where there is one. When only some of a vendor's GPUs are offered, it is a
    warning in a container or under a variable that selects devices.

    Seen as: -1, `CL_DEVICE_NOT_FOUND`; FFmpeg's `No matching devices found`.
    Evidence: The PCI devices, what the runtime offers alone, and what the loader lists.
    Fix: That of its cause.
    """
    host = case.host
    for vendor in case.plan.gpu_vendors:
        own = (case.usable(runtime) for runtime in host.registered if runtime.vendor == vendor)
        devices = each_card_once([device for device in each if device.type == "gpu"] for each in own)
        gpus = case.fitted(vendor)
        title = registry.title(vendor)
        if not devices:
            yield _without_device(case, vendor, vendor, f"{title} offers no working GPU.", gpus)
        elif vendor != "mesa" and len(devices) < len(gpus):
            cause = case.cause(vendor)
            steered = cause is not None and cause.code == "environment_override"
            chosen = host.system.container or steered or any(node.access != "granted" for node in host.machine.nodes)
            for gpu in gpus:
                if all(device.pci_address != gpu.pci_address for device in devices):
                    message = f"{title} offers {len(devices)} of its {len(gpus)} GPUs, not {gpu.pci_address}."
                    finding = _without_device(case, gpu.pci_address, vendor, message, [gpu])
                    yield replace(finding, severity=WARNING if chosen else ERROR)
    usable = [device for runtime in host.registered for device in case.usable(runtime) if device.type == "gpu"]
    for gpu in host.gpus:
        expected = case.plan.auto and gpu.vendor == UNKNOWN and gpu not in spare_gpus(host)
        if expected and not any(map(gpu.could_be, usable)):
            message = f"No runtime offers the GPU at {gpu.pci_address}, whose vendor is unknown."
            yield _without_device(case, gpu.pci_address, UNKNOWN, message, [gpu])
