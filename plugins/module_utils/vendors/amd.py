"""AMD's ROCm runtime."""

from __future__ import annotations

from typing import Mapping, Sequence

from ..model import versions
from ..model.snapshot import Gpu, Snapshot, System
from ..model.versions import Version
from .base import RENDER_NODES, Misfit, Vendor

# Ranges of PCI ids, from the kernel's amdgpu_drv.c, with the first ROCm release that drives them and the first that
# no longer does. Other GPUs are left to the probe.
_ANY: Version = (99,)
_TARGETS: Sequence[tuple[str, str, Version, Version]] = (
    ("older than gfx803", "1304-131d 6600-666f 6700-67bf 6800-685f 6880-6939 9802-9877 98e4", (), ()),
    ("gfx803", "67c0-67ff 694c-694f 6980-699f 6fdf 7300 730f", (), (6,)),
    ("gfx1101", "7460-747e", (5, 7), _ANY),
    ("gfx1150 or gfx1151", "150e 1586", (6, 1), _ANY),  # ROCR-Runtime's isa.cpp has them from the tag rocm-6.1.0.
    ("gfx1200 or gfx1201", "7550-7551 7590", (6, 3), _ANY),
    ("gfx950", "75a0-75b3", (7,), _ANY),
)
_FROM_VCN_4 = "1114 150e 1586 15bf 15c8 1900-1902 7440-75ff"
# The kernel series that AMD lists for each release. Newer releases are not judged.
_KERNELS: Mapping[Version, Mapping[str, Sequence[str]]] = {
    (6, 0): {"ubuntu 20.04": ["5.15"], "ubuntu 22.04": ["5.15", "6.2", "6.5"]},
    (6, 1): {"ubuntu 20.04": ["5.15"], "ubuntu 22.04": ["5.15", "6.2", "6.5", "6.8"]},
    (6, 2): {"ubuntu 22.04": ["5.15", "6.5", "6.8"], "ubuntu 24.04": ["6.8"]},
    (6, 3): {"ubuntu 22.04": ["5.15", "6.8"], "ubuntu 24.04": ["6.8", "6.11"], "debian 12": ["6.1"]},
    (6, 4): {"ubuntu 22.04": ["5.15", "6.8"], "ubuntu 24.04": ["6.8", "6.11"], "debian 12": ["6.1"]},
    **{
        release: {
            "ubuntu 22.04": ["5.15", "6.8"],
            "ubuntu 24.04": ["6.8", "6.14"],
            "debian 12": ["6.1"],
            "debian 13": ["6.12"],
        }
        for release in ((7, 0), (7, 1))
    },
}


def installed_version(snapshot: Snapshot) -> str | None:
    return next((each.version for each in snapshot.runtimes_of("amd") if each.version), None)


def _is_among(device_id: str, ranges: str) -> bool:
    return any(span[:4] <= device_id <= span[-4:] for span in ranges.split())


def has_one_video_engine(device_id: str) -> bool:
    return _is_among(device_id, _FROM_VCN_4)


def misfit(gpu: Gpu, rocm: str | None) -> Misfit | None:
    for target, ranges, first, dropped in _TARGETS if rocm else ():
        if _is_among(gpu.device_id, ranges):
            if versions.parse(rocm) >= dropped:
                return Misfit(f"it is {target}, which ROCm {rocm} does not drive", instead="mesa")
            if versions.parse(rocm) < first:
                return Misfit(
                    f"it is {target}, which is newer than ROCm {rocm}", {"opencl_runtime_amd_repository": "true"}
                )
    return None


def listed_kernels(system: System, rocm: str | None) -> Sequence[str] | None:
    """AMD's list for this system, if the running kernel is not on it; empty if the system itself is not."""
    systems = _KERNELS.get(versions.parse(rocm)[:2])
    if systems is None or system.family != "debian":
        return None
    listed = systems.get(f"{system.distribution} {system.release}", ())
    return None if versions.parse(system.kernel)[:2] in map(versions.parse, listed) else listed


VENDOR = Vendor(
    name="amd",
    title="AMD",
    pci_id="1002",
    kernel_drivers=["amdgpu"],
    nodes=["/dev/kfd", RENDER_NODES],
    misfit=lambda gpu, snapshot: misfit(gpu, installed_version(snapshot)),
    library=r"libamdocl[\w-]*\.so",
    platforms=["AMD Accelerated Parallel Processing"],
    installed_as=["libamdocl64.so", "/opt/rocm/lib/libamdocl64.so", "/opt/rocm/core*/lib/opencl/libamdocl64.so"],
    icd_file="amdocl64.icd",
)
