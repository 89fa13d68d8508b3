"""The GPUs that were never meant to compute on this host. None is held against a host that has a better one."""

from __future__ import annotations

from ..model.snapshot import Gpu, Snapshot

RESERVING_DRIVERS = ("vfio-pci", "pci-stub")
# NVIDIA's smallest chips, which servers have for a console: GT218, GF108, GK107, GF119, GF117, GK208 and GP108.
# Their ids are those of the PCI ID Repository's pci.ids.
_CONSOLE_CHIPS = "0a60-0a7f 10c0-10df 0de0-0dff 0f00-0f1f 0fc0-0fff 1040-107f 1140-1140 1280-12bf 1d00-1d7f"
# The graphics in AMD's processors, from Kaveri to Krackan, by the same list. Intel's are always at one address.
_AMD_PROCESSORS = (
    "1114 1304-131d 13c0 1506 150e 1586 15bf 15c8 15d8 15dd 15e7 1636 1638 163f 164c-164e 1681 1900-1901 "
    "9830-983f 9850-985f 9870-9877 98e4"
)
_INTEL_PROCESSOR = "0000:00:02.0"


def _is_among(gpu: Gpu, spans: str) -> bool:
    return any(span[:4] <= gpu.device_id <= span[-4:] for span in spans.split())


def is_integrated(gpu: Gpu) -> bool:
    """It came with the processor, so nobody chose to fit it."""
    if gpu.vendor == "intel":
        return gpu.pci_address == _INTEL_PROCESSOR
    return gpu.vendor == "amd" and _is_among(gpu, _AMD_PROCESSORS)


def _is_for_a_console(gpu: Gpu) -> bool:
    """The kernel's radeon drives only cards that are older than any that ROCm ever did."""
    return (gpu.vendor == "nvidia" and _is_among(gpu, _CONSOLE_CHIPS)) or gpu.kernel_driver == "radeon"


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
    cards = [gpu for gpu in better if gpu in offered and not is_integrated(gpu)]
    # Its maker's runtime shows that it was meant to compute, unless that is there for a card.
    idle = [
        gpu
        for gpu in host.gpus
        if cards and is_integrated(gpu) and gpu not in offered
        if not host.runtimes_of(gpu.vendor) or any(card.vendor == gpu.vendor for card in cards)
    ]
    return {
        **dict.fromkeys(idle, "it is the processor's graphics, and has no runtime"),
        **unused,
        **{gpu: f"it is a virtual function of {gpu.function_of}, for a virtual machine" for gpu in shares},
    }
