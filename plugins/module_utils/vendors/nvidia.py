"""NVIDIA's runtime, which is part of the driver's user space and must match the kernel module exactly."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Sequence

from ..model import versions
from ..model.snapshot import Gpu, Snapshot
from .base import Misfit, Vendor

DEFAULT_BRANCH, OLDEST_PACKAGED_BRANCH = 580, 470
FABRIC_SERVICE = "nvidia-fabricmanager.service"
SUBNET_MODULE = "ib_umad"
"""Through it, the fabric manager reaches the switches of NVLink 5."""
_TOO_OLD = "Replace the card, or leave nvidia out of opencl_vendors: no maintained driver supports it."
FIRST_DRIVER_FOR_NVENC = {
    "9.1": "435.21",
    "10.0": "445.87",
    "11.0": "455.28",
    "11.1": "470.57.02",
    "12.0": "520.56.06",
    "12.1": "530.41.03",
    "12.2": "550.54.14",
    "13.0": "570.0",
    "13.1": "610.00",
}
"""By version of the API, as FFmpeg and its nv-codec-headers give them."""
_FIRST_BRANCH_FOR_CUDA = {11: 450, 12: 525, 13: 580}


@dataclass(frozen=True)
class Generation:
    name: str
    first_id: int
    """PCI ids rise with the generations, closely enough to tell these groups apart."""
    first_branch: int
    last_branch: int | None
    modules: Sequence[str]
    """The kinds of kernel module that drive it, best first."""


# Up to Ada, the bounds agree with the names of the chips in the PCI ID Repository's pci.ids.
_GENERATIONS = (
    Generation("Blackwell or newer", 0x2900, 570, None, ["open"]),
    Generation("Ada", 0x2680, 525, None, ["open", "proprietary"]),
    Generation("Ampere", 0x2400, 470, None, ["open", "proprietary"]),
    Generation("Hopper", 0x2300, 525, None, ["open", "proprietary"]),
    Generation("Turing or Ampere", 0x1E00, 418, None, ["open", "proprietary"]),
    Generation("Maxwell, Pascal or Volta", 0x1340, 390, 580, ["proprietary"]),
    Generation("Kepler", 0x1280, 0, 470, ["proprietary"]),
    Generation("Fermi or older", 0x1200, 0, 390, ["proprietary"]),
    Generation("Kepler", 0x1180, 0, 470, ["proprietary"]),
    Generation("Fermi or older", 0x1040, 0, 390, ["proprietary"]),
    Generation("Kepler", 0x0FC0, 0, 470, ["proprietary"]),
    Generation("Fermi or older", 0, 0, 390, ["proprietary"]),
)
# The GH200's ids, from the README of NVIDIA/open-gpu-kernel-modules. The proprietary module does not drive it.
_GRACE_HOPPER = Generation("Grace Hopper", 0x2342, 535, None, ["open"])
_GRACE_HOPPER_IDS = ("2342", "2348")
NVLINK_5_BOARDS = ("2901", "2909", "3182")
"""The GPUs of HGX B200 and B300. Their switches are not on the PCI bus, and are managed through a network chip."""


def needs_subnet_manager(snapshot: Snapshot) -> bool:
    return any(gpu.vendor == "nvidia" and gpu.device_id in NVLINK_5_BOARDS for gpu in snapshot.gpus)


def generation(gpu: Gpu) -> Generation:
    if gpu.device_id in _GRACE_HOPPER_IDS:
        return _GRACE_HOPPER
    number = int(gpu.device_id, 16) if re.fullmatch("[0-9a-f]+", gpu.device_id) else 0x1E00
    return next(each for each in _GENERATIONS if number >= each.first_id)


def usual_branch(gpus: Sequence[Gpu]) -> int:
    """The default one, or the last that still drives all of these."""
    return min([DEFAULT_BRANCH, *filter(None, (generation(gpu).last_branch for gpu in gpus))])


def module_kinds(gpus: Sequence[Gpu]) -> list[str]:
    """The kinds of kernel module that drive all of these, best first."""
    return [kind for kind in ("open", "proprietary") if all(kind in generation(gpu).modules for gpu in gpus)]


def first_branch_for_cuda(version: str | None) -> int:
    major = next(iter(versions.parse(version)), 0)
    return max((branch for cuda, branch in _FIRST_BRANCH_FOR_CUDA.items() if cuda <= major), default=0)


def hides_encoder(snapshot: Snapshot, gpu: Gpu) -> bool:
    """Whether NVENC may refuse this GPU only because the observer lacks another, as drivers 570 to 580 do.

    The chips of the A100, the H100 and the B200 give the same error anywhere, since they have no encoder.
    """
    nodes = [node for node in snapshot.machine.nodes if re.fullmatch(r"/dev/nvidia\d+", node.path)]
    given = sum(node.access == "granted" for node in nodes)
    affected = (snapshot.machine.nvidia_module or "").partition(".")[0] in ("570", "575", "580")
    some = 0 < given < sum(each.kernel_driver == "nvidia" for each in snapshot.gpus)
    return affected and some and not re.match(r"20[b-f]|23[0-7]|29[0-7]|31[89a-f]", gpu.device_id)


def newest_cuda(branch: int) -> int:
    """The major version."""
    return max((cuda for cuda, first in _FIRST_BRANCH_FOR_CUDA.items() if first <= branch), default=10)


def for_nvenc(api: str, gpus: Sequence[Gpu]) -> str:
    """What to do for a program that needs this version of NVENC."""
    older = "an FFmpeg that was built with older nv-codec-headers"
    first = FIRST_DRIVER_FOR_NVENC.get(api)
    if not first:
        return f"Install a driver that has NVENC {api}, or use {older}."
    needed = versions.parse(first)[0]
    last = min(filter(None, (generation(gpu).last_branch for gpu in gpus)), default=needed)
    if last < needed:
        return f"Use {older}. This one needs driver {first}, and the card's last branch is {last}."
    branch = max(needed, usual_branch(gpus))
    return (
        f"Install driver {first} or newer, by provisioning with opencl_runtime_nvidia_branch={branch}. Or use {older}."
    )


def library_version(snapshot: Snapshot) -> str | None:
    """The name of an empty file that no package owns says nothing of the driver."""
    real = (each for each in snapshot.runtimes_of("nvidia") if each.package or not each.is_damaged)
    return next((each.version for each in real if each.version), None)


def decoders(snapshot: Snapshot) -> dict[str, str]:
    """NVDEC's library and the version in its name. A host that only does video may have no runtime to tell that."""
    named = (re.fullmatch(r".*/libnvcuvid\.so\.(\d+(?:\.\d+)+)", each.driver or "") for each in snapshot.video)
    return {found[0]: found[1] for found in named if found}


