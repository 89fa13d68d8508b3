"""From the outcomes of a play to its report, and the few lines that say so."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Collection, Iterable, Mapping, Sequence

from ..outcome import building, history
from ..outcome.fleet import Fleet
from ..outcome.host import UNREACHABLE, HostOutcome
from ..outcome.invocation import Invocation
from ..render.wrapping import few
from . import writing
from .baseline import Baseline


@dataclass(frozen=True)
class ReportSettings:
    dir: str
    baseline: str
    title: str
    forget: Sequence[str]


@dataclass(frozen=True)
class Published:
    page: str | None
    """The path of report.html, if one was written."""
    notes: Sequence[str]


_MEMBERSHIP = {"added": "New", "unreachable": "Unreachable", "removed": "No longer in the inventory"}


def _folder(settings: ReportSettings, check_mode: bool) -> Path | None:
    return Path(settings.dir).expanduser().absolute() if settings.dir and not check_mode else None


def check(settings: ReportSettings, check_mode: bool) -> None:
    if settings.baseline:
        Baseline.open(settings.baseline, settings.dir, settings.forget)
    folder = _folder(settings, check_mode)
    if folder:
        writing.check_folder(folder)


def publish(
    outcomes: Iterable[HostOutcome], inventory: Collection[str], settings: ReportSettings, check_mode: bool
) -> tuple[Fleet, Published]:
    baseline = Baseline.open(settings.baseline, settings.dir, settings.forget) if settings.baseline else None
    before = baseline.hosts() if baseline else None
    if before:
        outcomes = (building.compared(each, before.get(each.name)) for each in outcomes)
    elif not baseline and (remembered := Baseline.of_history(settings.dir, settings.forget)):
        last = remembered.hosts()
        outcomes = (building.with_vanished_cards(each, last.get(each.name)) for each in outcomes)
    fleet, notes = Fleet.of(settings.title, outcomes, Invocation.current()), []
    if baseline and baseline.generated:
        membership = _membership(fleet, before or {}, inventory, settings.forget)
        fleet = replace(fleet, baseline=f"{baseline.name} of {baseline.generated}", membership=membership)
        notes += [f"{_MEMBERSHIP[key]} since the baseline: {few(names)}" for key, names in membership.items() if names]
    elif baseline and all(host.drift is None for host in fleet.hosts):
        notes.append("There is no baseline yet. This run's report will be the first.")
    folder = _folder(settings, check_mode)
    notes += writing.write(fleet, folder, settings.forget, before) if folder else []
    return fleet, Published(str(folder / "report.html") if folder else None, notes)


def _membership(
    fleet: Fleet, known: Collection[str], inventory: Collection[str], forget: Sequence[str]
) -> Mapping[str, list[str]]:
    """A host that --limit leaves out has not gone."""
    unknown = (host.name for host in fleet.hosts if host.name not in known)
    return {
        "added": sorted(name for name in unknown if not history.starts_anew(name, forget)),
        "unreachable": sorted(host.name for host in fleet.hosts if host.status == UNREACHABLE and host.name in known),
        "removed": sorted(set(known) - set(inventory)),
    }
