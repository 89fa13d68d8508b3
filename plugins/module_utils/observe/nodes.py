"""A device node as one record: what the host has, and what the observer finds in its place."""

from __future__ import annotations

import errno
import os
import stat
from dataclasses import replace

from ..model.snapshot import Node
from ..system import files, proc

_TYPES = {stat.S_IFCHR: "character", stat.S_IFBLK: "block", stat.S_IFDIR: "folder"}
_OVERFLOW = 65534
"""What a user namespace shows for an id that it has no number for."""


def _described(node: Node, status: os.stat_result) -> Node:
    kind = _TYPES.get(stat.S_IFMT(status.st_mode), "file")
    major, minor = (os.major(status.st_rdev), os.minor(status.st_rdev)) if kind == "character" else (None, None)
    group = files.group_name(status.st_gid)
    return replace(
        node,
        type=kind,
        major=major,
        minor=minor,
        mode=stat.S_IMODE(status.st_mode),
        gid=status.st_gid,
        group=group,
        owner=f"{files.user_name(status.st_uid)}:{group}",
        unmapped=status.st_gid == _OVERFLOW and proc.in_user_namespace(),
    )


def on_the_host(path: str, gpu: str | None) -> Node:
    try:
        status = os.stat(path)
    except OSError:
        return Node(path, gpu)
    node = _described(Node(path, gpu), status)
    return replace(node, identity=(status.st_dev, status.st_ino), host_numbers=node.numbers)


def _mode_allows(status: os.stat_result) -> bool:
    ours = status.st_gid != _OVERFLOW and status.st_gid in (os.getegid(), *os.getgroups())
    shift = 6 if status.st_uid == os.geteuid() else 3 if ours else 0
    return status.st_mode >> shift & 0o6 == 0o6


def _refusal(path: str) -> str | None:
    """It is opened only where that must fail before the driver hears of it: opening a GPU may wake it for a second."""
    try:
        if not os.access(path, os.R_OK | os.W_OK) or os.statvfs(path).f_flag & os.ST_NODEV:
            os.close(os.open(path, os.O_RDWR | os.O_NONBLOCK | os.O_NOCTTY))
    except OSError as error:
        return errno.errorcode[error.errno or errno.EIO]
    return None


def as_seen(node: Node) -> Node:
    """The mode gives EACCES, and a control group's rule EPERM."""
    try:
        status = os.stat(node.path)
    except PermissionError:
        return replace(node, access="denied", error="EACCES", denied_by="folder")
    except OSError:
        return replace(node, access="absent", error="ENOENT")
    seen = _described(node, status)
    if node.identity == (status.st_dev, status.st_ino):
        seen = replace(seen, owner=node.owner)
        seen = replace(seen, gid=node.gid, group=node.group) if seen.unmapped else seen
    if seen.numbers == "0:0":  # What systemd's InaccessiblePaths= leaves in its place.
        return replace(seen, access="absent", error="ENOENT")
    error = "EPERM" if node.access == "blocked" else _refusal(node.path)
    access = {"EPERM": "blocked", "EACCES": "denied"}.get(error or "", node.access)
    return replace(seen, access=access, error=error, denied_by="policy" if _mode_allows(status) else "mode")
