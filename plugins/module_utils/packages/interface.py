"""All that the rest of the collection may know of a package manager. Callers name a purpose, and get the names.

A back end is a folder with one subclass of PackageManager, and a line in backends.py.
"""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Collection, Iterable, Mapping, Protocol, Sequence

from ..model.config_file import ConfigFile, Files
from ..model.settings import ChangeSettings
from ..model.snapshot import Package, Snapshot, System
from .credentials import Login
from .drivers import DriverPackages
from .transaction import Installer, Simulator, StandIn


def spellings(paths: Iterable[str]) -> dict[str, str]:
    """Each path by every name that a database may know it by: with a merged /usr, /usr/lib is also /lib."""
    named = {path: path for path in paths if "\n" not in path}
    return {**{path[len("/usr") :]: path for path in named if path.startswith("/usr/lib")}, **named}


class PackageDatabase(ABC):
    """What the audit needs, on any Linux: what is installed, and the words for a fix."""

    loader: str
    loader_development: str
    linking: Sequence[str]
    """What a runtime needs to link kernels for the CPU."""

    def __init__(self, system: System) -> None:
        self.system = system

    @abstractmethod
    def known(self) -> list[Package]:
        """Reads the host. Removed packages that have files left are included."""

    @abstractmethod
    def owners(self, paths: Iterable[str]) -> dict[str, str]:
        """Reads the host. The package of each path that has one."""

    @abstractmethod
    def command(self, verb: str) -> Sequence[str]:
        """What is typed before the names, to install, reinstall, remove, hold or release; empty if not known."""

    def swap_command(self, old: str, new: str) -> Sequence[str]:
        """What an operator types to put one package in the place of another."""
        return [*self.command("install"), new]

    def why_by_hand(self) -> str:
        """Reads the host. Why provisioning cannot change its packages; empty if it can."""
        return ""

    @abstractmethod
    def driver_steps(self, maker: str, host: Snapshot, branch: int | None = None) -> str | None:
        """How an operator installs this maker's kernel driver; None where provisioning does it."""

    @property
    @abstractmethod
    def loader_folder(self) -> str:
        """Where the distribution's loader is installed."""

    @abstractmethod
    def runtime(self, vendor: str, host: Snapshot) -> Sequence[str]:
        """The distribution's packages for a vendor's runtime. Raises Refusal where there are none."""

    def provider(self, soname: str, host: Snapshot) -> str:
        """What to install for a library. rpm knows each by its name."""
        return f"{soname}()(64bit)"

    @abstractmethod
    def video_driver(self, maker: str, host: Snapshot, encode: bool = False) -> Sequence[str]:
        """What lets programs decode, and perhaps encode, on a GPU of this maker. The driver itself comes last."""

    @abstractmethod
    def firmware(self, maker: str, host: Snapshot) -> str:
        """The package with the firmware that the kernel loads into this maker's GPUs."""

    @abstractmethod
    def kernel_headers(self, kernel: str) -> str: ...

    def nvidia_driver(self, host: Snapshot) -> list[Package]:
        """The installed packages that carry the driver's version, where they can be held."""
        return []

    def builds_nvidia_module(self, name: str) -> bool:
        return False

    def prebuilt_nvidia_module(self, host: Snapshot, kernel: str) -> Sequence[str]:
        """Its package for that kernel, on a host that has such modules."""
        return []

    def kernel_updates_tied_to_nvidia(self, installed: Collection[str]) -> Sequence[str]:
        """The packages that bring new kernels, if those get NVIDIA's module only together with a new driver."""
        return []

    def more_kernel_modules(self) -> Sequence[str]:
        """The package with the running kernel's drivers for GPUs, where a cloud's image leaves that out."""
        return []

    def has_reduced_intel_video(self, host: Snapshot) -> bool:
        """Whether the installed build of Intel's video driver is the one that lacks some encoders."""
        return False

    def is_fabric_manager(self, name: str) -> bool:
        return False

    def whole_runtime(self, vendor: str, host: Snapshot) -> list[str]:
        """The host's packages of a CPU runtime, which hold nothing else."""
        return []


@dataclass(frozen=True)
class Repository:
    url: str
    """Empty where no address is known for this release."""
    key_url: str
    """May refer to {url}."""
    fingerprint: str
    """Several have commas between them. Empty where the vendor publishes none."""
    suite: str = "/"
    """Empty where the vendor has nothing for this release."""
    component: str = ""


class NvidiaPackages(Protocol):
    """The many packages of NVIDIA's driver."""

    def user_space(self, host: Snapshot, settings: ChangeSettings) -> Sequence[str]:
        """The runtime alone, for the driver that is there or else for the one that the settings name."""

    def is_driver_part(self, name: str) -> bool: ...

    def is_runtime(self, name: str) -> bool: ...

    def module_kind(self, name: str) -> str | None:
        """open or proprietary; None unless it is a kernel module."""


def cuda_toolkit(version: str) -> str:
    """NVIDIA uses one name on every system. With an empty version, what all these names start with."""
    return f"cuda-toolkit-{version.replace('.', '-')}"


def cuda_toolkit_version(name: str) -> str | None:
    found = re.fullmatch(r"cuda-toolkit-(\d+)-(\d+)", name)
    return f"{found[1]}.{found[2]}" if found else None


class PackageManager(PackageDatabase):
    """What provisioning needs as well. Only its last four methods lead to the host."""

    name: str
    configuration: Sequence[str]
    """Patterns of the files that its methods must be given."""
    tools: Sequence[str]
    """What goes with the loader, for people to look at it."""
    stand_in: StandIn | None
    """None where applications cannot ask for any runtime at all."""
    nvidia: NvidiaPackages
    intel_runtimes: Mapping[str, str]
    """Each package that may exist, with its kind in vendors/intel_ids.py. Best first."""
    rocm_from_amd: Sequence[str]
    amd_kernel_driver = "amdgpu-dkms"
    drivers: DriverPackages | None
    """None where no kernel driver is installed."""
    has_epel: bool = False

    @abstractmethod
    def is_other_loader(self, package: Package) -> bool:
        """It cannot be installed beside `loader`, which is to replace it."""

    @abstractmethod
    def provides_runtime(self, package: Package) -> bool:
        """Whether it satisfies applications that ask for any OpenCL runtime."""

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
    def files_of(self, names: Sequence[str]) -> list[str]:
        """What these installed packages hold."""

    @abstractmethod
    def was_interrupted(self) -> bool:
        """Whether its database shows an operation that did not end."""

    @abstractmethod
    def simulator(self, scratch: str, settings: ChangeSettings, assume_finished: bool) -> Simulator:
        """It writes only under `scratch`. A dry run must assume that its earlier step finished what was half done."""

    @abstractmethod
    def installer(self, settings: ChangeSettings) -> Installer: ...
