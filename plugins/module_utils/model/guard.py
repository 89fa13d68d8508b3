"""What the guard knows of the operator's wishes: guard.json. A change to it needs no reload of systemd."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Collection, Sequence

from . import codec
from .need import Need, in_order
from .waiver import Waiver
from .workload import COMPUTE, DECODE, ENCODE, UNIT, Declaration

VERSION = 1
PROGRAM = "/usr/local/bin/opencl-guard"
DROP_IN = "gpuhost-opencl-guard.conf"
BYPASS = "/run/gpuhost-opencl/bypass"
MODES = ENFORCE, WARN = "enforce", "warn"
WAIT = 30


def _template(unit: str) -> str:
    return re.sub(r"@.*\.service$", "@.service", unit)


@dataclass(frozen=True)
class Guarded:
    """A unit or a template, with the settings of the run that last named it."""

    unit: str
    mode: str = ENFORCE
    wait: float = WAIT
    expected: Need = field(default_factory=Need)
    """The number of GPUs and the formats, from opencl_expect."""
    seen: Need = field(default_factory=Need)
    """What it had on a GPU when the guard was installed."""
    held_back: Sequence[str] = ()
    """The unit, or its instances, that the guard would have stopped while they were on their GPU."""

    def enforces(self, unit: str) -> bool:
        return self.mode == ENFORCE and unit not in self.held_back


@dataclass(frozen=True)
class Play:
    """What one run has asked for. It is kept so that the next run for its services can take something back."""

    units: Sequence[str] = ()
    watched: Sequence[Declaration] = ()
    """The containers that it names beside the units."""
    waivers: Sequence[Waiver] = ()
    workloads: Sequence[Declaration] = ()

    @property
    def services(self) -> list[str]:
        return sorted([*self.units, *(f"{each.kind}={each.name}" for each in self.watched)])

    def replaces(self, earlier: Play) -> bool:
        return set(earlier.services) <= set(self.services) if earlier.services else not self.services


@dataclass(frozen=True)
class Policy:
    version: int = VERSION
    waivers: Sequence[Waiver] = ()
    workloads: Sequence[Declaration] = ()
    units: Sequence[Guarded] = ()
    plays: Sequence[Play] = ()
    """Whence the waivers and the workloads come."""

    def with_units(self, units: Sequence[Guarded]) -> Policy:
        return replace(self, units=list({each.unit: each for each in (*self.units, *units)}.values()))

    def with_play(self, play: Play, guarded: Sequence[str]) -> Policy:
        """A file of 0.2.0 has no plays: all of it is from the run that named the `guarded` units."""
        earlier = self.plays or [Play(guarded, (), self.waivers, self.workloads)]
        plays = [play, *(each for each in earlier if not play.replaces(each))]
        plays = [each for each in plays if each.watched or each.waivers or each.workloads]
        plays.sort(key=lambda each: each.services)
        named = [*(one for each in plays for one in each.watched), *(one for each in plays for one in each.workloads)]
        waivers = {(one.code, one.subject): one for each in plays for one in each.waivers}
        workloads = {(each.kind, each.name): each for each in named}
        return replace(self, waivers=list(waivers.values()), workloads=list(workloads.values()), plays=plays)

    def content(self) -> bytes | None:
        """None where there is nothing to say."""
        has_some = self.waivers or self.workloads or self.units
        return json.dumps(codec.dump(self), indent=2).encode() + b"\n" if has_some else None

    def of(self, unit: str) -> Guarded:
        """An instance's own entry comes before its template's."""
        by_name = {each.unit: each for each in self.units}
        return by_name.get(unit) or by_name.get(_template(unit)) or Guarded(unit)

    def declared_stages(self, unit: str) -> list[str]:
        own = (each for each in self.workloads if each.kind == UNIT and fnmatchcase(unit, each.name))
        return in_order(*(stage for each in own for stage in each.stages))

    def need(self, unit: str, means_opencl: bool, asked: Collection[str] = ()) -> Need:
        """`asked` are the stages that its command names. Declared stages are taken as they are."""
        guarded = self.of(unit)
        seen, expected = guarded.seen, guarded.expected
        known = [*asked, *seen.stages] or ([COMPUTE] if means_opencl else [])
        with_formats = [stage for stage in (DECODE, ENCODE) if expected.formats(stage)]
        stages = self.declared_stages(unit) or in_order(*known, *with_formats)
        return replace(expected, stages=stages, cuda=seen.cuda or not means_opencl, makers=seen.makers)


@dataclass(frozen=True)
class Installation:
    """The guard on a host, as an audit finds it."""

    units: Sequence[str] = ()
    """Those that have its drop-in. A template stands for its instances."""
    policy: Policy = field(default_factory=Policy)
    not_loaded: Sequence[str] = ()
    """The services that systemd has in memory without it, and would guard after a reload."""
    overridden: Sequence[str] = ()
    """Those whose later drop-in takes it away."""
    is_bypassed: bool = False

    def guards(self, unit: str) -> bool:
        return bool({unit, _template(unit)}.intersection(self.units))
