"""Which back end answers an audit's questions on a system."""

from __future__ import annotations

from typing import Callable

from ..model.snapshot import System
from .apt.database import AptDatabase
from .dnf.database import DnfDatabase
from .interface import PackageDatabase
from .rpm import Rpm

_BY_FAMILY: dict[str, Callable[[System], PackageDatabase]] = {"debian": AptDatabase, "redhat": DnfDatabase}


def of(system: System) -> PackageDatabase:
    return _BY_FAMILY.get(system.family, Rpm)(system)
