"""What a run computed, in words."""

from __future__ import annotations

from dataclasses import replace

from ...apis.base import Api
from ...apis.opencl import OPENCL
from ...apis.registry import APIS
from ...trace.record import Device
from ..runs import Run
from .evidence import counted

_CPU_NOISE = 1.0
"""Seconds."""


def through(run: Run, api: Api) -> Run:
    """With the devices of this API alone."""
    return replace(run, trace=replace(run.trace, devices=[each for each in run.trace.devices if each.api == api.name]))


def work(run: Run, *, gpu: bool) -> str:
    """Empty if there was none."""
    return " and ".join(map(_launched, run.trace.computed_on(gpu=gpu)))


def _launched(device: Device) -> str:
    noun = "kernel" if device.api == OPENCL.name else f"{APIS[device.api].title} kernel"
    return f"{counted(device.launches, noun)} on {device.name}{' (a CPU that calls itself a GPU)' * device.software}"


def all_work(run: Run) -> str:
    return " and ".join(filter(None, [work(run, gpu=True), work(run, gpu=False)]))


def did_instead(hidden: Run, control: Run) -> str | None:
    """The signs that a run fell back before it failed, for instance at a time limit of its own."""
    if _leans_on_cpu(hidden) > _leans_on_cpu(control):
        return f"launched {work(hidden, gpu=False)}" if work(hidden, gpu=False) else "took a CPU device"
    if (hidden.cpu_seconds or 0) > 2 * (control.cpu_seconds or 0) + _CPU_NOISE:
        return f"worked on for {hidden.cpu_seconds:.1f} s of CPU time, against {control.cpu_seconds or 0:.1f} s with it"
    return None


def _leans_on_cpu(run: Run) -> tuple[int, bool]:
    return run.trace.launches(gpu=False), any(each.queues for each in run.trace.devices if each.type != "gpu")
