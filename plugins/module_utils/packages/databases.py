"""Which back end answers an audit's questions on a system."""

from __future__ import annotations

import re
from typing import Callable

from ..model.snapshot import System
from .apt.database import AptDatabase
from .dnf.database import DnfDatabase
from .interface import PackageDatabase
from .rpm import Rpm

_BY_FAMILY: dict[str, Callable[[System], PackageDatabase]] = {"debian": AptDatabase, "redhat": DnfDatabase}


def of(system: System) -> PackageDatabase:
    return _BY_FAMILY.get(system.family, Rpm)(system)


def unattended(command: str) -> str:
    """A fix, for the build of an image: that has no lists of packages, and nobody to ask."""
    asking = r"\b(apt|apt-get|dnf) (install|reinstall|purge|remove)\b"
    command = re.sub(asking, r"\g<0> -y", command.partition("  #")[0])
    return f"apt-get update && {command}" if re.match(r"apt(-get)? (re)?install", command) else command
