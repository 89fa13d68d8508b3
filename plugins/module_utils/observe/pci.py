"""The GPUs on the PCI bus, from sysfs."""

from __future__ import annotations

import glob
import os
import re
from dataclasses import replace
from typing import Sequence

from ..model.snapshot import Device, Gpu, Listing, Snapshot
from ..system import files
from ..vendors import registry
from ..vendors.spare import RESERVING_DRIVERS

DEVICES = "/sys/bus/pci/devices"

_DISPLAY, _ACCELERATOR = "0x03", "0x12"
_BRIDGE, _OTHER_BRIDGE = "0x0604", "0x0680"
_WITH_SWITCH = ("0x1002", "0x8086")
_EMULATED_SWITCH = "0x104c"
"""QEMU's, which always reports one lane."""
# Management chips and virtual displays: vendors of nothing else in this class, then single devices.
_NO_GPU = {
    "1013",  # Cirrus Logic, emulated
    "102b",  # Matrox G200, in iDRAC and iLO
    "1234",  # QEMU
    "126f",  # Silicon Motion
    "1414",  # Hyper-V
    "15ad",  # VMware
    "18ca",  # XGI
    "19e5",  # Huawei iBMC
    "1a03",  # ASPEED
    "1ab8",  # Parallels
    "1ae0",  # Google Compute Engine
    "1af4",  # virtio
    "1b36",  # QXL
    "1d0f",  # Amazon EC2
    "5853",  # Xen
    "80ee",  # VirtualBox
    "1002:4752",  # ATI Rage XL
    "1002:515e",  # ATI ES1000
}


def gpus(folder: str = DEVICES) -> list[Gpu]:
    """Raises OSError if the bus cannot be read. A machine may have no PCI bus at all."""
    if not os.path.lexists(folder) and os.path.isdir("/sys/bus"):
        return []
    found = (_gpu(os.path.join(folder, address)) for address in sorted(os.listdir(folder)))
    return [gpu for gpu in found if gpu]


def leading_number(text: str) -> float | None:
    """The number in "16.0 GT/s PCIe"; None for "Unknown" and for -1."""
    match = re.match(r"[0-9]{1,9}(\.[0-9]+)?", text)
    return float(match[0]) if match else None


def _width(text: str) -> int | None:
    """Devices with no link of their own report 0 or 255."""
    width = leading_number(text)
    return int(width) if width and width <= 32 else None


def largest_bar(resource: str) -> int | None:
    """The file has a start, an end and flags on each line. The first six are the BARs."""
    spans = re.findall(r"(?m)^0x([0-9a-f]{1,16}) 0x([0-9a-f]{1,16}) ", resource)[:6]
    return max(
        (int(end, 16) - int(start, 16) + 1 for start, end in spans if int(end, 16) > int(start, 16)), default=None
    )


def nvswitches(folder: str = DEVICES) -> list[str]:
    """NVIDIA's old chipsets have the same class, and lower ids. A switch that is passed through is the guest's."""
    bridges = (path for path in sorted(glob.glob(f"{folder}/*")) if _read(path, "class")[:6] == _OTHER_BRIDGE)
    switches = (path for path in bridges if _read(path, "vendor") == "0x10de" and _read(path, "device") >= "0x1a00")
    return [os.path.basename(path) for path in switches if files.link_name(f"{path}/driver") not in RESERVING_DRIVERS]


def nvlink_bridges(folder: str = DEVICES) -> list[str]:
    """The ConnectX chips through which the switches of NVLink 5 are managed. Only root can read what marks them."""
    chips = (path for path in sorted(glob.glob(f"{folder}/*")) if _read(path, "vendor") == "0x15b3")
    own = (path for path in chips if files.link_name(f"{path}/driver") not in RESERVING_DRIVERS)
    return [os.path.basename(path) for path in own if b"SW_MNG" in files.read_bytes(f"{path}/vpd", 512)]


def _read(path: str, name: str) -> str:
    return files.read_text(os.path.join(path, name)).lower()


