"""What NVIDIA's driver is called in Ubuntu, in Debian, and in NVIDIA's repositories for them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Mapping, Sequence

from ...errors import Refusal
from ...model.config_file import ConfigFile, Files
from ...model.settings import ChangeSettings
from ...model.snapshot import Snapshot
from ...vendors.nvidia import DEFAULT_BRANCH, branch
from ..drivers import NvidiaDriver
from . import components
from . import files as apt_files

_PINNED = "nvidia-* libnvidia-* libcuda* cuda-drivers* libnvcuvid* libnvoptix* libxnvctrl* *-nvidia *-nvidia-*"
_DRIVER = re.compile(
    r"(?!.*(container|docker|nvidia-cuda))(?!linux-(?!(modules|objects|signatures)-nvidia-))"  # A kernel flavour too.
    r"(.*nvidia|libcuda1|libcudadebugger|cuda-drivers|libnv(cuvid|optix))"
)
_KERNEL_MODULE = re.compile(r"nvidia(?!-fs)(-.*)?(?<!-no)-dkms|linux-modules-nvidia-\d")
_RUNTIME = re.compile(r"libnvidia-compute|nvidia(-tesla(-\d+)?)?-opencl-icd")
_UBUNTU_SERIES = re.compile(r"nvidia-(?:kernel-common|kernel-source|dkms)-(\d+(?:-server)?)(?:-open)?")
_UBUNTU_RUNTIME_ENDING = re.compile(r"libnvidia-compute(.*)")
_DEBIAN_TESLA_STEM = re.compile(r"(nvidia-tesla(?:-\d+)?)-kernel-dkms")
_FIRST_UNNUMBERED = 590
_DEBIAN_COMPONENTS = ("contrib", "non-free", "non-free-firmware")


def _installed(host: Snapshot, pattern: re.Pattern[str]) -> str | None:
    names = (package.name for package in host.installed)
    return max((match[1] for match in map(pattern.fullmatch, names) if match), default=None)


def runtime(host: Snapshot) -> list[str]:
    """For the driver that is there."""
    if host.system.distribution != "ubuntu":
        return [f"{_installed(host, _DEBIAN_TESLA_STEM) or 'nvidia'}-opencl-icd"]
    series = _installed(host, _UBUNTU_SERIES) or (host.machine.nvidia_module or "").partition(".")[0]
    if not series:
        raise Refusal(
            "Ubuntu has one NVIDIA runtime per driver branch, and no driver is installed. "
            "Provision with opencl_vendors=nvidia, which installs both."
        )
    return [f"libnvidia-compute-{series}"]


def _debian_video(stem: str) -> list[str]:
    return ["libnvcuvid1" if stem == "nvidia" else f"lib{stem}-nvcuvid1", f"lib{stem}-encode1"]


def video(host: Snapshot) -> list[str]:
    """The decoder's library and the encoder's, for the driver that is there."""
    if host.system.distribution != "ubuntu":
        return _debian_video(_installed(host, _DEBIAN_TESLA_STEM) or "nvidia")
    series = _installed(host, _UBUNTU_RUNTIME_ENDING)
    if series is None:
        series = f"-{_installed(host, _UBUNTU_SERIES) or branch(host) or DEFAULT_BRANCH}"
    return [f"libnvidia-decode{series}", f"libnvidia-encode{series}"]


def _ubuntu_driver(wanted: NvidiaDriver, from_nvidia: bool, server: bool, headless: bool) -> list[str]:
    kind = "-open" if wanted.open else ""
    if from_nvidia and wanted.branch >= _FIRST_UNNUMBERED:
        parts = [
            "libnvidia-compute",
            f"nvidia-dkms{kind}",
            "libnvidia-encode",
            "libnvidia-decode",
            "nvidia-persistenced",
        ]
        return parts if headless else ["nvidia-open" if wanted.open else "cuda-drivers"]
    series = f"{wanted.branch}{'-server' if server and not from_nvidia else ''}"
    if not headless:
        return [f"cuda-drivers-{series}" if from_nvidia and not wanted.open else f"nvidia-driver-{series}{kind}"]
    extras = ("nvidia-utils", "libnvidia-encode", "libnvidia-decode")
    return [f"nvidia-headless-{series}{kind}", *(f"{name}-{series}" for name in extras)]


def _debian_driver(wanted: NvidiaDriver, from_nvidia: bool, headless: bool) -> list[str]:
    stem = "nvidia-tesla-470" if wanted.branch == 470 and not from_nvidia else "nvidia"
    open_module = "nvidia-kernel-open-dkms" if from_nvidia else "nvidia-open-kernel-dkms"
    return [
        f"{stem}-opencl-icd",
        open_module if wanted.open else f"{stem}-kernel-dkms",
        "nvidia-driver-cuda" if from_nvidia else f"{stem}-smi",
        *_debian_video(stem),
        "nvidia-persistenced",
        *([] if headless else [f"{stem}-driver"]),
    ]


@dataclass(frozen=True)
class AptNvidia:
    ubuntu: bool

    def driver(self, wanted: NvidiaDriver, settings: ChangeSettings) -> Sequence[str]:
        from_nvidia, headless = settings.runtime_nvidia_repository, settings.runtime_nvidia_headless
        if self.ubuntu:
            return _ubuntu_driver(wanted, from_nvidia, settings.runtime_nvidia_server, headless)
        return _debian_driver(wanted, from_nvidia, headless)

    def user_space(self, host: Snapshot, settings: ChangeSettings) -> Sequence[str]:
        if not self.ubuntu or host.machine.nvidia_module or _installed(host, _UBUNTU_SERIES):
            return runtime(host)
        number = settings.runtime_nvidia_branch or DEFAULT_BRANCH
        return [f"libnvidia-compute-{number}{'-server' if settings.runtime_nvidia_server else ''}"]

    def closed_components(self, host: Snapshot, files: Files) -> tuple[Sequence[str], ConfigFile]:
        return components.closed(() if self.ubuntu else _DEBIAN_COMPONENTS, host.system.codename, files)

    def prefers_open_module(self, settings: ChangeSettings) -> bool:
        return self.ubuntu or settings.runtime_nvidia_repository

    def is_driver_part(self, name: str) -> bool:
        return bool(_DRIVER.match(name))

    def is_runtime(self, name: str) -> bool:
        return bool(_RUNTIME.match(name))

    def fabric_manager(self, branch: int) -> Sequence[str]:
        return [f"nvidia-fabricmanager-{branch}", "nvidia-fabricmanager"]

    def is_named_for(self, name: str, branch: int | None) -> bool:
        return bool(re.search(rf"-{branch}\b", name))

    def module_kind(self, name: str) -> str | None:
        return ("open" if "-open" in name else "proprietary") if _KERNEL_MODULE.match(name) else None

    def version_choice(self, prefix: str | None) -> ConfigFile:
        """apt takes only candidates for dependencies, so the whole set is pinned; over 1000, it may also go back."""
        return apt_files.preference("nvidia", apt_files.pin(_PINNED, f"version {prefix}*", 1001) if prefix else prefix)

    def source_choice(self, avoid_vendor: bool) -> ConfigFile:
        pin = apt_files.pin(_PINNED, "release o=NVIDIA", 99)
        return apt_files.preference("nvidia-origin", pin if avoid_vendor else None)

    def rival_sources(self, files: Files) -> Mapping[str, str]:
        return {
            path: "the graphics-drivers PPA"
            for path, text in apt_files.entries(files)
            if "/graphics-drivers/ppa" in text and "graphics-drivers" in path
        }
