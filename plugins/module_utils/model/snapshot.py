"""A host at one moment: what observation produces, and all that judging and planning may know."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Mapping, Sequence

from .diagnosis import Diagnosis, Explanation
from .versions import Version
from .video import Video
from .workload import Owner

VENDORS_FOLDER = "/etc/OpenCL/vendors"
LOADER_NAMES = ("libOpenCL.so.1", "libOpenCL.so")
UNKNOWN = "unknown"

# Layers such as Zink, clvk, virgl and D3D12 keep the name of what is beneath them. The last are PoCL's for its CPU.
SOFTWARE = r"(?i)llvmpipe|softpipe|lavapipe|swiftshader|oclgrind|basic render|^(pthread|basic|cpu|tbb)-"


def is_software_gpu(name: str, device_type: str) -> bool:
    """It says that it is a GPU, and runs on the CPU."""
    return device_type == "gpu" and bool(re.search(SOFTWARE, name))


@dataclass(frozen=True)
class System:
    distribution: str
    """ID in os-release."""
    release: str
    family: str
    """debian, redhat, suse or unknown."""
    architecture: str
    kernel: str
    codename: str = ""
    container: bool = False
    image_based: bool = False
    """It is booted from an image, as with bootc, and its packages come with the next image."""

    @property
    def wsl(self) -> bool:
        return "microsoft" in self.kernel.lower()


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    source: str
    status: str
    """installed; removed, with its configuration left; unconfigured; or incomplete, with files missing."""
    architecture: str = ""
    """Empty, unless it is not the system's own."""
    provides: Sequence[str] = ()
    held: bool = False

    @property
    def unfinished(self) -> bool:
        return self.status in ("unconfigured", "incomplete")

    @property
    def spec(self) -> str:
        """The name as the package manager prints and accepts it."""
        return f"{self.name}:{self.architecture}" if self.architecture else self.name


@dataclass(frozen=True)
class Gpu:
    pci_address: str
    vendor: str
    vendor_id: str
    device_id: str
    kernel_driver: str | None = None
    link_speed: float | None = None
    """GT/s per lane."""
    link_width: int | None = None
    max_link_speed: float | None = None
    max_link_width: int | None = None
    numa_node: int | None = None
    powered_off: bool = False
    suspended: bool = False
    link_at: str | None = None
    """The bridge that has the link, where that is not the GPU's own."""
    in_kfd: bool | None = None
    """Whether the kernel offers it to ROCm; None where that is not told."""
    function_of: str | None = None
    """For a virtual function, as its host sees it: the address of the GPU that it is a share of."""
    largest_bar: int | None = None
    """In bytes: how much of its memory the processor can reach at once."""
    name: str | None = None
    """As a runtime calls it, registered or not. Only the facts have it."""

    def could_be(self, device: Device) -> bool:
        """Runtimes that give no PCI address still give the vendor's id."""
        return device.pci_address == self.pci_address if device.pci_address else device.vendor_id == self.vendor_id


@dataclass(frozen=True)
class Node:
    """A device node that the machine has."""

    path: str
    gpu: str | None = None
    """The PCI address that it belongs to, where sysfs tells."""
    access: str = "granted"
    """granted; denied; absent from the observer's /dev; or blocked by a control group."""
    mode: int = 0
    gid: int = 0
    group: str = "root"
    major: int | None = None
    minor: int | None = None
    type: str = "character"
    """character, block, folder or file."""
    error: str | None = None
    """What opening it gave, such as EPERM."""
    denied_by: str = "mode"
    """Where it is denied: its mode, its folder's, or a policy that no mode shows."""
    owner: str = "root:root"
    """As the host names them."""
    unmapped: bool = False
    """Its group has no number in the observer's user namespace. Then `gid` and `group` are the host's, if known."""
    identity: tuple[int, int] | None = None
    """Its file system and inode on the host."""
    host_numbers: str | None = None
    """As MAJOR:MINOR."""

    @property
    def numbers(self) -> str | None:
        return None if self.major is None else f"{self.major}:{self.minor or 0}"


