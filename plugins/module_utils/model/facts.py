"""`ansible_facts.opencl`, key for key. The documentation of the module opencl_facts says what each means.

A key that is added needs a default, so that the facts in an older report still load.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Mapping, Sequence

from .counting import each_card_once
from .finding import Finding
from .snapshot import IMITATION, Demand, Device, Gpu, Unchecked
from .video import Video
from .workload import Workload

SCHEMA = 1


@dataclass(frozen=True)
class PlanFacts:
    requested: Sequence[str] = ()
    vendors: Sequence[str] = ()


@dataclass(frozen=True)
class ObserverFacts:
    user: str = "root"
    uid: int = 0
    groups: Sequence[str] = ()
    pid: int | None = None
    unit: str | None = None
    container: str | None = None


@dataclass(frozen=True)
class NodeFacts:
    path: str
    gpu: str | None
    access: str
    group: str
    mode: str
    type: str = "character"
    numbers: str | None = None
    error: str | None = None
    owner: str | None = None


@dataclass(frozen=True)
class ToolkitFacts:
    path: str
    version: str | None


@dataclass(frozen=True)
class NvidiaFacts:
    driver: str | None = None
    library: str | None = None
    cuda_toolkits: Sequence[ToolkitFacts] = ()
    cuda_gpus: Sequence[str] | None = None


@dataclass(frozen=True)
class IcdFacts:
    file: str | None
    library: str | None
    vendor: str
    variable: str | None = None
    entry: str = ""
    package: str | None = None


@dataclass(frozen=True)
class ProgramFacts:
    name: str
    path: str
    kind: str
    loader: str | None
    demands: Sequence[Demand]
    private_loaders: Sequence[str]
    private_icds: Sequence[IcdFacts]


@dataclass(frozen=True)
class ListedDevice:
    name: str
    type: str
    pci_address: str | None


@dataclass(frozen=True)
class ListedPlatform:
    name: str
    devices: Sequence[ListedDevice]


@dataclass(frozen=True)
class LoaderFacts:
    path: str
    kind: str
    names: Sequence[str]
    version: str | None = None
    package: str | None = None
    on_linker_path: bool = True
    api: str | None = None
    platforms: Sequence[ListedPlatform] = ()
    error: str | None = None


@dataclass(frozen=True)
class DeviceFacts(Device):
    link_speed: float | None = None
    link_width: int | None = None
    max_link_speed: float | None = None
    max_link_width: int | None = None
    numa_node: int | None = None
    software: bool = False
    usable: bool = False
    sharing: Mapping[str, bool] = field(default_factory=dict)
    selectors: Mapping[str, str | None] = field(default_factory=dict)


@dataclass(frozen=True)
class PlatformFacts:
    library: str
    devices: Sequence[DeviceFacts]
    name: str = ""
    vendor: str = ""
    version: str = ""
    runtime: str = ""
    runtime_version: str | None = None


@dataclass(frozen=True)
class Facts:
    status: str
    platforms: Sequence[PlatformFacts]
    findings: Sequence[Finding]
    unchecked: Sequence[Unchecked]
    schema: int = SCHEMA
    plan: PlanFacts = field(default_factory=PlanFacts)
    reboot_pending: Sequence[str] = ()
    observer: ObserverFacts = field(default_factory=ObserverFacts)
    nodes: Sequence[NodeFacts] = ()
    nvidia: NvidiaFacts = field(default_factory=NvidiaFacts)
    programs: Sequence[ProgramFacts] = ()
    gpus: Sequence[Gpu] = ()
    loaders: Sequence[LoaderFacts] = ()
    icds: Sequence[IcdFacts] = ()
    workloads: Sequence[Workload] = ()
    video: Sequence[Video] = ()
    machine: str = ""

    @property
    def means_opencl(self) -> bool:
        return "none" not in self.plan.requested

    @property
    def devices(self) -> list[DeviceFacts]:
        return [device for platform in self.platforms for device in platform.devices]

    @property
    def unchecked_in_short(self) -> list[Unchecked]:
        """Beside an error, how a look differed from its workload is left to the report."""
        has_error = any(each.fails for each in self.findings)
        return [each for each in self.unchecked if not (has_error and each.subject.startswith(IMITATION))]

    @property
    def working_without_opencl(self) -> list[Gpu]:
        """The cards that decode, or that CUDA offers."""
        addresses = {*(each.pci_address for each in self.video if each.api), *(self.nvidia.cuda_gpus or ())}
        return [gpu for gpu in self.gpus if gpu.pci_address in addresses]

    @property
    def untried_gpus(self) -> list[Gpu]:
        """The cards that may well work, such as one that another process has to itself."""
        if not self.means_opencl:
            busy = {each.pci_address for each in self.video if each.fault == "untried"}
            return [gpu for gpu in self.gpus if gpu.pci_address in busy and gpu not in self.working_without_opencl]
        unchecked = [device for each in self.platforms for device in each.devices if device.kernel == "unchecked"]
        unproved = (gpu for gpu in self.gpus if not any(map(gpu.could_be, self.working_gpus)))
        return [gpu for gpu in unproved if any(map(gpu.could_be, unchecked))]

    @property
    def working_count(self) -> int:
        return len(self.working_gpus if self.means_opencl else self.working_without_opencl)

    @property
    def working_gpus(self) -> list[DeviceFacts]:
        """Each once, even if several runtimes offer it."""
        return each_card_once(
            [d for d in each.devices if d.type == "gpu" and d.usable and not d.software] for each in self.platforms
        )
