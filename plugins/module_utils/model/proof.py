"""What opencl_binding_test found out about a command.

Every field has a default, so that the result of a module that refused or died loads too.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Mapping, Sequence

from .cpu import Cpu

BOUND, MIXED, FALLS_BACK, NOT_ON_GPU = "bound", "mixed", "falls_back", "not_on_gpu"
BROKEN, INCONCLUSIVE = "broken", "inconclusive"
VERDICTS = (BOUND, MIXED, FALLS_BACK, NOT_ON_GPU, BROKEN, INCONCLUSIVE)
NOT_RUN = "not run"
NOTHING = "nothing"
"""The fallback of a command that leaves its work undone, and reports no error."""
STAGES = DECODE, COMPUTE, ENCODE = "decode", "compute", "encode"
ISOLATIONS = FILES, NETWORK = "files", "network"


@dataclass(frozen=True)
class Device:
    name: str = ""
    type: str = ""
    platform: str = ""
    pci_address: str | None = None


@dataclass(frozen=True)
class BusyDevice(Device):
    kernels: int = 0
    work_items: int = 0


@dataclass(frozen=True)
class Run:
    name: str = ""
    rc: int | None = None
    timed_out: bool = False
    stopped: bool = False
    """It lasted its whole duration."""
    seconds: float = 0.0
    cpu_seconds: float | None = None
    output: str = ""
    """The end of what the command printed, with what may be a secret masked."""
    devices: Sequence[BusyDevice] = ()
    cpu: Cpu | None = None


NOT_PROVABLE = "not_provable_here"
"""The code of the remark that even root can hide nothing, as in an ordinary container."""


@dataclass(frozen=True)
class Remark:
    """Something that deserves a warning, though it does not change the verdict."""

    code: str = ""
    message: str = ""
    fix: str = ""


@dataclass(frozen=True)
class Stage:
    verdict: str = NOT_RUN
    api: str | None = None
    selection: str = "unknown"
    frames: int | None = None
    """For a video stage, how many the GPU handled."""
    required: bool = False


@dataclass(frozen=True)
class Proof:
    verdict: str = NOT_RUN
    passed: bool = False
    reason: str = ""
    fix: str = ""
    """What to do about any verdict but `bound`."""
    remarks: Sequence[Remark] = ()
    last_lines: Sequence[str] = ()
    """The end of the output that explains the verdict, masked likewise. No other field quotes it."""
    fallback: str | None = None
    device: Device | None = None
    gpu_share: float | None = None
    stages: Mapping[str, Stage] = field(default_factory=dict)
    cpu: Cpu | None = None
    evidence: str | None = None
    selection: str = "unknown"
    asked_for: Sequence[str] = ()
    programs: Sequence[str] = ()
    """The known programs that it has run or loaded."""
    logs_device: bool | None = None
    isolated: Sequence[str] = ()
    """What the runs were kept from changing or reaching."""
    scope: str = ""
    runs: Sequence[Run] = ()