@dataclass(frozen=True)
class DeviceSpec:
    """A CDI spec: what a container engine gives to a container that asks for a GPU."""

    file: str
    kind: str
    """Such as nvidia.com/gpu."""
    mounted: Sequence[str] = ()
    missing: Sequence[str] = ()
    """Those of the mounted files that the host no longer has."""
    majors: Mapping[str, int] = field(default_factory=dict)
    """By path, the major number with which it has a device node made."""


@dataclass(frozen=True)
class Hindrance:
    """What keeps a GPU's kernel module from being loaded at boot."""

    module: str
    kind: str
    """unbuilt, by DKMS; absent from the running kernel; older than the GPU; or off, by a setting or a boot option."""
    place: str
    text: str = ""
    line: int = 0


@dataclass(frozen=True)
class NextKernel:
    """The one that the next boot takes."""

    release: str
    has_nvidia: bool = False
    has_headers: bool = False
    by_dkms: bool = False
    """Whether DKMS has the source of NVIDIA's module."""


@dataclass(frozen=True)
class ModuleFile:
    name: str
    """nvidia or nvidia-uvm."""
    kernel: str
    path: str
    version: str
    taken: bool = True
    """Whether modprobe takes it, and not another of its name."""
    changed_since_boot: bool = False
    package: str | None = None


@dataclass(frozen=True)
class GpuState:
    """What NVIDIA's driver finds wrong with a GPU."""

    pci_address: str
    kind: str
    """lost, reset, uvm, mig, fabric or full."""
    detail: str


@dataclass(frozen=True)
class Machine:
    """The hardware and the kernel's side of it, which is the same for every process."""

    gpus: Sequence[Gpu] = ()
    nodes: Sequence[Node] = ()
    nvidia_module: str | None = None
    """The version of the loaded kernel module."""
    secure_boot: bool = False
    wsl_nvidia: bool = False
    """Whether Windows has lent its NVIDIA driver to this WSL2 guest."""
    reboot_pending: Sequence[str] = ()
    bus_error: str | None = None
    device_specs: Sequence[DeviceSpec] = ()
    majors: Mapping[str, int] = field(default_factory=dict)
    """By path, the major numbers that the kernel hands out anew at each boot."""
    hindrances: Sequence[Hindrance] = ()
    """Gathered only where a GPU has no driver."""
    next_kernel: NextKernel | None = None
    """Gathered only where there is a GPU of NVIDIA's, whose module no kernel comes with."""
    nvswitches: Sequence[str] = ()
    """Or the chips through which they are managed."""
    fabric_manager_runs: bool = False
    kernel_log: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By PCI address, the kernel's complaints. Like the states, they are gathered only for GPUs that fail."""
    states: Sequence[GpuState] = ()
    nvidia_files: Sequence[ModuleFile] = ()
    nvidia_uvm: str | None = None
    """The version of that module, if it is loaded and tells one."""
    identity: str = ""


@dataclass(frozen=True)
class Observer:
    """Whose view this is."""

    user: str = "root"
    uid: int = 0
    groups: Sequence[str] = ()
    """Those that the process has."""
    entitled: Sequence[str] = ()
    """Those that a new session of its account would get."""
    pid: int | None = None
    unit: str | None = None
    temporary_folder: str | None = "/tmp"
    cache_folder: str | None = "~/.cache"
    """Each None if it cannot be written."""
    owner: Owner = field(default_factory=Owner)
    """The container, pod or sandbox that it is in, if any."""
    own_files: bool = False
    """Whether that has other OpenCL files than the host from which it is audited."""
    can_create_nodes: bool = False
    """Whether NVIDIA's library can create a missing node for it, through a setuid nvidia-modprobe."""
    sets_own_groups: bool = False
    """Whether the process would come back from a restart without its account's groups."""

    def __str__(self) -> str:
        if self.owner.kind in ("container", "pod") and self.owner.name and not self.unit:
            return f"{self.owner.kind} {self.owner.name}"
        return self.unit or (f"process {self.pid}" if self.pid else f"user {self.user}")


