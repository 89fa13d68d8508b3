"""What NVIDIA's driver is called in Ubuntu, in Debian, and in NVIDIA's repositories for them."""

from __future__ import annotations

import re

from ...errors import Refusal
from ...model.snapshot import Snapshot
from ...vendors.nvidia import DEFAULT_BRANCH, branch
from ..interface import NvidiaNames

NAMES = NvidiaNames(
    # The second exception is a flavour of the kernel.
    driver=r"(?!.*(container|docker|nvidia-cuda))(?!linux-(?!(modules|objects|signatures)-nvidia-))"
    r"(.*nvidia|libcuda1|libcudadebugger|cuda-drivers|libnv(cuvid|optix))",
    runtime=r"libnvidia-compute|nvidia(-tesla(-\d+)?)?-opencl-icd",
    kernel_module=r"nvidia(?!-fs)(-.*)?(?<!-no)-dkms|linux-modules-nvidia-\d",
)
_UBUNTU_SERIES = re.compile(r"nvidia-(?:kernel-common|kernel-source|dkms)-(\d+(?:-server)?)(?:-open)?")
_UBUNTU_RUNTIME_ENDING = re.compile(r"libnvidia-compute(.*)")
_DEBIAN_TESLA_STEM = re.compile(r"(nvidia-tesla(?:-\d+)?)-kernel-dkms")


def _installed(host: Snapshot, pattern: re.Pattern[str]) -> str | None:
    names = (package.name for package in host.installed)
    return max((match[1] for match in map(pattern.fullmatch, names) if match), default=None)


def ubuntu_series(host: Snapshot) -> str:
    """Of the driver that is installed or loaded, such as 580-server; empty if there is none."""
    return _installed(host, _UBUNTU_SERIES) or (host.machine.nvidia_module or "").partition(".")[0]


def runtime(host: Snapshot) -> list[str]:
    """For the driver that is there."""
    if host.system.distribution != "ubuntu":
        return [f"{_installed(host, _DEBIAN_TESLA_STEM) or 'nvidia'}-opencl-icd"]
    series = ubuntu_series(host)
    if not series:
        raise Refusal(
            "Ubuntu has one NVIDIA runtime per driver branch, and no driver is installed. "
            "Provision with opencl_vendors=nvidia, which installs both."
        )
    return [f"libnvidia-compute-{series}"]


def debian_video(stem: str) -> list[str]:
    return ["libnvcuvid1" if stem == "nvidia" else f"lib{stem}-nvcuvid1", f"lib{stem}-encode1"]


def video(host: Snapshot) -> list[str]:
    """The decoder's library and the encoder's, for the driver that is there."""
    if host.system.distribution != "ubuntu":
        return debian_video(_installed(host, _DEBIAN_TESLA_STEM) or "nvidia")
    series = _installed(host, _UBUNTU_RUNTIME_ENDING)
    if series is None:
        series = f"-{_installed(host, _UBUNTU_SERIES) or branch(host) or DEFAULT_BRANCH}"
    return [f"libnvidia-decode{series}", f"libnvidia-encode{series}"]
