"""The package manager of Enterprise Linux, Amazon Linux and Fedora."""

from __future__ import annotations

import os
import re
from typing import Mapping, Sequence

from ...model.config_file import ConfigFile, Files
from ...model.settings import ChangeSettings
from ...model.snapshot import Package, Snapshot, System
from ...vendors.intel_ids import CURRENT
from ...vendors.releases import ENTERPRISE_LINUX
from .. import rpm
from ..changing import PackageManager
from ..credentials import Login
from ..repository import Repository
from ..transaction import Installer, Simulator
from . import exclusion, repositories
from . import files as dnf_files
from .database import DnfDatabase, nvidia_runtime
from .transactions import UNDER_WAY, DnfInstaller, DnfSimulator

_EQUIVALENTS = {
    "intel-media-driver": ("intel-media", "libva-intel-media-driver"),
    "mesa-va-drivers-freeworld": ("mesa-va-drivers",),
}
"""RPM Fusion's names, which have every codec, and then Intel's and the distribution's."""
_INTEL_RUNTIMES = {"intel-opencl": CURRENT}
# NVIDIA's driver, after the spec files in NVIDIA's repositories and in RPM Fusion.
_DRIVER = re.compile(r"(?!.*(container|docker|firmware|nvidia-release))(.*nvidia|cuda-drivers)")
_KERNEL_MODULE = re.compile(r"a?kmod-nvidia|nvidia(-open)?-kmod$")
_LIBRARIES = re.compile(r"(nvidia-driver|xorg-x11-drv-nvidia(-\d+xx)?)-cuda-libs")


class DnfNvidia:
    def user_space(self, host: Snapshot, settings: ChangeSettings) -> Sequence[str]:
        return nvidia_runtime(host)

    def is_driver_part(self, name: str) -> bool:
        return bool(_DRIVER.match(name))

    def is_runtime(self, name: str) -> bool:
        return bool(_LIBRARIES.fullmatch(name))

    def module_kind(self, name: str) -> str | None:
        return ("open" if "-open" in name else "proprietary") if _KERNEL_MODULE.match(name) else None


class Dnf(DnfDatabase, PackageManager):
    name = "dnf"
    configuration = (exclusion.DNF_CONF, *dnf_files.PATTERNS)
    tools = ()  # Only EPEL has clinfo.
    stand_in = None
    drivers = None
    intel_runtimes: Mapping[str, str] = _INTEL_RUNTIMES
    rocm_from_amd = ("rocm-opencl-runtime",)

    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.nvidia = DnfNvidia()
        self.has_epel = system.distribution in ENTERPRISE_LINUX

    def equivalents(self, name: str) -> Sequence[str]:
        return [name, *_EQUIVALENTS.get(name, ())]

    def is_other_loader(self, package: Package) -> bool:
        return package.source == "OpenCL-ICD-Loader"

    def provides_runtime(self, package: Package) -> bool:
        return False

    def ban(self, vendor: str, banned: bool, files: Files) -> ConfigFile:
        return exclusion.edit(vendor, banned, files.get(exclusion.DNF_CONF, b""))

    def usual_repository(self, name: str, version: str = "") -> Repository:
        return repositories.usual(name, self.system, version)

    def has_repository(self, name: str, repository: Repository, files: Files) -> bool:
        return dnf_files.configured_elsewhere(name, repository, self.system, files)

    def key_file(self, name: str, key: bytes) -> ConfigFile:
        return dnf_files.key(name, key)

    def login_file(self, name: str, repository: Repository, login: Login | None) -> ConfigFile:
        return dnf_files.private_source(name, repository, login)

    def source_file(self, name: str, repository: Repository, login: Login | None) -> ConfigFile:
        return dnf_files.public_source(name, repository, login)

    def files_of(self, names: Sequence[str]) -> list[str]:
        return re.findall(r"^/.*", rpm.query("--list", "--", *names), re.MULTILINE)

    def was_interrupted(self) -> bool:
        return os.path.exists(UNDER_WAY)

    def simulator(self, scratch: str, settings: ChangeSettings, assume_finished: bool) -> Simulator:
        return DnfSimulator(scratch, settings, self.system)

    def installer(self, settings: ChangeSettings) -> Installer:
        return DnfInstaller(settings, self.system)