@dataclass(frozen=True)
class Device:
    name: str
    type: str
    vendor: str = ""
    vendor_id: str = ""
    pci_address: str | None = None
    uuid: str | None = None
    version: str = ""
    driver_version: str = ""
    opencl_c_version: str = ""
    compute_units: int = 0
    global_memory: int = 0
    max_allocation: int = 0
    unified_memory: bool = False
    images: bool = True
    svm: Sequence[str] = ()
    extensions: Sequence[str] = ()
    frame_formats: Sequence[str] = ()
    kernel: str = "unchecked"
    """passed, failed or unchecked."""
    kernel_error: str | None = None

    @property
    def is_software(self) -> bool:
        return is_software_gpu(self.name, self.type)

    @property
    def is_on_cpu(self) -> bool:
        return self.type == "cpu" or self.is_software

    @property
    def identity(self) -> tuple[str, str, str]:
        return self.name, self.pci_address or "", self.uuid or ""

    @property
    def label(self) -> str:
        return f"{self.name} at {self.pci_address}" if self.pci_address else self.name


@dataclass(frozen=True)
class Platform:
    name: str
    vendor: str = ""
    version: str = ""
    devices: Sequence[Device] = ()
    error: str | None = None
    """Why its devices could not be listed."""


@dataclass(frozen=True)
class Failure:
    kind: str
    """unloadable, not_an_icd, refused, crashed, hung; or insecure, where root ran no probe."""
    detail: str


@dataclass(frozen=True)
class Listing:
    """What one probe saw."""

    platforms: Sequence[Platform] = ()
    failure: Failure | None = None

    @property
    def devices(self) -> list[Device]:
        return [device for platform in self.platforms for device in platform.devices]

    @property
    def gpus(self) -> list[Device]:
        return [device for device in self.devices if device.type == "gpu" and not device.is_software]

    @property
    def works(self) -> bool:
        return bool(self.devices) and all(device.kernel == "passed" for device in self.devices)

    @property
    def symptom(self) -> str:
        return next((device.kernel_error for device in self.devices if device.kernel_error), None) or str(self)

    @property
    def offered(self) -> set[tuple[str, tuple[str, str, str]]]:
        """Each device with its platform, without order or repeats."""
        return {(platform.name, device.identity) for platform in self.platforms for device in platform.devices}

    def __str__(self) -> str:
        if self.failure:
            return self.failure.detail
        listed = (f"{each.name} [{', '.join(d.label for d in each.devices) or 'no device'}]" for each in self.platforms)
        return ", ".join(listed) or "no platform"


@dataclass(frozen=True)
class Loader:
    path: str
    kind: str
    """ocl-icd, khronos, nvidia or unknown."""
    names: Sequence[str] = ()
    """Those of LOADER_NAMES that resolve to it."""
    on_linker_path: bool = True
    version: str | None = None
    api: Version = ()
    """The newest OpenCL version whose functions it exports."""
    package: str | None = None
    listing: Listing = field(default_factory=Listing)
    plain_listing: Listing | None = None
    """What it lists without the overriding variables, if any are set."""

    @property
    def from_distribution(self) -> bool:
        return self.kind != "nvidia" and self.path.startswith(("/usr/lib", "/lib"))


@dataclass(frozen=True)
class Icd:
    """One registration: a file, or an entry of a variable."""

    entry: str
    """The library that it names, or was meant to name."""
    file: str | None = None
    variable: str | None = None
    """The variable through which loaders find it; None for a file in the vendors folder."""
    library: str | None = None
    """The file that `entry` resolves to."""
    vendor: str = UNKNOWN
    package: str | None = None
    fault: str | None = None
    """malformed, dangling, unreadable or insecure."""
    detail: str = ""
    found_by: Sequence[str] = ()
    """How other processes, units or logins find a library that the observer cannot."""

    @property
    def label(self) -> str:
        return self.file or f"{self.entry} in {self.variable}"


