"""CUDA. Its runtime, and every library on top of that, reaches the GPU through libcuda."""

from __future__ import annotations

from ..model.proof import COMPUTE
from .base import Advice, Api, Driver

DRIVER_NAME = "libcuda.so.1"

CUDA = Api(
    name="cuda",
    title="CUDA",
    stages=[COMPUTE],
    drivers=[Driver(r"libcuda\.so", "nvidia")],
    helpers=[
        r"libnvidia-",
        r"lib(cudart|cudnn|cublas|cufft|curand|cusolver|cusparse|cutensor|cufile|cupti)",
        r"lib(nvrtc|nvJitLink|nvvm|nvfatbin|nvinfer|nvjpeg|nccl|npp[cis])",
    ],
    traced=True,
    entry_point="cuDeviceGetCount",
    advice=Advice(pixel_format="cuda", filters="CUDA"),
)
