"""System call filters: copy a process's, or be told of a call. See seccomp(2) and seccomp_unotify(2)."""

from __future__ import annotations

import ctypes
import errno
import fcntl
import os
import re
import struct
from contextlib import contextmanager, suppress
from itertools import count
from typing import Iterator, NamedTuple

from . import linux

_INSTRUCTION = struct.Struct("HBBI")
_LONGEST = 4096
_SET_FILTER = 1
_KEEP_SPEED, _NEW_LISTENER = 4, 8
"""Without the first, older kernels slow a filtered process down against speculative attacks."""
_PTRACE_DETACH, _PTRACE_SEIZE, _PTRACE_INTERRUPT, _PTRACE_GET_FILTER = 17, 0x4206, 0x4207, 0x420C
_LOAD, _JUMP_IF_EQUAL, _JUMP_IF_ABOVE, _JUMP_IF_SET, _RETURN = 0x20, 0x15, 0x25, 0x45, 0x06
_FAIL, _NOTIFY, _ALLOW = 0x00050000, 0x7FC00000, 0x7FFF0000
_THIRD_ARGUMENT, _PROT_EXEC = 32, 4
_NOTICE, _RESPONSE = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")
_RECEIVE, _SEND, _CARRY_ON = 0xC0502100, 0xC0182101, 1


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("code", ctypes.c_char_p))


class Call(NamedTuple):
    thread: int
    arguments: tuple[int, ...]


def filters_of(pid: int) -> list[bytes]:
    """The oldest first. It stops the process for a moment, so it is only for one of ours. Needs root."""
    linux.syscall("ptrace", _PTRACE_SEIZE, pid, 0, 0)
    found = []
    try:
        linux.syscall("ptrace", _PTRACE_INTERRUPT, pid, 0, 0)
        os.waitpid(pid, 0)
        with suppress(FileNotFoundError):  # There is no further one.
            for index in count():
                code = ctypes.create_string_buffer(_LONGEST * _INSTRUCTION.size)
                length = linux.syscall("ptrace", _PTRACE_GET_FILTER, pid, index, code)
                found.append(code.raw[: length * _INSTRUCTION.size])
    finally:
        linux.syscall("ptrace", _PTRACE_DETACH, pid, 0, 0)
    return found


def install(code: bytes, flags: int = 0) -> int:
    program = _Program(len(code) // _INSTRUCTION.size, code)
    return linux.syscall("seccomp", _SET_FILTER, _KEEP_SPEED | flags, ctypes.byref(program))


def _assembled(*code: tuple[int, int, int, int]) -> bytes:
    return b"".join(_INSTRUCTION.pack(*each) for each in code)


def unknown_above(highest: int) -> bytes:
    """To go before a filter. The C library does without a newer call only if it is told that there is none."""
    return _assembled((_LOAD, 0, 0, 0), (_JUMP_IF_ABOVE, 0, 1, highest), (_RETURN, 0, 0, _FAIL | errno.ENOSYS))


def against_new_code() -> bytes:
    """A filter under which no program starts, and no library loads."""
    return _assembled(
        (_LOAD, 0, 0, 0),
        (_JUMP_IF_EQUAL, 3, 0, linux.number_of("execve")),
        (_JUMP_IF_EQUAL, 0, 3, linux.number_of("mmap")),
        (_LOAD, 0, 0, _THIRD_ARGUMENT),
        (_JUMP_IF_SET, 0, 1, _PROT_EXEC),
        (_RETURN, 0, 0, _FAIL | errno.EPERM),
        (_RETURN, 0, 0, _ALLOW),
    )


def listen_for(name: str) -> int:
    """A descriptor that tells of each such call by this process and its descendants. The call waits for `next_call`."""
    if [int(part) for part in re.findall(r"\d+", os.uname().release)[:2]] < [5, 5]:
        raise OSError(errno.ENOSYS, "this kernel cannot let a call carry on")
    code = _assembled(
        (_LOAD, 0, 0, 0),
        (_JUMP_IF_EQUAL, 0, 1, linux.number_of(name)),
        (_RETURN, 0, 0, _NOTIFY),
        (_RETURN, 0, 0, _ALLOW),
    )
    return install(code, _NEW_LISTENER)


@contextmanager
def next_call(listener: int) -> Iterator[Call]:
    """It carries on, unchanged, after the block. Raises OSError if its thread has ended."""
    notice = _NOTICE.unpack(fcntl.ioctl(listener, _RECEIVE, bytes(_NOTICE.size)))
    try:
        yield Call(notice[1], notice[6:])
    finally:
        fcntl.ioctl(listener, _SEND, _RESPONSE.pack(notice[0], 0, 0, _CARRY_ON))
