"""What a back end must know in order to install kernel drivers. One that does not know this installs none."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Mapping, Protocol, Sequence

from ..model.config_file import ConfigFile, Files
from ..model.settings import ChangeSettings
from ..model.snapshot import Snapshot


@dataclass(frozen=True)
class NvidiaDriver:
    branch: int
    open: bool


class NvidiaDriverPackages(Protocol):
    def driver(self, wanted: NvidiaDriver, settings: ChangeSettings) -> Sequence[str]: ...

    def closed_components(self, host: Snapshot, files: Files) -> tuple[Sequence[str], ConfigFile]:
        """The parts of the distribution that hold the driver and are switched off, and a file to switch them on."""

    def prefers_open_module(self, settings: ChangeSettings) -> bool:
        """Whether the source that the settings choose defaults to the open kernel module, in a recent branch."""

    def fabric_manager(self, branch: int) -> Sequence[str]:
        """Names that may exist, best first."""

    def is_named_for(self, name: str, branch: int | None) -> bool: ...

    def version_choice(self, prefix: str | None) -> ConfigFile:
        """Keeps the driver at versions that start so. With "" it chooses none, and with None it does not exist."""

    def source_choice(self, avoid_vendor: bool) -> ConfigFile:
        """Can keep the driver in NVIDIA's repository from replacing the one that is installed."""

    def rival_sources(self, files: Files) -> Mapping[str, str]:
        """The files that add a source whose driver packages would be mixed in, each with that source's name."""


class DriverPackages(Protocol):
    nvidia: NvidiaDriverPackages
    secure_boot_tools: Sequence[str]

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
