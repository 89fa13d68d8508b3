"""Whoever is looked at, proved, guarded or restarted."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Sequence

from ..child.identity import Account
from ..model.workload import Owner
from .service import Service

ACCOUNT = "account"
"""One more kind beside those of workloads. A command has the subject of the account or the unit that runs it."""


@dataclass(frozen=True)
class Subject:
    kind: str
    name: str
    owner: Owner = field(default_factory=Owner)
    """The unit, container or pod whose control group it is in."""
    pids: Sequence[int] = ()
    """Its processes when it was found."""
    service: Service | None = None
    """For a unit of the system."""
    account: Account | None = None
    """For an account, unless it is the module's own."""
    absence: str = ""
    """Why it has no process."""
    is_hidden: bool = False
    """Whether it may have some all the same, which the reader is not shown."""
