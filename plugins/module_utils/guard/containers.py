"""Containers are watched, and not stopped: an engine has no hook before a start that a role could add to."""

from __future__ import annotations

import os
from typing import Callable, Sequence

from ..change import containers
from ..errors import Refusal
from ..model.workload import Declaration
from ..rehearsal import engines
from ..subject import finding, wrappers
from ..subject.service import Service

_STARTERS = ("ctr", "lxc-start", "podman-compose", "systemd-nspawn")


def check_runs_no_container(service: Service) -> None:
    """Before such a unit starts, the guard would see the host's GPU, whatever the container is given."""
    argv = wrappers.of(service).argv
    program = os.path.basename(argv[0]) if argv else ""
    client = program if program in _STARTERS else engines.client_in(argv)
    if client:
        raise Refusal(
            f"{service.name} runs a container with {client}, so the guard would vouch for the host and not for that. "
            "In the unit's place, name the container as `container: NAME`, and it is watched."
        )


def check_watchable(named: Sequence[Declaration], by_root: bool, lacking: Callable[[str], None]) -> None:
    """`by_root` is whether there will be a timer that runs as root. A misspelt name would leave the real one unseen."""
    if named and not by_root:
        raise Refusal(
            f"The start of the container {named[0].name} cannot be stopped, so it can only be watched. "
            "That takes the timer, run by root: set opencl_guard_metrics_dir, and leave opencl_guard_user alone."
        )
    for name in (each.name for each in named if not finding.is_pattern(each.name)):
        seen = containers.now(name)
        if seen.unit_state == "not-found":
            lacking(f"There is no container {name!r} on this host. {' '.join(seen.evidence)}")


def note(named: Declaration) -> str:
    return f"The container {named.name} is watched by the timer. Nothing stops it from starting without its GPU."
