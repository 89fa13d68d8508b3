"""The process that stays beside a command: it enters the rehearsal, sets up the tracer, keeps time, and reports.

It runs under a keeper, which ends whatever the command leaves running.
"""

from __future__ import annotations

import os
import resource
import signal
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Callable, Iterable, Mapping, Sequence

from ..child.channel import Channel
from ..cpu.children import Watch
from ..errors import Refusal
from ..rehearsal import engines, entering, spare_home
from ..rehearsal.connections import Connections
from ..rehearsal.devices import TOOLS
from ..rehearsal.entering import Rehearsal
from ..subject.confinement import Confinement
from ..system import linux, proc
from ..trace.layout import Option
from ..trace.tracer import Installation, Tracer, pack
from ..trace.witness import Witness
from .command import Command

GRACE = 3.0
"""Seconds between SIGTERM and SIGKILL."""
FULL = 0.999
"""The share of a rehearsal's room at which its run is ended."""
_LAST_WORDS = 2.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.005, 0.05
_SPARE_HOME = f"{TOOLS}/home"


@dataclass(frozen=True)
class Conditions:
    """What is traced and hidden in one run."""

    tracer: Tracer
    options: Option = Option.NONE
    hidden: Sequence[str] = ()
    """The libraries to mask."""
    runtimes: Sequence[str] = ()
    """Libraries that show a process to be using OpenCL."""
    takes_away: bool = False
    """Whether the command is shown less of the GPU than there is, which it must not remember."""


def supervise(command: Command, conditions: Conditions, channel: Channel) -> None:
    if command.no_namespace and conditions.takes_away:
        channel.send(problem=command.no_namespace)
        return
    try:
        confinement = command.plan.copy.confinement() if command.plan.copy else None
        rehearsal = None if command.no_namespace else entering.enter(command.plan, conditions.hidden)
    except OSError as error:
        channel.send(problem=f"The command was not started, because its rehearsal could not be set up: {error}.")
        return
    installed = _install(command, conditions, channel, rehearsal)
    environment = {**command.environment, **(installed.variables(command.environment) if installed else {})}
    forgetful = bool(rehearsal and conditions.takes_away and not rehearsal.throws_away(environment.get("HOME", "/")))
    witness = Witness(installed.record_path if installed else None, conditions.runtimes)
    linux.prctl(linux.PR_SET_CHILD_SUBREAPER, 1)
    connections = Connections(rehearsal.sockets_of_host if rehearsal else ())
    cpu = Watch()
    child = _Child(lambda: _become(command, environment, confinement, forgetful, channel), connections, command.forks)
    used = [0.0]

    def may_go_on() -> bool:
        witness.look()
        cpu.note_work(installed.work_done() if installed else 0, witness.family)
        cpu.look(witness.family)
        engines.check_none_was_asked(connections.tried or ())
        used[0] = max(used[0], rehearsal.share_used() if rehearsal else 0)
        return used[0] < FULL

    since = time.monotonic()
    code = child.wait(command.limit, may_go_on)
    stopped, seconds = code is None, time.monotonic() - since
    may_go_on()
    reading = cpu.end()
    for number, patience in ((signal.SIGTERM, GRACE), (signal.SIGKILL, 1.0)):
        if code is None:
            child.signal(number, witness.family if command.forks else ())
            code = child.wait(patience)
    if not stopped and _some_outlive(witness, connections):
        channel.send(left_running={"at_work": witness.sees_a_driver()})
    if installed:
        channel.send(record=pack(installed.read()), untraced=witness.untraced)
    if rehearsal and not conditions.takes_away:
        with suppress(OSError):  # The later runs compile for themselves.
            rehearsal.keep_kernels(command.plan.room // 4)
    channel.send(reached=connections.tried, most_used=used[0], reading=reading.packed(), cpu_seconds=_cpu_seconds())
    channel.send(ended={"code": code, "timed_out": stopped and used[0] < FULL, "seconds": round(seconds, 3)})


def _become(
    command: Command, environment: Mapping[str, str], confinement: Confinement | None, forgetful: bool, channel: Channel
) -> None:
    """With `forgetful`, it gets stand-ins for its caches and settings."""
    if forgetful:
        os.mkdir(_SPARE_HOME, 0o700)
        os.chown(_SPARE_HOME, command.account.uid if command.account else -1, -1)
    proc.write("self", "oom_score_adj", "1000")  # Short of memory, the kernel ends it before any real work.
    copy = command.plan.copy
    if confinement and copy:
        copy.move_in(confinement)
        command.enter_folder()
    else:
        command.move_in()
    linux.prctl(linux.PR_SET_PDEATHSIG, signal.SIGKILL)  # A change of account would have cleared it.
    if forgetful:
        environment = {**environment, **spare_home.variables(environment, _SPARE_HOME)}
    if confinement and copy:
        copy.close_in(confinement)
    command.execute(channel, environment)


def _some_outlive(witness: Witness, connections: Connections) -> bool:
    """A helper, such as that of Python's multiprocessing, ends a moment after its parent."""
    deadline = time.monotonic() + _LAST_WORDS
    while True:
        alive = _has_children()
        witness.look()
        if not (alive or witness.family) or time.monotonic() >= deadline:
            return bool(alive or witness.family)
        connections.wait(_FIRST_PAUSE)


def _install(
    command: Command, conditions: Conditions, channel: Channel, rehearsal: Rehearsal | None
) -> Installation | None:
    """In a rehearsal, the library loads even where /tmp is noexec, and any account of the command may record."""
    folder = TOOLS if rehearsal else channel.scratch
    if not conditions.tracer.library:
        return None
    if not folder:
        channel.send(not_installed="no temporary folder can be written")
        return None
    try:
        installed = Installation(conditions.tracer, folder, conditions.options)
        if rehearsal:
            installed.open_to_all()
        elif command.account:
            os.chmod(folder, 0o711)
            os.chown(installed.record_path, command.account.uid, -1)
    except OSError as error:
        channel.send(not_installed=f"it cannot be put in {folder}: {error.strerror}")
        return None
    return installed


class _Child:
    """The command as a child of this process."""

    def __init__(self, become: Callable[[], None], connections: Connections, forks: bool) -> None:
        """One that `forks` and succeeds goes on in its daemon, and ends with the last of its processes."""
        self._connections, self._forks = connections, forks
        self._pid = os.fork()
        if self._pid == 0:
            os.setsid()
            connections.report()
            try:
                become()
            except OSError as error:  # Its exit code would pass for the command's.
                raise Refusal(f"The command's process could not be set up: {error.strerror}.") from None
            os._exit(0)
        connections.listen()

    def wait(self, seconds: float, may_go_on: Callable[[], bool] = lambda: True) -> int | None:
        """The exit code, or minus the signal; None if the process outlasts the time, or may not go on."""
        deadline, pause = time.monotonic() + seconds, _FIRST_PAUSE
        while True:
            ended, status = os.waitpid(-1, os.WNOHANG)
            code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
            if ended == self._pid and (code or not self._forks):
                return code
            if ended and self._forks and not proc.children(os.getpid()):
                return code
            if not ended:
                if time.monotonic() >= deadline or not may_go_on():
                    return None
                self._connections.wait(pause)
                pause = min(pause * 1.02, _LONGEST_PAUSE)

    def signal(self, number: int, daemons: Iterable[int]) -> None:
        for target in (-self._pid, *daemons):
            with suppress(OSError):
                os.kill(target, number)


def _cpu_seconds() -> float:
    """Of all the command's processes that have ended."""
    _has_children()
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def _has_children() -> bool:
    """Living ones. The dead are collected."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True
