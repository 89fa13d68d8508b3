"""The tracer on the target: the library that the controller sent, and how a command comes to load it."""

from __future__ import annotations

import base64
import io
import os
import struct
import zlib
from ctypes import sizeof
from dataclasses import dataclass
from typing import Any, Mapping

from ..observe.linker import NATIVE
from ..system import elf
from . import layout

_NOT_SENT = (
    "the module's action plugin, which builds it, did not run. "
    "Call the module by its full name, or add the collection's plugins/action to Ansible's action_plugins"
)
# With an auditor, glibc fixes the size of static TLS before it has seen the program's libraries.
_TLS_RESERVE = "glibc.rtld.optional_static_tls=8192"


def pack(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data)).decode()


def unpack(text: str) -> bytes:
    return zlib.decompress(base64.b64decode(text))


@dataclass(frozen=True)
class Tracer:
    library: bytes = b""
    problem: str | None = None
    """Why there is no library, to follow "there is no tracer:" in a sentence."""

    @classmethod
    def received(cls, options: Mapping[str, Any]) -> Tracer:
        if not options["tracer_library"]:
            return cls(problem=options["tracer_problem"] or _NOT_SENT)
        try:
            content = unpack(options["tracer_library"])
            target = elf.Reader(io.BytesIO(content)).summary().target
        except (ValueError, zlib.error):
            target = "another system"
        if target != NATIVE:
            return cls(problem=f"it was built for {target}, and this host is {NATIVE}. Set CC to a cross compiler")
        return cls(content)


class Installation:
    """The library and an empty record, in a folder that goes when the run does."""

    def __init__(self, tracer: Tracer, folder: str, options: layout.Option) -> None:
        self.record_path = os.path.join(os.path.realpath(folder), "record")
        self._library_path = os.path.join(folder, "tracer.so")
        with open(self._library_path, "xb") as file:
            file.write(tracer.library)
            os.fchmod(file.fileno(), 0o755)
        self._record = os.open(self.record_path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        # Written out in full: on a disk that fills up, a page with no room would kill the command.
        with open(self._record, "wb", closefd=False) as record:
            record.write(struct.pack("=QQ", layout.SIZE, options).ljust(layout.SIZE, b"\0"))

    def open_to_all(self) -> None:
        """For a folder that only the command can reach."""
        os.fchmod(self._record, 0o666)

    def variables(self, base: Mapping[str, str]) -> dict[str, str]:
        """What to add to the command's environment."""
        return {
            "GPUHOST_OPENCL_RECORD": self.record_path,
            "LD_AUDIT": ":".join(filter(None, [self._library_path, base.get("LD_AUDIT")])),
            "GLIBC_TUNABLES": ":".join(filter(None, [_TLS_RESERVE, base.get("GLIBC_TUNABLES")])),
        }

    def work_done(self) -> int:
        """The kernels and the frames so far. It reads only the start of the record."""
        start = os.pread(self._record, sizeof(layout.Start), 0).ljust(sizeof(layout.Start), b"\0")
        record = layout.Start.from_buffer_copy(start)
        return sum(each.launches for each in record.devices) + sum(each.frames for each in record.engines)

    def read(self) -> bytes:
        return os.pread(self._record, layout.SIZE, 0)
