"""VA-API, for video on Intel's and AMD's GPUs. Quick Sync runs on top of it."""

from __future__ import annotations

from ..model import video
from ..model.workload import DECODE, ENCODE
from .base import Advice, Api, Driver

DRIVER_ENDING = "_drv_video.so"

VAAPI = Api(
    name=video.VAAPI,
    title="VA-API",
    stages=[DECODE, ENCODE],
    drivers=[
        Driver(r"(iHD|i965)_drv_video\.so", "intel"),
        Driver(r"(radeonsi|r600|nouveau|libgallium)_drv_video\.so", "mesa"),
        Driver(r"\w+_drv_video\.so"),
        Driver(r"libgallium-", "mesa", shared=True),  # From Mesa 24.3, the library that also draws.
    ],
    loaders=[r"libva\.so"],
    helpers=[r"libva-", r"lib(mfx|mfx-gen|mfxhw64|vpl|igfxcmrt|igdgmm)\.so"],
    traced=True,
    engines=[DECODE, ENCODE],
    entry_point="__vaDriverInit_",
    siblings=f"*{DRIVER_ENDING}",
    advice=Advice({DECODE: "-hwaccel vaapi", ENCODE: "-c:v h264_vaapi"}, "vaapi", "VA-API"),
)
