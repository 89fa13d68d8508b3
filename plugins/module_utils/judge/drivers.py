"""Rules that give the kernel driver's own reason why a GPU does not work. One that works is never asked about."""

from __future__ import annotations

import re
from typing import Iterator

from ..model.finding import ERROR, Finding
from ..model.snapshot import Gpu, GpuState, Snapshot
from ..vendors import nvidia
from ..vendors.registry import VENDORS
from . import fixes
from .hardware import by_new_driver, identify
from .rule import Case, rule

_QUOTED_LINES = 4
_GAVE_UP = re.compile(r"declaring it wedged|Fatal error during GPU init|probe .*failed with error|RmInitAdapter failed")
_NO_FIRMWARE = re.compile(r"firmware (?:load for )?(\S+\.bin):? (?:fetch )?failed (?:with error )?-(?:2|ENOENT)\b")
_OPTIONAL_FIRMWARE = re.compile(r"dmc|huc|gsc|_ta\.bin")
"""The GPU computes without these."""
_NO_ADDRESS_SPACE = re.compile(r"BAR[0-9] is 0M @ 0x0")
_UNKNOWN_TO_AMDGPU = re.compile(r"Failed to add \w+ ip block")


def quoted(host: Snapshot, address: str) -> list[str]:
    return [f"the kernel logged: {line}" for line in host.machine.kernel_log.get(address, ())[-_QUOTED_LINES:]]


def _failing(case: Case) -> Iterator[tuple[str, Gpu]]:
    """Each that the plan needs, with the vendor that is to drive it. Mesa need not drive every GPU."""
    blamed = {finding.subject for finding in case.earlier}
    for vendor in case.plan.gpu_vendors:
        for gpu in () if vendor == "mesa" and case.usable_from(vendor) else case.fitted(vendor):
            driven = gpu.kernel_driver in (None, *VENDORS[vendor].kernel_drivers)
            fails = gpu in case.host.failing_gpus and (case.plan.opencl or not case.host.works_without_opencl(gpu))
            if driven and fails and not gpu.powered_off and gpu.pci_address not in blamed:
                yield vendor, gpu


def _in_state(case: Case, *kinds: str) -> Iterator[tuple[Gpu, GpuState]]:
    states = {state.pci_address: state for state in case.host.machine.states if state.kind in kinds}
    return ((gpu, states[gpu.pci_address]) for _vendor, gpu in _failing(case) if gpu.pci_address in states)


def _finding(case: Case, gpu: Gpu, state: GpuState, what: str, fix: str, reboot: bool = False) -> Finding:
    evidence = [identify(gpu), state.detail, *quoted(case.host, gpu.pci_address)]
    message = f"The GPU at {gpu.pci_address} {what}."
    return Finding(gpu.pci_address, message, evidence, fix, reboot=reboot, blocks="nvidia")


def _why_not_started(host: Snapshot, gpu: Gpu) -> tuple[str, str, str | None] | None:
    """The line that tells, the reason, and the fix, or None where that is to provision the open module."""
    lines = host.machine.kernel_log.get(gpu.pci_address, ())
    for line in lines:
        firmware = _NO_FIRMWARE.search(line) if gpu.vendor in ("amd", "intel") else None  # NVIDIA's is its driver's.
        if "requires use of the NVIDIA open kernel modules" in line:
            return line, "it needs NVIDIA's open kernel module, and the proprietary one is loaded", None
        if _NO_ADDRESS_SPACE.search(line):
            fix = "Turn on Above 4G Decoding in the firmware's settings, or give the virtual machine more 64-bit MMIO."
            return line, "its memory was given no addresses on the PCI bus", fix
        if "force_probe=" in line and not gpu.kernel_driver:
            fix = "Boot a newer kernel. Until then, the force_probe setting in the kernel's line lets this one try."
            return line, f"Linux {host.system.kernel} does not support it yet", fix
        if _UNKNOWN_TO_AMDGPU.search(line) and not gpu.kernel_driver:
            fix = "Boot a newer kernel, or install AMD's kernel driver of a release that lists this GPU."
            return line, f"the amdgpu of Linux {host.system.kernel} does not know its chip", fix
        if firmware and not _OPTIONAL_FIRMWARE.search(firmware[1]) and any(map(_GAVE_UP.search, lines)):
            package = fixes.packages(host).firmware(gpu.vendor, host)
            install = fixes.restore(host, package)
            fix = f"{install}  # a new GPU may need a newer release of it; the initramfs must have the file too"
            return line, f"the kernel did not find its firmware, {firmware[1]}", fix
    return None


