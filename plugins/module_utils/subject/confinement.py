"""What holds a process in, apart from its mounts: its account, capabilities, limits, control group and filters."""

from __future__ import annotations

import os
import resource
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Mapping, Sequence

from ..system import linux, proc, seccomp

_EFFECTIVE = 1
_SYS_ADMIN = 1 << 21
_RAISE = 2


def _mask(status: Mapping[str, Sequence[str]], name: str) -> int:
    return int(status[name][0], 16)


def _bits(mask: int) -> list[int]:
    return [bit for bit in range(64) if mask >> bit & 1]


def narrow_bounding_set(status: Mapping[str, Sequence[str]]) -> None:
    for capability in _bits(~_mask(status, "CapBnd")):
        with suppress(OSError):  # This kernel has no such capability, or this process has none to drop.
            linux.prctl(linux.PR_CAPBSET_DROP, capability)


def member_lists(pid: int, controllers: Sequence[str] | None = None) -> list[str]:
    """The files by which this process can join the control groups of that one: all, or those of some controllers."""
    found = []
    for controller, group in proc.control_groups(pid).items() - proc.control_groups("self").items():
        if controllers is None or controller in controllers:
            roots = [controller.rpartition("=")[2]] if controller else ["", "unified"]
            files = [f"/sys/fs/cgroup/{root}{group}/cgroup.procs" for root in roots]
            found.append(next(filter(os.path.exists, files), files[0]))
    return found


def filters_system_calls(pid: int) -> bool:
    """More than this process does."""
    own, theirs = proc.status("self"), proc.status(pid)
    return any(theirs.get(key) != own.get(key) for key in ("Seccomp", "Seccomp_filters"))


def other_namespace(pid: int, name: str) -> int | None:
    """A descriptor of its namespace of that kind, unless this process is in it too."""
    theirs = proc.path(pid, f"ns/{name}")
    return None if os.path.samefile(theirs, proc.path("self", f"ns/{name}")) else os.open(theirs, os.O_RDONLY)


def join(pid: int, *kinds: str) -> None:
    for space in [other_namespace(pid, kind) for kind in kinds]:
        if space is not None:
            linux.setns(space)
            os.close(space)


@dataclass(frozen=True)
class Confinement:
    """It holds descriptors, so that it can be taken on where the process is out of sight."""

    status: Mapping[str, Sequence[str]]
    limits: Sequence[tuple[int, int]]
    niceness: int
    cpus: set[int]
    groups: Sequence[int]
    user_namespace: int | None
    filters: Sequence[bytes]

    @classmethod
    def of(cls, pid: int) -> Confinement:
        """Of a process of ours, such as a placeholder. Needs root."""
        return cls(
            proc.status(pid),
            proc.limits(pid),
            os.getpriority(os.PRIO_PROCESS, pid),
            os.sched_getaffinity(pid),
            [os.open(path, os.O_WRONLY) for path in member_lists(pid)],
            other_namespace(pid, "user"),
            seccomp.filters_of(pid) if filters_system_calls(pid) else (),
        )

    def join_groups(self) -> None:
        for members in self.groups:
            os.write(members, b"0")
            os.close(members)

    def take_on(self) -> None:
        """In a child, which runs a program next. That gives it the capabilities that the process had."""
        status = self.status
        os.setpriority(os.PRIO_PROCESS, 0, self.niceness)
        os.sched_setaffinity(0, self.cpus)
        os.umask(int(status["Umask"][0], 8))
        for limit, values in enumerate(self.limits):
            with suppress(ValueError):  # It is above what root itself may have here.
                resource.setrlimit(limit, values)
        held = _mask(proc.status("self"), "CapPrm")
        linux.prctl(linux.PR_SET_KEEPCAPS, 1)
        os.setgroups([int(gid) for gid in status["Groups"]])
        os.setresgid(*[int(status["Gid"][_EFFECTIVE])] * 3)
        os.setresuid(*[int(status["Uid"][_EFFECTIVE])] * 3)
        linux.set_capabilities(held, held)
        if self.user_namespace is not None:
            linux.setns(self.user_namespace)
        narrow_bounding_set(status)
        needed = held & (_mask(status, "CapPrm") | _SYS_ADMIN)  # The last, to install the filters.
        linux.set_capabilities(needed, needed, held & _mask(status, "CapInh"))
        for capability in _bits(held & _mask(status, "CapAmb")):
            linux.prctl(linux.PR_CAP_AMBIENT, _RAISE, capability)
        if status.get("NoNewPrivs") == ["1"]:
            linux.prctl(linux.PR_SET_NO_NEW_PRIVS, 1)

    def install_filters(self) -> None:
        """Last of all, since they may forbid any other step."""
        for code in self.filters:
            seccomp.install(code)

    def install_filters_and_keep_nothing(self) -> None:
        """For a child that runs foreign code without starting a program, which would drop what the filters took."""
        own = _mask(proc.status("self"), "CapPrm") & _mask(self.status, "CapPrm")
        drop = partial(linux.set_capabilities, own, own, own & _mask(self.status, "CapInh"))
        # In runc's order, so that a profile which lets the container start lets this through too.
        for step in (
            (drop, self.install_filters) if self.status["NoNewPrivs"] == ["1"] else (self.install_filters, drop)
        ):
            step()
