"""The real services behind a rollout: systemd or an engine restarts them, and discovery reads them."""

from __future__ import annotations

import os
from functools import partial
from typing import Iterator, Sequence

from ..errors import Refusal
from ..model.workload import BY_GUARD, CONTAINER, UNIT, Declaration, Workload
from ..observe import workloads
from ..parsers import workloads as declarations
from ..subject import finding
from ..system import commands, systemd
from ..vendors import planning
from . import containers, guard_files, offers
from .restart import Services, called


def declared(units: object) -> list[Declaration]:
    """A pattern that matches nothing is no mistake, as for a guarded template."""
    pairs = (each.rpartition("=") for each in declarations.services(units, "units"))
    named = ((kind or UNIT, name) for kind, _equals, name in pairs)
    return [
        Declaration(kind, declarations.name(kind, name, "An entry of units"), source=BY_GUARD) for kind, name in named
    ]


def look(name: str) -> Workload:
    """By its name in opencl_restart."""
    kind, _equals, own = name.rpartition("=")
    return containers.now(own) if kind == CONTAINER else workloads.unit_now(name)


def named(units: object) -> list[Workload]:
    """As they are now, in the order given. A pattern stands for those that match it, if any."""
    wanted, census = declared(units), finding.Census()
    if any(each.kind == UNIT for each in wanted) and not systemd.is_running():
        raise Refusal("No unit can be restarted: systemd is not running on this host.")
    if wanted and os.geteuid() != 0:
        raise Refusal("Looking at other accounts' services, and restarting them, needs root. Add --become.")
    for each in (each for each in wanted if "/" in each.name):
        raise Refusal(f"{each.name} belongs to a user's own systemd. Only the system's units can be restarted.")
    found = (subject for each in wanted for subject in census.find(each))
    there = (each for each in found if each.pids or each.is_hidden or not finding.is_pattern(each.name))
    return [look(name) for name in dict.fromkeys(called(each.kind, each.name) for each in there)]


def _taken_along(name: str) -> Iterator[Workload]:
    """The running services that systemd restarts with this one, and that need a GPU."""
    names = [name]
    for each in names:
        names += [other for other in systemd.restarted_with(each) if other not in names]
    for other in (each for each in names[1:] if each.endswith(".service") and systemd.is_active(each)):
        unit = workloads.unit_now(other)
        guarded = guard_files.PROGRAM in systemd.show(other, "ExecStartPre")["ExecStartPre"]
        if unit.pids and (guarded or any(library.role in ("gpu", "cpu") for library in unit.libraries)):
            yield unit


def _obstacle(requested: Sequence[str], unit: Workload) -> str | None:
    if unit.kind == CONTAINER:
        barrier = containers.start_obstacle(unit)
        own = None if barrier else offers.at_next_start(unit, requested)
        return f"{unit.label} would get no GPU at its next start. {own.obstacle}" if own and not own.gpus else barrier
    for each in (unit, *_taken_along(unit.name)):
        who = each.name if each is unit else f"{each.name}, which systemd restarts with {unit.name},"
        offer = offers.at_next_start(each, requested)
        if not offer.gpus:
            return f"{who} would get no GPU at its next start. {offer.obstacle}"
        barrier = offers.start_obstacle(each.name)
        if barrier:
            return f"{who} would not start again. {barrier}"
    return None


def _restart(timeout: float, name: str) -> None:
    """Past the time limit systemd carries on, and only the waiting for it ends."""
    if name.startswith(f"{CONTAINER}="):
        containers.restart(timeout, name.partition("=")[2])
        return
    try:
        commands.run("timeout", f"{timeout:g}", "systemctl", "restart", "--", name)
    except commands.CommandFailed as failure:
        how = "systemd could not start it" if failure.output else f"It did not start within {timeout:g} s"
        raise Refusal(f"{how}: see `journalctl -u {name}`.") from None


def real(timeout: float, vendors: object) -> Services:
    if timeout <= 0:
        raise Refusal(f"timeout must be more than 0 seconds, not {timeout:g}.")
    requested = planning.parse(vendors)
    offered = partial(offers.now, requested=requested)
    return Services(look, partial(_restart, timeout), offered, partial(_obstacle, requested))
