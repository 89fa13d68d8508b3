"""Intel's GPU runtimes. Its CPU runtime, libintelocl, is another product and is never part of a plan."""

from __future__ import annotations

from ..model import versions
from ..model.snapshot import Gpu, Runtime, Snapshot
from . import intel_ids
from .base import RENDER_NODES, Misfit, Vendor
from .intel_ids import BEIGNET, CURRENT, LEGACY, Family

LARGER_BAR = (
    "Turn on Resizable BAR and Above 4G Decoding in the firmware's settings, and turn off CSM. "
    "For a virtual machine, enlarge the BAR on its host."
)


def has_small_bar(gpu: Gpu) -> bool:
    """Of Intel's discrete cards, Alchemist and Battlemage. Other GPUs compute with one."""
    discrete = gpu.vendor == "intel" and gpu.device_id.startswith(("56", "e2"))
    return discrete and gpu.largest_bar is not None and gpu.largest_bar <= 256 << 20


def kind(runtime: Runtime) -> str:
    name = runtime.library.rpartition("/")[2]
    return BEIGNET if name.startswith("libcl.") else LEGACY if "legacy" in name else CURRENT


def drives(runtime_kind: str, version: str | None, family: Family) -> bool:
    """A version that is not known gets the benefit of the doubt."""
    number = versions.parse(version)
    if runtime_kind != CURRENT:
        return runtime_kind == family.runtime
    if family.runtime == LEGACY:
        return number < intel_ids.SPLIT
    return family.runtime == CURRENT and (not number or number >= family.since)


def _misfit(gpu: Gpu, snapshot: Snapshot) -> Misfit | None:
    family, installed = intel_ids.family(gpu.device_id), snapshot.runtimes_of("intel")
    if not family or any(drives(kind(each), each.version, family) for each in installed):
        return None
    if family.runtime == BEIGNET:
        packaged = (snapshot.system.distribution, snapshot.system.release) == ("ubuntu", "20.04")
        dead_end = None if packaged else "This release has no Beignet. Leave intel out of opencl_vendors."
        return Misfit(f"it is {family.name}, which only Beignet drives", dead_end=dead_end)
    if not installed:
        return None
    have = ", ".join(each.version or kind(each) for each in installed)
    if family.runtime == LEGACY:
        return Misfit(f"it is {family.name}, which runtime {have} leaves to the legacy package")
    return Misfit(
        f"it is {family.name}, which is newer than runtime {have}", {"opencl_runtime_intel_repository": "true"}
    )


VENDOR = Vendor(
    name="intel",
    title="Intel",
    pci_id="8086",
    kernel_drivers=["i915", "xe"],
    nodes=[RENDER_NODES],
    misfit=_misfit,
    library=r"libigdrcl\w*\.so|libcl\.so",
    platforms=["Intel(R) OpenCL Graphics", "Intel(R) OpenCL HD Graphics", "Intel Gen OCL Driver"],
    installed_as=["/usr/lib*/intel-opencl/libigdrcl*.so", "/usr/lib/*/intel-opencl/libigdrcl*.so"],
    icd_file="intel.icd",
)
