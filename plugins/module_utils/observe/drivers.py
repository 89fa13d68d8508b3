"""What the kernel and NVIDIA's driver say of a GPU that does not work. A healthy host is asked nothing."""

from __future__ import annotations

import errno
import os
import re
from contextlib import suppress
from dataclasses import replace
from typing import Iterator

from ..model.snapshot import Gpu, GpuState, Snapshot
from ..probe import nvml
from ..system import files
from .live import nvidia

_LOG, _UVM = "/dev/kmsg", "/dev/nvidia-uvm"
_RECORD_SIZE, _LOG_LIMIT = 8192, 32 << 20
_WARNING, _LOWEST_OF_THE_KERNEL = 4, 7
"""Priorities. Higher numbers belong to lines that programs wrote."""
_QUIET_REFUSALS = re.compile(r"force_probe|kfd.*(skipped|not supported)|BAR.*failed to assign")
"""These are logged as mere information."""
_MOST_LINES = 30


def _read_log() -> str:
    """Each read gives one record. Where dmesg is for root alone, other accounts get none."""
    log = bytearray()
    with suppress(OSError), open(os.open(_LOG, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY), "rb", 0) as file:
        while len(log) < _LOG_LIMIT:
            with suppress(BrokenPipeError):  # The record was overwritten meanwhile.
                record = file.read(_RECORD_SIZE)
                if not record:
                    break
                log += record
    return log.decode(errors="replace")


def complaints(log: str, address: str, device_id: str = "", vendor: str = "") -> list[str]:
    """The last distinct ones about a PCI device.

    NVIDIA's Xid lines leave out the address's function, and an old i915 names only the id of a GPU that it declines.
    KFD names the id of one that lacks atomics, and only the chip of one that it does not know.
    """
    slot, _dot, function = address.partition(".")
    by_id = rf"force_probe={re.escape(device_id or address)}\b"
    by_kfd = rf"|skipped device 1002:{re.escape(device_id)}\b|not supported in kfd" if vendor == "amd" else ""
    about = re.compile(rf"{re.escape(slot)}(\.{re.escape(function)}|\))|{by_id}{by_kfd}")
    lines = [
        " ".join(text.replace(r"\x0a", " ").split())[:300]
        for priority, text in re.findall(r"^([0-9]{1,4}),[^;\n]*;(.*)", log, re.MULTILINE)
        if about.search(text) and int(priority) <= (_LOWEST_OF_THE_KERNEL if _QUIET_REFUSALS.search(text) else _WARNING)
    ]
    return list(dict.fromkeys(reversed(lines)))[:_MOST_LINES][::-1]


def _uvm_has_failed() -> bool:
    """After a fatal error, which a suspend often causes, the module refuses everyone until it is loaded again."""
    try:
        os.close(os.open(_UVM, os.O_RDWR | os.O_NONBLOCK | os.O_NOCTTY))
    except OSError as error:
        return error.errno == errno.EIO
    return False


def _nvidia_states(gpus: list[Gpu], timeout: float) -> Iterator[GpuState]:
    answers = nvidia.call(nvml.report_states, timeout)[0]
    placed = {each["address"]: each for each in answers if each["address"]}
    # NVML gives no address for a GPU that it cannot reach.
    unplaced = next((each for each in answers if not each["address"] and each["kind"]), None)
    uvm = {"kind": "uvm", "detail": f"opening {_UVM} gives an input/output error"} if _uvm_has_failed() else None
    for gpu in gpus:
        answer = placed.get(gpu.pci_address, unplaced)
        told = answer if answer and answer["kind"] else uvm
        if told:
            yield GpuState(gpu.pci_address, told["kind"], told["detail"])


def ask(host: Snapshot, timeout: float) -> Snapshot:
    failing = host.failing_gpus
    if not failing and not host.video_diagnoses:
        return host
    log = _read_log()
    # A driver that has let one probe hang would cost the time limit again.
    responsive = not any(each.failed == "hung" for each in host.runtimes_of("nvidia"))
    hung = {each.pci_address for each in host.video if each.fault == "hung"}
    nvidias = [gpu for gpu in failing if gpu.kernel_driver == "nvidia" and responsive and gpu.pci_address not in hung]
    sick = [gpu for gpu in host.gpus if gpu in failing or gpu.pci_address in host.video_diagnoses]
    machine = replace(
        host.machine,
        kernel_log={gpu.pci_address: complaints(log, gpu.pci_address, gpu.device_id, gpu.vendor) for gpu in sick},
        states=list(_nvidia_states(nvidias, timeout)) if nvidias else [],
    )
    if host.machine.nvidia_module and any(gpu.vendor == "nvidia" for gpu in failing):
        from . import nvidia_modules

        uvm = files.read_text("/sys/module/nvidia_uvm/version") or None
        machine = replace(machine, nvidia_files=nvidia_modules.observe(host), nvidia_uvm=uvm)
    return replace(host, machine=machine)
