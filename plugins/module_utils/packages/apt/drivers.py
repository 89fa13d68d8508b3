"""What kernel drivers need on Debian and Ubuntu."""

from __future__ import annotations

import re
from typing import Sequence

from ...model.settings import ChangeSettings
from ...model.snapshot import Snapshot, System
from ..drivers import NvidiaDriverPackages
from . import files as apt_files
from . import prebuilt


class AptDrivers:
    secure_boot_tools: Sequence[str] = ("dkms", "mokutil")

    def __init__(self, system: System, nvidia: NvidiaDriverPackages) -> None:
        self.system, self.nvidia = system, nvidia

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
        usual = (
            "generic" if self.system.distribution == "ubuntu" else apt_files.ARCHITECTURES.get(self.system.architecture)
        )
        return [f"linux-headers-{each}" for each in dict.fromkeys([flavour and flavour[1], usual]) if each]

    def hold(self, names: Sequence[str], settings: ChangeSettings) -> None:
        from .transactions import AptInstaller  # Not at the top, where each audit would pay for compiling it.

        AptInstaller(settings).mark("hold", names)

    def release(self, names: Sequence[str], settings: ChangeSettings) -> None:
        from .transactions import AptInstaller

        AptInstaller(settings).mark("unhold", names)
