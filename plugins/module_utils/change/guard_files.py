"""The guard's files on a host: where they are, what they say now, and the steps to what they should say."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from functools import partial
from typing import Iterator, Mapping, Sequence

from ..errors import Refusal
from ..model.config_file import GUARD_POLICY as POLICY
from ..model.config_file import ConfigFile
from ..model.guard import DROP_IN
from ..model.guard import PROGRAM as PROGRAM
from ..system import atomic, systemd
from .configuration import read_files
from .steps import Action, ChangeFile, Step, run_command

_NAME = "gpuhost-opencl-guard"
TIMER_NAME = f"{_NAME}.timer"
TIMER = f"{systemd.UNIT_FOLDER}/{TIMER_NAME}"
TIMER_SERVICE = f"{systemd.UNIT_FOLDER}/{_NAME}.service"
TIMER_START = f"{systemd.UNIT_FOLDER}/timers.target.d/{_NAME}.conf"
_PROGRAM_LIMIT = 16 << 20
_PURPOSES = {
    PROGRAM: ("install the guard", "remove the guard"),
    POLICY: ("give the guard its settings", "drop the guard's settings"),
    **dict.fromkeys((TIMER, TIMER_SERVICE, TIMER_START), ("write metrics regularly", "stop the timer and its metrics")),
}


def drop_in(unit: str) -> str:
    return f"{systemd.UNIT_FOLDER}/{unit}.d/{DROP_IN}"


def _unit_of(path: str) -> str | None:
    unit = os.path.basename(os.path.dirname(path))[: -len(".d")]
    return unit if unit.endswith(".service") and path == drop_in(unit) else None


def guarded_units(files: Mapping[str, bytes]) -> list[str]:
    return sorted(filter(None, map(_unit_of, files)))


def metrics_file(files: Mapping[str, bytes]) -> str | None:
    named = re.search(r'--metrics "(.*)"', os.fsdecode(files.get(TIMER_SERVICE, b"")))
    return named[1] if named else None


@dataclass(frozen=True)
class GuardState:
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    has_metrics: bool = False
    systemd_runs: bool = True
    timer_is_active: bool = False
    loaded: Sequence[str] = ()
    """The services that systemd has in memory with the guard. It keeps them so until it is reloaded."""
    loaded_without: Sequence[str] = ()
    """Those that it has in memory without."""

    def awaiting_reload(self, units: Sequence[str]) -> list[str]:
        """A template stands for its instances."""
        return [name for name in self.loaded_without if {name, systemd.template_of(name)}.intersection(units)]


def observe() -> GuardState:
    files = read_files([PROGRAM, POLICY, TIMER, TIMER_SERVICE, TIMER_START, drop_in("*.service")], _PROGRAM_LIMIT)
    running = systemd.is_running()
    before_start = systemd.loaded_services("ExecStartPre") if running else {}
    return GuardState(
        files=files,
        has_metrics=os.path.exists(metrics_file(files) or ""),
        systemd_runs=running,
        timer_is_active=running and systemd.is_active(TIMER_NAME),
        loaded=sorted(name for name, commands in before_start.items() if PROGRAM in commands),
        loaded_without=sorted(name for name, commands in before_start.items() if PROGRAM not in commands),
    )


def stop_timer(state: GuardState, wanted: Mapping[str, bytes]) -> Iterator[Step]:
    if state.timer_is_active and TIMER not in wanted:
        yield run_command(f"stop {TIMER_NAME}", ("systemctl", "stop", TIMER_NAME, os.path.basename(TIMER_SERVICE)))


def remove_old_metrics(state: GuardState, wanted: Mapping[str, bytes]) -> Iterator[Step]:
    """Metrics that nothing refreshes would go on saying that all is well."""
    old = metrics_file(state.files)
    if old and state.has_metrics and old != metrics_file(wanted):
        yield Action(f"remove {old}, which nothing will refresh", partial(atomic.remove, old))


def _purposes(path: str) -> tuple[str, str]:
    """Of writing the file, and of removing it."""
    return _PURPOSES.get(path) or (f"guard {_unit_of(path)}", f"stop guarding {_unit_of(path)}")


def losses(state: GuardState, wanted: Mapping[str, bytes]) -> list[str]:
    """What goes, in words."""
    names = {TIMER: "the timer and its metrics", POLICY: "its settings", PROGRAM: "the program"}
    units = [f"the guard of {unit}" for unit in guarded_units(state.files) if drop_in(unit) not in wanted]
    return [*units, *(name for path, name in names.items() if path in state.files and path not in wanted)]


def plan_guard(state: GuardState, wanted: Mapping[str, bytes], reload: bool) -> Iterator[Step]:
    """The program is written first and removed last, so that no unit ever names a missing one."""
    if PROGRAM in state.files and PROGRAM not in wanted and state.loaded and not reload:
        raise Refusal(
            f"Removing the guard from {', '.join(state.loaded)} needs a daemon-reload. Set opencl_guard_reload=true."
        )

    def change(path: str) -> ChangeFile:
        file = ConfigFile(path, wanted.get(path), 0o755 if path == PROGRAM else 0o644)
        return ChangeFile(file, state.files.get(path), _purposes(path)[path not in wanted])

    changed = (path for path in wanted if wanted[path] != state.files.get(path))
    written = sorted(changed, key=lambda path: (path != PROGRAM, path != POLICY))
    removed = [path for path in state.files if path not in wanted and path != PROGRAM]
    yield from stop_timer(state, wanted)
    yield from map(change, [*written, *removed])
    units = guarded_units(wanted)
    lingering = [name for name in state.loaded if not {name, systemd.template_of(name)}.intersection(units)]
    outdated = {*written, *removed} - {PROGRAM, POLICY} or state.awaiting_reload(units) or lingering
    if reload and state.systemd_runs and outdated:
        yield run_command("reload systemd", ("systemctl", "daemon-reload"))
    yield from remove_old_metrics(state, wanted)
    if PROGRAM in state.files and PROGRAM not in wanted:
        yield change(PROGRAM)
    if TIMER in wanted and state.systemd_runs and not state.timer_is_active:
        yield run_command(f"start {TIMER_NAME}", ("systemctl", "start", TIMER_NAME))
