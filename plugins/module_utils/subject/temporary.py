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
    os.mkdir(f"{path}.d", 0o700)  # The settings may hold secrets, and systemd warns of a file that only root can read.
    for drop_in in systemd.drop_ins_for_all():
        os.symlink(os.devnull, f"{path}.d/{drop_in}")
    for target, content in ((f"{path}.d/gpuhost-opencl-settings.conf", text), (path, "[Unit]\n")):
        with open(target, "xb") as file:
            file.write(os.fsencode(content))
            os.fchmod(file.fileno(), 0o644)


def remove(name: str) -> None:
    """systemd forgets the unit once it has stopped."""
    path = f"{systemd.RUNTIME_UNIT_FOLDER}/{name}"
    with suppress(FileNotFoundError):
        os.unlink(path)
    shutil.rmtree(f"{path}.d", ignore_errors=True)
