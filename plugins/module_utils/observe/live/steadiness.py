"""Whether a workload keeps restarting, or stands still because it was stopped or frozen."""

from __future__ import annotations

import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Iterator, Sequence

from ...model.workload import CONTAINER, FROZEN, POD, RESTARTING, STOPPED, UNIT, Owner, Workload
from ...subject import owners
from ...system import files, proc, systemd
from . import supervisord

_RECENT, _YOUNG, _SLACK = 600, 60, 5
"""Seconds."""
_TIMES_KEPT = 5
_READINGS, _BETWEEN_READINGS = 5, 0.07
_CONTROL_GROUPS = "/sys/fs/cgroup"


@dataclass(frozen=True)
class Restarts:
    """Those that its manager made because it had ended. One by hand sets the count back."""

    count: int
    age: float
    """Seconds since the last."""
    earlier: Sequence[float] = ()
    """Seconds since each of the last few, the latest first. Empty where the manager does not tell."""
    by: str = "It was restarted"

    @classmethod
    def at(cls, earlier: Sequence[float], by: str) -> Restarts:
        return cls(len(earlier), min(earlier, default=0), sorted(earlier)[:_TIMES_KEPT], by)

    @property
    def go_on(self) -> bool:
        """A burst is over once a run has lasted twice as long as any in it."""
        if not self.earlier:
            return self.count >= 3 and self.age < _YOUNG
        recent = [each for each in self.earlier if each < _RECENT]
        gaps = [older - newer for newer, older in zip(recent, recent[1:])]
        return bool(gaps) and recent[0] < 2 * max(gaps) + _SLACK


def added(workload: Workload, pids: Sequence[int]) -> Workload:
    """`pids` are all its processes, where the workload names only those that use a GPU."""
    looping = next((each for each in _restarts(workload, pids) if each.go_on), None)
    stopped = _stopped(workload.pids)
    if stopped:
        how, evidence = STOPPED, f"A signal has stopped its process {', '.join(map(str, stopped))}."
    elif any(map(_is_frozen, workload.pids)):
        how, evidence = FROZEN, "Its control group is frozen."
    elif looping:
        how, evidence = RESTARTING, f"{looping.by} {looping.count} times, last {looping.age:.0f} s ago."
    else:
        return workload
    return replace(workload, unstable=how, evidence=[*workload.evidence, evidence])


def _restarts(workload: Workload, pids: Sequence[int]) -> Iterator[Restarts]:
    """By each unit, container and supervisord that it runs under. Nothing counts those of any other process."""
    ages: dict[Owner, float] = {workload.owner: 0} if workload.service else {}
    if workload.kind == UNIT and (of_account := re.match(r"user@([0-9]+)\.service/", workload.name)):
        ages = {Owner(UNIT, workload.name, uid=int(of_account[1])): 0}  # Between two runs it has no process.
    for pid in () if ages else pids:
        with suppress(OSError):
            owner = owners.of_process(pid)
            ages[owner] = max(ages.get(owner, 0), time.time() - proc.start_time(proc.stat(pid).started))
    for owner, age in ages.items():
        if owner.kind == UNIT and owner.uid is None:
            yield from _of_unit(owner.name)
        elif owner.kind == UNIT and age < _RECENT:
            times = systemd.restart_times(owner.name.rpartition("/")[2], _TIMES_KEPT, owner.uid)
            yield Restarts.at([time.time() - each for each in times], "Its account's systemd restarted it")
        elif owner.kind in (CONTAINER, POD) and age < _YOUNG:
            yield Restarts(owners.restarts(owner), age)
    for deaths in supervisord.deaths(workload.pids, _RECENT):
        yield Restarts.at(deaths, "supervisord's log says that it died")


def _of_unit(name: str) -> Iterator[Restarts]:
    shown = systemd.show(name, "NRestarts", "ActiveState", "InactiveExitTimestampMonotonic")
    count = int(shown["NRestarts"] or 0)
    if count > 1 and shown["ActiveState"] not in ("inactive", "failed"):
        earlier = sorted(time.time() - each for each in systemd.restart_times(name, min(count, _TIMES_KEPT)))
        age = time.monotonic() - int(shown["InactiveExitTimestampMonotonic"] or 0) / 1e6
        yield Restarts(count, age, earlier)


def _stopped(pids: Sequence[int]) -> list[int]:
    """A limiter such as cpulimit stops a process many times a second, and it works in between."""
    first = still = {pid: ticks for pid in pids for ticks in [_ticks_if_stopped(pid)] if ticks is not None}
    for _reading in range(_READINGS):
        time.sleep(_BETWEEN_READINGS if still else 0)
        still = {pid: ticks for pid, ticks in still.items() if _ticks_if_stopped(pid) == first[pid]}
    return sorted(still)


def _ticks_if_stopped(pid: int) -> int | None:
    with suppress(OSError):
        return proc.stat(pid).cpu_ticks if proc.status(pid).get("State", [])[:1] == ["T"] else None
    return None


def _is_frozen(pid: int) -> bool:
    """As by `docker pause` or `systemctl freeze`, under either version of control groups."""
    try:
        groups = proc.control_groups(pid)
    except OSError:
        return False
    events = files.read_text(os.path.join(_CONTROL_GROUPS + groups.get("", "/"), "cgroup.events"))
    state = files.read_text(os.path.join(f"{_CONTROL_GROUPS}/freezer{groups.get('freezer', '/')}", "freezer.state"))
    return "frozen 1" in events or state == "FROZEN"
