"""Watch processes that are already running. They are only read."""

from __future__ import annotations

import time
from collections import Counter
from contextlib import suppress
from typing import Collection

from ..system import proc
from . import events
from .addresses import Code, runtimes_among
from .reading import Reading, Spent
from .threads import Threads

_HERTZ = 397
"""A prime, so that it keeps step with no frame rate."""


class Watch:
    def __init__(self, pids: Collection[int]) -> None:
        self._pids, self._threads = pids, Threads(pids)
        self._sampler: events.Sampler | None = None
        self._problem: str | None = None
        try:
            self._sampler = events.Sampler.of_all(_HERTZ)
        except OSError as error:
            self._problem = events.why_not(error)
        self._since = time.monotonic()

    def end(self) -> Reading:
        samples = self._sampler.take() if self._sampler else []
        # After a long wait for a sick driver, the buffers hold only the start.
        seconds = min(time.monotonic() - self._since, events.LONGEST / _HERTZ if self._sampler else float("inf"))
        if self._sampler:
            self._sampler.close()
        self._threads.look(self._pids)
        busy = [each for each in samples if each.pid in self._pids and each.ns / 1e9 <= self._since + seconds]
        code, arguments = {}, {}
        for pid in self._pids:
            with suppress(OSError):
                arguments[pid] = proc.arguments(pid)
        for pid in {each.pid for each in busy}:
            with suppress(OSError):
                code[pid] = Code.parse(proc.memory_map(pid))
        counts = Counter((each.pid, each.tid, code[each.pid].at(each.first)) for each in busy if each.pid in code)
        sampled = [Spent(self._threads.named(*key[:2]), key[2], count / _HERTZ) for key, count in counts.items()]
        spent = self._threads.spent() if self._problem else sampled
        runtimes = runtimes_among({each.library: each.thread.pid for each in spent}, lambda pid: proc.path(pid, "root"))
        return Reading(seconds, spent, arguments, self._threads.held_back(), self._problem, runtimes=runtimes)
