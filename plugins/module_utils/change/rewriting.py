"""Change a file that is not only ours, and leave all else about it as it is."""

from __future__ import annotations

import os
import shutil
import stat
from contextlib import contextmanager, suppress
from typing import Iterator

from ..model.config_file import GUARD_POLICY
from ..system import atomic, commands, files, systemd


def read_whole(path: str) -> bytes | None:
    """None if there is no such file. Any other failure is raised: what was not read would be lost."""
    try:
        with files.open_regular(path) as file:
            return file.read()
    except FileNotFoundError:
        return None


@contextmanager
def labelled_by_policy(path: str) -> Iterator[None]:
    """For what is made at `path` meanwhile, and the folders that are made for it.

    A new file inherits its folder's SELinux label, which is not always the one that the policy gives its name.
    """
    topmost = path
    while not os.path.lexists(os.path.dirname(topmost)):
        topmost = os.path.dirname(topmost)
    yield
    commands.ask("restorecon", "-R", "--", topmost)


def rewrite(path: str, content: bytes, gains: int = 0, like: str | None = None) -> None:
    """Atomically, with the owner, mode, access list and security label of the file that is there, or of `like`."""
    model = like or path
    if not os.path.isfile(model):
        with labelled_by_policy(path):
            atomic.write(path, content)
        return
    status = os.stat(model)
    with atomic.replacing(path) as draft:
        atomic.write(draft, content, 0o600)
        os.chown(draft, status.st_uid, status.st_gid)
        shutil.copystat(model, draft)
        os.chmod(draft, stat.S_IMODE(status.st_mode) | gains)
        os.utime(draft)


def remove(path: str) -> None:
    """A unit's folder of drop-ins goes with the last of them, and so does the guard's own."""
    atomic.remove(path)
    folder = os.path.dirname(path)
    if os.path.dirname(folder) == systemd.UNIT_FOLDER or folder == os.path.dirname(GUARD_POLICY):
        with suppress(OSError):
            os.rmdir(folder)
