"""Which packages make a kernel driver on Debian and Ubuntu, and what keeps it at its version."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Collection, Mapping, Sequence

from ...model.config_file import ConfigFile, Files
from ...model.settings import ChangeSettings
from ...model.snapshot import Snapshot, System
from ..changing import NvidiaDriver
from . import components, nvidia, prebuilt
from . import files as apt_files
from .transactions import AptInstaller

_PINNED = "nvidia-* libnvidia-* libcuda* cuda-drivers* libnvcuvid* libnvoptix* libxnvctrl* *-nvidia *-nvidia-*"
_FIRST_UNNUMBERED = 590
_DEBIAN_COMPONENTS = ("contrib", "non-free", "non-free-firmware")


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
        *nvidia.debian_video(stem),
        "nvidia-persistenced",
        *([] if headless else [f"{stem}-driver"]),
    ]


class AptDrivers:
    secure_boot_tools: Sequence[str] = ("dkms", "mokutil")

    def __init__(self, system: System) -> None:
        self.system, self.ubuntu = system, system.distribution == "ubuntu"

    def nvidia_packages(self, wanted: NvidiaDriver, settings: ChangeSettings) -> Sequence[str]:
        from_nvidia, headless = settings.runtime_nvidia_repository, settings.runtime_nvidia_headless
        if self.ubuntu:
            return _ubuntu_driver(wanted, from_nvidia, settings.runtime_nvidia_server, headless)
        return _debian_driver(wanted, from_nvidia, headless)

    def closed_components(self, host: Snapshot, files: Files) -> tuple[Sequence[str], ConfigFile]:
        return components.closed(() if self.ubuntu else _DEBIAN_COMPONENTS, host.system.codename, files)

    def prefers_open_module(self, settings: ChangeSettings) -> bool:
        return self.ubuntu or settings.runtime_nvidia_repository

    def fabric_manager(self, branch: int, driver: Collection[str]) -> Sequence[str]:
        """Ubuntu's has the branch in its name, and depends on the -server driver. NVIDIA's has it only before 580."""
        server = any(f"-{branch}-server" in name for name in driver)
        numbered = [f"nvidia-fabricmanager-{branch}"] if server or branch < 580 or not self.ubuntu else []
        return [*numbered, "nvidia-fabricmanager"]

    def for_nvswitches(self, settings: ChangeSettings) -> ChangeSettings:
        own = self.ubuntu and not settings.runtime_nvidia_repository
        return replace(settings, runtime_nvidia_server=True) if own else settings

    def is_named_for(self, name: str, branch: int | None) -> bool:
        return bool(re.search(rf"-{branch}\b", name))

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

    def builds_kernel_module(self, name: str) -> bool:
        return "dkms" in name and "no-dkms" not in name

    def is_prebuilt_module(self, name: str) -> bool:
        return prebuilt.is_module(name)

    def is_kernel(self, name: str) -> bool:
        return prebuilt.is_kernel(name)

    def future_kernel_headers(self, host: Snapshot) -> Sequence[str]:
        return [f"linux-headers-{flavour}" for flavour in prebuilt.flavours(each.name for each in host.installed)]

    def usual_kernel_headers(self) -> Sequence[str]:
        """The flavour of 6.1.0-30-cloud-amd64 is cloud-amd64, and that of 6.8.0-1015-aws is aws."""
        flavour = re.search(r"-([a-z].*)", self.system.kernel)
        usual = "generic" if self.ubuntu else apt_files.ARCHITECTURES.get(self.system.architecture)
        return [f"linux-headers-{each}" for each in dict.fromkeys([flavour and flavour[1], usual]) if each]

    def hold(self, names: Sequence[str], settings: ChangeSettings) -> None:
        AptInstaller(settings).mark("hold", names)

    def release(self, names: Sequence[str], settings: ChangeSettings) -> None:
        AptInstaller(settings).mark("unhold", names)
