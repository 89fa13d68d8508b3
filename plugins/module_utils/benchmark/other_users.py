"""Which other processes have a GPU open, as far as /proc shows them to this account."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from glob import glob
from typing import Iterable

from ..model.snapshot import Gpu
from ..observe import pci
from ..system import files, proc

# These hold every NVIDIA GPU open for as long as the host is up, and give it no work. The kernel cuts names at 15.
_NVIDIA_DAEMONS = {"nvidia-persiste", "nv-fabricmanage", "nv-hostengine", "nvidia-powerd", "dcgm-exporter"}


def of_gpus(gpus: Iterable[Gpu]) -> dict[str, set[tuple[int, str]]]:
    """The id and name of each such process, by the GPU's address."""
    nodes = {gpu.pci_address: _nodes(gpu) for gpu in gpus}
    users: dict[str, set[tuple[int, str]]] = {address: set() for address in nodes}
    for pid in proc.pids() if any(nodes.values()) else ():
        with suppress(OSError):
            opened = set(proc.open_files(pid).values())
            for address in (address for address in nodes if nodes[address] & opened):
                if proc.name(pid) not in _NVIDIA_DAEMONS:
                    users[address].add((pid, proc.name(pid)))
    return users


def _nodes(gpu: Gpu) -> set[str]:
    nodes = {f"/dev/dri/{os.path.basename(path)}" for path in glob(f"{pci.DEVICES}/{gpu.pci_address}/drm/renderD*")}
    if gpu.vendor == "nvidia":
        information = files.read_text(f"/proc/driver/nvidia/gpus/{gpu.pci_address}/information")
        minor = re.search(r"^Device Minor:\s*([0-9]+)$", information, re.MULTILINE)
        nodes.update([f"/dev/nvidia{minor[1]}"] if minor else glob("/dev/nvidia[0-9]*"))
    return nodes
