"""A running process, and how a child takes its place: credentials, namespaces, root folder and environment."""

from __future__ import annotations

import os
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from typing import Mapping, Sequence

from ..child import jobs
from ..child.channel import Channel
from ..child.identity import Account
from ..errors import Refusal
from ..subject import confinement
from ..system import files, linux, proc

# The user namespace comes last: it takes away the right to enter the others.
_NAMESPACES = ("ipc", "uts", "net", "pid", "mnt", "user")
_EFFECTIVE = 1


def _status(folder: int) -> dict[str, list[str]]:
    """With ids as the reader's user namespace sees them."""
    with open(os.open("status", os.O_RDONLY, dir_fd=folder), "rb") as file:
        return proc.parse_status(file.read())


def _differs(folder: int, name: str) -> bool:
    try:
        return not os.path.samestat(os.stat(name, dir_fd=folder), os.stat(proc.path("self", name)))
    except FileNotFoundError:
        return False


@dataclass(frozen=True)
class Process:
    pid: int
    started: int
    """Tells it from a later process with the same number."""
    environment: Mapping[str, str]
    account: Account | None = None
    """To take on in the place of its own credentials."""

    @classmethod
    def numbered(cls, pid: int) -> Process:
        try:
            proc.executable(pid)  # Zombies and kernel threads have none.
            return cls(pid, proc.stat(pid).started, proc.environment(pid))
        except PermissionError:
            raise Refusal(f"Looking at process {pid} needs root. Add --become.") from None
        except OSError:
            raise Refusal(f"There is no running program with pid {pid} on this host.") from None

    def is_older_than(self, path: str) -> bool:
        """Whether the file has changed since the process started."""
        return os.path.exists(path) and os.stat(path).st_mtime > proc.start_time(self.started)

    def next_account(self) -> Account:
        """Its account, with the groups that the program which set them would set now.

        initgroups(3) also lists the primary group. A list without that was chosen by hand, and stays.
        """
        status = proc.status(self.pid)
        uid, gid = int(status["Uid"][_EFFECTIVE]), int(status["Gid"][_EFFECTIVE])
        name, groups = files.user_name(uid), [int(each) for each in status["Groups"]]
        fresh = os.getgrouplist(name, gid) if gid in groups else groups
        return Account(name, uid, gid, fresh, self.environment.get("HOME", "/"))

    def forbidden(self, paths: Sequence[str]) -> Sequence[str] | None:
        """The nodes that its control group forbids; None if that cannot be told.

        Only a brief child joins the group. A probe in there could push the service over its memory limit.
        """
        places = confinement.member_lists(self.pid, ("", "devices"))

        def work(channel: Channel) -> None:
            for place in places:
                with open(place, "w") as members:
                    members.write("0")
            channel.send(forbidden=[path for path in paths if not os.access(path, os.R_OK | os.W_OK)])

        found: list[str] | None = jobs.run(jobs.Job(work, 10)).get("forbidden") if places and paths else []
        return found

    def assume(self) -> None:
        """In a child. Only that child's own children are in the process's PID namespace."""
        try:
            self._enter()
        except OSError as error:
            raise Refusal(f"Cannot take the place of process {self.pid}: {error.strerror}. It needs root.") from None
        if not os.path.exists(proc.path(1)) and not os.path.exists(proc.path("self")):
            raise Refusal(f"Process {self.pid} has no /proc, which the probes need.")
        os.environ.clear()
        os.environ.update(self.environment)
        tempfile.tempdir = None

    def _enter(self) -> None:
        folder = os.open(proc.path(self.pid), os.O_RDONLY | os.O_DIRECTORY)
        if proc.stat(self.pid).started != self.started:
            raise Refusal(f"Process {self.pid} has ended.")
        moved = _differs(folder, "root") or _differs(folder, "ns/mnt")
        spaces = [
            os.open(f"ns/{name}", os.O_RDONLY, dir_fd=folder) for name in _NAMESPACES if _differs(folder, f"ns/{name}")
        ]
        root, cwd = (os.open(name, os.O_PATH, dir_fd=folder) for name in ("root", "cwd"))
        groups = list(self.account.groups if self.account else map(int, _status(folder)["Groups"]))
        if set(groups) != set(os.getgroups()):
            os.setgroups(groups)
        linux.prctl(linux.PR_SET_DUMPABLE, 0)  # The container's own processes must not read this one.
        for space in spaces:
            linux.setns(space)
        if moved:
            os.fchdir(root)
            os.chroot(".")
        with suppress(PermissionError):
            os.fchdir(cwd)
        _take_credentials(_status(folder), self.account)
        for descriptor in (*spaces, root, cwd, folder):
            os.close(descriptor)


def _take_credentials(status: Mapping[str, Sequence[str]], account: Account | None) -> None:
    """Code from a container must not run with more than the container's capabilities, even as its root."""
    confinement.narrow_bounding_set(status)
    uid, gid = int(status["Uid"][_EFFECTIVE]), int(status["Gid"][_EFFECTIVE])
    uid, gid = (account.uid, account.gid) if account else (uid, gid)
    os.setresgid(gid, gid, gid)
    os.setresuid(uid, uid, uid)
    capabilities = int(status["CapEff"][0], 16) if uid == 0 else 0
    linux.set_capabilities(capabilities, capabilities)
    if status.get("NoNewPrivs") == ["1"]:
        linux.prctl(linux.PR_SET_NO_NEW_PRIVS, 1)
