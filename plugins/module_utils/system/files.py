"""Read a host's files without trusting them: they may be huge, missing, or a FIFO that never answers."""

from __future__ import annotations

import errno
import grp
import os
import pwd
import stat
from contextlib import suppress
from typing import BinaryIO, Sequence

from . import proc

TEXT_LIMIT = 1 << 20
_NOBODY = 65534


def open_regular(path: str) -> BinaryIO:
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise OSError(errno.EINVAL, "not a regular file", path)
    return open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY), "rb")


def read_bytes(path: str, limit: int = TEXT_LIMIT) -> bytes:
    """The start of a file; empty if it cannot be read."""
    try:
        with open_regular(path) as file:
            return file.read(limit) or b""
    except OSError:
        return b""


def read_text(path: str) -> str:
    return read_bytes(path).decode(errors="replace").strip()


def find_marks(path: str, marks: Sequence[bytes]) -> set[bytes]:
    """Which of the marks a file of any size contains."""
    found: set[bytes] = set()
    window = b""
    with suppress(OSError), open_regular(path) as file:
        for chunk in iter(lambda: file.read(TEXT_LIMIT), b""):
            window = window[-max(map(len, marks)) :] + chunk
            found.update(mark for mark in marks if mark in window)
    return found


def link_name(path: str) -> str | None:
    try:
        return os.path.basename(os.readlink(path))
    except OSError:
        return None


def is_private(path: str) -> bool:
    """Whether its mode shuts other accounts out."""
    try:
        mode = os.stat(path).st_mode
    except OSError:
        return False
    return bool(~mode & (0o005 if stat.S_ISDIR(mode) else 0o004))


def user_name(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)


def group_name(gid: int) -> str:
    try:
        return grp.getgrgid(gid).gr_name
    except KeyError:
        return str(gid)


def _has_members(gid: int) -> bool:
    """Whether anyone but root is in the group. Debian long gave /usr/local to an empty group, staff."""
    try:
        members = set(grp.getgrgid(gid).gr_mem)
    except KeyError:
        return True
    return bool(members - {"root"}) or any(user.pw_gid == gid and user.pw_uid for user in pwd.getpwall())


def _is_root(uid: int) -> bool:
    """In a rootless container, the host's root appears as nobody."""
    return uid == 0 or (uid == _NOBODY and proc.in_user_namespace())


def _writer(status: os.stat_result) -> str | None:
    if not _is_root(status.st_uid):
        return f"its owner, {user_name(status.st_uid)}"
    if not (stat.S_ISREG(status.st_mode) or (stat.S_ISDIR(status.st_mode) and not status.st_mode & stat.S_ISVTX)):
        return None  # The modes of links, device nodes and sticky folders let nobody replace anything.
    if status.st_mode & stat.S_IWOTH:
        return "everyone"
    if status.st_mode & stat.S_IWGRP and status.st_gid != 0 and _has_members(status.st_gid):
        return f"the group {group_name(status.st_gid)}"
    return None


def insecurity(path: str) -> str | None:
    """How someone other than root could replace what this path leads to: the file, or a folder or link on the way."""
    pending, current, links = os.path.abspath(path).split("/"), "/", 0
    try:
        while pending and links <= 40:
            step = os.path.normpath(os.path.join(current, pending.pop(0)))
            status = os.lstat(step)
            writer = _writer(status)
            if writer:
                return f"{step} can be written by {writer}"
            if stat.S_ISLNK(status.st_mode):
                target = os.readlink(step)
                pending, links = [*target.split("/"), *pending], links + 1
                current = "/" if target.startswith("/") else current
            else:
                current = step
    except OSError:
        pass
    return None
