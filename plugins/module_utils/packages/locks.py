"""Wait for the locks that other programs hold on the package manager."""

from __future__ import annotations

import fcntl
import os
import struct
import time
from typing import Callable, TypeVar

from ..errors import Refusal
from ..model.settings import ChangeSettings

T = TypeVar("T")
_FLOCK = struct.Struct("hhqqi4x")
_PAUSE = 0.5


class Locked(Refusal):
    """Another program holds a lock of the package manager's."""


def check_free(*paths: str) -> None:
    """Asks without taking a lock, which could make its owner's next try fail. An unreadable file counts as free."""
    for path in (path for path in paths if os.access(path, os.R_OK)):
        with open(path, "rb") as file:
            answer = fcntl.fcntl(file, fcntl.F_GETLK, _FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0))
        if _FLOCK.unpack(answer)[0] != fcntl.F_UNLCK:
            raise Locked(f"{path} is held")


def once_unlocked(attempt: Callable[[], T], settings: ChangeSettings) -> T:
    """Try again for as long as it raises Locked, within the time limit."""
    deadline = time.monotonic() + float(settings.lock_timeout)
    while True:
        try:
            return attempt()
        except Locked as locked:
            if time.monotonic() >= deadline:
                raise Locked(
                    f"Another program has kept the packages locked for more than {settings.lock_timeout} s ({locked}). "
                    "Run this again when it has ended, or raise opencl_lock_timeout."
                ) from None
        time.sleep(_PAUSE)
