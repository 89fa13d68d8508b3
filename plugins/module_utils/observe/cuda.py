"""Which GPUs CUDA offers. That is asked only where CUDA takes the place of OpenCL."""

from __future__ import annotations

import os

from ..child import jobs
from ..probe import nvidia_video, tasks
from ..probe.launch import probe
from ..system import files
from .vantage import Vantage


def gpus(place: Vantage, timeout: float) -> list[str] | None:
    """Their PCI addresses; None for root, if another account can change the library."""
    library = place.linker.resolve(nvidia_video.CUDA)
    if library and os.geteuid() == 0 and files.insecurity(library):
        return None
    return jobs.run(jobs.Job(probe(tasks.cuda_gpus, place.environment), timeout)).all("address") if library else []
