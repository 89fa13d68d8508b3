"""Install the guard: one program that holds the audit's code, drop-ins for services, and a timer."""

from __future__ import annotations

import math
import os
import re
from dataclasses import dataclass, field
from typing import Any, Callable, Mapping, Sequence

from ..change import guard_files, leftovers
from ..change.execution import Executor, Progress
from ..change.guard_files import PROGRAM, TIMER, TIMER_NAME, TIMER_SERVICE, TIMER_START
from ..child import jobs
from ..child.channel import Channel
from ..child.identity import Account
from ..errors import Refusal
from ..model.config_file import MANAGED
from ..model.guard import DROP_IN, ENFORCE, WAIT, Guarded, Play
from ..model.workload import Declaration
from ..observe import guarding
from ..parsers import workloads
from ..subject import unit_files, wrappers
from ..subject.service import Service
from ..system import systemd
from ..vendors import planning
from . import containers, policy, program, trial

_TIME_TO_CHECK, _LONGEST_WAIT = 30, 3600

# Each setting that can keep a program from running, with those that let it run again.
_BARRIERS = {
    "InaccessiblePaths": (),
    "NoExecPaths": ("ExecPaths",),
    "TemporaryFileSystem": ("BindPaths", "BindReadOnlyPaths"),
}


@dataclass(frozen=True)
class Guard:
    """The options of the module opencl_guard."""

    state: str = "present"
    vendors: Sequence[str] = ("auto",)
    units: Sequence[Any] = ()
    exclusive: bool = False
    mode: str = ENFORCE
    wait: float = WAIT
    expect: Mapping[str, Any] | None = None
    strict: bool = False
    waivers: Sequence[Mapping[str, Any]] = ()
    workloads: object = None
    metrics_dir: str | None = None
    user: str = "root"
    interval: str = "10min"
    reload: bool = False

    @property
    def arguments(self) -> str:
        return f"--vendors {','.join(planning.parse(self.vendors))}{' --strict' if self.strict else ''}"

    @property
    def means_opencl(self) -> bool:
        return planning.NONE not in planning.parse(self.vendors)

    @property
    def services(self) -> list[str]:
        named = workloads.services(self.units, "units")
        return list(dict.fromkeys(systemd.service_name(each) for each in named if "=" not in each))

    @property
    def watched(self) -> list[Declaration]:
        """The containers among the units."""
        return workloads.parse([each for each in workloads.services(self.units, "units") if "=" in each], "units")


@dataclass
class GuardProgress(Progress):
    removed: list[str] = field(default_factory=list)
    needs: dict[str, Sequence[str]] = field(default_factory=dict)
    held_back: list[str] = field(default_factory=list)


def _depth(service: Service, key: str, program: str) -> int:
    """The length of the setting's closest folder above the program, or -1."""
    folders = " ".join(service.values(key)).split()
    plain = (folder.strip("\"'").lstrip("-+").partition(":")[0].rstrip("/") for folder in folders)
    return max((len(folder) for folder in plain if f"{program}/".startswith(f"{folder}/")), default=-1)


def check_guardable(service: Service) -> None:
    """Where the guard could not run, it would stop every start. Where it ran as root, it would vouch for too much."""
    name = service.name
    for key in ("PermissionsStartOnly", "RootDirectoryStartOnly"):
        if service.is_on(key):
            raise Refusal(
                f"{name} has {key}=yes, so the guard would not see what the service sees. "
                "Remove that, and put a + before the commands that need it."
            )
    containers.check_runs_no_container(service)
    if service.has_own_root:
        raise Refusal(f"{name} has a root folder of its own, where the guard cannot run. Declare it as a workload.")
    for key, exceptions in _BARRIERS.items():
        for path in (PROGRAM, "/usr/bin/python3"):
            if _depth(service, key, path) > max((_depth(service, each, path) for each in exceptions), default=-1):
                raise Refusal(f"{name} has {key}=, which keeps it from running {path}. Allow that, to guard it.")


def _refuse(problem: str) -> None:
    raise Refusal(problem)


def _drop_in(name: str, guard: Guard, lacking: Callable[[str], None]) -> str:
    """A misspelt name would leave the real service unguarded."""
    if systemd.is_installed(name):
        check_guardable(Service(name).with_settings())
    else:
        lacking(f"There is no unit {name!r} on this host.")
    service, seconds = unit_files.read(name, without=[DROP_IN]), math.ceil(guard.wait) + _TIME_TO_CHECK
    unit = name.replace("@.", "@%i.").replace("\\", "\\\\")
    lines = ["[Service]", f"ExecStartPre={wrappers.privileges(service)}{PROGRAM} {guard.arguments} --unit {unit}"]
    lines += [f"TimeoutStartSec={seconds}"] if unit_files.start_timeout(service) < seconds else []
    return "".join(f"{line}\n" for line in lines)


def _can_write(account: Account, folder: str) -> bool:
    def attempt(_channel: Channel) -> None:
        account.assume()
        os._exit(not os.access(folder, os.W_OK | os.X_OK))

    return os.geteuid() != 0 or jobs.run(jobs.Job(attempt, 10)).code == 0


