"""Where each vendor keeps its packages for Debian and Ubuntu, and which key signs them."""

from __future__ import annotations

from dataclasses import replace

from ...model import versions
from ...model.snapshot import System
from ..repository import INTEL_KEY_URL, Repository, amd_folder, at_amd, at_nvidia

_NVIDIA_USUAL_KEY = "3bf863cc.pub", "EB693B3035CD5710E231E123A4B469963BF863CC"
_NVIDIA_NEWER_KEYS = {
    "debian13": ("8793F200.pub", "02182E60104FCDC26EAE1B8597A5D4CB8793F200"),
    "ubuntu2604": ("60DF8A40.pub", "14BAFBC7562AD710CA04E69905FBB6DA60DF8A40"),
}
_INTEL_SUITES = {"22.04": "jammy", "24.04": "noble"}
_AMD_SUITES = {"20.04": "focal", "22.04": "jammy", "24.04": "noble", "12": "jammy", "13": "noble"}
# From ROCm 7, the kernel driver has numbers of its own.
_AMD_DRIVER_RELEASES: dict[versions.Version, str] = {(7, 0): "30.10", (7, 1): "30.20", (7, 2): "30.30"}


def _nvidia(system: System, _version: str) -> Repository:
    release = f"{system.distribution}{system.release.replace('.', '')}"
    return at_nvidia(system, release, *_NVIDIA_NEWER_KEYS.get(release, _NVIDIA_USUAL_KEY))


def _intel(system: System, _version: str) -> Repository:
    return Repository(
        url="https://repositories.intel.com/gpu/ubuntu",
        key_url=INTEL_KEY_URL,
        fingerprint="",
        suite=_INTEL_SUITES.get(system.release, ""),
        component="unified",
    )


def _at_amd(system: System, path: str) -> Repository:
    return replace(at_amd(path), suite=_AMD_SUITES.get(system.release, ""), component="main")


def _rocm(system: System, version: str) -> Repository:
    return _at_amd(system, f"rocm/apt/{amd_folder(version)}")


def _amdgpu(system: System, version: str) -> Repository:
    release = _AMD_DRIVER_RELEASES.get((*versions.parse(version), 0)[:2], amd_folder(version))
    return _at_amd(system, f"amdgpu/{release}/ubuntu")


USUAL = {"nvidia": _nvidia, "intel": _intel, "amd": _rocm, "amdgpu": _amdgpu}
