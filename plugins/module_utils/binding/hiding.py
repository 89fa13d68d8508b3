"""Hide libraries from one process tree, in a mount namespace that vanishes with it."""

from __future__ import annotations

import glob
import os
from fnmatch import fnmatch
from itertools import chain
from typing import Iterable

from ..apis.base import Api
from ..child.identity import Account
from ..model.snapshot import Snapshot
from ..observe.linker import Linker
from ..system import elf, files, linux, proc


def gpu_libraries(snapshot: Snapshot, linker: Linker) -> list[str]:
    """Every copy of every runtime that offers a GPU. CPU runtimes stay, so that a fallback to one shows."""
    runtimes = [runtime for runtime in snapshot.runtimes if runtime.listing.gpus]
    paths = (path for runtime in runtimes for path in (runtime.library, *linker.candidates(runtime.entry)))
    return sorted({os.path.realpath(path) for path in paths})


def drivers(api: Api, named: Iterable[str]) -> list[str]:
    """The drivers that a traced command says it used, and those that the loader would try next.

    The command must not get root to mask any other file.
    """
    used = list(named)
    folders = {os.path.dirname(path) for path in used if api.siblings and fnmatch(path, api.siblings)}
    others = (glob.glob(f"{glob.escape(folder)}/{api.siblings}") for folder in folders)
    real = {os.path.realpath(path) for path in chain(used, *others)}
    return sorted(path for path in real if elf.read(path) and files.find_marks(path, [api.entry_point.encode()]))


def isolate(user_namespace: bool) -> None:
    """Give this process mounts of its own, if need be in a user namespace. Raises OSError if it may not."""
    try:
        linux.unshare(linux.CLONE_NEWNS)
    except PermissionError:
        if not user_namespace:
            raise
        _unshare_without_root()
    # First of all: where / is a shared mount, as under systemd, a mask would otherwise spread to the host.
    linux.mount("none", "/", linux.MS_REC | linux.MS_SLAVE)


def hide(libraries: Iterable[str], account: Account | None) -> None:
    """Put this process in a namespace where the libraries read as /dev/null. Raises OSError if it may not."""
    isolate(user_namespace=not account or account.uid == os.geteuid())  # One has room for a single account.
    for library in libraries:
        linux.mount(os.devnull, library, linux.MS_BIND)


def refused(error: OSError) -> str:
    return f"No private mount namespace could be set up ({error.strerror}). Add --become."


def _unshare_without_root() -> None:
    """The account maps to itself, so the command keeps its ids and loses the namespace's privileges at exec."""
    uid, gid = os.geteuid(), os.getegid()
    linux.unshare(linux.CLONE_NEWUSER | linux.CLONE_NEWNS)
    for name, line in (("setgroups", "deny"), ("uid_map", f"{uid} {uid} 1"), ("gid_map", f"{gid} {gid} 1")):
        with open(proc.path("self", name), "w") as file:
            file.write(line)
