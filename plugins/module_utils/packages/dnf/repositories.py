"""Where each vendor keeps its packages for these systems, and which key signs them."""

from __future__ import annotations

from ...model.snapshot import System
from ...vendors.releases import ENTERPRISE_LINUX, major
from ..repository import INTEL_KEY_URL, Repository, amd_folder, at_amd, at_nvidia

_UNKNOWN = Repository("", "", "")
_NVIDIA_KEYS = {
    "rhel9": ("D42D0685.pub", "610C7B14E068A878070DA4E99CD0A493D42D0685"),
    "amzn2023": ("D42D0685.pub", "610C7B14E068A878070DA4E99CD0A493D42D0685"),
    "rhel10": ("CDF6BA43.pub", "CDF6BA43"),  # Only the end is known, so the operator must confirm the rest.
}
_INTEL_KEYS = "E0258B57D9C442D5DB1855C271740E4DE392BFE3,4E9EFCDEF82800256C1E7C64B02DB9BD8C321DCB"
_EPEL_KEYS = {"9": "FF8AD1344597106ECE813B918A3872BF3228467C", "10": "7D8D15CBFC4E62688591FB2633D98517E37ED158"}


def _nvidia(system: System, _version: str) -> Repository:
    release = f"{'rhel' if system.distribution in ENTERPRISE_LINUX else system.distribution}{major(system)}"
    return at_nvidia(system, release, *_NVIDIA_KEYS[release]) if release in _NVIDIA_KEYS else _UNKNOWN


def _intel(system: System, _version: str) -> Repository:
    """Intel has a folder for each minor release, and for EL 10 only its long-term series."""
    series = "lts/2523/unified" if major(system) == "10" else "unified"
    url = f"https://repositories.intel.com/gpu/rhel/{system.release}/{series}" if "." in system.release else ""
    return Repository(url, INTEL_KEY_URL, _INTEL_KEYS)


def _rocm(system: System, version: str) -> Repository:
    return at_amd(f"rocm/el{major(system)}/{amd_folder(version)}/main")


def _epel(system: System, _version: str) -> Repository:
    """EPEL's 10 follows CentOS Stream, and its 10z the released minor version."""
    number = major(system)
    folder = "10z" if number == "10" and system.distribution != "centos" else number
    return Repository(
        url=f"https://dl.fedoraproject.org/pub/epel/{folder}/Everything/{system.architecture}",
        key_url=f"https://dl.fedoraproject.org/pub/epel/RPM-GPG-KEY-EPEL-{number}",
        fingerprint=_EPEL_KEYS.get(number, ""),
    )


_FOR_ENTERPRISE_LINUX = {"nvidia": _nvidia, "intel": _intel, "amd": _rocm, "epel": _epel}


def usual(name: str, system: System, version: str) -> Repository:
    known = name == "nvidia" or (name in _FOR_ENTERPRISE_LINUX and system.distribution in ENTERPRISE_LINUX)
    return _FOR_ENTERPRISE_LINUX[name](system, version) if known else _UNKNOWN
