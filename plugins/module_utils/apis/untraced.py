"""The APIs that the tracer does not follow. A command that loads one of their drivers may work on a GPU unseen."""

from __future__ import annotations

from ..model.proof import COMPUTE, DECODE, STAGES
from ..vendors import amd
from .base import Api, Driver

VULKAN = Api(
    name="vulkan",
    title="Vulkan",
    stages=STAGES,
    drivers=[
        Driver(r"libvulkan_lvp\.so|libvk_swiftshader\.so", cpu=True),
        Driver(r"libvulkan_\w+\.so|amdvlk\w*\.so"),
        Driver(r"lib(GLX|EGL)_nvidia\.so", "nvidia", shared=True),
    ],
    loaders=[r"libvulkan\.so"],
)
LEVEL_ZERO = Api(
    name="level_zero",
    title="Level Zero",
    stages=[COMPUTE],
    drivers=[Driver(r"libze_intel_gpu", "intel")],
    loaders=[r"libze_loader\.so"],
    helpers=[r"libze_(tracing|validation)_layer", r"lib(ur_loader|ur_adapter_level_zero|pi_level_zero)"],
)
HIP = Api(
    name="hip",
    title="HIP",
    stages=[COMPUTE],
    drivers=[Driver(r"libamdhip64", "amd"), Driver(r"libhsa-runtime64", "amd", unless=[amd.VENDOR.library])],
    helpers=[r"lib(hsakmt|hiprtc|hipblas|hipfft|rocblas|rocfft|rocsolver|rocsparse|rccl|MIOpen)"],
)
VDPAU = Api(
    name="vdpau",
    title="VDPAU",
    stages=[DECODE],
    drivers=[Driver(r"libvdpau_(?!trace)\w+\.so")],
    loaders=[r"libvdpau\.so"],
)