@rule(ERROR)
def gpu_start_failed(case: Case) -> Iterator[Finding]:
    """The kernel's driver gave up on a GPU, and its log says why.

    The firmware is missing, the card got no addresses on the bus, the kernel is too old for it, or it needs NVIDIA's
    open module. Most systems let only root read that log.

    Seen as: `Failed to initialize GPU, declaring it wedged`; `RmInitAdapter failed`; `No devices were found`.
    Evidence: The kernel's lines about the card.
    Fix: That of the reason, and a reboot.
    """
    for vendor, gpu in () if case.host.machine.reboot_pending else _failing(case):
        told = _why_not_started(case.host, gpu)
        if told:
            line, why, fix = told
            evidence = dict.fromkeys([identify(gpu), f"the kernel logged: {line}", *quoted(case.host, gpu.pci_address)])
            message = f"The driver did not start the GPU at {gpu.pci_address}: {why}."
            finding = Finding(gpu.pci_address, message, list(evidence), fix or "", reboot=True, blocks=vendor)
            open_module = {"opencl_runtime_nvidia_module": "open"}
            yield finding if fix else by_new_driver(finding, case, case.plan.vendors, open_module)


@rule(ERROR)
def gpu_needs_reset(case: Case) -> Iterator[Finding]:
    """NVIDIA's driver has lost a GPU or wants it reset, or its module nvidia_uvm has failed, as after a suspend.

    Seen as: `GPU is lost` or `GPU requires reset` from `nvidia-smi`; -1001 after the machine has slept.
    Evidence: NVML's error, or that of `/dev/nvidia-uvm`, and the kernel's lines about the card.
    Fix: Stop what uses the GPU, and reset it or load the module again. A lost GPU needs a reboot.
    """
    for gpu, state in _in_state(case, "lost", "reset", "uvm"):
        if state.kind == "lost":
            fix = "sudo reboot  # if it is lost again, check its power, cooling and seating"
            yield _finding(case, gpu, state, "no longer answers its driver", fix, reboot=True)
        elif state.kind == "reset":
            fix = f"{fixes.sudo('nvidia-smi', '--gpu-reset', '-i', gpu.pci_address)}  # first stop what uses it"
            yield _finding(case, gpu, state, "needs a reset", fix)
        else:
            fix = "sudo rmmod nvidia_uvm && sudo modprobe nvidia_uvm  # first stop what computes on the GPUs"
            yield _finding(case, gpu, state, "cannot compute, since the module nvidia_uvm has failed", fix)


@rule(ERROR)
def gpu_in_mig_mode(case: Case) -> Iterator[Finding]:
    """An NVIDIA GPU is in MIG mode, where only its instances compute, and programs are offered none of them.

    On some GPUs the mode outlasts a reboot. The instances never do.

    Seen as: `No MIG devices found` in `nvidia-smi`, and no device in `clinfo`.
    Evidence: The mode, and the number of instances that the account can see.
    Fix: Turn the mode off, or create an instance.
    """
    for gpu, state in () if case.host.steering else _in_state(case, "mig"):
        off = fixes.sudo("nvidia-smi", "-i", gpu.pci_address, "-mig", "0")
        fix = f"{off}  # or keep the mode, and give the work an instance: nvidia-smi mig -cgi PROFILE -C"
        yield _finding(case, gpu, state, "is in MIG mode, and no instance of it is offered", fix)


def _fabric_manager_lack(host: Snapshot) -> tuple[str, str] | None:
    """What is not there, and how to get it."""
    packages, driver = fixes.packages(host), host.machine.nvidia_module or ""
    installed = next((each for each in host.installed if packages.is_fabric_manager(each.name)), None)
    subnet = packages.subnet_manager if nvidia.needs_subnet_manager(host) else ()
    absent = [name for name in subnet if not host.has_package(name)]
    start = _start_fabric_manager(host)
    if installed and driver in installed.version:
        return (f"lacks {' and '.join(absent)}", f"{fixes.install(host, absent)} && {start}") if absent else None
    state = f"is of version {installed.version}" if installed else "is not installed"
    also = f", with {' and '.join(absent)}" if absent else ""
    return state, f"Install NVIDIA's fabric manager in version {driver}{also}, and run `{start}`."


