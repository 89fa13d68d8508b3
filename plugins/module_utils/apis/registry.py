"""The known APIs, and how to tell which of them a process has loaded."""

from __future__ import annotations

from typing import Collection

from .base import Api, is_named
from .cuda import CUDA
from .nvdec import NVDEC
from .nvenc import NVENC
from .opencl import OPENCL
from .untraced import HIP, LEVEL_ZERO, VDPAU, VULKAN
from .vaapi import VAAPI

APIS = {api.name: api for api in (OPENCL, CUDA, VAAPI, NVDEC, NVENC, VULKAN, LEVEL_ZERO, HIP, VDPAU)}
ENGINES = [(stage, api.name) for api in APIS.values() for stage in api.engines]
"""In the order of the tracer's record."""

_BENEATH_ALL = (r"libdrm(_\w+)?[.-]", r"libgbm\.so", r"lib(LLVM|clang-cpp)[A-Z.-]", r"libSPIRV-Tools")
_ON_GPU = [
    *_BENEATH_ALL,
    *(pattern for api in APIS.values() for pattern in (*api.loaders, *api.helpers)),
    *(driver.pattern for api in APIS.values() for driver in api.drivers if not driver.cpu),
]
_ON_CPU = [driver.pattern for api in APIS.values() for driver in api.drivers if driver.cpu]


def in_driver_stack(path: str) -> bool:
    """Whether a library only feeds a GPU, or waits for it: a loader, a driver, or their compilers and helpers."""
    return is_named(path, _ON_GPU) and not is_named(path, _ON_CPU)


def loaded(paths: Collection[str]) -> list[Api]:
    """Those with a driver among the files that a process has loaded."""
    return [api for api in APIS.values() if api.drivers_among(paths)]


def ways_to_ask(stage: str) -> str:
    """FFmpeg's options for a stage, to stand in a sentence."""
    return " or ".join(sorted(api.advice.turn_on[stage] for api in APIS.values() if stage in api.advice.turn_on))
