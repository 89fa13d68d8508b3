"""The filter `summary`: an outcome from results that a playbook of the user's own has registered."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any, Mapping, Sequence

from ..module_utils.errors import Refusal
from ..module_utils.model import codec
from ..module_utils.model.benchmark import Measured
from ..module_utils.model.facts import Facts
from .outcome import building
from .outcome.results import Changes, NamedProfile, NamedProof, Results
from .render import document, summary
from .settings import policy
from .settings.variables import Variables

Result = Mapping[str, Any]


def summarize(
    facts: Result,
    proofs: Sequence[Result] = (),
    steps: Sequence[str] = (),
    benchmark: Result | None = None,
    stopped: str | None = None,
    dry_run: bool = False,
    require: object = (),
    profiles: Sequence[Result] = (),
    tasks: Sequence[Result] = (),
    expect: object = None,
    waivers: object = None,
) -> dict[str, Any]:
    lost = next((each for each in (*tasks, *proofs, *profiles, benchmark or {}) if each.get("unreachable")), None)
    results = Results(
        dry_run=dry_run,
        changes=[Changes(list(steps)), *(replace(codec.load(Changes, task), steps=()) for task in tasks)],
        facts=codec.load(Facts, facts) if facts else None,
        proofs=[NamedProof.of(each["item"]["name"], each) for each in proofs if not each.get("skipped")],
        profiles=[NamedProfile.of(each["item"]["name"], each) for each in profiles if not each.get("skipped")],
        benchmark=[codec.load(Measured, device) for device in (benchmark or {}).get("devices", ())],
        stopped=(lost.get("msg") or "unreachable") if lost else stopped or None,
        unreachable=bool(lost),
    )
    given = Variables({"opencl_expect": expect, "opencl_waivers": waivers, "opencl_require": require})
    try:
        wanted = policy.SECTION.read(given.get)
    except Refusal as refusal:
        wanted, results.stopped = policy.Policy(), results.stopped or str(refusal)
    outcome = building.build("", results, wanted)
    return {
        "lines": summary.lines(outcome, results.last_lines),
        "failures": [outcome.stopped if each == building.STOPPED else each for each in outcome.failures],
        "points": outcome.points,
        "record": json.dumps({key: value for key, value in document.entry(outcome).items() if key != "name"}),
    }
