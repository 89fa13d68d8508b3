"""The text of a start script, which is read and never run."""

from __future__ import annotations

import os

from ...system import files

UNKNOWN = "\0"
"""Stands in a word for what cannot be told."""

_SIZE_LIMIT = 1 << 16


def read(path: str) -> str:
    return os.fsdecode(files.read_bytes(path, _SIZE_LIMIT))
