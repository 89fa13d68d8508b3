"""A vendor's repository, and what its addresses have in common, whichever package manager they are for."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ..model.snapshot import System

INTEL_KEY_URL = "https://repositories.intel.com/gpu/intel-graphics.key"


@dataclass(frozen=True)
class Repository:
    url: str
    """Empty where no address is known for this release."""
    key_url: str
    """May refer to {url}."""
    fingerprint: str
    """Several have commas between them. Empty where the vendor publishes none."""
    suite: str = "/"
    """Empty where the vendor has nothing for this release."""
    component: str = ""


def at_nvidia(system: System, release: str, key: str, fingerprint: str) -> Repository:
    architecture = {"aarch64": "sbsa"}.get(system.architecture, system.architecture)
    url = f"https://developer.download.nvidia.com/compute/cuda/repos/{release}/{architecture}"
    return Repository(url, f"{{url}}/{key}", fingerprint)


def at_amd(path: str) -> Repository:
    return Repository(
        url=f"https://repo.radeon.com/{path}",
        key_url="https://repo.radeon.com/rocm/rocm.gpg.key",
        fingerprint="CA8BB4727A47B4D09B4EE8969386B48A1A693C5C",
    )


def amd_folder(version: str) -> str:
    """The folder of 6.4.0 is 6.4."""
    return re.sub(r"^(\d+\.\d+)\.0$", r"\1", version)
