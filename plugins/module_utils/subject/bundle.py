"""The config.json from which an engine started a container. Docker, containerd, Podman and CRI-O all write one.

See the OCI runtime specification. No engine is asked, so it can be read while that hangs.
"""

from __future__ import annotations

import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Mapping, Sequence

from ..errors import Refusal
from ..system import files, proc
from . import groups

_LARGEST = 8 << 20


@dataclass(frozen=True)
class Bundle:
    argv: Sequence[str]
    """Its entry point and its command."""
    environment: Mapping[str, str] = field(default_factory=dict)
    working_folder: str = "/"
    uid: int = 0
    gid: int = 0
    groups: Sequence[int] = ()
    """The ids are those inside."""
    in_memory: Sequence[str] = ()
    """The folders that are empty at each start."""
    seccomp: Mapping[str, Any] | None = None


def _texts(values: Any) -> list[str]:
    if not isinstance(values or [], list) or not all(
        isinstance(each, str) and "\0" not in each for each in values or ()
    ):
        raise TypeError("a list of words was expected")
    return list(values or ())


def parse(content: bytes) -> Bundle | None:
    with suppress(ValueError, TypeError, LookupError, AttributeError, RecursionError, OverflowError):
        given = json.loads(content)
        process, seccomp = given["process"], given.get("linux", {}).get("seccomp")
        user, pairs = process.get("user", {}), (each.partition("=") for each in _texts(process.get("env")))
        return Bundle(
            argv=_texts(process["args"]),
            environment={name: value for name, equals, value in pairs if name and equals},
            working_folder=_texts([process.get("cwd") or "/"])[0],
            uid=int(user.get("uid", 0)),
            gid=int(user.get("gid", 0)),
            groups=[int(each) for each in user.get("additionalGids") or ()],
            in_memory=_texts([each["destination"] for each in given.get("mounts", ()) if each.get("type") == "tmpfs"]),
            seccomp=dict(seccomp) if seccomp and seccomp.get("defaultAction") else None,
        )
    return None


def _monitor(pid: int, container_id: str) -> int:
    """The engine's process above it: containerd's shim, or conmon."""
    while container_id in groups.of(pid).replace(f"conmon-{container_id}", ""):
        pid = proc.stat(pid).parent
    return pid


def of(pid: int, container_id: str | None) -> Bundle:
    """Of the container that this process is in.

    Any account can name a control group like a container's. So unless a user namespace holds the process in, the
    monitor must be root's.
    """
    with suppress(OSError):
        monitor = _monitor(pid, container_id or "\0")
        words = proc.arguments(monitor)
        # One shim serves all the containers of a pod, from the folder of the first.
        folder = f"root{words[words.index('-b') + 1]}" if "-b" in words[:-1] else f"cwd/../{container_id}"
        is_roots = proc.status(monitor)["Uid"] == ["0"] * 4
        trusted = is_roots or not os.path.samefile(proc.path(pid, "ns/user"), proc.path("self", "ns/user"))
        found = parse(files.read_bytes(proc.path(monitor, f"{folder}/config.json"), _LARGEST))
        if found and trusted and monitor != pid:
            return found
    raise Refusal("its engine has left no OCI configuration to be read")
