"""What opencl_profile counted while a command ran.

Every field has a default, so that the result of a module that refused or died loads too. A count or a number of bytes
is whole, except in the figures for one frame.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Sequence

from .proof import Device, Run

HOST = "host"
"""Where a frame is between two stages, if it is not on the GPU."""


@dataclass(frozen=True)
class Transfers:
    count: float = 0
    bytes: float = 0
    ms: float = 0.0


@dataclass(frozen=True)
class TimedTransfers(Transfers):
    device_timed: int = 0
    device_ms: float | None = None


@dataclass(frozen=True)
class RoundTrips(Transfers):
    unchanged_bytes: int = 0


@dataclass(frozen=True)
class FrameTraffic:
    h2d: Transfers = Transfers()
    d2h: Transfers = Transfers()
    round_trips: Transfers = Transfers()


@dataclass(frozen=True)
class BoundaryFrame(FrameTraffic):
    count: float = 0


@dataclass(frozen=True)
class DeviceFrame(FrameTraffic):
    kernels: float = 0


@dataclass(frozen=True)
class Boundary:
    """The place between two consecutive kernels."""

    from_: str = ""
    to: str = ""
    device: str = ""
    count: int = 0
    h2d: Transfers = Transfers()
    d2h: Transfers = Transfers()
    round_trips: RoundTrips = RoundTrips()
    per_frame: BoundaryFrame | None = None


@dataclass(frozen=True)
class Kernel:
    name: str = ""
    count: int = 0
    device_timed: int = 0
    device_ms: float | None = None


@dataclass(frozen=True)
class DeviceFigures(Device):
    api: str = "opencl"
    unified_memory: bool = False
    kernels: int = 0
    h2d: TimedTransfers = TimedTransfers()
    d2h: TimedTransfers = TimedTransfers()
    d2d: TimedTransfers = TimedTransfers()
    zero_copy: Transfers = Transfers()
    round_trips: RoundTrips = RoundTrips()
    repeated_uploads: Transfers = Transfers()
    by_kernel: Sequence[Kernel] = ()
    boundaries: Sequence[Boundary] = ()
    per_frame: DeviceFrame | None = None


@dataclass(frozen=True)
class Crossing:
    """Frames that went from one stage, or the host, to another."""

    from_: str = ""
    to: str = ""
    count: int = 0
    bytes: int = 0
    ms: float = 0.0
    avoidable: bool = False
    avoidable_bytes: int = 0


@dataclass(frozen=True)
class Profile:
    problem: str | None = None
    """Why the task failed: these are not the figures of a good run, or they exceed a budget."""
    way: str = ""
    """The way that a frame takes, in one line."""
    frames: int | None = None
    """The frames that the figures for one frame are taken over."""
    crossings: Sequence[Crossing] = ()
    copies_per_frame: float | None = None
    round_trips: int = 0
    """How often data went to the host and back, between two kernels or between two stages."""
    advice: Sequence[str] = ()
    unchecked: Sequence[str] = ()
    last_lines: Sequence[str] = ()
    """The end of a failed command's output, without any word of the command line or the environment."""
    devices: Sequence[DeviceFigures] = ()
    boundaries: Sequence[Boundary] = ()
    scope: str = ""
    run: Run | None = None
    timeline: Any = None
