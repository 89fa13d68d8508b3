"""Watch a probe through ptrace(2): which system calls it is refused, and where it crashes.

Only a probe of ours is ever watched. Its threads are followed; the programs that it starts are not, so a setuid helper
keeps its rights.
"""

from __future__ import annotations

import ctypes
import errno
import os
import re
import signal
import struct
from contextlib import suppress
from typing import Iterable, NoReturn, Sequence

from ...child.channel import Channel
from ...child.keeper import Work
from ...model.diagnosis import Refused
from ...system import linux, proc

_TRACE_ME, _TO_NEXT_CALL, _SET_OPTIONS, _CALL_INFO = 0, 24, 0x4200, 0x420E
_OPTIONS = 0x1 | 0x8 | 0x10 | 0x100000
"""Mark the stops at system calls, follow threads, stop at exec without a signal, and die with the watcher."""
_THREADS_TOO, _AT_A_CALL, _ENTRY, _EXIT = 0x40000000, signal.SIGTRAP | 0x80, 1, 2
_INFO = struct.Struct("=B7xQQq6Q")
"""The kind of stop, the instruction and the stack pointer, then a call's number and arguments, or its result."""
_FATAL = (signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGABRT)
_MACHINES = ("x86_64", "aarch64")
_CALLS = (
    # The name, the argument that is a path or a descriptor, and the number on each of the machines.
    ("open", 0, 2, None),
    ("open", 1, 257, 56),
    ("access", 0, 21, None),
    ("access", 1, 269, 48),
    ("access", 1, 439, 439),
    ("stat", 0, 4, None),
    ("stat", 1, 262, 79),
    ("mkdir", 0, 83, None),
    ("mkdir", 1, 258, 34),
    ("mknod", 0, 133, None),
    ("mknod", 1, 259, 33),
    ("ioctl", 0, 16, 29),
    ("mmap", 4, 9, 222),
    ("mprotect", None, 10, 226),
    ("mlock", None, 149, 228),
    ("clone", None, 56, 220),
    ("clone", None, 435, 435),
)
_BY_DESCRIPTOR = ("ioctl", "mmap")
_ORDINARY = ("EEXIST", "EINTR", "ENOTTY", "ENOSYS")
_EVERYONES = re.compile(r"/(lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s|ffi)[.-][^/]*|ld-[^/]*|python[^/]*|_ctypes[^/]*)$")
"""A crash in one of these is their caller's."""
_STACK, _MOST = 1 << 14, 4000


def _ptrace(request: int, thread: int, address: object = 0, data: object = 0) -> int:
    return linux.syscall("ptrace", request, thread, address, data)


def _read(thread: int, address: int, size: int) -> bytes:
    with suppress(OSError, OverflowError, ValueError), open(proc.path(thread, "mem"), "rb", 0) as memory:
        return os.pread(memory.fileno(), size, address)
    return b""


def _stop(thread: int) -> tuple[int, ...]:
    """Linux tells from 5.3 on."""
    info = ctypes.create_string_buffer(_INFO.size)
    with suppress(OSError):
        _ptrace(_CALL_INFO, thread, _INFO.size, info)
    return _INFO.unpack(info.raw)


def innermost(addresses: Iterable[int], memory_map: bytes) -> str | None:
    """The first library that is not everyone's and that one of the addresses is code of."""
    rows = re.findall(rb"(?m)^([0-9a-f]+)-([0-9a-f]+) ..x. \S+ \S+ \S+ +(/.*)$", memory_map)
    code = [(int(start, 16), int(end, 16), os.fsdecode(path)) for start, end, path in rows]
    paths = (path for address in addresses for start, end, path in code if start <= address < end)
    return next((path for path in paths if not _EVERYONES.search(path)), None)


def _follows_a_call(thread: int, address: int) -> bool:
    """A stack also holds pointers to functions. On x86-64 a call is e8 and a distance, or ff and an operand."""
    before = _read(thread, address - 7, 7) if address > 1 << 16 else b""
    if len(before) < 7 or os.uname().machine != "x86_64":
        return len(before) == 7
    return before[2] == 0xE8 or any(before[at] == 0xFF and before[at + 1] >> 3 & 7 == 2 for at in (0, 1, 3, 4, 5))


