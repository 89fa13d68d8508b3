"""The copy of a running container: its files, command, account, devices, limits and profiles.

The engine takes no part. So no container is created, and the image needs no program but its own.
"""

from __future__ import annotations

import os
import shutil
import signal
from contextlib import suppress
from dataclasses import dataclass
from typing import Mapping, Sequence

from ..child.identity import Account
from ..errors import Refusal
from ..subject import bundle, confinement, profiles, twin_group
from ..subject.confinement import Confinement
from ..subject.profiles import Profiles
from ..subject.subject import Subject
from ..system import linux, mounts, proc
from . import root, sockets
from .service_copy import Step


@dataclass(frozen=True)
class ContainerCopy:
    name: str
    pid: int
    """Of the container's first process."""
    started: int
    steps: Sequence[Step]
    environment: Mapping[str, str]
    account: Account
    """With the host's ids."""
    working_folder: str
    in_memory: Sequence[str]
    leftovers: Sequence[str]
    profiles: Profiles
    room: int

    def _check_it_runs(self) -> None:
        with suppress(OSError):
            if proc.stat(self.pid).started == self.started and proc.executable(self.pid):
                return
        raise Refusal(f"The container {self.name} has ended meanwhile, and its copy is made from the running one.")

    def confinement(self) -> Confinement:
        """As at its start. Its first process may have left root since."""
        self._check_it_runs()
        status, account = proc.status(self.pid), self.account
        ids = {"Uid": [account.uid] * 4, "Gid": [account.gid] * 4, "Groups": account.groups}
        return Confinement(
            {
                **status,
                **{name: [str(each) for each in values] for name, values in ids.items()},
                "CapPrm": status["CapBnd" if account.name == "0" else "CapAmb"],
            },
            proc.limits(self.pid),
            os.getpriority(os.PRIO_PROCESS, self.pid),
            os.sched_getaffinity(self.pid),
            twin_group.like(self.pid, self.room),
            confinement.other_namespace(self.pid, "user"),
            self.profiles.filters,
        )

    def join(self, network: bool) -> None:
        """Move to a private copy of its mounts. The rehearsal is built there, with a /proc that shows the builder."""
        self._check_it_runs()
        masks = root.below_proc(mounts.visible(self.pid))
        profiles.trust_no_files()
        confinement.join(self.pid, "uts", "ipc", "mnt", *(["net"] if network else []))
        linux.own_mounts()
        root.renew_proc(masks)

    def prepare(self) -> None:
        """In a new root whose writes are thrown away: make it as it is when the container starts."""
        mounted = [each.path for each in mounts.visible()]
        for folder in (os.path.realpath(each) for each in self.in_memory if not each.startswith(("/dev", "/sys"))):
            with suppress(OSError):
                for path in [each.path for each in os.scandir(folder)]:
                    if not any(mounts.is_below(each, path) for each in mounted):
                        shutil.rmtree(path) if os.path.isdir(path) and not os.path.islink(path) else os.unlink(path)
        for path in self.leftovers:
            with suppress(OSError):
                os.unlink(path)

    def move_in(self, held_by: Confinement) -> None:
        """It returns in a child, which is process 1 as in the container. Init systems such as s6 insist on that."""
        masks = root.below_proc(mounts.visible())
        linux.unshare(linux.CLONE_NEWPID)
        if first := os.fork():
            _stand_for(first)
        linux.own_mounts()
        root.renew_proc(masks)
        held_by.join_groups()
        linux.unshare(linux.CLONE_NEWCGROUP)
        self.profiles.change_label(self.profiles.open_label())
        held_by.take_on()

    def close_in(self, held_by: Confinement) -> None:
        """The last step before anything of the image runs."""
        held_by.install_filters_and_keep_nothing()


def _stand_for(first: int) -> None:
    """End as it does. Process 1 gets only the signals that it handles, so it is not waited for in vain."""

    def end(_number: int, _frame: object) -> None:
        with suppress(OSError):
            status = proc.status(first)
            if not (int(status["SigCgt"][0], 16) | int(status["SigBlk"][0], 16)) >> (signal.SIGTERM - 1) & 1:
                os.kill(first, signal.SIGKILL)

    signal.signal(signal.SIGTERM, end)
    status = os.waitpid(first, 0)[1]
    os._exit(128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status))


def outside(inner: int, id_map: bytes) -> int:
    """What the host calls an id of a user namespace, by its uid_map or gid_map."""
    for start, on_host, count in (map(int, line.split()) for line in id_map.splitlines()):
        if start <= inner < start + count:
            return on_host + inner - start
    raise Refusal(f"its id {inner} is none of the host's")


def _of(subject: Subject, room: int) -> ContainerCopy:
    pid = min(subject.pids, key=lambda each: (proc.stat(each).started, each))
    found = bundle.of(pid, subject.owner.container_id)
    shared = os.path.samefile(proc.path(pid, "ns/user"), proc.path("self", "ns/user"))
    uids, gids = (b"0 0 4294967295" if shared else proc.read(pid, name) for name in ("uid_map", "gid_map"))
    home = found.environment.get("HOME") or (proc.environment(pid).get("HOME", "/") if found.uid else "/root")
    groups = [outside(each, gids) for each in found.groups]
    return ContainerCopy(
        subject.name,
        pid,
        proc.stat(pid).started,
        [Step(found.argv[0], found.argv)] if found.argv else [],
        {**found.environment, "HOME": home},
        Account(str(found.uid), outside(found.uid, uids), outside(found.gid, gids), groups, home),
        found.working_folder,
        found.in_memory,
        sorted(sockets.held_by(subject.pids)),
        Profiles.of(pid, subject.owner.container_id),
        room,
    )


def of(subject: Subject, room: int) -> ContainerCopy:
    """`room` is the bytes that it may write to memory."""
    try:
        return _of(subject, room)
    except (FileNotFoundError, ProcessLookupError):
        raise Refusal(f"A process of the container {subject.name} has ended meanwhile. Try again.") from None
    except Refusal as reason:
        raise Refusal(
            f"No copy of the container {subject.name} was started, because {reason}. "
            "Add it to the inventory as a host, and prove its command from inside."
        ) from None
