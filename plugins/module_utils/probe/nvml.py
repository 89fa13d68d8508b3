"""Ask NVIDIA's management library who uses each GPU and how, or what is wrong with it. Layouts are nvml.h's."""

from __future__ import annotations

import ctypes
import struct
import time
from ctypes import byref, c_uint32, c_uint64, c_void_p
from typing import Any, Iterator

from ..child.channel import Channel

LIBRARY = "libnvidia-ml.so.1"
PROHIBITED, EXCLUSIVE = 2, (1, 3)
"""Compute modes."""

_UNSUPPORTED, _NO_SAMPLES, _NO_FUNCTION = 3, 6, 13
_ERRORS = {
    _UNSUPPORTED: "not supported",
    4: "no permission",
    9: "the driver is not loaded",
    _NO_FUNCTION: "no such function",
    15: "the GPU is lost",
    16: "the GPU needs a reset",
    18: "the library and the kernel module differ in version",
}
_SAMPLE = struct.Struct("I4xQIIII")
_PAST = 1.0
"""Seconds before the call from which samples count. The driver keeps them whether or not anyone asks."""
_SPARE = 64
_OUT_OF_REACH = {15: "lost", 16: "reset"}
_FABRIC = struct.Struct("16xI4xB3x")
_FABRIC_WAITS, _FABRIC_DONE = {1: "not started", 2: "in progress"}, 3
_ROOM_FOR_A_CONTEXT = 1 << 30


class NvmlError(Exception):
    def __init__(self, function: str, code: int) -> None:
        super().__init__(f"{function} returned {code}" + (f" ({_ERRORS[code]})" if code in _ERRORS else ""))
        self.code = code


class _Nvml:
    def __init__(self, path: str) -> None:
        self._library = ctypes.CDLL(path)
        self.call("nvmlInit_v2")

    def _code(self, name: str, *arguments: object) -> int:
        return int(self._library[name](*arguments)) if hasattr(self._library, name) else _NO_FUNCTION

    def call(self, name: str, *arguments: object) -> None:
        code = self._code(name, *arguments)
        if code:
            raise NvmlError(name, code)

    def count(self) -> int:
        count = c_uint32()
        self.call("nvmlDeviceGetCount_v2", byref(count))
        return count.value

    def device(self, index: int) -> c_void_p:
        handle = c_void_p()
        self.call("nvmlDeviceGetHandleByIndex_v2", index, byref(handle))
        return handle

    def address(self, device: c_void_p) -> str:
        info = ctypes.create_string_buffer(68)
        self.call("nvmlDeviceGetPciInfo_v3", device, info)
        return "{:04x}:{:02x}:{:02x}.0".format(*struct.unpack_from("III", info, 16))

    def mode(self, device: c_void_p) -> int:
        mode = c_uint32()
        self._code("nvmlDeviceGetComputeMode", device, byref(mode))
        return mode.value

    def mig_instances(self, device: c_void_p) -> int | None:
        """None unless it is in MIG mode."""
        current, pending, most, handle = c_uint32(), c_uint32(), c_uint32(), c_void_p()
        if self._code("nvmlDeviceGetMigMode", device, byref(current), byref(pending)) or not current.value:
            return None
        self._code("nvmlDeviceGetMaxMigDeviceCount", device, byref(most))
        name = "nvmlDeviceGetMigDeviceHandleByIndex"
        return sum(not self._code(name, device, index, byref(handle)) for index in range(most.value))

    def fabric_fault(self, device: c_void_p) -> str | None:
        info = ctypes.create_string_buffer(_FABRIC.size)
        if self._code("nvmlDeviceGetGpuFabricInfo", device, info):
            return None
        status, state = _FABRIC.unpack(info.raw)
        return f"failed with error {status}" if state == _FABRIC_DONE and status else _FABRIC_WAITS.get(state)

    def memory(self, device: c_void_p) -> tuple[int, int]:
        """The bytes that are free, and those in use."""
        memory = (c_uint64 * 3)()
        self.call("nvmlDeviceGetMemoryInfo", device, memory)
        return memory[1], memory[2]

    def _listed(self, device: c_void_p, name: str) -> list[int]:
        """Drivers before 510 have only the first version, whose entries are shorter."""
        name, size = (f"{name}_v3", 24) if hasattr(self._library, f"{name}_v3") else (name, 16)
        count = c_uint32()
        self._code(name, device, byref(count), None)
        count.value += _SPARE  # More may start meanwhile.
        entries = ctypes.create_string_buffer(count.value * size)
        self.call(name, device, byref(count), entries)
        return [struct.unpack_from("I", entries, index * size)[0] for index in range(count.value)]

    def processes(self, device: c_void_p) -> list[int]:
        found = self._listed(device, "nvmlDeviceGetComputeRunningProcesses")
        try:
            return found + self._listed(device, "nvmlDeviceGetMPSComputeRunningProcesses")
        except NvmlError:
            return found

    def samples(self, device: c_void_p, since: float) -> list[tuple[int, ...]] | None:
        """The pid and the compute, decode and encode load of each; None where there are none to be had, as in MIG."""
        name, count, start = "nvmlDeviceGetProcessUtilization", c_uint32(), c_uint64(int(since * 1e6))
        self._code(name, device, None, byref(count), start)
        count.value += _SPARE
        entries = ctypes.create_string_buffer(count.value * _SAMPLE.size)
        code = self._code(name, device, entries, byref(count), start)
        if code:
            return [] if code == _NO_SAMPLES else None
        rows = list(_SAMPLE.iter_unpack(entries.raw))[: count.value]
        # The driver is known to return loads above 100.
        return [(pid, sm, dec, enc) for pid, _at, sm, _memory, enc, dec in rows if max(sm, dec, enc) <= 100]


