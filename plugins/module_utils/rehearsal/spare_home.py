"""A stand-in for an account's caches and settings, where its home folder could not be given an overlay.

A program that finds no GPU may remember that. GStreamer does, and the real service would then stay on the CPU.
"""

from __future__ import annotations

import os
import shutil
from collections import deque
from contextlib import suppress
from typing import Mapping

_PLACES = ("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "CACHE_DIRECTORY")
_REGISTRIES = ("GST_REGISTRY", "GST_REGISTRY_1_0")
_LARGEST_FILE, _MOST_BYTES, _MOST_ENTRIES = 8 << 20, 64 << 20, 2000


def _mirror(source: str, target: str, only_hidden: bool) -> None:
    """Small files are copied, the nearest first. The rest, such as a cached model, is linked."""
    room, entries = _MOST_BYTES, _MOST_ENTRIES
    waiting = deque([(source, target)])
    while waiting:
        folder, copy = waiting.popleft()
        if entries <= 0:
            os.symlink(folder, copy)
            continue
        os.mkdir(copy, 0o700)
        with suppress(OSError):  # What this account cannot read, the command cannot either.
            for entry in os.scandir(folder):
                entries -= 1
                own = entry.name.startswith(".") or not (only_hidden and folder == source)
                size = entry.stat(follow_symlinks=False).st_size
                if own and entry.is_dir():
                    waiting.append((entry.path, f"{copy}/{entry.name}"))
                elif own and entry.is_file() and size <= min(_LARGEST_FILE, room) and os.access(entry, os.R_OK):
                    room -= size
                    shutil.copy2(entry.path, copy)
                else:
                    os.symlink(entry.path, f"{copy}/{entry.name}")


def variables(environment: Mapping[str, str], folder: str) -> dict[str, str]:
    """As the command's account: fill `folder`, and return the variables that lead a program there."""
    changed = {name: f"{folder}/{name}" for name in (*_PLACES, *_REGISTRIES) if environment.get(name)}
    for name in set(changed).intersection(_PLACES):
        _mirror(environment[name], changed[name], only_hidden=name == "HOME")
    return changed
