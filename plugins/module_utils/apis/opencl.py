"""OpenCL. Its drivers are the vendors' runtimes."""

from __future__ import annotations

from ..model.proof import COMPUTE
from ..vendors.registry import VENDORS
from .base import Api, Driver

OPENCL = Api(
    name="opencl",
    title="OpenCL",
    stages=[COMPUTE],
    drivers=[
        *(Driver(vendor.library, name, vendor.cpu) for name, vendor in VENDORS.items()),
        Driver(r"libintelocl\.so|liboclgrind", cpu=True),
    ],
    loaders=[r"libOpenCL"],
    helpers=[r"lib(igc|igdfcl|iga64|opencl-clang)\d*\.so", r"libamd_comgr", r"pipe_(?!swrast)\w+\.so"],
    traced=True,
    entry_point="clGetExtensionFunctionAddress",
)