def _crash_site(thread: int) -> str | None:
    _kind, instruction, stack_pointer, *_rest = _stop(thread)
    stack, memory_map = _read(thread, stack_pointer, _STACK), b"".join(proc.memory_map(thread))
    words = (word for (word,) in struct.iter_unpack("Q", stack[: len(stack) // 8 * 8]))
    callers = (word for word in words if _follows_a_call(thread, word))
    return innermost([instruction], memory_map) or innermost(callers, memory_map)


class _Watcher:
    def __init__(self, first: str) -> None:
        machine = os.uname().machine
        rows = _CALLS if machine in _MACHINES else ()
        self._calls = {numbers[_MACHINES.index(machine)]: (name, place) for name, place, *numbers in rows}
        self._first, self._begun = first, False
        self._entered: dict[int, Sequence[int]] = {}
        self.refused: dict[tuple[str, str], str] = {}
        self.crash_sites: list[str | None] = []

    def _subject(self, thread: int, name: str, argument: int) -> str:
        if name not in _BY_DESCRIPTOR:
            return os.fsdecode(_read(thread, argument, 1024).partition(b"\0")[0])
        with suppress(OSError):
            return os.readlink(proc.path(thread, f"fd/{argument}"))
        return ""

    def _at_a_call(self, thread: int) -> None:
        kind, _instruction, _stack, number, *arguments = _stop(thread)
        if kind == _ENTRY and number in self._calls:
            self._entered[thread] = (number, *arguments)
        if kind != _EXIT or thread not in self._entered:
            return
        result, (number, *arguments) = number, self._entered.pop(thread)
        (name, place), error = self._calls[number], errno.errorcode.get(-result)
        if error in _ORDINARY or not (error or name == "open"):
            return
        path = "" if place is None else self._subject(thread, name, arguments[place])
        self._begun = self._begun or self._first in path
        if not error:
            self.refused.pop((name, path), None)
        elif self._begun and len(self.refused) < _MOST:
            self.refused[name, path] = error

    def follow(self, child: int) -> bool:
        """Until it ends. Whether a signal killed it."""
        os.waitpid(child, 0)
        _ptrace(_SET_OPTIONS, child, 0, _OPTIONS)
        thread, passed_on = child, 0
        while True:
            with suppress(ProcessLookupError):  # It was killed meanwhile.
                _ptrace(_TO_NEXT_CALL, thread, 0, passed_on)
            thread, status = os.waitpid(-1, _THREADS_TOO)
            if thread == child and not os.WIFSTOPPED(status):
                return os.WIFSIGNALED(status)
            stop = os.WSTOPSIG(status) if os.WIFSTOPPED(status) and not status >> 16 else 0
            passed_on = 0 if stop in (_AT_A_CALL, signal.SIGSTOP) else stop
            if stop == _AT_A_CALL:
                self._at_a_call(thread)
            elif stop in _FATAL and not self.crash_sites:  # A handler, such as LLVM's, raises it again.
                self.crash_sites.append(_crash_site(thread))


def _may_watch() -> bool:
    """A filter of system calls may kill whoever tries."""
    child = os.fork()
    if not child:
        with suppress(OSError):
            os._exit(_ptrace(_TRACE_ME, 0))
        os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def _be_watched(work: Work, channel: Channel) -> NoReturn:
    try:
        _ptrace(_TRACE_ME, 0)
        os.kill(os.getpid(), signal.SIGSTOP)
        work(channel)
    finally:
        os._exit(0)


def watched(work: Work, first: str) -> Work:
    """It also sends `refused`, from the first path that contains `first`, and `crashed_in`. Or it is only done."""

    def watch(channel: Channel) -> None:
        if not _may_watch():
            work(channel)
            return
        child, watcher = os.fork(), _Watcher(first)
        if not child:
            _be_watched(work, channel)
        killed = watcher.follow(child)
        refused = (Refused(call, path, error) for (call, path), error in watcher.refused.items())
        channel.send(
            refused=[each for each in refused if not (channel.scratch and each.path.startswith(channel.scratch))],
            crashed_in=watcher.crash_sites[0] if killed and watcher.crash_sites else None,
        )

    return watch
