"""The known APIs, and how to tell which of them a process has loaded."""

from __future__ import annotations

from typing import Collection

from ..model.proof import COMPUTE
from .base import Api, is_named
from .cuda import CUDA
from .nvdec import NVDEC
from .nvenc import NVENC
from .opencl import OPENCL
from .untraced import HIP, LEVEL_ZERO, VDPAU, VULKAN
from .vaapi import VAAPI

APIS = {api.name: api for api in (OPENCL, CUDA, VAAPI, NVDEC, NVENC, VULKAN, LEVEL_ZERO, HIP, VDPAU)}
ENGINES = [(stage, api.name) for api in APIS.values() for stage in api.engines]
COMPUTING = [api.name for api in APIS.values() if api.traced and COMPUTE in api.stages]
"""Both are in the order of the tracer's record."""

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


def loaded_for_gpu(paths: Collection[str]) -> list[Api]:
    return [api for api in APIS.values() if not all(each.cpu for each in api.drivers_among(paths).values())]


def scope() -> str:
    """What a proof and a profile cover."""
    seen, unseen = ([api.title for api in APIS.values() if api.traced == traced] for traced in (True, False))
    return f"{_listed(seen)} are seen. {_listed(unseen)} are outside this result."


def _listed(titles: list[str]) -> str:
    return f"{', '.join(titles[:-1])} and {titles[-1]}"


def ways_to_ask(stage: str) -> str:
    """FFmpeg's options for a stage, to stand in a sentence."""
    return " or ".join(sorted(api.advice.turn_on[stage] for api in APIS.values() if stage in api.advice.turn_on))
