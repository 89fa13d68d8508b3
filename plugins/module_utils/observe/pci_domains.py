"""Complete the PCI addresses that AMD's own query gives, which tells no domain."""

from __future__ import annotations

from dataclasses import replace
from typing import Sequence

from ..model.snapshot import Device, Gpu, Listing, Snapshot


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


def added_to(host: Snapshot) -> Snapshot:
    """In every listing alike, since a device is told from one to the next by its address."""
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
