"""What a service needs of a host's GPUs."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Mapping, Sequence

from .workload import COMPUTE, DECODE, IDLE, ON_GPU, STAGES, Workload


@dataclass(frozen=True)
class Need:
    stages: Sequence[str] = ()
    """Empty where they are not known, and then any one will do."""
    cuda: bool = False
    """Whether it computes through CUDA, and not through OpenCL."""
    makers: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By stage, the vendors of the GPUs that it was seen on. While one is fitted, no other stands in for it."""
    gpus: int = 0
    decode: Sequence[str] = ()
    encode: Sequence[str] = ()
    """The formats of each video stage."""

    def formats(self, stage: str) -> Sequence[str]:
        return self.decode if stage == DECODE else self.encode

    @property
    def video_stages(self) -> list[str]:
        """Those to ask the drivers about."""
        return [stage for stage in self.stages if stage != COMPUTE] if self.stages else [DECODE]

    @property
    def video_expected(self) -> list[str]:
        """Of those, the ones that CUDA cannot stand in for."""
        return [] if self.cuda and not self.stages else self.video_stages

    @property
    def asks_cuda(self) -> bool:
        return self.cuda and self._may_compute

    @property
    def opencl(self) -> bool:
        """Whether to ask the runtimes."""
        return not self.cuda and self._may_compute

    @property
    def _may_compute(self) -> bool:
        return not self.stages or COMPUTE in self.stages


def in_order(*stages: str) -> list[str]:
    return [stage for stage in STAGES if stage in stages]


def shown_by(workload: Workload) -> Need:
    """What a running workload has on a GPU. One that rests with only a video driver is taken to decode."""
    roles = {library.role for library in workload.libraries}
    stages = [stage for stage, state in workload.stages.items() if state in (ON_GPU, IDLE)]
    if not roles.intersection(("gpu", "cuda")):
        stages = [stage for stage in stages if stage != COMPUTE] or ([DECODE] if stages and "video" in roles else [])
    return Need(in_order(*stages), cuda=COMPUTE in stages and "cuda" in roles and "gpu" not in roles)
