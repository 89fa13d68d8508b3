"""The GPUs that were never meant to compute on this host. None is held against a host that has a better one."""

from __future__ import annotations

from ..model.snapshot import Gpu, Snapshot

RESERVING_DRIVERS = ("vfio-pci", "pci-stub")
# NVIDIA's smallest chips, which servers have for a console: GT218, GF108, GK107, GF119, GF117, GK208 and GP108.
# Their ids are those of the PCI ID Repository's pci.ids.
_CONSOLE_CHIPS = "0a60-0a7f 10c0-10df 0de0-0dff 0f00-0f1f 0fc0-0fff 1040-107f 1140-1140 1280-12bf 1d00-1d7f"


def _is_for_a_console(gpu: Gpu) -> bool:
    """The kernel's radeon drives only cards that are older than any that ROCm ever did."""
    small = gpu.vendor == "nvidia" and any(span[:4] <= gpu.device_id <= span[-4:] for span in _CONSOLE_CHIPS.split())
    return small or gpu.kernel_driver == "radeon"


def _use(gpu: Gpu) -> str | None:
    if gpu.kernel_driver in RESERVING_DRIVERS:
        return f"it is reserved for virtual machines, by {gpu.kernel_driver}"
    return "it is a small card for a console" if _is_for_a_console(gpu) else None


def spare_gpus(host: Snapshot) -> dict[Gpu, str]:
    """Each with what it is for. Beside it must be a GPU that a runtime offers, or a better one of the same vendor."""
    devices = [device for runtime in host.runtimes for device in runtime.listing.gpus]
    offered = [
        gpu for gpu in host.gpus if gpu.kernel_driver not in RESERVING_DRIVERS and any(map(gpu.could_be, devices))
    ]
    better = [gpu for gpu in host.gpus if not _use(gpu) and not gpu.function_of]
    placed = {device.pci_address for device in devices}
    shares = [gpu for gpu in host.gpus if gpu.function_of and gpu.pci_address not in placed]
    unused = {
        gpu: use
        for gpu in host.gpus
        for use in [_use(gpu)]
        if use and gpu not in offered and any(other in offered or other.vendor == gpu.vendor for other in better)
    }
    return {
        **unused,
        **{gpu: f"it is a virtual function of {gpu.function_of}, for a virtual machine" for gpu in shares},
    }
