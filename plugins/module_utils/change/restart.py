"""Restart the named units and containers that need it, each only once the one before is back on its GPU."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from typing import Callable, Sequence

from ..errors import Refusal
from ..model.affected import Restart
from ..model.workload import NO_GPU, NOT_KNOWN, NOT_RUNNING, UNIT, Workload
from .offers import Offer

RESTARTED, WOULD_RESTART, NOT_NEEDED = "restarted", "would_restart", "not_needed"
REFUSED, FAILED, NOT_REACHED = "refused", "failed", "not_reached"
_STEADY = 1.0
"""Seconds that it must stay on the GPU: a service that crashes and is restarted is there for a moment each time."""
_STEADY_AT_REST = 5.0
"""A service that is still starting looks much like one that waits for a job."""
_PAUSE = 0.2


def called(kind: str, name: str) -> str:
    """As opencl_restart takes it."""
    return name if kind == UNIT else f"{kind}={name}"


def _name(workload: Workload) -> str:
    return called(workload.kind, workload.name)


def need(unit: Workload, offered: Callable[[Workload], Offer]) -> tuple[bool, str]:
    """Whether a restart is called for, and why or why not. One that was stopped stays stopped."""
    if unit.state == NOT_RUNNING:
        return False, "It is not running."
    if unit.stale:
        return True, "It has a runtime that was since removed or replaced."
    if unit.is_on_cpu_runtime:
        return True, "It computes on the CPU."
    if unit.pids_without_gpu or (unit.state == NO_GPU and (unit.has_loader or unit.libraries)):
        gpus = offered(unit).gpus if unit.at_rest else ()
        if gpus:
            return False, f"It is at rest, and is offered {', '.join(gpus)}."
        return True, "It has loaded OpenCL, and holds no GPU."
    if unit.own_cpu_code:
        return False, "Its work on the CPU is in its own code, which a restart would not change."
    if unit.state == NOT_KNOWN:
        return False, f"Nothing says that it must. {' '.join(unit.evidence)}".strip()
    return False, "It has not loaded OpenCL." if unit.state == NO_GPU else "It is on the GPU."


def _has_its_gpu(unit: Workload) -> bool:
    """What it then leaves to the CPU is for the audit to judge, which knows how much is accepted."""
    return unit.is_on_gpu or (bool(unit.gpus) and not (unit.is_on_cpu_runtime or unit.pids_without_gpu))


@dataclass(frozen=True)
class Services:
    """The host's side of a restart."""

    look: Callable[[str], Workload]
    restart: Callable[[str], object]
    offered: Callable[[Workload], Offer]
    """To the process that runs now."""
    obstacle: Callable[[Workload], str | None]
    """Why it would not be on a GPU after a restart, as a clause that follows "because"."""
    clock: Callable[[], float] = time.monotonic
    sleep: Callable[[float], None] = time.sleep


@dataclass(frozen=True)
class Rollout:
    services: Services
    timeout: float
    dry_run: bool
    units: list[Restart] = field(default_factory=list)
    """Filled in as it goes, so it outlives a failure."""
    notes: list[str] = field(default_factory=list)

    def run(self, named: Sequence[Workload]) -> None:
        for unit in named:
            if unit.unit_state in (None, "not-found"):
                raise Refusal(f"There is no {unit.kind} {unit.name} to restart. {' '.join(unit.evidence)}".strip())
        for index, unit in enumerate(named):
            done = self._handle(unit if self.dry_run or not index else self.services.look(_name(unit)))
            self.units.append(done)
            if done.outcome in (REFUSED, FAILED):
                self._give_up(done, [_name(each) for each in named[index + 1 :]])

    def _give_up(self, done: Restart, rest: Sequence[str]) -> None:
        self.units.extend(Restart(name, NOT_REACHED, f"{done.unit} failed first.") for name in rest)
        spared = f" {', '.join(rest)} {'was' if len(rest) == 1 else 'were'} left alone." if rest else ""
        if done.outcome == FAILED:
            raise Refusal(f"{done.unit} is not back on the GPU.{spared} {done.reason}")
        more = " more" if any(each.outcome == RESTARTED for each in self.units) else ""
        raise Refusal(f"Nothing{more} was restarted, because {done.reason}")

    def _handle(self, unit: Workload) -> Restart:
        """A service that is slow is better than one that is down."""
        needed, reason = need(unit, self.services.offered)
        if not needed:
            return Restart(_name(unit), NOT_NEEDED, reason)
        obstacle = self.services.obstacle(unit)
        if self.dry_run:  # It comes before the repair, which may take the obstacle away.
            self.notes.extend([f"As the host is now, a restart would be refused, because {obstacle}"] * bool(obstacle))
            return Restart(_name(unit), WOULD_RESTART, reason)
        if obstacle:
            return Restart(_name(unit), REFUSED, obstacle)
        try:
            deadline = self.services.clock() + self.timeout
            self.services.restart(_name(unit))
            return Restart(_name(unit), RESTARTED, f"{reason} {self._confirm(self._wait_for(unit, deadline))}")
        except Refusal as refusal:
            return Restart(_name(unit), FAILED, str(refusal))

    def _confirm(self, seen: Workload) -> str:
        if _has_its_gpu(seen):
            return f"It is back on {', '.join(seen.gpus) or 'the GPU'}."
        offer = self.services.offered(seen)
        if not offer.gpus:
            raise Refusal(f"After its restart it is offered no GPU. {offer.obstacle}")
        return f"It is back at rest, and is offered {', '.join(offer.gpus)}."

    def _wait_for(self, before: Workload, deadline: float) -> Workload:
        first, since = None, 0.0
        while True:
            now, seen = self.services.clock(), self.services.look(_name(before))
            good = not seen.stale and (_has_its_gpu(seen) or (seen.at_rest and seen.unit_state == "active"))
            if good and first and _has_its_gpu(first) == _has_its_gpu(seen) and set(first.pids) & set(seen.pids):
                # One that computed before, and has yet to ask for a device, gets all the time to do so.
                has_chosen = before.state == NO_GPU or bool(seen.libraries) or now >= deadline
                if now - since >= (_STEADY_AT_REST if seen.at_rest else _STEADY) and (has_chosen or not seen.at_rest):
                    return seen
            else:
                first, since = seen if good else None, now
            # Kernels that have run on the CPU stay so, and a unit that has failed is not started again.
            if seen.is_on_cpu_runtime or seen.unit_state in ("failed", "inactive"):
                raise Refusal(f"After its restart it is {seen.state}. {' '.join(seen.evidence)}".strip())
            if now >= deadline + (_STEADY_AT_REST * 2 if good else 0):
                state = "does not stay up" if good else f"is {seen.state}"
                raise Refusal(f"{self.timeout:g} s after its restart it {state}. {' '.join(seen.evidence)}".strip())
            self.services.sleep(_PAUSE)