def _timer(guard: Guard, command: str, folder: str, lacking: Callable[[str], None]) -> dict[str, str]:
    interval, user = guard.interval.strip().lower(), guard.user
    if not re.fullmatch(r"/[\w/. +-]+", folder):
        raise Refusal(f"The metrics folder {folder!r} must exist, and have a plain, absolute path.")
    try:
        account = Account.look_up(user)
        user = account.name
        if not os.path.isdir(folder):
            raise Refusal(f"The metrics folder {folder!r} must exist.")
        if not _can_write(account, folder):
            raise Refusal(f"{user} cannot write to {folder}, so the timer could export nothing.")
    except Refusal as refusal:
        lacking(str(refusal))
    if not re.fullmatch(r"(\d+ ?(s|m|min|h|d) ?)+", interval) or not re.search("[1-9]", interval):
        raise Refusal(f"The interval must be a time such as 90s, 10min or 1h, not {guard.interval!r}.")
    return {
        TIMER_SERVICE: "[Unit]\nDescription=Check OpenCL\nStartLimitIntervalSec=0\n\n[Service]\nType=oneshot\n"
        f'User={user}\nExecStart={command} --metrics "{folder}/opencl_guard.prom"\n',
        TIMER: "[Unit]\nDescription=Check OpenCL regularly\n\n[Timer]\n"
        f"OnActiveSec=1s\nOnUnitInactiveSec={interval}\nAccuracySec=1s\n",
        TIMER_START: f"[Unit]\nWants={TIMER_NAME}\n",
    }


def wanted_files(
    guard: Guard, present: Mapping[str, bytes], lacking: Callable[[str], None] = _refuse
) -> dict[str, bytes]:
    """`lacking` is told of what the guard needs, and an earlier task of the play could have made."""
    if guard.state == "absent":
        return {}
    if not 0 <= guard.wait <= _LONGEST_WAIT:
        raise Refusal(f"wait must be from 0 to {_LONGEST_WAIT} seconds, not {guard.wait:g}.")
    command = f"{PROGRAM} {guard.arguments}"
    texts = {guard_files.drop_in(name): _drop_in(name, guard, lacking) for name in guard.services}
    texts.update(_timer(guard, command, guard.metrics_dir, lacking) if guard.metrics_dir else {})
    kept = {} if guard.exclusive else dict(present)
    earlier, expected = policy.among(present), policy.expected(guard.expect or {})
    timer = texts.get(TIMER_SERVICE) or kept.get(TIMER_SERVICE, b"").decode(errors="replace")
    containers.check_watchable(guard.watched, "User=root\n" in timer, lacking)
    waivers = [policy.waiver(each) for each in guard.waivers]
    play = Play(guard.services, guard.watched, waivers, workloads.parse(guard.workloads, "workloads"))
    units = [Guarded(name, guard.mode, float(guard.wait), expected, earlier.of(name).seen) for name in guard.services]
    content = policy.among(kept).with_play(play, guard_files.guarded_units(kept)).with_units(units).content()
    return {
        **kept,
        PROGRAM: program.build(present.get(PROGRAM, b"")),
        **({policy.PATH: content} if content else {}),
        **{path: (MANAGED + text).encode() for path, text in texts.items()},
    }


def converge(guard: Guard, dry_run: bool, progress: GuardProgress) -> None:
    state = guard_files.observe()

    def foresee(problem: str) -> None:
        progress.note([f"{problem} A real run fails here, unless an earlier task sees to that."])

    wanted = wanted_files(guard, state.files, foresee if dry_run else _refuse)
    if state.systemd_runs and os.geteuid() == 0:
        wanted, trials = trial.of_all(state.files, wanted)
        progress.held_back = [each.workload.name for each in trials if each.holds_back]
        progress.note(note for each in trials for note in each.notes())
    for name in guard.services if wanted else ():
        progress.needs[name] = policy.among(wanted).need(name, guard.means_opencl, guarding.asked_by(name)).stages
    progress.note(map(containers.note, guard.watched if wanted else ()))
    metrics = filter(None, map(guard_files.metrics_file, (state.files, wanted)))
    steps = [*leftovers.plan_removal(metrics), *guard_files.plan_guard(state, wanted, guard.reload)]
    progress.removed = guard_files.losses(state, wanted)
    if progress.removed and wanted:
        progress.note(
            [
                f"This run {'would remove' if dry_run else 'removes'} {', '.join(progress.removed)}, which it does not "
                "name. To only add, set opencl_guard_exclusive=false."
            ]
        )
    if guard.workloads and TIMER in wanted and b"User=root\n" not in wanted[TIMER_SERVICE]:
        progress.note(["The timer does not run as root, so the workloads of other accounts will be unknown to it."])
    Executor(dry_run, progress).take(steps)
    if dry_run and guard.reload:
        return
    waiting = (state if dry_run else guard_files.observe()).awaiting_reload(guard_files.guarded_units(wanted))
    if waiting and guard.reload:
        raise Refusal(
            f"{', '.join(waiting)} is not guarded: a later drop-in empties ExecStartPre. "
            f"`systemctl cat {waiting[0]}` shows which. Give that file a name that sorts earlier."
        )
    progress.note(
        f"{unit} is not guarded until systemd is reloaded. Set opencl_guard_reload=true, or reboot." for unit in waiting
    )
