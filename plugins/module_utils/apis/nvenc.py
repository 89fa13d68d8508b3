"""NVENC, NVIDIA's encoder. Its library brings NVDEC's along."""

from __future__ import annotations

from dataclasses import replace

from ..model.proof import ENCODE
from .base import Api, Driver
from .cuda import CUDA

NVENC = Api(
    name="nvenc",
    title="NVENC",
    stages=[ENCODE],
    drivers=[Driver(r"libnvidia(-[a-z0-9]+)*-encode\.so", "nvidia")],
    traced=True,
    engines=[ENCODE],
    entry_point="NvEncodeAPICreateInstance",
    advice=replace(CUDA.advice, turn_on={ENCODE: "-c:v h264_nvenc"}),
)
