"""opencl-guard: fail unless a service, started as this process is, would get the GPU that its stages need."""

from __future__ import annotations

import argparse
import math
import os
import signal
import sys
import time
from dataclasses import dataclass, replace
from datetime import date
from typing import NoReturn, Sequence

from ..child import jobs
from ..errors import Refusal
from ..facts.view import View
from ..model.config_file import GUARD_POLICY
from ..model.guard import BYPASS, Policy
from ..model.need import Need
from ..observe import guarding
from ..subject import unit_files
from ..text import printable
from ..vendors import planning
from . import glance
from .decision import Circumstances, Decision, decide
from .start import Start, tight_limits

_GLANCE_SECONDS, _PAUSE, _DIAGNOSE_EVERY = 10, 1, 10
_LAST_WORDS = 2
"""Seconds before systemd's time limit at which the guard gives up, so that the outcome is still its own."""


def say(line: str) -> None:
    sys.stderr.write(f"opencl-guard: {printable(line)}\n")


def _policy(path: str) -> Policy:
    """A file that cannot be read waives nothing, and keeps no healthy service from starting."""
    try:
        return guarding.read_policy(path)
    except Refusal as refusal:
        say(str(refusal))
        return Policy()


@dataclass
class _Check:
    view: View
    start: Start
    policy: Policy
    strict: bool

    @property
    def _need(self) -> Need:
        asked = guarding.stages_of(self.start.launch.argv)
        need = self.policy.need(self.start.unit, planning.NONE not in self.view.requested, asked)
        return replace(need, gpus=0) if self.start.selects_gpus else need

    def _glance(self) -> list[str]:
        view = self.view.for_need(self._need)
        return glance.gpus(self.start.place(), view.requested, self._need, min(view.timeout, _GLANCE_SECONDS))

    def once(self, gpus: Sequence[str]) -> Decision:
        """`gpus` are those that a glance has just found."""
        if gpus and not self.strict:
            return Decision(True, [], [f"passed: {', '.join(gpus)}"])
        facts = self.view.for_need(self._need).facts_from(self.start.place())
        given = Circumstances(self._need, self.start.service, tight_limits(), self.start.launch.misses_device)
        return decide(facts, self.policy.waivers, date.today(), self.strict, given)

    def _glances(self, until: float) -> list[str]:
        while True:
            time.sleep(_PAUSE)
            self.start = self.start.again()
            gpus = self._glance()
            if gpus or time.monotonic() >= until:
                return gpus

    def patiently(self, wait: float, limit: float) -> Decision:
        """`limit` is the time that systemd allows. When that runs out, the last look that was finished stands."""
        began, decision = time.monotonic(), None
        signal.signal(signal.SIGALRM, _out_of_time)
        signal.alarm(0 if math.isinf(limit) else max(1, int(limit - _LAST_WORDS)))
        try:
            decision = self.once(self._glance())
            if decision.may_mend and wait:
                say(f"Waiting up to {wait:g} s for a GPU.")
            while decision.may_mend and time.monotonic() < began + wait:
                decision = self.once(self._glances(min(began + wait, time.monotonic() + _DIAGNOSE_EVERY)))
        except _OutOfTime:
            late = f"The check did not end within TimeoutStartSec={limit:g}. A GPU's driver may hang."
            decision = decision or Decision(False, [], [late, "FAILED: nothing is known"])
        finally:
            signal.alarm(0)
        return decision


class _OutOfTime(BaseException):
    pass


def _out_of_time(_number: int, _frame: object) -> NoReturn:
    raise _OutOfTime


def _options(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="opencl-guard", description=__doc__)
    parser.add_argument("--vendors", default="auto", help="the plan (default: auto)")
    parser.add_argument("--timeout", type=float, default=30, help="seconds for one probe (default: 30)")
    parser.add_argument("--strict", action="store_true", help="fail on any error finding")
    parser.add_argument("--unit", help="the service whose command and needs count; its sandbox is not entered")
    parser.add_argument("--try", dest="trial", metavar="FILE", help="decide at once, with this in guard.json's place")
    parser.add_argument("--metrics", metavar="FILE", help="look at what runs, and write Prometheus metrics there")
    return parser.parse_args(arguments)


def main(arguments: Sequence[str]) -> int:
    options = _options(arguments)
    if os.path.lexists(BYPASS) and not (options.trial or options.metrics):
        say(f"bypassed: {BYPASS} exists, so nothing is checked")
        return 0
    policy = _policy(options.trial or GUARD_POLICY)
    if options.metrics:
        from . import timer  # A start does not wait for its imports.

        return timer.export(options.metrics, options.vendors, options.timeout, options.strict, policy, say)
    unit = options.unit or ""
    try:
        start = Start.of(options.unit)
        unit, guarded = start.unit, policy.of(start.unit)
        service = None if options.trial else start.service
        wait = guarded.wait if service and guarded.enforces(unit) else 0
        check = _Check(View(planning.parse(options.vendors), options.timeout), start, policy, options.strict)
        with jobs.one_at_a_time():  # The service's limits on tasks and memory were set for one program.
            decision = check.patiently(wait, unit_files.start_timeout(service) if service else math.inf)
    except Exception as error:  # Whatever goes wrong, a guard that only warns stops nothing.
        limits = f" This service has {tight_limits()}." if tight_limits() else ""
        decision = Decision(False, [], [f"{str(error) or repr(error)}{limits}", "FAILED: nothing is known"])
    *reasons, verdict = decision.lines
    is_let_through = not (decision.passed or options.trial or policy.of(unit).enforces(unit))
    if is_let_through:
        verdict += ". It starts all the same, since its guard only warns."
    elif unit and not (decision.passed or options.trial):
        verdict += f". To start it anyway: sudo install -D /dev/null {BYPASS}"
    for line in (*reasons, verdict):
        say(line)
    return 0 if decision.passed or is_let_through else 1
