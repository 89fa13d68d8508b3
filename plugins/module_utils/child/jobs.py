"""Run work in child processes, side by side, within limits of time and memory."""

from __future__ import annotations

import os
import select
import shutil
import signal
import socket
import tempfile
import time
from collections import deque
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Callable, Iterator, Sequence

from ..errors import Refusal
from . import keeper
from .channel import Channel, decode

SIDE_BY_SIDE = 16
ANSWER_LIMIT = 4 << 20
OUTPUT_TAIL = 4096
_CHUNK = 1 << 16
_width = ContextVar("width", default=SIDE_BY_SIDE)


@dataclass(frozen=True)
class Job:
    work: keeper.Work
    timeout: float
    grace: float = 0.5
    """Seconds between SIGTERM and SIGKILL."""
    watch: Callable[[bytes], None] | None = None
    """Sees all the output, of which only the end is kept."""
    scratch: bool = True
    """Whether it gets a temporary folder on the host."""


@dataclass(frozen=True)
class Outcome:
    messages: list[dict[str, Any]]
    output: str
    """The end of standard output and standard error."""
    code: int | None
    """The exit code, or minus the signal; None if the child could not be collected."""
    timed_out: bool
    seconds: float

    def all(self, key: str) -> list[Any]:
        return [message[key] for message in self.messages if key in message]

    def get(self, key: str) -> Any:
        return next(iter(self.all(key)), None)

    def raise_refusal(self) -> None:
        """Pass on a Refusal that the child raised."""
        if self.get("refusal"):
            raise Refusal(self.get("refusal"))

    @property
    def ending(self) -> str:
        """How the child ended, to follow "it" in a sentence."""
        if self.timed_out:
            return "ran into the time limit"
        if self.code is None:
            return "was lost"
        if self.code >= 0:
            return f"exited with code {self.code}"
        return f"was killed by signal {-self.code} ({signal.strsignal(-self.code)})"


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """For a caller that has room for few processes, or little memory."""
    token = _width.set(1)
    try:
        yield
    finally:
        _width.reset(token)


def run(job: Job) -> Outcome:
    return run_all([job])[0]


def run_all(jobs: Sequence[Job]) -> list[Outcome]:
    return Batch(jobs).outcomes()


class Batch:
    """Jobs that start at once, each under its own keeper, while the caller does something else."""

    def __init__(self, jobs: Sequence[Job] = ()) -> None:
        self._jobs: list[Job] = []
        self._waiting: deque[int] = deque()
        self._running: dict[int, _Running] = {}
        self.add(jobs)

    def add(self, jobs: Sequence[Job]) -> None:
        self._waiting.extend(range(len(self._jobs), len(self._jobs) + len(jobs)))
        self._jobs += jobs
        if _width.get() > 1:  # Otherwise the caller's own work comes first.
            self._start()

    def outcomes(self) -> list[Outcome]:
        """In the order of the jobs.

        A job for which the system has no process to spare is tried again alone. It never counts as one that failed.
        """
        outcomes = self._wait()
        for index, job in enumerate(self._jobs):
            if outcomes[index].get("unstarted"):
                outcomes[index] = Batch([job])._wait()[0]
            reason = outcomes[index].get("unstarted")
            if reason:
                raise Refusal(
                    f"No child process could be started ({reason}), so nothing is known. Raise the limit on tasks."
                )
        return outcomes

    def _start(self) -> None:
        while self._waiting and len(self._running) < _width.get():
            index = self._waiting.popleft()
            self._running[index] = _Running(self._jobs[index])

    def _wait(self) -> list[Outcome]:
        running, outcomes = self._running, {}
        for child in running.values():
            child.start_clock()  # Until now, it may have waited for its pipes to be read.
        while self._waiting or running:
            self._start()
            descriptors = [descriptor for child in running.values() for descriptor in child.open]
            patience = min(child.deadline for child in running.values()) - time.monotonic()
            ready = select.select(descriptors, [], [], max(patience, 0))[0]
            for index, child in list(running.items()):
                if not child.advance(ready):
                    outcomes[index] = running.pop(index).finish()
        return [outcomes[index] for index in range(len(self._jobs))]


def _scratch() -> str | None:
    try:
        return tempfile.mkdtemp(prefix="gpuhost-opencl-")
    except OSError:
        return None


class _Running:
    """The module's side of one job."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._lifeline, far_end = socket.socketpair()
        self._answers, answers_end = os.pipe()
        self._output, output_end = os.pipe()
        self._scratch = _scratch() if job.scratch else None
        self._started = time.monotonic()
        try:
            self._keeper: int | None = os.fork()
        except OSError as error:
            self._keeper = None
            Channel(answers_end, None).send(unstarted=error.strerror)
        if self._keeper == 0:
            keeper.keep(job.work, Channel(answers_end, self._scratch), output_end, far_end.fileno(), job.grace)
        far_end.close()
        os.close(answers_end)
        os.close(output_end)
        self._received = {source: bytearray() for source in (self._answers, self._output, self._lifeline.fileno())}
        self._timed_out = False
        self.open = set(self._received)
        self.start_clock()

    def start_clock(self) -> None:
        self.deadline = time.monotonic() + self._job.timeout

    def advance(self, ready: Sequence[int]) -> bool:
        """Take what has arrived and enforce the time limit. False once there is nothing more to wait for."""
        keeper_was_there = self._lifeline.fileno() in self.open
        arrived = self.open.intersection(ready)
        for source in arrived:
            self._read(source)
        now = time.monotonic()
        if self._lifeline.fileno() not in self.open:
            # Only a process that nothing could kill holds the pipes now: drain them, but do not wait for it.
            if keeper_was_there:
                self.deadline = now + keeper.KILL_WAIT
            return bool(self.open) and now < self.deadline
        if now < self.deadline:
            return True
        if self._timed_out:
            return False
        self._timed_out = True
        self._lifeline.shutdown(socket.SHUT_WR)
        self.deadline = now + self._job.grace + 2 * keeper.KILL_WAIT
        return True

    def _read(self, source: int) -> None:
        data = os.read(source, _CHUNK)
        received = self._received[source]
        if not data:
            self.open.remove(source)
        elif source == self._output:
            if self._job.watch:
                self._job.watch(data)
            received += data
            del received[:-OUTPUT_TAIL]
        elif len(received) < ANSWER_LIMIT:
            received += data

    def finish(self) -> Outcome:
        if self._keeper is not None:
            with suppress(ProcessLookupError):
                os.kill(self._keeper, signal.SIGKILL)
            os.waitpid(self._keeper, 0)
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)
        code = self._received[self._lifeline.fileno()]
        self._lifeline.close()
        os.close(self._answers)
        os.close(self._output)
        return Outcome(
            messages=decode(bytes(self._received[self._answers])),
            output=self._received[self._output].decode(errors="replace"),
            code=int(code) if code else None,
            timed_out=self._timed_out,
            seconds=round(time.monotonic() - self._started, 3),
        )
