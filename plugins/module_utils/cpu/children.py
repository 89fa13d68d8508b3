"""Watch a command from its start to its end, and leave its start-up out."""

from __future__ import annotations

import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Collection, Iterator, Mapping, NamedTuple, Sequence

from ..model.cpu import DRIVER
from ..system import proc
from . import events, libraries
from .addresses import Code, runtimes_among
from .events import Event
from .reading import GENERATED, Reading, Spent, Thread
from .threads import Threads

_HERTZ = 199
_SLICE = 0.05
"""Seconds. Samples are added up as they come, so that a long run takes little memory."""
_THREADS_EVERY, _STRETCH = 0.25, 0.5
_LONGEST_WORD, _MOST_WORDS = 2000, 200
_RESTING = 0.75
"""The share of a run, at its end, in which a GPU that gets no work counts as resting."""
_SETTLING, _LONGEST_PRELUDE = 0.5, 2.0


class Slice(NamedTuple):
    at: float
    pid: int
    tid: int
    library: str


@dataclass(frozen=True)
class StartUp:
    """It lasts until a GPU gets its first work, but not for long after the last library was loaded.

    Later, a library still needs a moment to start its threads, and an interpreter to import a module.
    """

    first_work: float
    loads: Mapping[int, Sequence[tuple[float, str]]] = field(default_factory=dict)
    """When each process loaded each of its files."""

    def covers(self, piece: Slice) -> bool:
        ages = [(piece.at - at, path) for at, path in self.loads.get(piece.pid, ())]
        role = libraries.role(piece.library)
        if piece.at < self.first_work:
            return role not in libraries.WORK or any(-_SLICE <= age < _LONGEST_PRELUDE for age, _path in ages)
        near = [path for age, path in ages if abs(age) < _SETTLING]
        return (role == libraries.FRAMEWORK and bool(near)) or (role in libraries.WORK and piece.library in near)


class Watch:
    """Made by the process that starts the command, before it does."""

    def __init__(self) -> None:
        self._sampler: events.Sampler | None = None
        self._problem: str | None = None
        try:
            self._sampler = events.Sampler.of_children(_HERTZ)
        except OSError as error:
            self._problem = events.why_not(error)
        self._since = self._looked = time.monotonic()
        self._first_work: float | None = None
        self._done, self._last_work = 0, 0.0
        self._threads = Threads(())
        self._code: dict[int, Code] = {}
        self._names: dict[int, str] = {}
        self._arguments: dict[int, Sequence[str]] = {}
        self._loads: dict[int, list[tuple[float, str]]] = {}
        self._counts: Counter[Slice] = Counter()

    def note_work(self, done: int, pids: Collection[int]) -> None:
        """`done` is how many kernels and frames the command has had so far."""
        if done != self._done:
            self._done, self._last_work = done, time.monotonic()
        if done and self._first_work is None:
            self._first_work, self._threads = self._last_work, Threads(pids)

    def look(self, pids: Collection[int]) -> None:
        for event in self._sampler.take() if self._sampler else ():
            self._note(event)
        for pid in (pid for pid in pids if not (self._sampler and self._arguments.get(pid))):
            with suppress(OSError):
                self._arguments[pid] = [word[:_LONGEST_WORD] for word in proc.arguments(pid)[:_MOST_WORDS]]
        if time.monotonic() - self._looked >= _THREADS_EVERY:
            self._threads.look(pids)
            self._looked = time.monotonic()

    def _note(self, event: Event) -> None:
        pid, at = event.pid, event.ns / 1e9
        if event.kind == events.FORKED:
            self._names[event.tid] = self._names.get(event.second, "")
            if pid != event.first:
                self._code[pid] = Code(self._code.get(event.first, Code()).spans)
        elif event.kind == events.NAMED:
            self._names[event.tid] = event.text
            if event.first:
                self._code[pid], self._arguments[pid] = Code(), ()
        elif event.kind == events.MAPPED:
            name = self._code.setdefault(pid, Code()).add(event.first, event.first + event.second, event.text)
            if name != GENERATED:
                self._loads.setdefault(pid, []).append((at, name))
        elif event.kind == events.SAMPLE and pid in self._code:
            self._counts[Slice(at - at % _SLICE, pid, event.tid, self._code[pid].at(event.first))] += 1

    def end(self) -> Reading:
        """Of a command that gave a GPU no work, only what follows the loading of its libraries counts."""
        self.look(())
        now, last_load = time.monotonic(), max((at for each in self._loads.values() for at, _ in each), default=0)
        start = self._first_work or min(max(last_load, self._since), self._since + _LONGEST_PRELUDE)
        kept = list(self._after(StartUp(start, self._loads)))
        seconds = max(now - min([start, *(piece.at for piece, _count in kept)]), _SLICE)
        runtimes = runtimes_among({piece.library: piece.pid for piece, _count in kept}, lambda _pid: "")
        spent = self._threads.spent() if self._problem else self._added_up(kept, runtimes)
        rested = bool(self._done) and now - self._last_work > max(_RESTING * seconds, 1)
        return Reading(seconds, spent, self._arguments, self._threads.held_back(), self._problem, rested, runtimes)

    def _added_up(self, kept: Sequence[tuple[Slice, int]], runtimes: Collection[str]) -> list[Spent]:
        feeding = {
            (piece.tid, piece.at // _STRETCH)
            for piece, _count in kept
            if piece.library in runtimes or libraries.role(piece.library) == DRIVER
        }
        total: Counter[tuple[Thread, str, bool]] = Counter()
        for piece, count in kept:
            thread = Thread(piece.pid, piece.tid, self._names.get(piece.tid, ""))
            total[thread, piece.library, (piece.tid, piece.at // _STRETCH) in feeding] += count
        return [Spent(thread, library, count / _HERTZ, near) for (thread, library, near), count in total.items()]

    def _after(self, start_up: StartUp) -> Iterator[tuple[Slice, int]]:
        covered: dict[Slice, bool] = {}
        for piece, count in self._counts.items():
            any_thread = piece._replace(tid=0)
            if any_thread not in covered:
                covered[any_thread] = start_up.covers(any_thread)
            if not covered[any_thread]:
                yield piece, count
