"""The plan: which vendors' runtimes a host is meant to have."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Sequence

from .snapshot import UNKNOWN, Runtime


@dataclass(frozen=True)
class Plan:
    """With auto worked out. vendors/planning.py makes one from names."""

    gpu_vendors: Sequence[str]
    cpu_vendors: Sequence[str] = ()
    auto: bool = False
    opencl: bool = True
    """False where none is meant. Any vendors are then those whose GPUs decode and encode."""

    @property
    def vendors(self) -> list[str]:
        return [*self.gpu_vendors, *self.cpu_vendors]

    def wants(self, runtime: Runtime) -> bool:
        """No plan can name a vendor that is unknown here, so auto accepts its runtime for its hardware."""
        return runtime.vendor in self.vendors or (self.auto and runtime.vendor == UNKNOWN and runtime.drives_hardware)

    def __str__(self) -> str:
        return ", ".join(self.vendors) or "nothing"
