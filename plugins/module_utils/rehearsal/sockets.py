"""The host's Unix sockets. An overlay shuts them all out, so those that a rehearsal may use are brought back."""

from __future__ import annotations

import os
import re
import stat
from contextlib import suppress
from typing import Collection, Iterable

from ..system import linux, mounts, proc
from . import engines
from .root import NEW

# Through these, a command would write to the journal, or have the system change files for it.
_WRITERS = re.compile(r"/run/(user/\d+/(bus|systemd/)|dbus/|systemd/(?!userdb/|resolve/)|udev/)|/dev/log$")
_ROW = re.compile(rb"^\S+: (?:\S+ ){5} *(\d+) ([/@].*)$", re.MULTILINE)


def parse(content: bytes) -> dict[int, str]:
    """The address of each socket that has one, by its inode. An abstract one starts with @."""
    return {int(inode): os.fsdecode(address) for inode, address in _ROW.findall(content)}


def resolved(address: str) -> str:
    return os.path.realpath(address) if address.startswith("/") else address


def of_host() -> dict[int, str]:
    listed = parse(proc.read("self", "net/unix"))
    real = {address: resolved(address) for address in set(listed.values())}
    return {inode: real[address] for inode, address in listed.items()}


def mounted() -> set[str]:
    """A container or a sandbox may be given a socket at another path than the host's. No remote mount is asked."""
    found = set()
    for mount in (each for each in mounts.visible() if each.kind in ("tmpfs", "overlay", "ext4", "xfs", "btrfs")):
        with suppress(OSError):
            found.update([mount.path] if stat.S_ISSOCK(os.lstat(mount.path).st_mode) else [])
    return found


def held_by(pids: Iterable[int]) -> set[str]:
    """By the addresses that those processes know them by."""
    found: set[str] = set()
    for pid in pids:
        with suppress(OSError):  # It has ended.
            inodes = re.findall(r"socket:\[(\d+)\]", " ".join(proc.open_files(pid).values()))
            listed = parse(proc.read(pid, "net/unix")) if inodes else {}
            found.update(listed[inode] for inode in map(int, inodes) if inode in listed)
    return {address for address in found if address.startswith("/")}


def arrange(addresses: Collection[str], *, files: bool, network: bool) -> None:
    """`files` and `network` say what is isolated. An engine is never in reach."""
    for path in (each for each in addresses if each.startswith("/")):
        allowed = not (network or engines.is_socket(path) or (files and _WRITERS.match(path)))
        try:
            real, seen = os.lstat(path), os.lstat(NEW + path)
        except OSError:
            continue  # The command cannot reach it either.
        reachable = os.path.samestat(real, seen)
        if stat.S_ISSOCK(real.st_mode) and reachable and not allowed:
            linux.bind(os.devnull, NEW + path)
        elif stat.S_ISSOCK(real.st_mode) and allowed and not reachable:
            with suppress(OSError):  # Without root, another account's folder cannot be changed even here.
                _bring_back(path)


def _bring_back(path: str) -> None:
    """Behind a link, since a mount could not be removed, and a daemon under test removes its old socket."""
    beside = f".{os.path.basename(path)}.host"
    target = os.path.join(os.path.dirname(NEW + path), beside)
    os.mknod(target)
    linux.bind(path, target)
    linux.make_read_only(target)
    os.unlink(NEW + path)
    os.symlink(beside, NEW + path)
