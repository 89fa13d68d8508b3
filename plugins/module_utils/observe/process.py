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
from ..subject import confinement, profiles, twin_group
from ..subject.profiles import Profiles
from ..system import files, linux, proc, seccomp

# The user namespace is entered last: it takes away the right to enter the others.
_NAMESPACES = ("ipc", "uts", "net", "pid", "mnt", "user")
_EFFECTIVE = 1
_SCRATCH = "/dev/pts"
"""Every container has this folder, and a probe needs nothing that is in it."""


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

    def is_running(self) -> bool:
        with suppress(OSError):
            return proc.stat(self.pid).started == self.started and bool(proc.executable(self.pid))
        return False

    def assume(self, held_by: Profiles | None = None, files_only: bool = False) -> None:
        """In a child. Only that child's own children are in the process's PID namespace.

        For a container, either it is `held_by` the same profiles and device policy, or it can load and start nothing.
        """
        try:
            for members in twin_group.like(self.pid) if held_by else ():
                os.write(members, b"0")
                os.close(members)
            self._enter(Profiles([seccomp.against_new_code()]) if files_only else held_by)
        except OSError as error:
            raise Refusal(f"Cannot take the place of process {self.pid}: {error.strerror}. It needs root.") from None
        if not os.path.exists(proc.path(1)) and not os.path.exists(proc.path("self")):
            raise Refusal(f"Process {self.pid} has no /proc, which the probes need.")
        os.environ.clear()
        os.environ.update(self.environment)

    def _enter(self, held_by: Profiles | None) -> None:
        folder = os.open(proc.path(self.pid), os.O_RDONLY | os.O_DIRECTORY)
        if proc.stat(self.pid).started != self.started:
            raise Refusal(f"Process {self.pid} has ended.")
        moved = _differs(folder, "root") or _differs(folder, "ns/mnt")
        spaces = {
            name: os.open(f"ns/{name}", os.O_RDONLY, dir_fd=folder)
            for name in _NAMESPACES
            if _differs(folder, f"ns/{name}")
        }
        root, cwd = (os.open(name, os.O_PATH, dir_fd=folder) for name in ("root", "cwd"))
        groups = list(self.account.groups if self.account else map(int, _status(folder)["Groups"]))
        if set(groups) != set(os.getgroups()):
            os.setgroups(groups)
        linux.prctl(linux.PR_SET_DUMPABLE, 0)  # The container's own processes must not read this one.
        label, tempfile.tempdir = held_by.open_label() if held_by else None, None
        if held_by:
            profiles.trust_no_files()
        for name in (name for name in spaces if name != "user"):
            linux.setns(spaces[name])
        if moved:
            os.fchdir(root)
            os.chroot(".")
        with suppress(PermissionError):
            os.fchdir(cwd)
        if held_by and "mnt" in spaces and os.path.isdir(_SCRATCH):
            _keep_scratch_apart()
        if "user" in spaces:
            linux.setns(spaces["user"])
        status = _status(folder)
        for descriptor in (*spaces.values(), root, cwd, folder):
            os.close(descriptor)
        _take_credentials(status, self.account, held_by or Profiles(), label)


def _keep_scratch_apart() -> None:
    """If the container ends, so do the probes in it, and nobody would remove their folders from its /tmp."""
    linux.own_mounts()
    linux.mount("gpuhost-opencl", _SCRATCH, linux.MS_NOSUID | linux.MS_NODEV, b"tmpfs", b"size=512m")
    tempfile.tempdir = _SCRATCH


def _take_credentials(
    status: Mapping[str, Sequence[str]], account: Account | None, held_by: Profiles, label: int | None
) -> None:
    """Code from a container must not run with more than the container's capabilities, even as its root."""
    confinement.narrow_bounding_set(status)
    uid, gid = int(status["Uid"][_EFFECTIVE]), int(status["Gid"][_EFFECTIVE])
    uid, gid = (account.uid, account.gid) if account else (uid, gid)
    held_by.change_label(label)
    # In runc's order, so that a profile which lets the container start lets this through too.
    filters_last = status.get("NoNewPrivs") == ["1"]
    for code in () if filters_last else held_by.filters:
        seccomp.install(code)
    os.setresgid(gid, gid, gid)
    os.setresuid(uid, uid, uid)
    capabilities = int(status["CapEff"][0], 16) if uid == 0 else 0
    linux.set_capabilities(capabilities, capabilities)
    if filters_last:
        linux.prctl(linux.PR_SET_NO_NEW_PRIVS, 1)
        for code in held_by.filters:
            seccomp.install(code)
