"""Notice the processes of a command that have a GPU's driver and no tracer, so that its silence is not misread.

A process sheds the tracer when a wrapper clears the environment, or when its program is setuid or static.
"""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Iterable

from ..apis import registry
from ..apis.opencl import OPENCL
from ..system import proc

_NAME_LIMIT = 16


def _files(maps: bytes) -> list[str]:
    return [path for path, _gone in proc.parse_mapped_files(maps)]


class Witness:
    """Watches the descendants of this process, which must be a subreaper."""

    def __init__(self, record_path: str | None, runtimes: Iterable[str]) -> None:
        self._record = os.fsencode(record_path) if record_path else None
        self._runtimes = [*map(os.fsencode, runtimes)]
        self._unrelated = proc.pids()
        self._traced: dict[int, bytes] = {}
        self.family: set[int] = set()
        self.untraced: dict[str, bool] = {}
        """The names of their programs, and whether each went as far as to load a runtime or a video driver."""

    def look(self) -> None:
        self._update_family()
        for pid in self.family if self._record else ():
            with suppress(OSError):
                self._examine(pid)

    def sees_a_driver(self) -> bool:
        """Whether a process that is there now has loaded a runtime or a video driver."""
        self._update_family()
        for pid in self.family:
            with suppress(OSError):
                if self._has_driver(proc.read(pid, "maps")):
                    return True
        return False

    def _has_driver(self, maps: bytes) -> bool:
        return any(runtime in maps for runtime in self._runtimes) or bool(registry.loaded(_files(maps)))

    def _update_family(self) -> None:
        alive = proc.pids()
        self.family &= alive
        self._unrelated &= alive
        self._traced = {pid: image for pid, image in self._traced.items() if pid in alive}
        for pid in sorted(alive - self.family - self._unrelated):
            with suppress(OSError):
                self._place(pid)

    def _place(self, pid: int) -> None:
        parent = proc.stat(pid).parent
        if parent == os.getpid() or parent in self.family:
            self.family.add(pid)
        elif parent in self._unrelated:
            self._unrelated.add(pid)

    def _examine(self, pid: int) -> None:
        """Reading its maps holds a process up, so a traced one is left alone until it runs another program."""
        image = proc.read(pid, "auxv")
        if self._traced.get(pid) == image:
            return
        maps = proc.read(pid, "maps")
        if self._record and self._record in maps:
            self._traced[pid] = image
            return
        at_work = self._has_driver(maps)
        if at_work or (OPENCL.has_loader(_files(maps)) and len(self.untraced) < _NAME_LIMIT):
            name = os.path.basename(proc.executable(pid))  # Its title is the program's to set, from its arguments.
            if proc.read(pid, "auxv") == image:  # Otherwise it ended meanwhile, and its maps were cut short.
                self.untraced[name] = at_work or self.untraced.get(name, False)
