"""Watch some processes for a moment, through every driver that may tell what they do."""

from __future__ import annotations

import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Iterator, Mapping, Sequence

from ...cpu import running
from ...cpu.reading import Reading
from ...system import proc
from . import drm, kfd, nvidia
from .arrival import Arrival
from .scan import GPU, Process
from .use import Use

_SILENT_DEVICES = re.compile(r"/dev/(mali|galcore|kgsl|pvr|dxg|nvhost|nvgpu)")
"""GPUs whose drivers tell nothing of a process."""
_START_UP = 10
"""Seconds."""


@dataclass(frozen=True)
class Sample:
    process: Process
    uses: Sequence[Use] = ()
    cores: float = 0
    """How many CPU cores it kept busy."""
    missed_gpu: bool = False
    """It started before the GPU was there."""
    reading: Reading = field(default_factory=Reading)
    """Of all the processes that were watched together."""
    is_young: bool = False
    """It may still be starting up."""

    @property
    def held(self) -> list[Use]:
        return [use for use in self.uses if not use.doubt]


def _uses(process: Process, before: Mapping[str, drm.Client], seconds: float) -> Iterator[Use]:
    by_rocm = list(kfd.uses(process))
    yield from by_rocm
    # A GPU that is merely open matters only to a runtime or a video driver that works through DRM.
    through_drm = any(each.vendor not in ("nvidia", "amd") and each.role != "cpu" for each in process.libraries)
    for use in drm.uses(process, before, seconds):
        if through_drm or not use.doubt:
            yield use
    for path in sorted(set(filter(_SILENT_DEVICES.match, process.devices.values()))) if process.loaded(GPU) else ():
        yield Use(path, doubt=f"It has {path} open, whose driver does not tell what a process does.")


def watch(processes: Sequence[Process], seconds: float, timeout: float) -> dict[int, Sample]:
    """Without those that ended meanwhile, even if another process has got the number."""
    if not processes:
        return {}
    before, started = {process.pid: drm.clients(process) for process in processes}, time.monotonic()
    cpu = running.Watch({process.pid for process in processes})
    ask = os.path.exists("/dev/nvidiactl") or any(map(nvidia.concerns, processes))
    answer = nvidia.ask(started + seconds, seconds + timeout) if ask else nvidia.Answer()
    time.sleep(max(started + seconds - time.monotonic(), 0))
    elapsed, reading = time.monotonic() - started, cpu.end()
    samples, arrival = {}, Arrival()
    for process in processes:
        uses = [*answer.uses(process), *_uses(process, before[process.pid], elapsed)]
        with suppress(OSError):
            now = proc.stat(process.pid)
            if now.started == process.started:
                cores = (now.cpu_ticks - process.cpu_ticks) / os.sysconf("SC_CLK_TCK") / elapsed
                is_young = time.time() - proc.start_time(process.started) < _START_UP
                samples[process.pid] = Sample(process, uses, cores, arrival.was_missed_by(process), reading, is_young)
    return samples
