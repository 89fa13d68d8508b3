"""What is installed on Debian and Ubuntu, and the names of their packages."""

from __future__ import annotations

import re
from typing import Collection, Iterable, Sequence

from ...errors import Refusal
from ...model import versions
from ...model.diagnosis import Upgrade
from ...model.snapshot import Package, Snapshot
from ...system import commands
from ...vendors.nvidia import library_version
from ..interface import PackageDatabase, parse_damage, spellings
from . import dpkg, history, nvidia, prebuilt

_COMMANDS = {
    "install": "apt-get install --no-install-recommends",
    "reinstall": "apt-get install --reinstall",
    "downgrade": "apt-get install --allow-downgrades",
    "remove": "apt-get purge",
    "hold": "apt-mark hold",
    "release": "apt-mark unhold",
}
RUNTIMES = {
    "intel": "intel-opencl-icd",
    "amd": "rocm-opencl-icd",
    "mesa": "mesa-opencl-icd",
    "pocl": "pocl-opencl-icd",
}
# Source packages of which every binary package belongs to the runtime.
_WHOLE_SOURCES = {"pocl": "pocl"}
_WITHOUT_ROCM = {("debian", "12"), ("ubuntu", "20.04"), ("ubuntu", "22.04"), ("ubuntu", "24.04")}
_MESA_VIDEO = "mesa-va-drivers"
_ALL_MODULES_IN_ONE = (6, 15)
"""From this kernel on, Ubuntu has no linux-modules-extra."""
_INTEL_BUILDS = {
    "intel": ("intel-media-va-driver", "intel-media-va-driver-non-free"),
    "i965": ("i965-va-driver", "i965-va-driver-shaders"),
}


