"""The BPF programs with which cgroup v2 keeps processes from devices. See bpf(2)."""

from __future__ import annotations

import ctypes
import errno
import os
import struct
from contextlib import ExitStack, contextmanager
from typing import Iterator

from . import linux, proc

_ATTACH, _OPEN_BY_ID, _DESCRIBE, _QUERY = 8, 13, 15, 16
_FOR_DEVICES, _WITH_INHERITED, _BESIDE_OTHERS = 6, 1, 2
_MOST = 64


def _bpf(command: int, layout: str, *values: int) -> int:
    attributes = ctypes.create_string_buffer(struct.pack(layout, *values), 64)
    return linux.syscall("bpf", command, attributes, len(attributes))


@contextmanager
def _closing(descriptor: int) -> Iterator[int]:
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def _programs(folder: str) -> Iterator[list[int]]:
    ids = (ctypes.c_uint32 * _MOST)()
    with _closing(os.open(folder, os.O_RDONLY)) as group, ExitStack() as stack:
        try:
            _bpf(_QUERY, "4IQI", group, _FOR_DEVICES, _WITH_INHERITED, 0, ctypes.addressof(ids), _MOST)
        except OSError as error:  # Where this kernel or this namespace allows no such program, no engine has set one.
            if error.errno not in (errno.ENOSYS, errno.EINVAL) and not proc.in_user_namespace():
                raise
        yield [stack.enter_context(_closing(_bpf(_OPEN_BY_ID, "I", each))) for each in ids if each]


def digests(folder: str) -> list[bytes]:
    """Of the programs that apply to a control group. Equal rules give equal digests."""
    found = []
    with _programs(folder) as programs:
        for program in programs:
            described = ctypes.create_string_buffer(16)
            _bpf(_DESCRIBE, "IIQ", program, len(described), ctypes.addressof(described))
            found.append(described.raw[8:])
    return found


def copy(folder: str, to: str) -> None:
    with _programs(folder) as programs, _closing(os.open(to, os.O_RDONLY)) as group:
        for program in programs:
            _bpf(_ATTACH, "4I", group, program, _FOR_DEVICES, _BESIDE_OTHERS)
