"""Whose eyes to look through: the module's own, an account's, a process's or a service's."""

from __future__ import annotations

import os
import pwd
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Callable, Iterator, Mapping, Sequence

from ..child import jobs
from ..child.channel import Channel
from ..child.identity import Account
from ..errors import Refusal
from ..model.snapshot import DEVICE_POLICY, SECCOMP, Machine, Observer, Unchecked
from ..model.workload import PROCESS, UNIT, Owner
from ..subject import confinement, placeholder, startup, wrappers
from ..subject.profiles import Profiles
from ..subject.service import Service
from ..subject.subject import Subject
from ..system import files, login
from . import machine, overrides, sandboxes
from .linker import Linker
from .process import Process


@dataclass(frozen=True)
class Vantage:
    """What must be known before moving: a sandbox may hide the hardware, and the files that configured it."""

    environment: Mapping[str, str]
    machine: Machine = field(default_factory=machine.observe)
    assume: Callable[[], None] | None = None
    pid: int | None = None
    unit: str | None = None
    set_in: Mapping[str, Sequence[str]] | None = None
    """Where variables are set, for a service, which reads no login file."""
    unchecked: Sequence[Unchecked] = ()
    owner: Owner | None = None
    own_files: bool = False
    sets_own_groups: bool = False
    enclosed: Process | None = None
    """The process, if it is in a container or a sandbox."""
    files_only: str | None = None
    """Why nothing can be loaded or started from here, as a clause that follows "because"."""

    def reading_only(self, because: str) -> Vantage:
        """For an enclosed process whose confinement cannot be had."""
        assume = partial(self.enclosed.assume, files_only=True) if self.enclosed else None
        return replace(self, assume=assume, files_only=because)

    @cached_property
    def linker(self) -> Linker:
        """To be asked only after moving."""
        return Linker.of(self.environment)

    def look(self, function: Callable[[], dict[str, Any]], timeout: float) -> dict[str, Any]:
        """Call the function from here. Its result comes back as JSON, since the child is trusted less."""
        assume = self.assume
        if not assume:
            return function()
        from .diagnosis import programs  # noqa: F401  Once it has moved, Ansible's payload may be out of reach.

        def inside(channel: Channel) -> None:
            channel.send(result=function())

        def move(channel: Channel) -> None:
            assume()
            channel.send(result=result(jobs.run(jobs.Job(inside, timeout, grace=2))))

        outcome = jobs.run(jobs.Job(move, timeout + 5, grace=4))
        if self.enclosed and not self.enclosed.is_running():  # Whatever was seen, its probes were killed with it.
            raise Refusal(f"Process {self.pid} ended while it was being looked at.")
        return result(outcome)

    def observer(self) -> Observer:
        """This process, once it has moved."""
        uid, home = os.geteuid(), self.environment.get("HOME")
        entitled: list[int] = []
        with suppress(KeyError):
            account = pwd.getpwuid(uid)
            entitled, home = os.getgrouplist(account.pw_name, account.pw_gid), home or account.pw_dir
        return Observer(
            user=files.user_name(uid),
            uid=uid,
            groups=[files.group_name(gid) for gid in sorted({os.getegid(), *os.getgroups()})],
            entitled=[files.group_name(gid) for gid in entitled],
            pid=self.pid,
            unit=self.unit,
            temporary_folder=_writable(self.environment.get("TMPDIR") or "/tmp"),
            cache_folder=_writable(self.environment.get("XDG_CACHE_HOME") or f"{home}/.cache") if home else None,
            owner=self.owner or sandboxes.around("self", self.environment),
            own_files=self.own_files,
            can_create_nodes=machine.can_run_nvidia_helper(),
            sets_own_groups=self.sets_own_groups,
        )


def _writable(folder: str) -> str | None:
    """The folder, if it can be written or made."""
    return (
        folder if os.access(folder if os.path.exists(folder) else os.path.dirname(folder), os.W_OK | os.X_OK) else None
    )


def result(outcome: jobs.Outcome) -> dict[str, Any]:
    outcome.raise_refusal()
    answer = outcome.get("result")
    if not isinstance(answer, dict):
        raise Refusal(f"The process that was to look from there {outcome.ending}. {outcome.output[-500:]}".strip())
    return answer


def _of_account(account: Account) -> Vantage:
    def assume() -> None:
        os.chdir("/")
        account.assume()

    return Vantage(account.environment(login.environment()), assume=assume)


