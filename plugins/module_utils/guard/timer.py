"""What the guard's timer does: audit the host and what runs on it, and write the metrics."""

from __future__ import annotations

import os
import time
from dataclasses import replace
from datetime import date
from typing import Callable

from ..child import jobs
from ..errors import Refusal
from ..facts.gathering import gather
from ..model.facts import Facts
from ..model.guard import Policy
from ..model.need import Need
from ..observe import guarding
from ..system import atomic
from ..text import plain
from ..vendors import planning
from . import exported
from .decision import Circumstances, decide


def _needs(units: list[str], policy: Policy, means_opencl: bool) -> list[Need]:
    """Of the guarded units and the declared stages. With neither, that of a service of which nothing is known."""
    needs = [policy.need(unit, means_opencl, guarding.asked_by(unit)) for unit in units]
    needs += [Need(each.stages, cuda=not means_opencl) for each in policy.workloads if each.stages]
    return needs or [policy.need("", means_opencl)]


def export(path: str, vendors: str, timeout: float, strict: bool, policy: Policy, say: Callable[[str], None]) -> int:
    installed = guarding.observe()
    needs = _needs(list(installed.units), policy, planning.NONE not in vendors)
    video = [stage for need in needs for stage in need.video_expected]
    try:
        with jobs.one_at_a_time():
            facts = gather(vendors, timeout, workloads=[each.entry for each in policy.workloads], video=video)
    except (Refusal, OSError) as error:
        say(str(error))
        facts = Facts("error", [], [], [])
    decisions = [decide(facts, policy.waivers, date.today(), strict, Circumstances(need)) for need in needs]
    decision = replace(decisions[0], passed=all(each.passed for each in decisions))
    for line in dict.fromkeys(line for each in decisions if each.passed == decision.passed for line in each.lines):
        say(line)
    try:
        atomic.sweep(os.path.dirname(os.path.abspath(path)))
        atomic.write(path, plain(exported.metrics(facts, decision, time.time(), installed)).encode())
    except OSError as error:
        say(f"cannot write {path}: {error.strerror}")
        return 2
    return 0 if decision.passed else 1
