"""Find a library as glibc's dynamic linker does, without loading it. The order is that of ld.so(8)."""

from __future__ import annotations

import os
import re
import struct
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Iterable, Mapping, Sequence

from ..system import elf, files, proc

CACHE = "/etc/ld.so.cache"
_MAGIC, _HEADER, _ENTRY = b"glibc-ld.so.cache1.1", struct.Struct("=20sI24x"), struct.Struct("=4xII12x")
_LARGEST_CACHE = 16 << 20
_OWN = elf.read(proc.path("self", "exe"))
NATIVE = _OWN.target if _OWN else ""


def parse_cache(content: bytes) -> dict[str, list[str]]:
    """The paths of each name, best first. It is read here because an image may have no ldconfig to list it.

    Before glibc 2.32 an older table comes first, and offsets count from the end of that.
    """
    table = content[content.find(_MAGIC) :] if _MAGIC in content else b""
    cache: dict[str, list[str]] = {}
    with suppress(struct.error, ValueError):
        for number in range(_HEADER.unpack_from(table)[1]):
            offsets = _ENTRY.unpack_from(table, _HEADER.size + number * _ENTRY.size)
            name, path = (os.fsdecode(table[each : table.index(b"\0", each)]) for each in offsets)
            cache.setdefault(name, []).append(path)
    return cache


def is_foreign(path: str) -> bool:
    """Whether it is built for another processor or word size. The linker passes over such a file."""
    found = elf.read(path)
    return found is not None and found.target != NATIVE


@dataclass(frozen=True)
class Linker:
    library_path: Sequence[str]
    cache: Mapping[str, Sequence[str]]
    system_folders: Sequence[str]

    @classmethod
    def of(cls, environment: Mapping[str, str]) -> Linker:
        multiarch = f"{os.uname().machine}-linux-gnu"
        return cls(
            library_path=[folder for folder in re.split("[:;]", environment.get("LD_LIBRARY_PATH", "")) if folder],
            cache=parse_cache(files.read_bytes(CACHE, _LARGEST_CACHE)),
            system_folders=[f"/lib/{multiarch}", f"/usr/lib/{multiarch}", "/lib64", "/usr/lib64", "/lib", "/usr/lib"],
        )

    def without_library_path(self) -> Linker:
        return replace(self, library_path=())

    def candidates(self, name: str, rpath: Iterable[str] = (), runpath: Iterable[str] = ()) -> list[str]:
        """Every existing file that the name could mean, best first, for any processor."""
        if "/" in name:
            paths = [os.path.abspath(name)]
        else:
            paths = [os.path.abspath(os.path.join(folder, name)) for folder in (*rpath, *self.library_path, *runpath)]
            paths += [*self.cache.get(name, ()), *(os.path.join(folder, name) for folder in self.system_folders)]
        return [path for path in paths if os.path.exists(path)]

    def find(self, name: str, rpath: Iterable[str] = (), runpath: Iterable[str] = ()) -> str | None:
        """The path that dlopen would open."""
        return next((path for path in self.candidates(name, rpath, runpath) if not is_foreign(path)), None)

    def resolve(self, name: str) -> str | None:
        """The file behind `find`, links followed."""
        path = self.find(name)
        return os.path.realpath(path) if path else None
