"""Judge a snapshot, and lay both out as the facts."""

from __future__ import annotations

from dataclasses import replace
from typing import Sequence

from ..judge import availability, rulebook
from ..judge.rule import Case
from ..model import versions
from ..model.facts import (
    DeviceFacts,
    Facts,
    IcdFacts,
    ListedDevice,
    ListedPlatform,
    LoaderFacts,
    NodeFacts,
    NvidiaFacts,
    ObserverFacts,
    PlanFacts,
    PlatformFacts,
    ProgramFacts,
    ToolkitFacts,
)
from ..model.finding import status
from ..model.snapshot import Device, Gpu, Icd, Loader, Platform, Program, Runtime, Snapshot
from ..model.video import VAAPI, Video
from ..model.workload import CONTAINER
from ..packages import databases
from ..vendors import nvidia, planning
from . import selectors

_SHARING = {"va_api": "va_api_media_sharing", "gl": "cl_khr_gl_sharing", "external_memory": "cl_khr_external_memory"}
_LINK = ("link_speed", "link_width", "max_link_speed", "max_link_width", "numa_node")


def describe(snapshot: Snapshot, requested: Sequence[str]) -> Facts:
    case = Case(snapshot, planning.resolve(requested, snapshot))
    findings, observer = rulebook.judge(snapshot, case.plan), snapshot.observer
    container = (observer.owner.name or None) if observer.owner.kind == CONTAINER else None
    return Facts(
        status=status(findings, snapshot.unchecked),
        plan=PlanFacts(requested, case.plan.vendors),
        machine=snapshot.machine.identity,
        reboot_pending=snapshot.machine.reboot_pending,
        observer=ObserverFacts(observer.user, observer.uid, observer.groups, observer.pid, observer.unit, container),
        nodes=[
            NodeFacts(n.path, n.gpu, n.access, n.group, f"{n.mode:04o}", n.type, n.numbers, n.error, n.owner)
            for n in snapshot.machine.nodes
        ],
        nvidia=NvidiaFacts(
            driver=snapshot.machine.nvidia_module,
            library=nvidia.library_version(snapshot),
            cuda_toolkits=[ToolkitFacts(each.path, each.version) for each in snapshot.development.toolkits],
            cuda_gpus=snapshot.cuda_gpus,
        ),
        programs=[_program(program) for program in snapshot.programs],
        gpus=[_named(gpu, snapshot) for gpu in snapshot.gpus],
        loaders=[_loader(loader) for loader in snapshot.loaders],
        icds=[_icd(icd) for icd in snapshot.icds],
        platforms=[_platform(case, each, own) for each in snapshot.registered for own in each.listing.platforms],
        video=[replace(each, zero_copy=_has_route(case, each)) for each in snapshot.video],
        findings=findings,
        unchecked=snapshot.unchecked,
    )


def checked(snapshot: Snapshot, requested: Sequence[str]) -> Facts:
    """The same, once the host has been asked whether it can get the packages that the fixes name."""
    facts = describe(snapshot, requested)
    names = [name for each in facts.findings for name in availability.wanted(snapshot, each.fix)]
    offers = databases.of(snapshot.system).offers(names) if names else None
    return facts if offers is None else describe(replace(snapshot, offers=offers), requested)


def _named(gpu: Gpu, snapshot: Snapshot) -> Gpu:
    offered = (device for runtime in snapshot.runtimes for device in runtime.listing.gpus)
    return replace(gpu, name=next((device.name for device in offered if gpu.could_be(device)), None))


def _has_route(case: Case, video: Video) -> bool:
    """From the decoder to OpenCL. Only Intel's sharing of VA-API surfaces is one that programs use."""
    gpus = [gpu for gpu in case.host.gpus if gpu.pci_address == video.pci_address and video.api == VAAPI]
    devices = [each for runtime in case.host.registered for each in case.usable(runtime)]
    return any(gpu.could_be(d) and _SHARING["va_api"] in " ".join(d.extensions) for gpu in gpus for d in devices)


def _icd(icd: Icd) -> IcdFacts:
    return IcdFacts(icd.file, icd.library, icd.vendor, icd.variable, icd.entry, icd.package)


def _loader(loader: Loader) -> LoaderFacts:
    return LoaderFacts(
        path=loader.path,
        kind=loader.kind,
        names=loader.names,
        version=loader.version,
        package=loader.package,
        on_linker_path=loader.on_linker_path,
        api=versions.show(loader.api) or None,
        platforms=[
            ListedPlatform(each.name, [ListedDevice(d.name, d.type, d.pci_address) for d in each.devices])
            for each in loader.listing.platforms
        ],
        error=loader.listing.failure.detail if loader.listing.failure else None,
    )


def _platform(case: Case, runtime: Runtime, platform: Platform) -> PlatformFacts:
    return PlatformFacts(
        name=platform.name,
        vendor=platform.vendor,
        version=platform.version,
        runtime=runtime.vendor,
        runtime_version=runtime.version,
        library=runtime.library,
        devices=[_device(case.host, platform, index, case.usable(runtime)) for index in range(len(platform.devices))],
    )


def _device(snapshot: Snapshot, platform: Platform, index: int, usable: Sequence[Device]) -> DeviceFacts:
    device = platform.devices[index]
    gpus = [gpu for gpu in snapshot.gpus if device.type == "gpu" and gpu.could_be(device)]
    others = [each for runtime in snapshot.registered for each in runtime.listing.platforms if each is not platform]
    return DeviceFacts(
        **vars(device),
        **{name: getattr(gpus[0], name) for name in _LINK if len(gpus) == 1},
        software=device.is_software,
        usable=device in usable,
        sharing={kind: any(mark in each for each in device.extensions) for kind, mark in _SHARING.items()},
        selectors=selectors.strict(platform, index, others),
    )


def _program(program: Program) -> ProgramFacts:
    return ProgramFacts(
        name=program.name,
        path=program.path,
        kind=program.kind,
        loader=next((demand.loader for demand in program.demands), None),
        demands=program.demands,
        private_loaders=program.private_loaders,
        private_icds=[_icd(icd) for icd in program.private_icds],
    )
