"""Control groups, as paths from the root of this host's own systemd, whichever namespace the reader is in."""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache
from typing import Sequence

from ..system import proc, systemd

_INIT = "/init.scope"


def _read(pid: proc.Pid) -> str:
    """With cgroup v1, systemd keeps track of processes in a hierarchy of its own."""
    groups = proc.control_groups(pid)
    return next((groups[name] for name in ("", "name=systemd") if groups.get(name, "/") != "/"), "/")


def _above_init(group: str) -> str:
    return group[: -len(_INIT)] if group.endswith(_INIT) else ""


@lru_cache(maxsize=None)
def _systemd_root() -> str:
    """Where systemd takes itself to be. That is not the top in a container without a cgroup namespace."""
    return _above_init(systemd.show(_INIT[1:], "ControlGroup")["ControlGroup"])


@lru_cache(maxsize=None)
def _root() -> str:
    """The same place, as the reader sees it."""
    with suppress(OSError):
        return _above_init(_read(1))
    return _systemd_root()


def is_within(group: str, top: str) -> bool:
    return f"{group}/".startswith(f"{top}/")


def _from(root: str, group: str) -> str:
    return (group[len(root) :] or "/") if is_within(group, root) else group


def of(pid: proc.Pid) -> str:
    return _from(_root(), _read(pid))


def spellings(group: str, root: str) -> list[str]:
    """A reader whose namespace starts below the root is shown the shortest way, which leaves shared slices out."""
    found = [group]
    while root.endswith("/..") and group.count("/") > 1:
        root, group = root[: -len("/..")], group[group.index("/", 1) :]
        found.append(root + group)
    return found


def of_unit(control_group: str) -> Sequence[str]:
    """What `of` may give for the group that systemd names."""
    return spellings(_from(_systemd_root(), control_group), _root()) if control_group else ()
