"""Learn what a command connects to. The kernel tells of each attempt, however brief, and then lets it go ahead."""

from __future__ import annotations

import array
import os
import re
import select
import socket
import struct
from contextlib import suppress
from typing import Collection

from ..system import proc, seccomp
from . import engines, sockets

_LONGEST_ADDRESS, _MOST = 128, 16
# What the C library and the drivers try of their own accord, and can do without.
_INCIDENTAL = re.compile(r".*(/nscd/|/sss/|/run/systemd/|/dbus/|/bus$|/dev/log$|nvidia|cuda-uvm|\.X11-unix/|/wayland-)")


def parse_address(raw: bytes) -> str | None:
    """A struct sockaddr as people write it. None for a kind that leads to no other program."""
    family, port = struct.unpack("H", raw[:2].ljust(2, b"\0"))[0], int.from_bytes(raw[2:4], "big")
    if family == socket.AF_UNIX and raw[2:3]:
        return os.fsdecode(raw[2:].partition(b"\0")[0] or raw[2:].replace(b"\0", b"@"))
    # To port 0 nothing is sent: getaddrinfo connects there to learn its own address.
    if family == socket.AF_INET and port and len(raw) >= 8:
        return f"{socket.inet_ntop(family, raw[4:8])}:{port}"
    if family == socket.AF_INET6 and port and len(raw) >= 24:
        return f"[{socket.inet_ntop(family, raw[8:24])}]:{port}"
    return None


class Connections:
    """Made before the command's process is forked. That calls `report`, and its parent `listen` and then `wait`."""

    def __init__(self, of_host: Collection[str]) -> None:
        self._of_host = of_host
        self._ours, self._theirs = socket.socketpair()
        self._calls, self._listener = select.poll(), -1
        self.tried: list[str] | None = None
        """Network addresses, and sockets of the host. None if the kernel does not tell."""

    def report(self) -> None:
        with self._theirs, suppress(OSError):
            listener = array.array("i", [seccomp.listen_for("connect")])
            self._theirs.sendmsg([b"."], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, listener)])

    def listen(self) -> None:
        self._theirs.close()
        for _level, _kind, descriptor in self._ours.recvmsg(1, socket.CMSG_LEN(4))[1]:
            self._listener, self.tried = array.array("i", descriptor)[0], []
            self._calls.register(self._listener, select.POLLIN)

    def wait(self, seconds: float) -> None:
        """For that long, or for one attempt."""
        for _listener, events in self._calls.poll(seconds * 1000):
            if not events & select.POLLIN:  # All its processes have ended.
                self._calls.unregister(self._listener)
                return
            with suppress(OSError), seccomp.next_call(self._listener) as call:
                self._note(call)

    def _note(self, call: seccomp.Call) -> None:
        with open(proc.path(call.thread, "mem"), "rb", buffering=0) as memory:
            raw = os.pread(memory.fileno(), min(call.arguments[2], _LONGEST_ADDRESS), call.arguments[1] & ~(1 << 63))
        address = parse_address(raw)
        if address and not re.match(r"[\d.]+:\d+$|\[", address):
            address = re.sub(r"/\.([^/]+)\.host$", r"/\1", sockets.resolved(address))
            if address not in self._of_host or (_INCIDENTAL.match(address) and not engines.is_socket(address)):
                return
        if address and self.tried is not None and address not in self.tried:
            self.tried += [address] if len(self.tried) < _MOST or engines.is_socket(address) else []
