"""The time of each thread, from /proc, which every account may read."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from typing import Iterable, Iterator, NamedTuple

from ..system import proc
from .reading import KERNEL, UNSAMPLED, Spent, Thread

_ALWAYS = 0.9
"""The share of the time from which a thread that ran, or waited for a CPU, has never slept."""


class Times(NamedTuple):
    """In seconds."""

    name: str
    at: float
    user: float = 0
    system: float = 0
    ran: float = 0
    queued: float = 0


def _read(pid: int, tid: int) -> Times:
    head, _bracket, rest = proc.read(pid, f"task/{tid}/stat").rpartition(b")")
    user, system = (int(each) / os.sysconf("SC_CLK_TCK") for each in rest.split()[11:13])
    ran = queued = 0.0
    with suppress(FileNotFoundError):  # This kernel does not keep them.
        ran, queued = (int(each) / 1e9 for each in proc.read(pid, f"task/{tid}/schedstat").split()[:2])
    return Times(head.partition(b"(")[2].decode(errors="replace"), time.monotonic(), user, system, ran, queued)


class Threads:
    """A thread that ends between two looks takes the time since the first of them along."""

    def __init__(self, pids: Iterable[int]) -> None:
        self._since = time.monotonic()
        self._last: dict[tuple[int, int], Times] = {}
        self.look(pids)
        self._first = dict(self._last)

    def look(self, pids: Iterable[int]) -> None:
        for pid in pids:
            with suppress(OSError):
                for tid in proc.threads(pid):
                    with suppress(OSError, ValueError):  # It has ended.
                        self._last[pid, tid] = _read(pid, tid)

    def named(self, pid: int, tid: int) -> Thread:
        return Thread(pid, tid, self._last[pid, tid].name if (pid, tid) in self._last else "")

    def _grown(self) -> Iterator[tuple[Thread, Times]]:
        for key, last in self._last.items():
            first = self._first.get(key, Times("", self._since))
            grown = (now - then for now, then in zip(last[1:], first[1:]))
            yield self.named(*key), Times(last.name, *grown)

    def spent(self) -> list[Spent]:
        return [
            Spent(thread, library, seconds)
            for thread, times in self._grown()
            for library, seconds in ((UNSAMPLED, times.user), (KERNEL, times.system))
            if seconds > 0
        ]

    def held_back(self) -> dict[int, float]:
        found: dict[int, float] = {}
        for thread, times in self._grown():
            if times.ran > 0 and times.ran + times.queued >= _ALWAYS * times.at:
                found[thread.pid] = max(found.get(thread.pid, 1), 1 + times.queued / times.ran)
        return found
