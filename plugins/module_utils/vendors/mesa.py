"""Mesa's two runtimes, Rusticl and the older Clover. One package registers both."""

from __future__ import annotations

from typing import Iterable

from ..model.snapshot import Gpu
from .base import RENDER_NODES, Vendor

RUSTICL_DRIVERS = {"amd": "radeonsi", "intel": "iris", "nvidia": "nouveau"}
"""The value of RUSTICL_ENABLE for each vendor's GPUs."""

RADEONSI_SINCE = (23, 1)
"""Before this release of Mesa, Rusticl drives no AMD GPU. Its release notes have the change that enables radeonsi."""


def rusticl_drivers(gpus: Iterable[Gpu]) -> list[str]:
    return sorted({RUSTICL_DRIVERS[gpu.vendor] for gpu in gpus if gpu.vendor in RUSTICL_DRIVERS})


VENDOR = Vendor(
    name="mesa",
    title="Mesa",
    kernel_drivers=["i915", "xe", "amdgpu", "radeon", "nouveau"],
    nodes=[RENDER_NODES],
    library=r"lib(Rusticl|Mesa)OpenCL\.so",
    platforms=["rusticl", "Clover"],
    installed_as=["libRusticlOpenCL.so.1", "libMesaOpenCL.so.1"],
    icd_file="rusticl.icd",
)
