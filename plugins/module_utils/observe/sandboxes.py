"""The container or the sandbox that a process is in, so that a fix can be given in its terms."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from typing import Mapping

from ..model.snapshot import VENDORS_FOLDER
from ..model.workload import CONTAINER, POD, Owner
from ..subject import owners
from ..system import files, proc

_MARKS = (
    ("run/secrets/kubernetes.io", Owner(POD, engine="kubernetes")),
    ("run/.containerenv", Owner(CONTAINER, engine="podman")),
    (".dockerenv", Owner(CONTAINER, engine="docker")),
)


def around(pid: proc.Pid, environment: Mapping[str, str]) -> Owner:
    """By the marks that each leaves inside."""
    root = "/" if pid == "self" else proc.path(pid, "root/")
    flatpak = re.search(r"^name=([\w.-]+)$", files.read_text(f"{root}.flatpak-info"), re.MULTILINE)
    if flatpak:
        return Owner(engine="flatpak", container_id=flatpak[1])
    if re.fullmatch(r"[\w-]+", environment.get("SNAP_NAME", "")):
        return Owner(engine="snap", container_id=environment["SNAP_NAME"])
    return next((owner for mark, owner in _MARKS if os.path.exists(root + mark)), Owner())


def of(pid: int, environment: Mapping[str, str], known: Owner | None = None) -> Owner:
    """By its control group, or else by marks that the reader does not share. No engine is asked for a `known` one."""
    owner = owners.of_process(pid)
    if owner.is_enclosed:
        if known and known.container_id == owner.container_id:
            return known
        return owners.named([owner])[owner]
    marked = around(pid, environment)
    return replace(marked, uid=owner.uid) if marked != around("self", os.environ) else owner


def has_own_files(pid: int, owner: Owner) -> bool:
    if not owner.is_enclosed:
        return False
    try:
        return not os.path.samefile(VENDORS_FOLDER, proc.path(pid, f"root{VENDORS_FOLDER}"))
    except OSError:
        return True
