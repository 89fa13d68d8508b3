"""A unit of ours that exists for a moment. It is a file in /run, which systemd loads without a reload."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress

from ..system import systemd


def write(name: str, text: str) -> None:
    """No drop-in for all services applies to it: an empty one of the same name takes the place of each.

    Nothing else takes back an OnFailure=. What they add to a service's own settings is among those settings already.
    """
    path = f"{systemd.RUNTIME_UNIT_FOLDER}/{name}"
    for drop_in in systemd.drop_ins_for_all():
        os.makedirs(f"{path}.d", exist_ok=True)
        os.symlink(os.devnull, f"{path}.d/{drop_in}")
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(os.fsencode(text))


def remove(name: str) -> None:
    """systemd forgets the unit once it has stopped."""
    path = f"{systemd.RUNTIME_UNIT_FOLDER}/{name}"
    with suppress(FileNotFoundError):
        os.unlink(path)
    shutil.rmtree(f"{path}.d", ignore_errors=True)
