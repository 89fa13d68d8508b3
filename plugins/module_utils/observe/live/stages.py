"""Where each stage of a running workload is, by the GPU's counters and the CPU's samples. Pure."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterable, Sequence

from ...apis.cuda import CUDA
from ...apis.registry import APIS
from ...cpu import ffmpeg, rule
from ...cpu.libraries import FRAMEWORK
from ...model.workload import COMPUTE, DECODE, ENCODE, IDLE, NOT_KNOWN, ON_CPU, ON_GPU, STAGES
from .sampling import Sample
from .scan import CPU, GPU, VIDEO
from .use import Use

BUSY = 0.25
"""The share of a CPU core from which a process is at work, and not between two jobs."""
_IMPORTING = 1.2
"""The cores that an interpreter may use while it starts up, which it does on one thread."""
_DRIVERS_THREADS = "cuda"
"""NVIDIA's own, which are awake for a context that is given nothing to do."""
_FEEDING = 0.006
"""The cores in a driver's own code that show it to be at work, where a GPU's load is too small to be told."""


def held(samples: Iterable[Sample]) -> list[Use]:
    return list({use.key: use for sample in samples for use in sample.held}.values())


def is_at_work(samples: Sequence[Sample]) -> bool:
    return any(use.worked for use in held(samples)) or sum(sample.cores for sample in samples) >= BUSY