def _start_fabric_manager(host: Snapshot) -> str:
    load = [fixes.sudo("modprobe", nvidia.SUBNET_MODULE)] if nvidia.needs_subnet_manager(host) else []
    return " && ".join([*load, fixes.sudo("systemctl", "enable", "--now", "nvidia-fabricmanager")])


@rule(ERROR)
def fabric_manager_missing(case: Case) -> Iterator[Finding]:
    """The GPUs are joined by NVSwitches and do not compute, and NVIDIA's fabric manager is not running.

    It also refuses to run unless its version is exactly the driver's. On HGX B200 and B300 it needs `nvlsm` too.

    Seen as: `nvidia-smi` works, and CUDA gives error 802, `system not yet initialized`.
    Evidence: The switches, and the versions of the fabric manager and of the driver.
    Fix: Install the fabric manager of the driver's version, and start it.
    """
    host, machine = case.host, case.host.machine
    stuck = "nvidia" in case.plan.vendors and not case.works("nvidia") and machine.nvidia_module
    if not (stuck and machine.nvswitches and not machine.fabric_manager_runs):
        return
    lack, runtimes = _fabric_manager_lack(host), host.runtimes_of("nvidia")
    state, fix = lack or ("is not running", _start_fabric_manager(host))
    evidence = [f"NVSwitches: {', '.join(machine.nvswitches)}", f"the loaded driver is {machine.nvidia_module}"]
    message = f"The GPUs need NVIDIA's fabric manager {machine.nvidia_module} to compute, and it {state}."
    packaged = all(each.package for each in runtimes) and not host.system.container
    installs = lack and packaged and not any(each.listing.gpus for each in runtimes)
    installs = installs and not fixes.packages(host).driver_steps("nvidia", host)
    yield Finding("nvidia", message, evidence, fix, blocks="nvidia", provision={} if installs else None)


@rule(ERROR)
def fabric_not_ready(case: Case) -> Iterator[Finding]:
    """An NVIDIA GPU waits to join its NVLink fabric, or has failed to. Hopper and newer GPUs tell this.

    Seen as: CUDA's error 802; `State: In Progress` under `Fabric` in `nvidia-smi -q`.
    Evidence: NVML's state of the fabric.
    Fix: Install what the fabric manager lacks, or else restart it. Its log has the reason.
    """
    machine = case.host.machine
    if machine.nvswitches and not machine.fabric_manager_runs:
        return  # fabric_manager_missing says it.
    for gpu, state in _in_state(case, "fabric"):
        restart = fixes.sudo("systemctl", "restart", "nvidia-fabricmanager")
        lack = None if machine.fabric_manager_runs else _fabric_manager_lack(case.host)
        elsewhere = "in a virtual machine or a container, it may be the host's that must run"
        fix = f"{lack[1]}{'  #' if fixes.is_command(lack[1]) else ' But'} {elsewhere}" if lack else ""
        fix = fix or f"{restart}  # its log, /var/log/fabricmanager.log, has the reason"
        yield _finding(case, gpu, state, "has not joined its NVLink fabric", fix)


@rule(ERROR)
def gpu_memory_full(case: Case) -> Iterator[Finding]:
    """An NVIDIA GPU gives no context or buffer, and other processes have nearly all of its memory.

    Seen as: -4, -5 or -6 from `clCreateContext`, while the work that started earlier goes on.
    Evidence: The call that failed, and the memory that is free.
    Fix: Stop one of those processes, or make it take less.
    """
    devices = [device for runtime in case.host.runtimes_of("nvidia") for device in runtime.listing.gpus]
    for gpu, state in _in_state(case, "full"):
        errors = [device.kernel_error or "" for device in devices if gpu.could_be(device)]
        for error in [each for each in errors if re.search(r"returned -[456]\b", each)][:1]:
            told = GpuState(state.pci_address, state.kind, f"{error}; {state.detail}")
            fix = f"Stop a process that `nvidia-smi -i {gpu.pci_address}` lists, or make it take less memory."
            yield _finding(case, gpu, told, "has too little free memory for another program", fix)