def installed_version(snapshot: Snapshot) -> str | None:
    return library_version(snapshot) or next(iter(decoders(snapshot).values()), None)


def branch(snapshot: Snapshot) -> int | None:
    """Of the driver that is installed, or else of the one that is loaded."""
    return next(iter(versions.parse(library_version(snapshot) or snapshot.machine.nvidia_module)), None)


def _misfit(gpu: Gpu, snapshot: Snapshot) -> Misfit | None:
    card, installed = generation(gpu), branch(snapshot)
    if not installed or card.first_branch <= installed <= (card.last_branch or installed):
        return None
    limit = f"up to {card.last_branch}" if installed > card.first_branch else f"from {card.first_branch}"
    return Misfit(
        f"it is {card.name}, which needs a driver branch {limit}, and {installed} is installed",
        {
            "opencl_runtime_nvidia_branch": str(usual_branch([gpu])),
            "opencl_runtime_nvidia_downgrade": "true",
        },
        dead_end=None if usual_branch([gpu]) >= OLDEST_PACKAGED_BRANCH else _TOO_OLD,
        reboot=True,
    )


VENDOR = Vendor(
    name="nvidia",
    title="NVIDIA",
    pci_id="10de",
    kernel_drivers=["nvidia"],
    nodes=["/dev/nvidiactl", "/dev/nvidia[0-9]*", "/dev/nvidia-uvm"],
    misfit=_misfit,
    library=r"libnvidia(-[a-z0-9]+)*-opencl\.so",
    platforms=["NVIDIA CUDA"],
    installed_as=["libnvidia-opencl.so.1"],
    icd_file="nvidia.icd",
)