class Stages:
    def __init__(self, members: Sequence[Sample], declared: Sequence[str], max_cpu_cores: float) -> None:
        self._members, self._uses, self._declared = members, held(members), declared
        self._processes = [each.process for each in members]
        self._reading = members[0].reading.of({each.pid for each in self._processes})
        self.are_sampled = bool(self._reading.seconds) and not self._reading.unsampled
        self._told = {stage for words in self._reading.arguments.values() for stage in ffmpeg.asks_for(words)}
        self._loaded = [stage for stage in STAGES if self._shows_load(stage)]
        self._fed = [stage for stage in STAGES if self._is_fed(stage)]
        self.gpu_works = any(use.worked for use in self._uses) or bool(self._fed)
        # FFmpeg loads NVDEC only for a stream that it can decode there, unless NVENC brings it along.
        decodes = [DECODE] if self._uses and self._has(DECODE) and not self._has(ENCODE) else []
        exact = {use.ever is not None for each in members for use in each.uses} == {True}
        context = rule.Context(
            STAGES,
            at_work={*self._loaded, *self._fed, *decodes},
            at_rest=STAGES if exact and not self.gpu_works else (),
            compute_load=max((use.load[COMPUTE] for use in self._uses if use.load and self._computes), default=0) / 100,
            accepted=max_cpu_cores,
            least_seconds={FRAMEWORK: _IMPORTING * self._reading.seconds}
            if all(each.is_young for each in members)
            else {},
        )
        self.required = list(declared) or self._found(rule.weigh(self._reading, context))
        self.weighing = rule.weigh(self._reading, replace(context, required=self.required))

    def _has(self, *roles: str) -> bool:
        return any(each.loaded(*roles) for each in self._processes)

    @property
    def _computes(self) -> bool:
        """A video driver uses the engine that computes too, for its own shaders."""
        only_video = self._has(VIDEO, DECODE, ENCODE) and not self._has(GPU)
        with_cuda = any(each.has_compute_library for each in self._processes) or self._filters_with_cuda()
        return with_cuda or not only_video

    def _filters_with_cuda(self) -> bool:
        words = (word for each in self._reading.arguments.values() if ffmpeg.is_it(each) for word in each)
        return any(
            name.endswith(("_cuda", "_npp")) and "upload" not in name for w in words for name in ffmpeg.filters(w)
        )

    def _shows_load(self, stage: str) -> bool:
        working = any(use.load[stage] > 0 if use.load else stage == COMPUTE and use.worked for use in self._uses)
        return working and (stage != COMPUTE or self._computes)

    def _is_fed(self, stage: str) -> bool:
        """NVML gives whole percents, and ROCm none. Counters that are exact need no such help."""
        if not any(use.ever is None for use in self._uses) or (stage == COMPUTE and not self._computes):
            return False
        paths = {each.library for each in self._reading.spent}
        own = {path for api in APIS.values() if list(api.stages) == [stage] for path in api.drivers_among(paths)}
        calls = (each for each in self._reading.spent if not each.thread.name.startswith(_DRIVERS_THREADS))
        seconds = sum(each.seconds for each in calls if each.library in own)
        return seconds > _FEEDING * self._reading.seconds

    def _found(self, of_all: rule.Weighing) -> list[str]:
        """A driver that is merely loaded does not say for which stage, so that takes more evidence."""
        asks_to_compute = self._has(GPU, CPU) or (self._has(CUDA.name) and self._computes and not self._told)
        found = {*self._told, *([COMPUTE] if asks_to_compute or self._filters_with_cuda() else [])}
        shared = any(use.one_video_engine for use in self._uses)
        ever = {stage for use in self._uses for stage in use.ever or ()}
        on_gpu = {*self._loaded, *self._fed, *(ever - {COMPUTE})}
        if not (shared and self._told):
            found.update(stage for stage in on_gpu if not (shared and stage != COMPUTE and stage in of_all.on_cpu))
        if not (self._told or on_gpu - {COMPUTE}):
            found.update([DECODE] if self._has(DECODE) and not self._has(ENCODE) else [])
            tried = [each for each in (DECODE, ENCODE) if each in of_all.on_cpu and self._has(each, VIDEO)]
            found.update(tried[:1] if DECODE not in found else [])
        return [stage for stage in STAGES if stage in found] or [COMPUTE]

    def state(self, stage: str) -> tuple[str, str]:
        """The stage's state and its evidence, for a workload that holds a GPU."""
        if stage in self.weighing.on_cpu:
            return ON_CPU, ""
        tried = any(each.loaded(CPU) or (each.has_loader and is_at_work(self._members)) for each in self._processes)
        if stage == COMPUTE and tried and not (self._has(GPU) or (self._has(CUDA.name) and self._computes)):
            return ON_CPU, "It has loaded OpenCL, and no runtime for a GPU."
        if stage in self.weighing.doubtful:
            return NOT_KNOWN, f"It uses {rule.cores_text(self.weighing.cpu.cores)}. {self.weighing.cpu.unknown}"
        if stage in self._loaded and self._shares_its_engine(stage):
            return NOT_KNOWN, f"One engine decodes and encodes, so its work does not prove the {stage} stage."
        if stage in (*self._loaded, *self._fed):
            return ON_GPU, ""
        return self._without_load(stage) if self.gpu_works or is_at_work(self._members) else (IDLE, "")

    def _shares_its_engine(self, stage: str) -> bool:
        """Where the CPU runs no codec, the engine must be doing both."""
        both = stage != COMPUTE and {DECODE, ENCODE} <= {*self._declared, *self._told}
        shared = all(use.one_video_engine for use in self._uses if use.load and use.load[stage] > 0)
        return both and shared and not (self.are_sampled and self.weighing.codecs <= rule.HEARTBEAT)

    def _without_load(self, stage: str) -> tuple[str, str]:
        """For a workload that is at work."""
        if stage == COMPUTE and not self._computes:
            return ON_CPU, "It is at work, and has loaded only a video driver, and nothing to compute on a GPU."
        if stage != COMPUTE and not self._has(stage, VIDEO):
            return ON_CPU, f"It is at work, and has loaded no driver to {stage} on a GPU."
        # ROCm's queues only compute, so they leave no doubt about the video engines.
        counted = [use for use in self._uses if use.load or stage == COMPUTE]
        if counted and all(use.ever is not None for use in counted):
            if not any(stage in (use.ever or ()) for use in counted):
                return ON_CPU, f"It is at work, and the GPU has never done its {stage} stage."
            if stage in self._declared and stage != COMPUTE and any(use.worked for use in counted):
                return ON_CPU, f"It is at work on the GPU, which has stopped doing its {stage} stage."
            return IDLE, ""
        if stage == COMPUTE:
            return IDLE, ""
        if self.are_sampled and self.gpu_works:
            return ON_GPU, f"The load is too small to show, but it has the driver to {stage}, and the CPU does not."
        return NOT_KNOWN, f"It has loaded a driver to {stage}, and the load is too small to show, or is not told."
