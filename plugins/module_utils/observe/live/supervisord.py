"""When supervisord found one of its programs dead. It counts that nowhere but in its log."""

from __future__ import annotations

import os
import re
import time
from contextlib import suppress
from datetime import datetime
from typing import Iterator, Sequence

from ...system import files, proc

_NAME = "SUPERVISOR_PROCESS_NAME"
_LINE = re.compile(r"^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3}) [A-Z]{4} (.*)$", re.MULTILINE)
_TAIL = 1 << 18


def parse_deaths(log: str, name: str) -> list[float]:
    """Seconds before its last start, the latest first. A stop by hand, or a new supervisord, sets them back.

    An exit that its `exitcodes` expect is the end of a job. The log's time zone is not known, and does not matter so.
    """
    deaths: list[datetime] = []
    found: list[float] = []
    for stamp, message in _LINE.findall(log):
        with suppress(ValueError):
            moment = datetime.fromisoformat(stamp.replace(",", "."))
            if message.startswith((f"stopped: {name} (", "supervisord started")):
                deaths = []
            elif message.startswith(f"exited: {name} (") and message.endswith("; not expected)"):
                deaths.append(moment)
            elif message.startswith(f"spawned: '{name}' "):
                found = [(moment - each).total_seconds() for each in reversed(deaths)]
    return found


def _logs(pid: int) -> Iterator[str]:
    """The ends of the files that it has open, wherever its mounts put them."""
    for number in proc.descriptors(pid):
        with suppress(OSError), files.open_regular(proc.path(pid, f"fd/{number}")) as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL))
            yield file.read(_TAIL).decode(errors="replace")


def _program(pid: int) -> tuple[str, int, int] | None:
    """The program that this process belongs to: its name, when it was started, and the pid of its supervisord."""
    with suppress(OSError):
        if name := proc.environment(pid).get(_NAME):
            own = proc.stat(pid)
            while proc.environment(own.parent).get(_NAME) == name:
                own = proc.stat(own.parent)
            return name, own.started, own.parent
    return None


def deaths(pids: Sequence[int], within: float) -> Iterator[list[float]]:
    """For each of their programs that was started within this time, the seconds since each of its deaths."""
    for name, started, supervisor in dict.fromkeys(filter(None, map(_program, pids))):
        age = time.time() - proc.start_time(started)
        with suppress(OSError):
            told = (parse_deaths(log, name) for log in (_logs(supervisor) if age < within else ()))
            yield [age + each for each in next(filter(None, told), [])]
