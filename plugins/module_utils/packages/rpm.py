"""rpm's database, and the names that packages have on most systems that use it. Enough for an audit."""

from __future__ import annotations

import re
from typing import Iterable, Sequence

from ..model.diagnosis import Upgrade
from ..model.snapshot import Package, Snapshot
from ..system import commands, files
from .interface import PackageDatabase, parse_damage, spellings

_ZYPPER = {
    "install": "zypper install",
    "reinstall": "zypper install --force",
    "remove": "zypper remove",
    "downgrade": "zypper install --oldpackage",
}
_FIELDS = ("NAME", "ARCH", "EVR", "SOURCERPM")
_RUNTIMES = {
    "nvidia": "nvidia-driver-cuda",
    "intel": "intel-opencl",
    "amd": "rocm-opencl",
    "mesa": "mesa-libOpenCL",
    "pocl": "pocl",
}
_VIDEO = {"nvidia": "nvidia-driver-cuda-libs", "intel": "intel-media-driver", "i965": "libva-intel-driver"}


def parse_list(printed: str, architecture: str) -> list[Package]:
    """A package for another architecture has that after its name, as people type it. A key is no package."""
    rows = (row for row in (line.split("\t") for line in printed.split("\n")) if len(row) == len(_FIELDS))
    return [
        Package(
            name if own in (architecture, "noarch") else f"{name}.{own}", version, source.rsplit("-", 2)[0], "installed"
        )
        for name, own, version, source in rows
        if name != "gpg-pubkey"
    ]


def parse_upgrades(log: str, packages: Sequence[Package]) -> list[Upgrade]:
    """From dnf's log of what rpm did, which names the version that went."""
    versions = {each.name: each.version for each in packages}
    found: dict[str, Upgrade] = {}
    gone = r"(?m)^([0-9-]{10})T\S+ \w+ (?:Up|Down)graded: (\S+)-([^\s-]+-[^\s-]+)\.\w+$"
    for day, name, old in reversed(re.findall(gone, log)):
        if versions.get(name, old) != old:
            found.setdefault(name, Upgrade(name, day, old, versions[name]))
    return list(found.values())


def query(*arguments: str) -> str:
    """Checking each header's signature again would take most of the time."""
    return commands.ask("rpm", "--query", "--nodigest", "--nosignature", *arguments) or ""


class Rpm(PackageDatabase):
    loader = "ocl-icd"
    loader_development = "ocl-icd-devel"
    linking = ("gcc", "glibc-devel")

    def known(self) -> list[Package]:
        layout = "\t".join(f"%{{{name}}}" for name in _FIELDS)
        return parse_list(query("--all", "--queryformat", f"{layout}\n"), self.system.architecture)

    def owners(self, paths: Iterable[str]) -> dict[str, str]:
        wanted = spellings(paths)
        printed = query("--file", "--queryformat", "[%{=NAME}\t%{FILENAMES}\n]", *wanted) if wanted else ""
        rows = (line.partition("\t") for line in printed.split("\n"))
        return {wanted[path]: name for name, _tab, path in rows if path in wanted}

    def files_of(self, names: Sequence[str]) -> list[str]:
        return re.findall(r"^/.*", query("--list", "--", *names), re.MULTILINE)

    def damaged(self, names: Sequence[str]) -> list[str]:
        printed = commands.ask("rpm", "--verify", "--nodeps", "--noscripts", "--", *names) if names else None
        return parse_damage(printed or "")

    def upgrades(self, packages: Sequence[Package]) -> list[Upgrade]:
        log = b"".join(files.read_bytes(path, 32 << 20) for path in ("/var/log/dnf.rpm.log.1", "/var/log/dnf.rpm.log"))
        return parse_upgrades(log.decode(errors="replace"), packages)

    def command(self, verb: str) -> Sequence[str]:
        return _ZYPPER[verb].split() if self.system.family == "suse" else []

    def driver_steps(self, maker: str, host: Snapshot, branch: int | None = None) -> str:
        which = f"branch {branch} of the kernel driver" if branch else "the kernel driver"
        return f"Install {which} as its maker's guide for this system says, and reboot."

    @property
    def loader_folder(self) -> str:
        return "/usr/lib64"

    def runtime(self, vendor: str, host: Snapshot) -> Sequence[str]:
        return [_RUNTIMES[vendor]]

    def video_driver(self, maker: str, host: Snapshot, encode: bool = False) -> Sequence[str]:
        """From RPM Fusion, or from NVIDIA."""
        return [_VIDEO.get(maker, "mesa-va-drivers-freeworld")]

    def firmware(self, maker: str, host: Snapshot) -> str:
        return "linux-firmware"

    def kernel_headers(self, kernel: str) -> str:
        return f"kernel-devel-{kernel}" if self.system.family == "redhat" else "kernel-default-devel"

    def is_fabric_manager(self, name: str) -> bool:
        return bool(re.fullmatch(r"nvidia-fabric-?manager", name))

    def whole_runtime(self, vendor: str, host: Snapshot) -> list[str]:
        return [package.spec for package in host.packages if vendor == "pocl" and package.source == "pocl"]
