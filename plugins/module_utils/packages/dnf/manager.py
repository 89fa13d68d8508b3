"""The package manager of Enterprise Linux, Amazon Linux and Fedora."""

from __future__ import annotations

import os
from typing import Mapping, Sequence

from ...model.config_file import ConfigFile, Files
from ...model.settings import ChangeSettings
from ...model.snapshot import Package, System
from ...vendors.intel_ids import CURRENT
from ...vendors.releases import ENTERPRISE_LINUX
from ..changing import PackageManager
from ..credentials import Login
from ..interface import NvidiaNames
from ..repository import Repository
from ..transaction import Installer, Simulator
from . import exclusion, repositories
from . import files as dnf_files
from .database import DnfDatabase
from .files import OURS, SOURCES
from .transactions import UNDER_WAY, DnfInstaller, DnfSimulator

_EQUIVALENTS = {
    "intel-media-driver": ("intel-media", "libva-intel-media-driver"),
    "mesa-va-drivers-freeworld": ("mesa-va-drivers",),
}
"""RPM Fusion's names, which have every codec, and then Intel's and the distribution's."""
_INTEL_RUNTIMES = {"intel-opencl": CURRENT}
_NVIDIA = NvidiaNames(  # After the spec files in NVIDIA's repositories and in RPM Fusion.
    driver=r"(?!.*(container|docker|firmware|nvidia-release))(.*nvidia|cuda-drivers)",
    runtime=r"(nvidia-driver|xorg-x11-drv-nvidia(-\d+xx)?)-cuda-libs$",
    kernel_module=r"a?kmod-nvidia|nvidia(-open)?-kmod$",
)


class Dnf(DnfDatabase, PackageManager):
    name = "dnf"
    configuration = (exclusion.DNF_CONF, *dnf_files.PATTERNS)
    tools = ()  # Only EPEL has clinfo.
    stand_in = None
    drivers = None
    intel_runtimes: Mapping[str, str] = _INTEL_RUNTIMES
    nvidia = _NVIDIA

    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.has_epel = system.distribution in ENTERPRISE_LINUX

    def equivalents(self, name: str) -> Sequence[str]:
        return [name, *_EQUIVALENTS.get(name, ())]

    def is_other_loader(self, package: Package) -> bool:
        return package.source == "OpenCL-ICD-Loader"

    def ban(self, vendor: str, banned: bool, files: Files) -> ConfigFile:
        return exclusion.edit(vendor, banned, files.get(exclusion.DNF_CONF, b""))

    def usual_repository(self, name: str, version: str = "") -> Repository:
        return repositories.usual(name, self.system, version)

    def has_repository(self, name: str, repository: Repository, files: Files) -> bool:
        return dnf_files.configured_elsewhere(name, repository, self.system, files)

    def key_file(self, name: str, key: bytes) -> ConfigFile:
        return dnf_files.key(name, key)

    def login_file(self, name: str, repository: Repository, login: Login | None) -> ConfigFile:
        """dnf has no file for logins alone, so a repository that needs one is known only to root."""
        content = dnf_files.source(name, repository, username=login.user, password=login.password) if login else None
        return ConfigFile(f"{SOURCES}/{OURS}{name}-login.repo", content, mode=0o600, secret=True)

    def source_file(self, name: str, repository: Repository, login: Login | None) -> ConfigFile:
        return ConfigFile(f"{SOURCES}/{OURS}{name}.repo", None if login else dnf_files.source(name, repository))

    def was_interrupted(self) -> bool:
        return os.path.exists(UNDER_WAY)

    def simulator(self, scratch: str, settings: ChangeSettings, assume_finished: bool) -> Simulator:
        return DnfSimulator(scratch, settings, self.system)

    def installer(self, settings: ChangeSettings) -> Installer:
        return DnfInstaller(settings, self.system)
