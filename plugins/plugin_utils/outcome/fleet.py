"""The outcomes of one run, and what shows only when they stand side by side."""

from __future__ import annotations

import time
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Iterable, Mapping, Sequence

from . import causes, peers, traits
from .causes import Cause
from .host import STATUSES, HostOutcome
from .invocation import Invocation


@dataclass(frozen=True)
class Fleet:
    playbook: str
    time: int
    hosts: Sequence[HostOutcome]
    """Worst first."""
    counts: Mapping[str, int]
    causes: Sequence[Cause]
    baseline: str | None = None
    """The name and the date of the report that the hosts were compared with."""
    membership: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Since the baseline: the hosts that are new, unreachable, or no longer in the inventory."""

    @classmethod
    def of(cls, playbook: str, outcomes: Iterable[HostOutcome], invocation: Invocation | None = None) -> Fleet:
        hosts = sorted(outcomes, key=lambda host: (STATUSES.index(host.status), host.name))
        odd = peers.outliers({host.name: found for host in hosts for found in [traits.of(host)] if found})
        counts = Counter(host.status for host in hosts)
        return cls(
            playbook=playbook,
            time=int(time.time()),
            hosts=[replace(host, outliers=odd.get(host.name, ())) for host in hosts],
            counts={status: counts[status] for status in STATUSES},
            causes=causes.of(hosts, invocation or Invocation()),
        )

    @property
    def generated(self) -> str:
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self.time))

    @property
    def misplaced_cores(self) -> float | None:
        """None if no workload was measured."""
        measured = [cores for host in self.hosts for cores in [host.misplaced_cores] if cores is not None]
        return round(sum(measured), 2) if measured else None

    @property
    def tally(self) -> str:
        return ", ".join(f"{count} {status.replace('_', ' ')}" for status, count in self.counts.items() if count)