def _gpus(nvml: _Nvml, since: float) -> Iterator[dict[str, Any]]:
    for index in range(nvml.count()):
        try:
            device = nvml.device(index)
            yield {
                "address": nvml.address(device),
                "mode": nvml.mode(device),
                "pids": nvml.processes(device),
                "samples": nvml.samples(device, since),
            }
        except NvmlError as error:
            yield {"error": f"for GPU {index}, {error}"}


def report(channel: Channel, path: str, until: float) -> None:
    """Sends each GPU, or the error that it gives. `until` is the monotonic time at which to take the samples."""
    since = time.time() - _PAST
    try:
        nvml = _Nvml(path)
        time.sleep(max(until - time.monotonic(), 0))
        channel.send(gpus=list(_gpus(nvml, since)))
    except (OSError, NvmlError) as error:
        channel.send(gpus=[{"error": str(error)}])


def _fault(nvml: _Nvml, device: c_void_p) -> tuple[str | None, str]:
    fabric, instances = nvml.fabric_fault(device), nvml.mig_instances(device)
    if instances is not None:
        return "mig", f"NVML gives MIG mode as enabled, and the number of instances as {instances}"
    if fabric:
        return "fabric", f"NVML gives its registration with the fabric as {fabric}"
    free, used = nvml.memory(device)
    full = free < min(_ROOM_FOR_A_CONTEXT, used // 4)
    return "full" if full else None, f"{used >> 20} MiB are in use, and {free >> 20} MiB are free"


def _state(nvml: _Nvml, index: int) -> dict[str, str | None]:
    address = None
    try:
        device = nvml.device(index)
        address = nvml.address(device)
        kind, detail = _fault(nvml, device)
    except NvmlError as error:
        kind, detail = _OUT_OF_REACH.get(error.code), str(error)
    return {"address": address, "kind": kind, "detail": detail}


def report_states(channel: Channel, path: str) -> None:
    """Sends each GPU's address, and the kind of fault that it has, if any."""
    try:
        nvml = _Nvml(path)
        channel.send(gpus=[_state(nvml, index) for index in range(nvml.count())])
    except (OSError, NvmlError) as error:
        kind = _OUT_OF_REACH.get(error.code) if isinstance(error, NvmlError) else None
        channel.send(gpus=[{"address": None, "kind": kind, "detail": str(error)}])
