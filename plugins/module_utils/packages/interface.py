"""What an audit may ask about packages. Callers name a purpose, and get the names. Nothing here changes the host."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from typing import Collection, Iterable, NamedTuple, Sequence

from ..model.diagnosis import Upgrade
from ..model.snapshot import Package, Snapshot, System


def spellings(paths: Iterable[str]) -> dict[str, str]:
    """Each path by every name that a database may know it by: with a merged /usr, /usr/lib is also /lib."""
    named = {path: path for path in paths if "\n" not in path}
    return {**{path[len("/usr") :]: path for path in named if path.startswith("/usr/lib")}, **named}


def parse_damage(printed: str) -> list[str]:
    """dpkg and rpm report in one format. A configuration file has a mark before its path, and may be changed."""
    return re.findall(r"(?m)^(?:missing|..5\S*) +(/.*[^)\n])$", printed)


class NvidiaNames(NamedTuple):
    """Patterns for the start of the names of the driver's many packages."""

    driver: str
    runtime: str
    kernel_module: str

    def is_driver_part(self, name: str) -> bool:
        return bool(re.match(self.driver, name))

    def is_runtime(self, name: str) -> bool:
        return bool(re.match(self.runtime, name))

    def module_kind(self, name: str) -> str | None:
        return ("open" if "-open" in name else "proprietary") if re.match(self.kernel_module, name) else None


class PackageDatabase(ABC):
    """What the audit needs, on any Linux: what is installed, and the words for a fix."""

    loader: str
    refresh: Sequence[str] = ()
    """What is typed to fetch the lists of packages, where installing does not."""
    loader_development: str
    subnet_manager: Sequence[str] = ("nvlsm", "infiniband-diags")
    """What the fabric manager needs for the switches of NVLink 5."""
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
    def files_of(self, names: Sequence[str]) -> list[str]:
        """Reads the host. What these installed packages hold."""

    @abstractmethod
    def command(self, verb: str) -> Sequence[str]:
        """What is typed before the names, to install, reinstall, downgrade, remove, hold or release; or empty."""

    @abstractmethod
    def damaged(self, names: Sequence[str]) -> list[str]:
        """Reads the host. The files of these packages that are gone or have other content."""

    @abstractmethod
    def upgrades(self, packages: Sequence[Package]) -> list[Upgrade]:
        """Reads the host. The change that brought each to its version, as far as the logs go back. The latest first."""

    def offers(self, names: Sequence[str]) -> dict[str, Sequence[str]] | None:
        """Reads the host. As Snapshot.offers; None where asking would take the network, or write to the host."""
        return None

    def exactly(self, name: str, version: str) -> str:
        """How to name one version of a package."""
        return f"{name}-{version}"

    def kept(self, name: str, version: str) -> str | None:
        """Reads the host. The file from which that version was once installed."""
        return None

    def unpack(self, archive: str, folder: str) -> None:
        """The files of what `kept` gave. None of its scripts runs."""
        raise NotImplementedError

    def where_to_get(self, name: str) -> str:
        """For a package that the host's sources lack."""
        return "Add a source that has it."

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
        """Where the distribution's loader usually is."""

    @abstractmethod
    def runtime(self, vendor: str, host: Snapshot) -> Sequence[str]:
        """The distribution's packages for a vendor's runtime. Raises Refusal where there are none."""

    def provider(self, soname: str, host: Snapshot) -> str:
        """What to install for a library. rpm knows each by its name."""
        return f"{soname}()(64bit)"

    @abstractmethod
    def video_driver(self, maker: str, host: Snapshot, encode: bool = False) -> Sequence[str]:
        """What lets programs decode, and perhaps encode, on a GPU of this maker. The driver itself comes last.

        The maker i965 stands for Intel's GPUs before Broadwell.
        """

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

    def full_mesa_video(self, host: Snapshot) -> Sequence[str]:
        """What is typed to get a build of Mesa that has H.264 and HEVC; empty if that is not known."""
        return []

    def is_fabric_manager(self, name: str) -> bool:
        return False

    def whole_runtime(self, vendor: str, host: Snapshot) -> list[str]:
        """The host's packages of a CPU runtime, which hold nothing else."""
        return []
