"""Move a child into a rehearsal: namespaces in which it sees the host as it is, and can change nothing of it."""

from __future__ import annotations

import fcntl
import os
import signal
import socket
import struct
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO, Collection, Sequence

from ..model.proof import FILES, NETWORK
from ..system import linux, proc
from ..system.mounts import is_below
from . import caches, devices, engines, sockets
from .container_copy import ContainerCopy
from .root import LAYERS, NEW, Root
from .service_copy import ServiceCopy

_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


@dataclass(frozen=True)
class Plan:
    """What all the runs of one command share."""

    isolate: Collection[str]
    room: int
    """The bytes that a run may write."""
    kernels: str
    """A file in which compiled kernels wait for the next run."""
    folders: Sequence[str] = ()
    """Where the command is most likely to write."""
    search_path: str = ""
    other_account: bool = False
    """A user namespace has room for a single account."""
    copy: ServiceCopy | ContainerCopy | None = None


@dataclass(frozen=True)
class Rehearsal:
    isolated: Sequence[str]
    """What of the plan's isolation was had in full."""
    covered: Sequence[str]
    sockets_of_host: Collection[str]
    layers: int
    kernels: BinaryIO

    def throws_away(self, path: str) -> bool:
        return any(is_below(os.path.realpath(path), folder) for folder in self.covered)

    def share_used(self) -> float:
        """Of the room for its writes."""
        room = os.fstatvfs(self.layers)
        return 1 - min(room.f_bavail / room.f_blocks, room.f_favail / room.f_files)

    def keep_kernels(self, room: int) -> None:
        """Unless an earlier run has."""
        if not self.kernels.tell():
            caches.save(self.layers, self.kernels, room)


def enter(plan: Plan, hidden: Sequence[str]) -> Rehearsal:
    """The `hidden` libraries read as /dev/null there. Raises OSError if no namespace can be had.

    It may return in a child of the caller, which is then the first process of a PID namespace.
    """
    files, network, folder = FILES in plan.isolate, NETWORK in plan.isolate, _working_folder()
    of_host, kernels = set(sockets.of_host().values()), open(plan.kernels, "r+b")  # noqa: SIM115
    folders = [os.path.realpath(each) for each in plan.folders if os.path.isdir(f"{each}/.")]  # This mounts on demand.
    if plan.copy:
        plan.copy.join(network=not network)
        of_host |= sockets.mounted()
    privileged, umask = _unshare(plan), os.umask(0o022)
    root = Root(plan.room, privileged)
    caches.restore(kernels, LAYERS)
    whole = files and privileged and root.cover_everything()
    if not whole:
        root.cover_only(each for each in folders if files and os.access(each, os.W_OK))
    devices.provide(root, files=files, network=network)
    sockets.arrange(of_host, files=files, network=network)
    if network:
        _raise_loopback()
    if privileged or root.can_show_own_processes():
        _become_first_process()
        root.show_own_processes(settings_read_only=files)
    layers = os.open(LAYERS, os.O_RDONLY)
    linux.switch_root(NEW)
    if plan.copy and whole:
        plan.copy.prepare()
    root.restore_read_only()
    engines.replace_clients(plan.search_path)
    for library in filter(os.path.exists, hidden):
        linux.bind(os.devnull, library)
    os.umask(umask)
    with suppress(OSError):
        os.chdir(folder)
    isolated = [name for name in plan.isolate if name == NETWORK or whole]
    return Rehearsal(isolated, root.covered, of_host, layers, kernels)


def _working_folder() -> str:
    try:
        return os.getcwd()
    except OSError:
        return "/"


def _unshare(plan: Plan) -> bool:
    """Whether this is the host's own root, who needs no user namespace."""
    spaces = linux.CLONE_NEWNS | (linux.CLONE_NEWIPC | linux.CLONE_NEWUTS if plan.isolate else 0)
    spaces |= linux.CLONE_NEWNET if NETWORK in plan.isolate else 0
    try:
        linux.unshare(spaces)
    except PermissionError:
        if plan.other_account or plan.copy:
            raise
        # The account maps to itself, so the command keeps its ids, and loses the namespace's privileges at exec.
        uid, gid = os.geteuid(), os.getegid()
        linux.unshare(linux.CLONE_NEWUSER | spaces)
        for name, line in (("setgroups", "deny"), ("uid_map", f"{uid} {uid} 1"), ("gid_map", f"{gid} {gid} 1")):
            proc.write("self", name, line)
    # First of all: where / is a shared mount, as under systemd, a mount would otherwise spread to the host.
    linux.mount("none", "/", linux.MS_REC | linux.MS_SLAVE)
    return not proc.in_user_namespace()


def _raise_loopback() -> None:
    """A program's own processes may talk through it."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as any_socket:
        fcntl.ioctl(any_socket, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


def _become_first_process() -> None:
    """From there no process of the host can be seen or signalled, and all others end when this one does."""
    linux.unshare(linux.CLONE_NEWPID)
    first = os.fork()
    if first:
        os._exit(1 if os.waitpid(first, 0)[1] else 0)
    linux.prctl(linux.PR_SET_PDEATHSIG, signal.SIGKILL)
