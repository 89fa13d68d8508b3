"""From an address in a process to the library that is there."""

from __future__ import annotations

import os
import re
from typing import Callable, Iterable, Mapping

from ..apis.opencl import OPENCL
from ..model.proof import COMPUTE
from ..system import elf, proc
from . import libraries
from .reading import GENERATED, KERNEL

_EXECUTABLE = re.compile(rb"^([0-9a-f]+)-([0-9a-f]+) ..x. \S+ \S+ \S+ *(.*)$", re.MULTILINE)
_NO_FILE = re.compile(r"(?!/|\[vdso)|//anon|/memfd:|/dev/zero")
_PAGE_BITS = 12


class Code:
    """The executable mappings of one process."""

    def __init__(self, spans: Iterable[tuple[int, int, str]] = ()) -> None:
        self.spans = list(spans)
        self._pages: dict[int, str] = {}

    @classmethod
    def parse(cls, maps: Iterable[bytes]) -> Code:
        code = cls()
        for start, end, name in (row for piece in maps for row in _EXECUTABLE.findall(piece)):
            code.add(int(start, 16), int(end, 16), os.fsdecode(name))
        return code

    def add(self, start: int, end: int, name: str) -> str:
        """It takes the place of what was there. Returns the name that it is known by."""
        self.spans.append((start, end, GENERATED if _NO_FILE.match(name) else proc.without_deleted(name)))
        self._pages.clear()
        return self.spans[-1][2]

    def at(self, address: int) -> str:
        page = address >> _PAGE_BITS
        if page not in self._pages:
            named = (name for start, end, name in reversed(self.spans) if start <= address < end)
            self._pages[page] = next(named, GENERATED) if address else KERNEL
        return self._pages[page]


def runtimes_among(users: Mapping[str, int], root_of: Callable[[int], str]) -> list[str]:
    """A GPU's runtime may have any name. `users` has a process for each library, and `root_of` finds its files."""
    unknown = {path: pid for path, pid in users.items() if libraries.role(path) == COMPUTE}
    found = ((path, elf.symbols(root_of(pid) + path)) for path, pid in unknown.items() if ".so" in path)
    return [path for path, symbols in found if symbols and OPENCL.entry_point in symbols.exported]