class AptDatabase(PackageDatabase):
    loader = "ocl-icd-libopencl1"
    refresh = ("apt-get", "update")
    loader_development = "ocl-icd-opencl-dev"
    linking = ("gcc", "libc6-dev")

    def known(self) -> list[Package]:
        return dpkg.known()

    def owners(self, paths: Iterable[str]) -> dict[str, str]:
        wanted = spellings(paths)
        patterns = [re.sub(r"([][*?\\])", r"\\\1", path) for path in wanted]
        printed = commands.ask("dpkg-query", "-S", *patterns) if wanted else None
        return {wanted[path]: name for path, name in dpkg.parse_owners(printed or "").items() if path in wanted}

    def files_of(self, names: Sequence[str]) -> list[str]:
        return re.findall(r"^/.*", commands.ask("dpkg-query", "--listfiles", "--", *names) or "", re.MULTILINE)

    def damaged(self, names: Sequence[str]) -> list[str]:
        return parse_damage(commands.ask("dpkg", "--verify", "--", *names) or "") if names else []

    def upgrades(self, packages: Sequence[Package]) -> list[Upgrade]:
        return history.upgrades(packages)

    def offers(self, names: Sequence[str]) -> dict[str, Sequence[str]] | None:
        return history.offers(list(dict.fromkeys(names)))

    def exactly(self, name: str, version: str) -> str:
        return f"{name}={version}"

    def kept(self, name: str, version: str) -> str | None:
        return history.kept(name, version)

    def unpack(self, archive: str, folder: str) -> None:
        commands.ask("dpkg-deb", "--extract", archive, folder)

    def where_to_get(self, name: str) -> str:
        if self.system.distribution == "debian" and re.search(r"nvidia|nvcuvid|non-?free|-shaders|^firmware-", name):
            return "Debian keeps such packages in contrib, non-free and non-free-firmware: add those to apt's sources."
        if self.system.distribution == "ubuntu" and re.search(r"nvidia|non-free|-va-driver|-opencl-icd", name):
            return "Ubuntu keeps such packages in restricted, universe and multiverse: add those to apt's sources."
        return "Run `sudo apt-get update`, and if it is still not there, add a source that has it."

    def full_mesa_video(self, host: Snapshot) -> Sequence[str]:
        """The distribution's has them."""
        name = self._mesa_video(host)
        return [] if host.has_package(name) else [*self.command("install"), name]

    def command(self, verb: str) -> Sequence[str]:
        return _COMMANDS[verb].split()

    def driver_steps(self, maker: str, host: Snapshot, branch: int | None = None) -> None:
        return None

    @property
    def loader_folder(self) -> str:
        return f"/usr/lib/{self.system.architecture}-linux-gnu"

    def provider(self, soname: str, host: Snapshot) -> str:
        """Debian's policy names a library's package after it. Ubuntu has all of NVIDIA's in the runtime's."""
        if soname.startswith("libnvidia-") and self.system.distribution == "ubuntu":
            owners = (runtime.package for runtime in host.runtimes_of("nvidia") if runtime.package)
            return next(owners, f"libnvidia-compute-{(host.machine.nvidia_module or '').partition('.')[0]}")
        stem, _so, number = soname.lower().replace("_", "-").partition(".so.")
        return stem if "." in number else f"{stem}{'-' if stem[-1:].isdigit() else ''}{number}"

    def runtime(self, vendor: str, host: Snapshot) -> Sequence[str]:
        release = self.system.distribution, self.system.release
        if vendor == "amd" and release in _WITHOUT_ROCM:
            raise Refusal(
                f"{release[0].title()} {release[1]} does not package AMD's runtime. "
                "Provision with opencl_runtime_amd_repository=true, or with opencl_vendors=mesa."
            )
        if vendor == "intel" and release == ("debian", "13"):
            raise Refusal(
                "Debian 13 does not package Intel's runtime. "
                "Plan mesa, or add a repository that has it and name the package in opencl_runtime_packages."
            )
        return nvidia.runtime(host) if vendor == "nvidia" else [RUNTIMES[vendor]]

    def video_driver(self, maker: str, host: Snapshot, encode: bool = False) -> Sequence[str]:
        """Intel's two builds conflict, so the full one is kept where it is installed."""
        if maker in _INTEL_BUILDS:
            free, full = _INTEL_BUILDS[maker]
            return ["libva-drm2", full if encode or host.has_package(full) else free]
        return nvidia.video(host) if maker == "nvidia" else ["libva-drm2", self._mesa_video(host)]

    def _mesa_video(self, host: Snapshot) -> str:
        """From Ubuntu 26.04, the drivers are in Mesa's main library, and their old name is only provided."""
        merged = self.system.distribution == "ubuntu" and versions.parse(self.system.release) >= (26,)
        providers = (each.spec for each in host.installed if _MESA_VIDEO in each.provides and not each.architecture)
        return next(providers, "mesa-libgallium" if merged else _MESA_VIDEO)

    def firmware(self, maker: str, host: Snapshot) -> str:
        if host.system.distribution != "debian":
            return "linux-firmware"
        intel = "firmware-misc-nonfree" if host.system.release in ("11", "12") else "firmware-intel-graphics"
        return "firmware-amd-graphics" if maker == "amd" else intel

    def kernel_headers(self, kernel: str) -> str:
        return f"linux-headers-{kernel}"

    def nvidia_driver(self, host: Snapshot) -> list[Package]:
        version = library_version(host)
        alike = (each for each in host.installed if versions.upstream(each.version) == version)
        return [each for each in alike if nvidia.NAMES.is_driver_part(each.name)]

    def builds_nvidia_module(self, name: str) -> bool:
        return bool(nvidia.NAMES.module_kind(name)) and not prebuilt.is_module(name)

    def prebuilt_nvidia_module(self, host: Snapshot, kernel: str) -> Sequence[str]:
        return prebuilt.modules_for((each.name for each in host.installed), kernel)

    def kernel_updates_tied_to_nvidia(self, installed: Collection[str]) -> Sequence[str]:
        only_prebuilt = any(map(prebuilt.is_module, installed)) and not any(map(self.builds_nvidia_module, installed))
        return prebuilt.kernel_updates(installed) if only_prebuilt else []

    def more_kernel_modules(self) -> Sequence[str]:
        kernel = self.system.kernel
        extra = "-extra" if versions.parse(kernel) < _ALL_MODULES_IN_ONE else ""
        return [f"linux-modules{extra}-{kernel}"] if self.system.distribution == "ubuntu" else []

    def is_fabric_manager(self, name: str) -> bool:
        return bool(re.fullmatch(r"nvidia-fabricmanager(-\d+)?", name))

    def whole_runtime(self, vendor: str, host: Snapshot) -> list[str]:
        return [package.spec for package in host.packages if package.source == _WHOLE_SOURCES.get(vendor)]
