"""The record that the tracer writes, byte for byte. plugin_utils/tracer/record.h says what each field means."""

from __future__ import annotations

from ctypes import Structure, c_char, c_ubyte, c_uint64, sizeof
from enum import IntFlag
from typing import Any

from ..apis.registry import ENGINES

DEVICES, KERNELS, BOUNDARIES, SPANS, LIBRARIES = 64, 2048, 4096, 10000, 4096
NO_ROW = 0
ACTIVITIES = ("h2d", "d2h", "d2d", "zero_copy", "kernel")
TRANSFERS = ACTIVITIES[:-1]


class Option(IntFlag):
    NONE = 0
    COPIES = 1
    DEVICE_TIME = 2
    TIMELINE = 4
    DECOY = 8
    DECODE_DECOY = 16
    ENCODE_DECOY = 32
    CUDA_DECOY = 64
    CUDA_RUNTIME_DECOY = 128
    CUDA_KERNEL_DECOY = 256


class BlindSpot(IntFlag):
    RUNTIME_NOT_HOOKED = 1
    COMMAND_BUFFERS = 2
    UNIFIED_SHARED_MEMORY = 4
    TABLE_FULL = 8
    VA_UNSEEN_COPIES = 16
    CUDA_UNSEEN_COPIES = 32
    OTHER_VIDEO_API = 64
    DRIVER_NOT_HOOKED = 128


def _numbers(names: str) -> list[tuple[str, Any]]:
    return [(name, c_uint64) for name in names.split()]


class Tally(Structure):
    _fields_ = _numbers("count bytes ns")


class DeviceTime(Structure):
    _fields_ = _numbers("count ns")


class Misaligned(Structure):
    _fields_ = _numbers("bytes low_bits")


class Device(Structure):
    _fields_ = (
        *_numbers("key api type unified_memory shares_surfaces"),
        ("name", c_char * 256),
        ("platform", c_char * 128),
        ("library", c_char * 1024),
        ("bus_info", c_ubyte * 16),
        ("amd_topology", c_ubyte * 24),
        ("uuid", c_ubyte * 16),
        *_numbers("queues launches work_items"),
        ("moved", Tally * len(TRANSFERS)),
        ("timed", DeviceTime * len(TRANSFERS)),
        ("repeated", Tally),
        ("misaligned", Misaligned * 2),
    )


class Kernel(Structure):
    _fields_ = (*_numbers("key device order"), ("name", c_char * 128), *_numbers("launches"), ("timed", DeviceTime))


class Boundary(Structure):
    _fields_ = (
        *_numbers("key device source target crossings"),
        *((name, Tally) for name in ("h2d", "d2h", "unchanged", "reworked")),
    )


class Span(Structure):
    _fields_ = _numbers("activity device kernel bytes process thread start ns device_start device_ns")


class Engine(Structure):
    _fields_ = (
        *_numbers("loaded hooked"),
        ("library", c_char * 1024),
        *_numbers("asked refused frames failed pixels"),
        ("copied", Tally),
        *_numbers("shared"),
        ("computed", Tally),
    )


class CudaUse(Structure):
    _fields_ = _numbers("sought hooked asked asked_by_runtime refused error")


class Library(Structure):
    _fields_ = (*_numbers("key"), ("name", c_char * 56))


class Start(Structure):
    _fields_ = (
        *_numbers("size options processes runtimes blind_spots device_queries types_asked kernels_named spans_wanted"),
        *_numbers("ffmpegs hwaccel_asked hwaccel_served"),
        ("cuda", CudaUse),
        ("engines", Engine * len(ENGINES)),
        ("devices", Device * DEVICES),
    )


class Record(Start):
    _fields_ = (
        ("kernels", Kernel * KERNELS),
        ("boundaries", Boundary * BOUNDARIES),
        ("spans", Span * SPANS),
        ("libraries", Library * LIBRARIES),
    )


SIZE = sizeof(Record)
