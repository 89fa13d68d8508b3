"""The kernel's samples of where each CPU is at work. See perf_event_open(2).

A timer takes them, so they need no hardware counter, and no process is stopped or attached to.
"""

from __future__ import annotations

import errno
import mmap
import os
import struct
import time
from contextlib import suppress
from typing import Iterator, NamedTuple

from ..system import linux

SAMPLE, MAPPED, NAMED, FORKED = 9, 1, 3, 7

_ATTRIBUTES = struct.Struct("IIQQQQQ44xi16x")
_SOFTWARE, _CPU_CLOCK = 1, 0
_ADDRESS_THREAD_AND_TIME = 1 | 2 | 4
_DISABLED, _INHERIT, _NO_KERNEL, _NO_HYPERVISOR, _NO_IDLE = 1, 1 << 1, 1 << 5, 1 << 6, 1 << 7
_MAPS, _NAMES, _FROM_EXEC, _FORKS, _TIMED, _OWN_CLOCK = 1 << 8, 1 << 9, 1 << 12, 1 << 13, 1 << 18, 1 << 25
_CLOSE_ON_EXEC = 8
_HEADER, _POSITIONS, _POSITIONS_AT = struct.Struct("IHH"), struct.Struct("QQ"), 1024
_MODE, _IN_KERNEL, _BY_EXEC = 7, 1, 1 << 13
_RING_BYTES = 256 << 10
LONGEST = _RING_BYTES // 32 - 1
"""How many samples a buffer holds."""


class Event(NamedTuple):
    ns: int
    """By the monotonic clock."""
    kind: int
    pid: int
    tid: int
    first: int = 0
    """A sample's address, or 0 in the kernel; where a mapping starts; a new task's parent; 1 for an exec's new name."""
    second: int = 0
    """A mapping's length; the thread that made a new task."""
    text: str = ""
    """A mapping's file, or a thread's name."""


def _text(raw: bytes) -> str:
    return os.fsdecode(raw.partition(b"\0")[0])


def parse(data: bytes) -> Iterator[Event]:
    """Whole records. All but a sample end with their time."""
    at = 0
    while at < len(data):
        kind, misc, size = _HEADER.unpack_from(data, at)
        body, at = data[at + _HEADER.size : at + size], at + max(size, _HEADER.size)
        if kind == SAMPLE:
            address, pid, tid, ns = struct.unpack("QIIQ", body)
            yield Event(ns, kind, pid, tid, 0 if misc & _MODE == _IN_KERNEL else address)
            continue
        ns = int.from_bytes(body[-8:], "little")
        if kind == MAPPED:
            pid, tid, start, length = struct.unpack_from("IIQQ", body)
            yield Event(ns, kind, pid, tid, start, length, _text(body[32:]))
        elif kind == NAMED:
            pid, tid = struct.unpack_from("II", body)
            yield Event(ns, kind, pid, tid, int(bool(misc & _BY_EXEC)), text=_text(body[8:]))
        elif kind == FORKED:
            pid, parent, tid, maker = struct.unpack_from("IIII", body)
            yield Event(ns, kind, pid, tid, parent, maker)


class Sampler:
    """One ring buffer for each CPU. Raises OSError where sampling is not allowed."""

    def __init__(self, pid: int, flags: int, hertz: int) -> None:
        self.period = 1 / hertz
        """The seconds of CPU time that one sample stands for."""
        flags |= _NO_HYPERVISOR | _NO_IDLE | _TIMED | _OWN_CLOCK
        values = (_CPU_CLOCK, int(1e9 / hertz), _ADDRESS_THREAD_AND_TIME, 0, flags, time.CLOCK_MONOTONIC)
        attributes = _ATTRIBUTES.pack(_SOFTWARE, _ATTRIBUTES.size, *values)
        self._rings: list[mmap.mmap] = []
        for cpu in range(os.sysconf("SC_NPROCESSORS_CONF")):
            try:
                descriptor = linux.syscall("perf_event_open", attributes, pid, cpu, -1, _CLOSE_ON_EXEC)
            except OSError as error:
                if error.errno == errno.ENODEV and self._rings:  # This CPU is switched off.
                    continue
                raise
            with open(descriptor, "rb") as event:
                self._rings.append(mmap.mmap(event.fileno(), mmap.PAGESIZE + _RING_BYTES))

    @classmethod
    def of_all(cls, hertz: int) -> Sampler:
        return cls(-1, 0, hertz)

    @classmethod
    def of_children(cls, hertz: int) -> Sampler:
        """Of the programs that this process starts from now on, with their mappings and their threads' names."""
        flags = _DISABLED | _FROM_EXEC | _INHERIT | _MAPS | _NAMES | _FORKS
        with suppress(PermissionError):  # Without root, the kernel's share may be closed and the rest open.
            return cls(0, flags, hertz)
        return cls(0, flags | _NO_KERNEL, hertz)

    def take(self) -> list[Event]:
        """What has arrived since the last call, in order."""
        found: list[Event] = []
        for ring in self._rings:
            head, tail = _POSITIONS.unpack_from(ring, _POSITIONS_AT)
            if head != tail:
                start = mmap.PAGESIZE + tail % _RING_BYTES
                data = ring[start : start + head - tail]
                found += parse(data + ring[mmap.PAGESIZE : mmap.PAGESIZE + head - tail - len(data)])
                struct.pack_into("Q", ring, _POSITIONS_AT + 8, head)
        return sorted(found)

    def close(self) -> None:
        for ring in self._rings:
            ring.close()


def why_not(error: OSError) -> str:
    if os.geteuid() != 0 and isinstance(error, PermissionError):
        return "sampling the CPU needs root here. Add --become"
    return f"the kernel does not allow sampling the CPU here ({error.strerror})"
