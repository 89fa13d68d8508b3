"""Which back end changes a system's packages."""

from __future__ import annotations

from typing import Callable

from ..errors import Refusal
from ..model.snapshot import System
from ..vendors.releases import SUPPORTED, is_supported
from .apt.manager import Apt
from .changing import PackageManager
from .dnf.manager import Dnf

_BY_FAMILY: dict[str, Callable[[System], PackageManager]] = {"debian": Apt, "redhat": Dnf}


def of(system: System) -> PackageManager:
    if not is_supported(system):
        raise Refusal(
            f"This host runs {system.distribution} {system.release}, which is not supported for provisioning. "
            f"Supported: {SUPPORTED}. The audit works on any Linux."
        )
    return _BY_FAMILY[system.family](system)
