"""NVDEC, NVIDIA's decoder. Its frames are in CUDA's memory."""

from __future__ import annotations

from dataclasses import replace

from ..model import video
from ..model.proof import DECODE
from .base import Api, Driver
from .cuda import CUDA

NVDEC = Api(
    name=video.NVDEC,
    title="NVDEC",
    stages=[DECODE],
    drivers=[Driver(r"libnvcuvid\.so", "nvidia")],
    traced=True,
    engines=[DECODE],
    entry_point="cuvidDecodePicture",
    advice=replace(CUDA.advice, turn_on={DECODE: "-hwaccel cuda"}),
)
