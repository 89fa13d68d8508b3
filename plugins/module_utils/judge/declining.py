"""Rules about a GPU that a sound runtime does not take, for a reason that lies with the card or its driver."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Iterator

from ..model import versions
from ..model.diagnosis import Explanation
from ..model.finding import ERROR, INFO, Finding
from ..model.snapshot import Gpu, Runtime, Snapshot
from ..vendors import intel, intel_ids
from . import fixes, patients
from .hardware import identify
from .patients import Patient
from .rule import EVERY_VENDOR, Case, rule


def _in_mode(case: Case, mode: str) -> Iterator[tuple[Patient, Explanation]]:
    return (
        (each, told) for _own, each in patients.runtimes(case) for told in each.diagnosis.cures if told.kind == mode
    )


@rule(INFO)
def gpu_compute_mode(case: Case) -> Iterator[Finding]:
    """An NVIDIA GPU takes one process at a time, and another has it, so no kernel could be tried.

    That is no fault, but the GPU is listed as unchecked. It is an error if the mode prohibits computing altogether.

    Seen as: `CL_INVALID_DEVICE` (-33) from `clCreateContext`; `E. Process` in `nvidia-smi`.
    Evidence: The mode, and the process that holds the GPU.
    Fix: None is needed. To share the GPU, set the default mode.
    """
    for patient, told in _in_mode(case, "exclusive"):
        for address, holder in zip(told.subjects, told.details):
            message = f"The GPU at {address} is in exclusive compute mode, and {holder} has it."
            fix = f"{fixes.sudo('nvidia-smi', '-i', address, '-c', 'DEFAULT')}  # only if processes are to share it"
            yield patient.cause(address, message, ["NVML gives the mode EXCLUSIVE_PROCESS"], fix)
    for patient, told in _in_mode(case, "prohibited"):
        fix = fixes.sudo("nvidia-smi", "-i", ",".join(told.subjects), "-c", "DEFAULT")
        message = f"The compute mode of the GPU at {told.subjects[0]} prohibits computing."
        yield replace(patient.cause(told.subjects[0], message, ["NVML gives the mode PROHIBITED"], fix), severity=ERROR)


def _gpu_that_hides_the_rest(case: Case, runtime: Runtime) -> Gpu | None:
    """Until 2023, Intel's runtime gave up on every GPU once it met one that is too old for it."""
    if runtime.vendor != "intel" or runtime.listing.gpus or not () < versions.parse(runtime.version) < (24,):
        return None
    families = ((gpu, intel_ids.family(gpu.device_id)) for gpu in case.fitted("intel") if gpu.kernel_driver == "i915")
    return next((gpu for gpu, family in families if family and family.runtime == intel_ids.BEIGNET), None)


def _left_out_of_kfd(host: Snapshot, gpu: Gpu) -> tuple[str, str, str]:
    """The reason, its proof and the fix. KFD gives a new chip by its number, and an old one by its name."""
    told = {
        "PCI rejects atomics": ("its slot has no PCIe atomics", "Move it to a slot of the processor, or plan mesa."),
        r"GC IP .*not supported in kfd": (
            "this kernel cannot compute on its chip",
            "Boot a newer kernel, or plan mesa.",
        ),
        "not supported in kfd": ("the kernel offers ROCm no chip of its kind", "Plan mesa."),
    }
    for pattern, (why, fix) in told.items():
        for line in host.machine.kernel_log.get(gpu.pci_address, ()):
            if re.search(pattern, line):
                return why, f"the kernel logged: {line}", fix
    look = "Look first at `sudo dmesg | grep kfd`: the slot may lack PCIe atomics, or the kernel may be too old."
    return "the kernel has left it out of KFD's topology", identify(gpu), f"{fixes.NOT_KNOWN} {look}"


@rule(ERROR)
def runtime_declines_gpu(case: Case) -> Iterator[Finding]:
    """A runtime loads and does not take its GPU, and it, the kernel or an experiment tells why.

    Intel's needs Resizable BAR on a discrete card, and a release after 23.43 on Linux 6.8. It may miss an Arc A card
    that xe drives, and old releases miss one beside a Haswell. AMD's needs PCIe atomics for many cards, a variable for
    Polaris, and a kernel driver that is new enough.

    Seen as: `Number of devices 0`; `Small BAR detected for device`; `PCI rejects atomics` in `dmesg`.
    Evidence: What the runtime printed, the variables with which it works, or the GPU's absence from KFD's topology.
    Fix: That of the reason.
    """
    for runtime, patient in patients.runtimes(case):
        offered = {device.pci_address for device in runtime.listing.gpus}
        gpus = [gpu for gpu in case.fitted(runtime.vendor) if gpu.pci_address not in offered and None not in offered]
        old, told = _gpu_that_hides_the_rest(case, runtime), runtime.diagnosis.cure("switch")
        gpus = [gpu for gpu in gpus if gpu != old]
        others = (each for each in case.earlier if not old or each.subject != old.pci_address)
        explained = any(each.fails and each.blocks in (runtime.vendor, EVERY_VENDOR) for each in others)
        if not gpus or runtime.failed not in (None, "refused") or explained:
            continue
        on_xe = [gpu for gpu in gpus if gpu.kernel_driver == "xe" and gpu.device_id.startswith("56")]
        absent = [gpu for gpu in gpus if runtime.vendor == "amd" and gpu.in_kfd is False]
        gpu, reboot = (absent or on_xe or gpus)[0], False
        if told and runtime.vendor == "amd":
            why, proof = "it is older than Vega", f"it works with {told.subjects[0]}"
            fix = fixes.set_for_all(told.subjects[0])
        elif told:
            why, proof = (
                f"it is too old for Linux {case.host.system.kernel}",
                f"it works with {' '.join(told.subjects)}",
            )
            fix = f"Install a newer release of the runtime. Until then, set {' and '.join(told.subjects)}."
        elif re.search(r"small bar|resizable bar", runtime.said, re.IGNORECASE) or intel.has_small_bar(gpu):
            why, proof, reboot = "the firmware has given the card a small BAR", identify(gpu), True
            fix = intel.LARGER_BAR
        elif "Incompatible kernel and userspace" in runtime.said:
            why, proof, reboot = "the kernel's amdgpu is too old for it", identify(gpu), True
            fix = "Boot a newer kernel, or install AMD's kernel driver of the runtime's release."
        elif on_xe:
            why, proof, reboot = "xe drives it, and the usual driver of an Arc A card is i915", identify(gpu), True
            fix = "Take the card out of force_probe, for xe and i915, in /etc/modprobe.d and the kernel command line."
        elif old:
            why, proof = f"releases as old as {runtime.version} may stop at the GPU at {old.pci_address}", identify(old)
            fix = "Install a release of the runtime from 24 on, or turn off the older GPU in the firmware's settings."
        elif absent:
            (why, proof, fix), reboot = _left_out_of_kfd(case.host, gpu), True
        else:
            continue
        message = f"{patient.title} does not take the GPU at {gpu.pci_address}: {why}."
        yield replace(patient.cause(gpu.pci_address, message, [proof], fix), reboot=reboot)
