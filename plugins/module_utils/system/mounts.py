"""The mounts that this process sees."""

from __future__ import annotations

import os
import re
from typing import Iterator, NamedTuple, Sequence

from . import proc


class Mount(NamedTuple):
    number: int
    parent: int
    path: str
    kind: str
    flags: Sequence[str]
    """Of this mount, such as ro and noexec."""
    options: Sequence[str]
    """Of its file system."""


def is_below(path: str, folder: str) -> bool:
    """A folder counts as below itself."""
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def parse(content: bytes) -> list[Mount]:
    """See proc_pid_mountinfo(5)."""
    found = []
    for line in content.splitlines():
        own, file_system = (part.split(b" ") for part in line.split(b" - ", 1))
        path = re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), own[4])
        flags, options = (os.fsdecode(words).split(",") for words in (own[5], file_system[-1]))
        found.append(Mount(int(own[0]), int(own[1]), os.fsdecode(path), os.fsdecode(file_system[0]), flags, options))
    return found


def uncovered(mounts: Sequence[Mount]) -> list[Mount]:
    """Without those that a later mount hides. Each comes before the ones below it."""
    on_top_of: dict[int, dict[str, Mount]] = {}
    numbers = {mount.number for mount in mounts}
    for mount in mounts:
        is_root = mount.parent not in numbers or mount.parent == mount.number
        on_top_of.setdefault(-1 if is_root else mount.parent, {})[mount.path] = mount

    def from_(parent: int) -> Iterator[Mount]:
        siblings = on_top_of.get(parent, {})
        for path, mount in sorted(siblings.items()):
            if not any(folder in siblings for folder in _folders_above(path)):
                yield from () if path in on_top_of.get(mount.number, {}) else [mount]
                yield from from_(mount.number)

    return list(from_(-1))


def _folders_above(path: str) -> Iterator[str]:
    while path != "/":
        path = os.path.dirname(path)
        yield path


def visible(pid: proc.Pid = "self") -> list[Mount]:
    return uncovered(parse(proc.read(pid, "mountinfo")))
