"""The package manager of Debian and Ubuntu."""

from __future__ import annotations

from typing import Mapping, Sequence

from ...model.config_file import ConfigFile, Files
from ...model.settings import ChangeSettings
from ...model.snapshot import Package, System
from ...vendors.intel_ids import BEIGNET, CURRENT, LEGACY
from ..changing import PackageManager
from ..credentials import Login
from ..repository import Repository
from ..transaction import Installer, Simulator
from . import dpkg, repositories, stand_in
from . import files as apt_files
from .database import RUNTIMES, AptDatabase
from .drivers import AptDrivers, AptNvidia
from .transactions import AptInstaller, AptSimulator

# Ubuntu and Intel each have their own name for the legacy package.
_INTEL_RUNTIMES = {
    "intel-opencl-icd": CURRENT,
    "intel-opencl-icd-legacy": LEGACY,
    "intel-opencl-icd-legacy1": LEGACY,
    "beignet-opencl-icd": BEIGNET,
}


class Apt(AptDatabase, PackageManager):
    name = "apt"
    configuration = apt_files.SOURCE_PATTERNS
    tools = ("clinfo",)
    stand_in = stand_in.STAND_IN
    intel_runtimes: Mapping[str, str] = _INTEL_RUNTIMES
    rocm_from_amd = ("rocm-opencl-runtime",)

    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.nvidia = names = AptNvidia(ubuntu=system.distribution == "ubuntu")
        self.drivers = AptDrivers(system, names)

    def is_other_loader(self, package: Package) -> bool:
        return bool({"libopencl1", "opencl-dev"}.intersection(package.provides)) and package.source != "ocl-icd"

    def provides_runtime(self, package: Package) -> bool:
        return stand_in.ANY_RUNTIME in package.provides

    def ban(self, vendor: str, banned: bool, files: Files) -> ConfigFile:
        return apt_files.preference(vendor, apt_files.pin(RUNTIMES[vendor], "version *", -1) if banned else None)

    def rocm_choice(self) -> ConfigFile:
        """Over 1000, so that an older version can replace a newer one. The distribution uses the same names."""
        pin = apt_files.pin("rocm* comgr hsa-* rocprofiler-* openmp-extras-*", "release o=repo.radeon.com", 1001)
        return apt_files.preference("amd", pin)

    def usual_repository(self, name: str, version: str = "") -> Repository:
        return repositories.USUAL[name](self.system, version)

    def has_repository(self, name: str, repository: Repository, files: Files) -> bool:
        return apt_files.configured_elsewhere(name, repository, files)

    def key_file(self, name: str, key: bytes) -> ConfigFile:
        return apt_files.key(name, key)

    def login_file(self, name: str, repository: Repository, login: Login | None) -> ConfigFile:
        return apt_files.login_file(name, login)

    def source_file(self, name: str, repository: Repository, login: Login | None) -> ConfigFile:
        return apt_files.source(name, repository, self.system.architecture)

    def files_of(self, names: Sequence[str]) -> list[str]:
        return dpkg.files_of(names)

    def was_interrupted(self) -> bool:
        return dpkg.has_open_journal()

    def simulator(self, scratch: str, settings: ChangeSettings, assume_finished: bool) -> Simulator:
        return AptSimulator(scratch, settings, assume_finished)

    def installer(self, settings: ChangeSettings) -> Installer:
        return AptInstaller(settings)
