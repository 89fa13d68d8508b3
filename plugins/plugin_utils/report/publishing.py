"""From the outcomes of a play to its report, and the few lines that say so."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Iterable, Sequence

from ..outcome import drift
from ..outcome.fleet import Fleet
from ..outcome.host import HostOutcome
from ..outcome.invocation import Invocation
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


def _folder(settings: ReportSettings, check_mode: bool) -> Path | None:
    return Path(settings.dir).expanduser().absolute() if settings.dir and not check_mode else None


def check(settings: ReportSettings, check_mode: bool) -> None:
    if settings.baseline:
        Baseline.open(settings.baseline, settings.dir)
    folder = _folder(settings, check_mode)
    if folder:
        writing.check_folder(folder)


def publish(outcomes: Iterable[HostOutcome], settings: ReportSettings, check_mode: bool) -> tuple[Fleet, Published]:
    notes, compared = [], None
    if settings.baseline:
        baseline = Baseline.open(settings.baseline, settings.dir)
        outcomes = (replace(each, drift=drift.since(baseline.of(each.name), each)) for each in outcomes)
        compared = f"{baseline.name} of {baseline.generated}" if baseline.generated else None
        notes += [] if baseline.generated else ["There is no baseline yet. This run's report will be the first."]
    fleet = replace(Fleet.of(settings.title, outcomes, Invocation.current()), baseline=compared)
    folder = _folder(settings, check_mode)
    notes += writing.write(fleet, folder, settings.forget) if folder else []
    return fleet, Published(str(folder / "report.html") if folder else None, notes)
