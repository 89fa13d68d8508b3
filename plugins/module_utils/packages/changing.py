"""What provisioning needs of a package manager, beyond what an audit asks. An audit imports none of this."""

from __future__ import annotations

import re
from abc import abstractmethod
from dataclasses import dataclass
from typing import Collection, Mapping, Protocol, Sequence

from ..model.config_file import ConfigFile, Files
from ..model.settings import ChangeSettings
from ..model.snapshot import Package, Snapshot
from .credentials import Login
from .interface import NvidiaNames, PackageDatabase
from .repository import Repository
from .transaction import Installer, Simulator, StandIn


@dataclass(frozen=True)
class NvidiaDriver:
    branch: int
    open: bool


class DriverPackages(Protocol):
    """What a back end must know in order to install kernel drivers. Unless it says otherwise, that is NVIDIA's."""

    secure_boot_tools: Sequence[str]

    def nvidia_packages(self, wanted: NvidiaDriver, settings: ChangeSettings) -> Sequence[str]: ...

    def closed_components(self, host: Snapshot, files: Files) -> tuple[Sequence[str], ConfigFile]:
        """The parts of the distribution that hold the driver and are switched off, and a file to switch them on."""

    def prefers_open_module(self, settings: ChangeSettings) -> bool:
        """Whether the source that the settings choose defaults to the open kernel module, in a recent branch."""

    def fabric_manager(self, branch: int, driver: Collection[str]) -> Sequence[str]:
        """Names that may exist, best first, of one that can be installed beside these packages."""

    def for_nvswitches(self, settings: ChangeSettings) -> ChangeSettings:
        """The nearest settings whose driver has a fabric manager."""

    def is_named_for(self, name: str, branch: int | None) -> bool: ...

    def version_choice(self, prefix: str | None) -> ConfigFile:
        """Keeps the driver at versions that start so. With "" it chooses none, and with None it does not exist."""

    def source_choice(self, avoid_vendor: bool) -> ConfigFile:
        """Can keep the driver in NVIDIA's repository from replacing the one that is installed."""

    def rival_sources(self, files: Files) -> Mapping[str, str]:
        """The files that add a source whose driver packages would be mixed in, each with that source's name."""

    def builds_kernel_module(self, name: str) -> bool: ...

    def is_prebuilt_module(self, name: str) -> bool:
        """It carries the kernel's version."""

    def is_kernel(self, name: str) -> bool: ...

    def future_kernel_headers(self, host: Snapshot) -> Sequence[str]:
        """What brings the headers with each update of the kernels that the host is known to follow."""

    def usual_kernel_headers(self) -> Sequence[str]:
        """The same by guesswork, from the running kernel's flavour: names that may exist, best first."""

    def hold(self, names: Sequence[str], settings: ChangeSettings) -> None:
        """Changes the host. No upgrade is to touch these packages."""

    def release(self, names: Sequence[str], settings: ChangeSettings) -> None: ...


def cuda_toolkit(version: str) -> str:
    """NVIDIA uses one name on every system. With an empty version, what all these names start with."""
    return f"cuda-toolkit-{version.replace('.', '-')}"


def cuda_toolkit_version(name: str) -> str | None:
    found = re.fullmatch(r"cuda-toolkit-(\d+)-(\d+)", name)
    return f"{found[1]}.{found[2]}" if found else None


class PackageManager(PackageDatabase):
    """Only its last four methods lead to the host."""

    name: str
    configuration: Sequence[str]
    """Patterns of the files that its methods must be given."""
    tools: Sequence[str]
    """What goes with the loader, for people to look at it."""
    stand_in: StandIn | None
    """None where applications cannot ask for any runtime at all."""
    nvidia: NvidiaNames
    intel_runtimes: Mapping[str, str]
    """Each package that may exist, with its kind in vendors/intel_ids.py. Best first."""
    rocm_from_amd = ("rocm-opencl-runtime",)
    amd_kernel_driver = "amdgpu-dkms"
    drivers: DriverPackages | None
    """None where no kernel driver is installed."""
    has_epel: bool = False

    @abstractmethod
    def is_other_loader(self, package: Package) -> bool:
        """It cannot be installed beside `loader`, which is to replace it."""

    def provides_runtime(self, package: Package) -> bool:
        """Whether it satisfies applications that ask for any OpenCL runtime."""
        return False

    def nvidia_user_space(self, host: Snapshot, settings: ChangeSettings) -> Sequence[str]:
        """The runtime alone, for the driver that is there or else for the one that the settings name."""
        return self.runtime("nvidia", host)

    def equivalents(self, name: str) -> Sequence[str]:
        """What other repositories call this package, after its own name."""
        return [name]

    @abstractmethod
    def ban(self, vendor: str, banned: bool, files: Files) -> ConfigFile:
        """Keeps a CPU runtime from being installed."""

    def rocm_choice(self) -> ConfigFile | None:
        """Makes ROCm come from AMD's repository, even where that is a step back. None if its source file does."""
        return None

    @abstractmethod
    def usual_repository(self, name: str, version: str = "") -> Repository:
        """The vendor's own, for this release: nvidia, intel, amd, amdgpu or epel."""

    @abstractmethod
    def has_repository(self, name: str, repository: Repository, files: Files) -> bool:
        """Whether someone else has already configured it."""

    @abstractmethod
    def key_file(self, name: str, key: bytes) -> ConfigFile: ...

    @abstractmethod
    def login_file(self, name: str, repository: Repository, login: Login | None) -> ConfigFile: ...

    @abstractmethod
    def source_file(self, name: str, repository: Repository, login: Login | None) -> ConfigFile: ...

    @abstractmethod
    def was_interrupted(self) -> bool:
        """Whether its database shows an operation that did not end."""

    @abstractmethod
    def simulator(self, scratch: str, settings: ChangeSettings, assume_finished: bool) -> Simulator:
        """It writes only under `scratch`. A dry run must assume that its earlier step finished what was half done."""

    @abstractmethod
    def installer(self, settings: ChangeSettings) -> Installer: ...
