"""The containers of a rollout: their engines restart them."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import replace
from typing import Iterator

from ..errors import Refusal
from ..model.workload import CONTAINER, NOT_RUNNING, POD, Declaration, Workload
from ..observe import workloads
from ..subject import inspection, owners
from ..subject.inspection import Inspection
from ..system import commands, proc

_DAEMONS = {"docker": "dockerd", "podman": None, "nerdctl": "containerd"}
_ATTACHING = ("run", "start", "up")


def _programs() -> Iterator[tuple[int, str]]:
    for pid in proc.pids():
        with suppress(OSError):
            yield pid, proc.name(pid)


def _exists(name: str) -> bool:
    """A question would wake an engine that is stopped, and with it every container that restarts by itself."""
    running = {program for _pid, program in _programs()}
    awake = (client for client, daemon in _DAEMONS.items() if not daemon or daemon in running)
    return any(inspection.ask(client, None, [name]) for client in awake)


def now(name: str) -> Workload:
    """With systemd's words for its state."""
    seen = workloads.now(Declaration(CONTAINER, name))
    if seen.state == NOT_RUNNING:
        return replace(seen, unit_state="inactive" if _exists(name) else "not-found")
    return replace(seen, unit_state="active" if seen.pids else None)


def _waiting_client(told: Inspection) -> str | None:
    """One that ends with the container. Whatever started it takes that for the end of the service."""
    for pid in (pid for pid, program in _programs() if program.startswith(tuple(_DAEMONS))):
        with suppress(OSError):
            words = [word.rpartition("=")[2] for word in proc.arguments(pid)]
            if told.compose:
                folder = os.readlink(proc.path(pid, "cwd"))
                ours = folder == told.compose.folder or any(each in words for each in told.compose.files.split(","))
            else:
                ours = told.name in words or (
                    told.is_attached and "run" in words and "--name" not in " ".join(proc.arguments(pid))
                )
            if ours and set(_ATTACHING).intersection(words):
                return owners.of_process(pid).name or f"process {pid}"
    return None


def start_obstacle(container: Workload) -> str | None:
    """Why a restart by its engine would fail or do harm, as a clause that follows "because"."""
    if container.owner.kind == POD or not container.restart_name:
        return f"{container.label} is not one that Docker, Podman or nerdctl restarts. Restart it with what runs it."
    told = inspection.of(container.owner)
    if not told:
        return f"the engine of {container.label} does not answer."
    if container.unstable == "frozen":
        return f"{container.label} is paused."
    manager = told.manager or _waiting_client(told)
    if manager:
        return f"{container.label} is run by {manager}, which would take a restart for its end. Restart that."
    gone = [path for path in told.given if not os.path.exists(path)]
    return f"{container.label} would not start again: the host no longer has {gone[0]}." if gone else None


def restart(timeout: float, name: str) -> None:
    """Past the time limit the engine carries on, and only the waiting for it ends."""
    owner = now(name).owner
    client = inspection.CLIENTS.get(owner.engine or "")
    if not client:
        raise Refusal("It has ended meanwhile.")
    try:
        commands.run(*inspection.command(client, owner.uid, timeout), "restart", owner.container_id or name)
    except commands.CommandFailed as failure:
        how = "Its engine could not start it" if failure.output else f"It did not start within {timeout:g} s"
        raise Refusal(f"{how}: see `{client} inspect {name}`.") from None
