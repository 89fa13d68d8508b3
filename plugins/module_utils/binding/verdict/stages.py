"""Find the stages of a command: what it asked of a GPU is required of it."""

from __future__ import annotations

from ...cpu import ffmpeg
from ...model.proof import COMPUTE, DECODE, STAGES
from ...trace.layout import BlindSpot
from ..runs import Run
from .evidence import Demands


def on_gpu(run: Run, stage: str) -> bool:
    return bool(run.trace.launches(gpu=True) if stage == COMPUTE else run.trace.frames(stage))


def attempted(run: Run, stage: str) -> bool:
    trace = run.trace
    if stage == COMPUTE:
        took_a_device = any(each.queues for each in trace.devices)
        return trace.gpu_share is not None or trace.asked_cuda or took_a_device or bool(trace.device_queries)
    told = any(stage in ffmpeg.asks_for(arguments) for arguments in run.reading.arguments.values())
    return told or trace.wanted(stage) or (stage == DECODE and trace.has(BlindSpot.OTHER_VIDEO_API))


def found(control: Run, demands: Demands) -> list[str]:
    counts_kernels = bool(demands.min_kernels or demands.kernels)
    return [each for each in STAGES if attempted(control, each) or (each == COMPUTE and counts_kernels)] or [COMPUTE]
