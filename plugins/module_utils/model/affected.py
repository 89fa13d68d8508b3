"""What changes do to the workloads that run meanwhile."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Sequence


@dataclass(frozen=True)
class Affected:
    """A running workload that must restart because of a change. One entry of opencl_converge's `affected`."""

    kind: str
    name: str
    label: str
    """The name for a sentence."""
    reason: str
    """It follows the label: "blur.service has libpocl.so.2 loaded, which this run removes"."""
    state: str
    pids: Sequence[int] = ()
    unit: str | None = None
    """What opencl_restart takes for it."""


@dataclass(frozen=True)
class Restart:
    """What became of one unit. One entry of opencl_restart's `units`."""

    unit: str
    outcome: str
    """restarted, not_needed, failed or not_reached; in check mode, would_restart."""
    reason: str