def link_ends(path: str) -> tuple[str, str]:
    """The folders of the card's own link to its slot, and of the narrowest link on the way to the processor.

    Radeon and Arc cards have a switch on board, and the GPU reports only its link to that. Above the slot, each further
    switch is a downstream and an upstream port, and the upstream port has the link.
    """
    chain = [os.path.realpath(path)]
    while _read(os.path.dirname(chain[-1]), "class")[:6] == _BRIDGE:
        chain.append(os.path.dirname(chain[-1]))
    maker = _read(path, "vendor")
    on_board = len(chain) > 3 and maker in _WITH_SWITCH and all(_read(each, "vendor") == maker for each in chain[1:3])
    ends = chain[2 if on_board else 0 : -1 : 2] or chain[:1]
    real = [each for each in ends[1:] if _read(each, "vendor") != _EMULATED_SWITCH]
    return ends[0], min([ends[0], *real], key=lambda each: _width(_read(each, "current_link_width")) or 99)


def _gpu(path: str) -> Gpu | None:
    def attribute(name: str) -> str:
        return _read(path, name)

    kind = attribute("class")[:4]
    if kind not in (_DISPLAY, _ACCELERATOR):
        return None
    vendor_id, device_id = attribute("vendor")[2:], attribute("device")[2:]
    vendor = registry.by_pci_id(vendor_id)
    # Most accelerators are NPUs and FPGAs; AMD's Instinct GPUs are the exception.
    if {vendor_id, f"{vendor_id}:{device_id}"} & _NO_GPU or (kind == _ACCELERATOR and vendor != "amd"):
        return None
    suspended = attribute("power/runtime_status") == "suspended"
    numa_node = leading_number(attribute("numa_node"))
    card, narrowest = link_ends(path)
    whole, ids = files.link_name(os.path.join(path, "physfn")), files.read_bytes(os.path.join(path, "config"), 4)
    return Gpu(
        pci_address=os.path.basename(path),
        vendor=vendor,
        vendor_id=vendor_id,
        device_id=device_id,
        kernel_driver=files.link_name(os.path.join(path, "driver")),
        link_speed=leading_number(_read(narrowest, "current_link_speed")),
        link_width=_width(_read(narrowest, "current_link_width")),
        max_link_speed=leading_number(_read(card, "max_link_speed")),
        max_link_width=_width(_read(card, "max_link_width")),
        numa_node=None if numa_node is None else int(numa_node),
        # The other attributes were cached at boot. Only the configuration space shows a card that has lost power.
        # A virtual function's ids always read as ff.
        powered_off=not whole and (attribute("revision") == "0xff" or ids == b"\xff" * 4),
        function_of=whole,
        largest_bar=largest_bar(attribute("resource")),
        suspended=suspended,
        link_at=None if narrowest == os.path.realpath(path) else os.path.basename(narrowest),
    )


def _with_domain(device: Device, gpus: Sequence[Gpu]) -> Device:
    """Cloud hosts give each GPU a domain of its own, and the same bus. Such a device is left without an address."""
    if not device.pci_address or "cl_khr_pci_bus_info" in device.extensions:
        return device
    in_domain = device.pci_address.partition(":")[2]
    found = [gpu for gpu in gpus if (gpu.vendor_id, gpu.pci_address.partition(":")[2]) == (device.vendor_id, in_domain)]
    return replace(device, pci_address=found[0].pci_address if len(found) == 1 else None) if found else device


def with_domains(listing: Listing, gpus: Sequence[Gpu]) -> Listing:
    platforms = [
        replace(each, devices=[_with_domain(device, gpus) for device in each.devices]) for each in listing.platforms
    ]
    return replace(listing, platforms=platforms)


def complete_addresses(host: Snapshot) -> Snapshot:
    """AMD's own query tells no domain. All listings get it alike, since a device is known by its address."""
    runtimes = [replace(each, listing=with_domains(each.listing, host.gpus)) for each in host.runtimes]
    loaders = [
        replace(
            each,
            listing=with_domains(each.listing, host.gpus),
            plain_listing=each.plain_listing and with_domains(each.plain_listing, host.gpus),
        )
        for each in host.loaders
    ]
    return replace(host, runtimes=runtimes, loaders=loaders)
