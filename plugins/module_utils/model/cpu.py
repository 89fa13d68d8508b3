"""Where a subject's CPU time goes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Mapping, Sequence

DRIVER = "driver"
"""One more stage beside those of a pipeline: feeding a GPU, and waiting for it."""
OTHER = "other"


@dataclass(frozen=True)
class LibraryTime:
    name: str = ""
    """Its file's, without the folder; or kernel, or generated code."""
    cores: float = 0.0
    stage: str | None = None
    """None for what is no stage's work, such as reading files or making test input."""


@dataclass(frozen=True)
class Cpu:
    """Start-up is left out."""

    cores: float = 0.0
    libraries: Sequence[LibraryTime] = ()
    """The busiest first. Empty where only the threads' times are known."""
    stages: Mapping[str, float] = field(default_factory=dict)
    """The cores of each stage that has any, `driver` among them."""
    misplaced: float = 0.0
    """The cores that are spent on work which was meant for a GPU."""
    summary: str = ""
    """Such as "11 cores in OpenCV's CPU code"."""
    unknown: str | None = None
    """What could not be told, and why."""

    @property
    def by_stage(self) -> dict[str, float]:
        """With the rest as `other`, so that they add up to `cores`."""
        return {**self.stages, OTHER: round(max(self.cores - sum(self.stages.values()), 0), 3)}