def _of_process(process: Process, known: Owner | None = None) -> Vantage:
    pid, hardware = process.pid, machine.observe()
    try:
        forbidden, filtered = (
            process.forbidden([node.path for node in hardware.nodes]),
            confinement.filters_system_calls(pid),
        )
        owner = sandboxes.of(pid, process.environment, known)
    except (FileNotFoundError, ProcessLookupError):
        raise Refusal(f"Process {pid} has ended.") from None
    nodes = [replace(node, access="blocked") if node.path in (forbidden or ()) else node for node in hardware.nodes]
    unchecked = []
    if forbidden is None:
        unchecked.append(Unchecked(DEVICE_POLICY, "The control group of its process could not be joined."))
    if filtered and not owner.is_enclosed:
        unchecked.append(Unchecked(SECCOMP, "Its process has a system call filter, and the probes ran without."))
    place = Vantage(
        process.environment,
        replace(hardware, nodes=nodes),
        process.assume,
        pid,
        unchecked=unchecked,
        owner=owner,
        own_files=sandboxes.has_own_files(pid, owner),
        sets_own_groups=not process.is_older_than("/etc/group"),
    )
    return _held_in(replace(place, enclosed=process), process, owner) if owner.is_enclosed else place


def _held_in(place: Vantage, process: Process, owner: Owner) -> Vantage:
    """Nothing from a container runs with less confinement than it has there."""
    try:
        return replace(place, assume=partial(process.assume, Profiles.of(process.pid, owner.container_id)))
    except Refusal as reason:
        return place.reading_only(f"they would run with less confinement than they have there: {reason}")
    except (FileNotFoundError, ProcessLookupError):
        raise Refusal(f"Process {process.pid} has ended.") from None


def _of_service(service: Service, process: Process) -> Vantage:
    """systemd gives a service the groups of User=. One that leaves root by itself decides on its own."""
    own = service.user in ("", "root", "0")
    return replace(_of_process(process), unit=service.name, set_in=overrides.places(service.files), sets_own_groups=own)


@contextmanager
def at_next_start(service: Service, seconds: float, pid: int | None = None) -> Iterator[Vantage]:
    """With the groups, variables and sandbox that systemd would give it now.

    Its running process `pid` shows what its command does on top: the variables that it sets, and that it leaves root.
    """
    with placeholder.started(service, seconds) as own_pid:
        process = Process.numbered(own_pid)
        with suppress(Refusal, OSError):  # It has ended meanwhile.
            process = _as_its_command_leaves_it(process, service, Process.numbered(pid)) if pid else process
        yield _of_service(service, process if pid else _through_its_wrappers(process, service))


def _through_its_wrappers(fresh: Process, service: Service) -> Process:
    launch = wrappers.of(service, fresh.environment)
    account = launch.account if fresh.next_account().uid == 0 else None
    return replace(fresh, environment=launch.environment, account=account)


def _as_its_command_leaves_it(fresh: Process, service: Service, running: Process) -> Process:
    environment = {**fresh.environment, **startup.own_variables(service, running.environment)}
    account = running.next_account()
    if fresh.next_account().uid != 0 or account.uid == 0:
        return replace(fresh, environment=environment)
    return replace(fresh, environment={**environment, "HOME": account.home}, account=account)


def of_successor(subject: Subject) -> Vantage:
    """For a workload that no unit of the system starts. Outside a container, a new login would start it again."""
    process = Process.numbered(subject.pids[0])
    if not subject.owner.engine and subject.kind in (PROCESS, UNIT):
        with suppress(OSError):
            environment = {**login.rusticl_variables(), **process.environment}
            process = replace(process, environment=environment, account=process.next_account())
    return _of_process(process, subject.owner)


@contextmanager
def of(subject: Subject, seconds: float, pid: int | None = None) -> Iterator[Vantage]:
    """`pid` says which of its processes is meant."""
    service = subject.service
    if service and (pid or service.main_pid):
        yield _of_service(service, Process.numbered(pid or service.main_pid))
    elif service:
        if os.geteuid() != 0:
            raise Refusal(f"{service.name} is not running, and looking from its place needs root. Add --become.")
        with at_next_start(service, seconds) as vantage:
            yield vantage
    elif subject.pids:
        yield _of_process(Process.numbered(pid or subject.pids[0]), subject.owner)
    else:
        if not os.access(".", os.X_OK):  # After sudo, often. Compilers built on clang fail in such a folder.
            os.chdir("/")
        yield _of_account(subject.account) if subject.account else Vantage(login.environment())