@dataclass(frozen=True)
class Runtime:
    """A vendor library, registered or not."""

    library: str
    entry: str
    """How a registration names it, or should."""
    vendor: str = UNKNOWN
    package: str | None = None
    version: str | None = None
    listing: Listing = field(default_factory=Listing)
    said: str = ""
    """The end of what it printed."""
    diagnosis: Diagnosis = field(default_factory=Diagnosis)
    """Empty unless it fails."""

    @property
    def failed(self) -> str | None:
        return self.listing.failure.kind if self.listing.failure else None

    @property
    def is_damaged(self) -> bool:
        """It, or a library that it needs, is no whole file."""
        detail = self.listing.failure.detail if self.listing.failure else ""
        return detail.endswith((": file too short", ": invalid ELF header"))

    @property
    def drives_hardware(self) -> bool:
        return bool(self.listing.gpus)


@dataclass(frozen=True)
class Override:
    """A variable that changes what OpenCL programs see."""

    name: str
    value: str | None
    """None if only a file sets it, for other sessions than this one."""
    set_in: Sequence[str] = ()
    effects: Sequence[str] = ()
    written: Sequence[str] = ()
    """The values that files give a variable of one client, such as OpenCV."""
    for_one_client: bool = False


@dataclass(frozen=True)
class Toolkit:
    """A CUDA toolkit."""

    path: str
    version: str | None
    has_nvcc: bool


@dataclass(frozen=True)
class Development:
    toolkits: Sequence[Toolkit] = ()
    nvcc_on_login_path: bool = False
    header: str | None = None
    header_api: Version = ()


@dataclass(frozen=True)
class Demand:
    """What one ELF file of a program wants of a loader, and what it gets."""

    file: str
    names: Sequence[str]
    """The loader's name; for a file that opens it at run time, each name that it may try."""
    linked: bool
    loader: str | None
    missing: Sequence[str] = ()
    """Functions, as NAME or NAME@VERSION."""
    unversioned: bool = False


@dataclass(frozen=True)
class Program:
    name: str
    path: str
    kind: str
    """elf, python or conda."""
    demands: Sequence[Demand] = ()
    private_loaders: Sequence[str] = ()
    private_icds: Sequence[Icd] = ()
    own_libraries: Mapping[str, str] = field(default_factory=dict)
    """By name, those to which its run path leads in place of the system's."""
    breaks: Explanation | None = None
    """Those of them with which a runtime fails."""
    untried: Sequence[str] = ()
    """Those of them that root would not load."""
    isolated: bool = False
    """Whether its loader reads only the vendors folder of its own environment."""
    listing: Listing | None = None
    """What its own loader lists, where that could be tried."""


@dataclass(frozen=True)
class Unchecked:
    subject: str
    reason: str


PCI_BUS = "PCI bus"
"""The subject of an Unchecked, where the bus could not be read."""
CUDA = "CUDA"
"""The subject of an Unchecked, where CUDA was to be asked and could not be."""
IMITATION = SECCOMP, DEVICE_POLICY, BORROWED, UNTRIED = (
    "seccomp",
    "device policy",
    "C library and LD_LIBRARY_PATH",
    "runtimes",
)
"""The subjects that say how a look from a workload's place differed from the workload itself."""


