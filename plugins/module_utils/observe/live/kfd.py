"""ROCm's processes, whose work is missing from the DRM counters. The kernel shows their queues in sysfs."""

from __future__ import annotations

import glob
import os
import re
from typing import TYPE_CHECKING, Iterator

from ...system import files
from .. import pci
from .use import Use

if TYPE_CHECKING:  # The first look at the hardware need not wait for it.
    from .scan import Process

FOLDER = "/sys/class/kfd/kfd"


def _card(domain: int, place: int) -> str:
    """The kernel puts the number of an Instinct's partition where the PCI function is, or in the top four bits."""
    slot = f"{domain:04x}:{place >> 8 & 255:02x}:{place >> 3 & 31:02x}"
    is_function = files.link_name(f"{pci.DEVICES}/{slot}.{place & 7}/driver") == "amdgpu"
    return f"{slot}.{place & 7 if is_function else 0}"


def _topology() -> dict[str, str]:
    """Each GPU's PCI address, by its id. The address is empty for a node that a container may not read."""
    found = {}
    for node in glob.glob(f"{FOLDER}/topology/nodes/*"):
        known = dict(re.findall(r"^(\w+) ([0-9]{1,20})$", files.read_text(f"{node}/properties"), re.MULTILINE))
        address = _card(int(known.get("domain", 0)), int(known.get("location_id", 0)))
        found[files.read_text(f"{node}/gpu_id")] = address if known else ""
    return found


def offers(address: str) -> bool | None:
    """Whether the kernel offers this GPU to ROCm; None if that is not told."""
    addresses = _topology().values()
    return address in addresses or (False if addresses and all(addresses) else None)


def _queues(pid: object) -> dict[str, str]:
    """The GPU of each queue."""
    return {path: files.read_text(path) for path in glob.glob(f"{FOLDER}/proc/{pid}/queues/*/gpuid")}


def _is_positive(path: str) -> bool:
    return bool(pci.leading_number(files.read_text(path)))


def uses(process: Process) -> Iterator[Use]:
    """Listing platforms opens /dev/kfd, and makes no queue. A busy GPU with one user is busy with that user's work."""
    folder = f"{FOLDER}/proc/{process.pid}"
    if "/dev/kfd" in process.devices.values() and not os.path.isdir(folder):
        yield Use("kfd", doubt=f"It has /dev/kfd open, and there is no {folder}. Audit the host, not a container.")
    for gpu_id in sorted(set(_queues(process.pid).values())):
        cards = _topology()
        address = cards.get(gpu_id, "")
        # The partitions of a card share its one figure of load.
        alone = all(path.startswith(f"{folder}/") for path, own in _queues("*").items() if cards.get(own) == address)
        busy = _is_positive(f"{folder}/stats_{gpu_id}/cu_occupancy") or (
            alone and _is_positive(f"{pci.DEVICES}/{address}/gpu_busy_percent")
        )
        yield Use(f"kfd {process.pid} {gpu_id}", "its ROCm queues", address, worked=busy)
