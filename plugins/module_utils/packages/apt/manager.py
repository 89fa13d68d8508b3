"""The package manager of Debian and Ubuntu."""

from __future__ import annotations

import re
from typing import Mapping, Sequence

from ...model.config_file import MANAGED, ConfigFile, Files
from ...model.settings import ChangeSettings
from ...model.snapshot import Package, Snapshot, System
from ...vendors.intel_ids import BEIGNET, CURRENT, LEGACY
from ...vendors.nvidia import DEFAULT_BRANCH
from ..changing import PackageManager
from ..credentials import Login
from ..repository import Repository
from ..transaction import Installer, Simulator
from . import dpkg, nvidia, repositories
from . import files as apt_files
from .command_line import ANY_RUNTIME, STAND_IN
from .database import RUNTIMES, AptDatabase
from .drivers import AptDrivers
from .transactions import AptInstaller, AptSimulator

# Ubuntu and Intel each have their own name for the legacy package.
_INTEL_RUNTIMES = {
    "intel-opencl-icd": CURRENT,
    "intel-opencl-icd-legacy": LEGACY,
    "intel-opencl-icd-legacy1": LEGACY,
    "beignet-opencl-icd": BEIGNET,
}


def _source_path(name: str) -> str:
    return f"{apt_files.SOURCES}/gpuhost-opencl-{name}.sources"


class Apt(AptDatabase, PackageManager):
    name = "apt"
    configuration = apt_files.SOURCE_PATTERNS
    tools = ("clinfo",)
    stand_in = STAND_IN
    intel_runtimes: Mapping[str, str] = _INTEL_RUNTIMES
    nvidia = nvidia.NAMES

    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.drivers = AptDrivers(system)

    def is_other_loader(self, package: Package) -> bool:
        return bool({"libopencl1", "opencl-dev"}.intersection(package.provides)) and package.source != "ocl-icd"

    def provides_runtime(self, package: Package) -> bool:
        return ANY_RUNTIME in package.provides

    def nvidia_user_space(self, host: Snapshot, settings: ChangeSettings) -> Sequence[str]:
        if self.system.distribution != "ubuntu" or nvidia.ubuntu_series(host):
            return nvidia.runtime(host)
        number = settings.runtime_nvidia_branch or DEFAULT_BRANCH
        return [f"libnvidia-compute-{number}{'-server' if settings.runtime_nvidia_server else ''}"]

    def ban(self, vendor: str, banned: bool, files: Files) -> ConfigFile:
        return apt_files.preference(vendor, apt_files.pin(RUNTIMES[vendor], "version *", -1) if banned else None)

    def rocm_choice(self) -> ConfigFile:
        """Over 1000, so that an older version can replace a newer one. The distribution uses the same names."""
        pin = apt_files.pin("rocm* comgr hsa-* rocprofiler-* openmp-extras-*", "release o=repo.radeon.com", 1001)
        return apt_files.preference("amd", pin)

    def usual_repository(self, name: str, version: str = "") -> Repository:
        return repositories.USUAL[name](self.system, version)

    def has_repository(self, name: str, repository: Repository, files: Files) -> bool:
        """apt refuses to work when two sources give one repository different keys."""
        mention = re.compile(re.escape(repository.url.partition("://")[2] or repository.url) + r"/?(\s|$)")
        others = (text for path, text in apt_files.entries(files) if path != _source_path(name))
        return any(mention.search(text) and (repository.suite == "/" or repository.suite in text) for text in others)

    def key_file(self, name: str, key: bytes) -> ConfigFile:
        return ConfigFile(f"{apt_files.KEYRINGS}/gpuhost-opencl-{name}.gpg", key)

    def login_file(self, name: str, repository: Repository, login: Login | None) -> ConfigFile:
        content = (MANAGED + apt_files.login_entry(login)).encode() if login else None
        return ConfigFile(f"{apt_files.LOGINS}/gpuhost-opencl-{name}.conf", content, mode=0o600, secret=True)

    def source_file(self, name: str, repository: Repository, login: Login | None) -> ConfigFile:
        fields = {
            "Types": "deb",
            "URIs": repository.url,
            "Suites": repository.suite,
            "Components": repository.component,
            "Architectures": apt_files.ARCHITECTURES.get(self.system.architecture, ""),
            "Signed-By": self.key_file(name, b"").path,
        }
        return ConfigFile.managed(
            _source_path(name), "".join(f"{k}: {value}\n" for k, value in fields.items() if value)
        )

    def was_interrupted(self) -> bool:
        return dpkg.has_open_journal()

    def simulator(self, scratch: str, settings: ChangeSettings, assume_finished: bool) -> Simulator:
        return AptSimulator(scratch, settings, assume_finished)

    def installer(self, settings: ChangeSettings) -> Installer:
        return AptInstaller(settings)