@dataclass(frozen=True)
class Snapshot:
    system: System
    machine: Machine = field(default_factory=Machine)
    observer: Observer = field(default_factory=Observer)
    development: Development = field(default_factory=Development)
    programs: Sequence[Program] = ()
    loaders: Sequence[Loader] = ()
    icds: Sequence[Icd] = ()
    runtimes: Sequence[Runtime] = ()
    overrides: Sequence[Override] = ()
    packages: Sequence[Package] = ()
    packaged_loader: str | None = None
    """The file of the distribution's loader, if its package is installed."""
    packages_by_hand: str = ""
    """Why provisioning cannot change them; empty if it can."""
    offers: Mapping[str, Sequence[str]] | None = None
    """The versions that can be fetched, of the packages that fixes name. Empty with no lists; None if not asked."""
    unchecked: Sequence[Unchecked] = ()
    video: Sequence[Video] = ()
    video_diagnoses: Mapping[str, Diagnosis] = field(default_factory=dict)
    """By PCI address, for each GPU whose video driver fails."""
    nvenc_needs: Mapping[str, str] = field(default_factory=dict)
    """By program, the version of NVENC's API that it was built for, where the driver's is older."""
    video_expected: Sequence[str] = ()
    """Any of decode and encode."""
    cuda_gpus: Sequence[str] | None = None
    """The PCI addresses of those that CUDA offers; None if it was not asked."""
    files_only: bool = False
    """Nothing was loaded, so no listing says anything."""

    @property
    def gpus(self) -> Sequence[Gpu]:
        return self.machine.gpus

    @property
    def may_have_gpu_off_the_bus(self) -> bool:
        """WSL2, sandboxes and systems on a chip have one. Such a GPU's video driver is not asked."""
        signs = (self.system.wsl, self.machine.bus_error, self.machine.nodes)
        return not self.gpus and (any(signs) or any(each.drives_hardware for each in self.runtimes))

    @property
    def failing_gpus(self) -> list[Gpu]:
        """Those that have a runtime and do not compute, or fail at the video or the CUDA that is expected.

        None does where the observer was given only others of their maker.
        """
        whole = [gpu for gpu in self.gpus if not gpu.function_of]
        working = [device for each in self.runtimes for device in each.listing.gpus if device.kernel != "failed"]
        chosen = self.system.container or self.steering or any(each.access != "granted" for each in self.machine.nodes)
        tried = {each.pci_address for each in self.video if self.video_expected and each.is_broken}
        if self.cuda_gpus is not None:
            tried |= {gpu.pci_address for gpu in whole if gpu.vendor == "nvidia" and not self.works_without_opencl(gpu)}
        failing = []
        for gpu in (gpu for gpu in whole if not any(map(gpu.could_be, working))):
            alike = [each for each in whole if each.vendor_id == gpu.vendor_id]
            enough = 1 if chosen else len(alike)
            computing = sum(device.vendor_id == gpu.vendor_id for device in working)
            has_runtime = self.runtimes_of(gpu.vendor) or self.runtimes_of("mesa")
            fails_otherwise = gpu.pci_address in tried and sum(map(self.works_without_opencl, alike)) < enough
            if (has_runtime or fails_otherwise) and computing < enough:
                failing.append(gpu)
        return failing

    def works_without_opencl(self, gpu: Gpu) -> bool:
        decodes = any(each.api for each in self.video if each.pci_address == gpu.pci_address)
        return decodes or gpu.pci_address in (self.cuda_gpus or ())

    @property
    def steering(self) -> list[str]:
        """The observer's variables that may have changed what the probes saw."""
        return [each.name for each in self.overrides if each.value is not None and not each.for_one_client]

    def runtimes_of(self, vendor: str) -> list[Runtime]:
        return [runtime for runtime in self.runtimes if runtime.vendor == vendor]

    @property
    def loader(self) -> Loader | None:
        """The loader that linked programs get."""
        return next((loader for loader in self.loaders if LOADER_NAMES[0] in loader.names), None)

    def registrations(self, runtime: Runtime) -> list[Icd]:
        return [icd for icd in self.icds if icd.library == runtime.library]

    @property
    def registered(self) -> list[Runtime]:
        named = {icd.library for icd in self.icds}
        return [runtime for runtime in self.runtimes if runtime.library in named]

    def package(self, name: str | None) -> Package | None:
        return next((package for package in self.packages if package.spec == name), None)

    @property
    def installed(self) -> list[Package]:
        return [package for package in self.packages if package.status == "installed"]

    def has_package(self, name: str) -> bool:
        return any(package.spec == name for package in self.installed)
