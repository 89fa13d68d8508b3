"""Ask a container engine's client. Only a few things are kept: the rest of its answer holds a container's secrets."""

from __future__ import annotations

import json
import os
import pwd
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Sequence

from ..model.workload import Compose, Owner
from ..system import commands

CLIENTS = {"docker": "docker", "podman": "podman", "containerd": "nerdctl"}
PATIENCE = 10
"""Seconds."""
_PATH = f"/usr/local/sbin:/usr/local/bin:{commands.SYSTEM_PATH}:/snap/bin"
_silent: set[tuple[str, int | None]] = set()
"""The engines that have let a question run out of time. Each further one would cost as much."""


@dataclass(frozen=True)
class Inspection:
    id: str
    name: str
    restarts: int = 0
    compose: Compose | None = None
    given: Sequence[str] = ()
    """The host's files and devices that it starts with."""
    is_attached: bool = False
    """It was started to print to its client."""
    manager: str | None = None
    """What else starts and stops it, as far as its labels tell."""


def _compose(labels: Any) -> Compose | None:
    """An image that Compose has built passes on the project and the service, and names no file."""
    project, service, folder, named, variables, version = (
        str(labels.get(f"com.docker.compose.{name}", ""))
        for name in (
            *("project", "service", "project.working_dir", "project.config_files"),
            *("project.environment_file", "version"),
        )
    )
    if not (project and service and folder and named):
        return None
    client = "docker-compose" if version.startswith("1.") else "docker compose"
    client = "podman-compose" if "io.podman.compose.version" in labels else client
    return Compose(client, project, service, folder, named, variables)


def _one(given: Any) -> Inspection:
    config = given.get("Config") or {}
    labels, devices = config.get("Labels") or {}, (given.get("HostConfig") or {}).get("Devices") or ()
    binds = [each["Source"] for each in given.get("Mounts") or () if each.get("Type") == "bind"]
    swarm = "Docker Swarm" if "com.docker.swarm.task.id" in labels else ""
    return Inspection(
        id=str(given["Id"]),
        name=given["Name"].lstrip("/"),
        restarts=int(given.get("RestartCount") or 0),
        compose=_compose(labels),
        given=[each for each in map(str, (*binds, *(each["PathOnHost"] for each in devices))) if each.startswith("/")],
        is_attached=bool(config.get("AttachStdout")),
        manager=str(labels.get("PODMAN_SYSTEMD_UNIT") or swarm) or None,
    )


def parse(printed: str) -> list[Inspection]:
    with suppress(ValueError, TypeError, LookupError, AttributeError, RecursionError, OverflowError):
        return [_one(each) for each in json.loads(printed)]
    return []


def command(client: str, uid: int | None, seconds: float) -> list[str]:
    """How a command line for the engine starts. A rootless one answers only its own account."""
    become: list[str] = []
    if uid is not None and os.geteuid() == 0:
        with suppress(KeyError):
            gid = pwd.getpwuid(uid).pw_gid
            become = ["setpriv", f"--reuid={uid}", f"--regid={gid}", "--init-groups", "--reset-env"]
    variables = [f"PATH={_PATH}", *([] if uid is None else [f"XDG_RUNTIME_DIR=/run/user/{uid}"])]
    return ["timeout", "--kill-after=1", f"{seconds:g}", *become, "env", *variables, client]


def ask(client: str, uid: int | None, containers: Sequence[str]) -> list[Inspection]:
    if not containers or (client, uid) in _silent:
        return []
    since = time.monotonic()
    printed = commands.ask(*command(client, uid, PATIENCE), "container", "inspect", *containers)
    _silent.update([(client, uid)] if time.monotonic() - since >= PATIENCE else [])
    return parse(printed or "")


def of_running(engine: str | None, uid: int | None, ids: Sequence[str]) -> list[Inspection]:
    """An engine is asked only about containers that run, so none is woken."""
    clients = [CLIENTS[engine]] if engine in CLIENTS else [] if engine else ["docker", "nerdctl"]
    whole = sorted(each for each in ids if re.fullmatch("[0-9a-f]{64}", each))
    return [each for client in clients for each in ask(client, uid, whole)]


def of(owner: Owner) -> Inspection | None:
    return next(iter(of_running(owner.engine, owner.uid, [owner.container_id or ""])), None)
