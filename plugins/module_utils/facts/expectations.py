"""Hold the facts against what the operator expects, and against the findings that they have accepted."""

from __future__ import annotations

from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING, Iterator, Sequence

from ..model import versions
from ..model.finding import ERROR, INFO, WARNING, Finding, status, worst_first
from ..model.waiver import Waiver, cover_symptoms, waive
from .policy import EXPECTATION_UNMET, WAIVER_EXPIRED, WAIVER_UNUSED, Expectations

if TYPE_CHECKING:
    from ..model.facts import DeviceFacts, Facts


def _at_least(found: str, wanted: str) -> bool:
    minimum = versions.parse(wanted)
    return (*versions.parse(found), *[0] * len(minimum)) >= minimum


def _shortfalls_of(gpu: DeviceFacts, expected: Expectations) -> Iterator[tuple[str, str]]:
    if expected.model and expected.model.lower() not in gpu.name.lower():
        yield "model", f"{gpu.label} is not the expected model, {expected.model}."
    for key, found, wanted in (
        ("min_driver_version", gpu.driver_version, expected.min_driver_version),
        ("min_opencl_version", gpu.version, expected.min_opencl_version),
    ):
        if wanted and not _at_least(found, wanted):
            yield key, f"{gpu.label} has {found}, and at least {wanted} is expected."
    offered = {extension.lower() for extension in gpu.extensions}
    lacking = [each for each in expected.extensions if each.lower() not in offered]
    if lacking:
        yield "extensions", f"{gpu.label} lacks {', '.join(lacking)}."


def _shortfalls(facts: Facts, expected: Expectations) -> Iterator[tuple[str, str]]:
    gpus, working = facts.working_gpus, facts.working_count
    at_most = working + len(facts.untried_gpus)
    if expected.gpus is not None and not working <= expected.gpus <= at_most:
        found = "1 GPU works" if working == 1 else f"{working} GPUs work"
        yield "gpus", f"{found}, and {expected.gpus} {'is' if expected.gpus == 1 else 'are'} expected."
    elif not at_most and any(wanted for key, wanted in vars(expected).items() if key != "gpus"):
        yield "gpus", "No GPU works, so none meets the expectations."
    for gpu in gpus:
        yield from _shortfalls_of(gpu, expected)


def _video_shortfalls(facts: Facts, expected: Expectations) -> Iterator[tuple[str, str]]:
    """One GPU that can do it is enough: a compute card often leaves video to the one beside it."""
    for stage, wanted in expected.formats.items():
        offered = dict.fromkeys(name for gpu in facts.video for name in gpu.formats(stage))
        lacking = [name for name in wanted if name not in offered]
        if lacking and (facts.working_gpus or facts.working_without_opencl):
            rest = f"The GPUs {stage} {', '.join(offered)}." if offered else f"None was seen to {stage} anything."
            yield stage, f"No GPU can {stage} {', '.join(lacking)}. {rest}"


def _unmet(facts: Facts, expected: Expectations) -> Iterator[Finding]:
    evidence = [f"opencl_expect has {key}: {wanted}" for key, wanted in expected.given.items()]
    fix = "Bring the host in line, or change opencl_expect for its group."
    for key, message in _shortfalls(facts, expected):
        yield Finding(key, message, evidence, fix, ERROR, EXPECTATION_UNMET)
    cause = next((each.code for each in facts.findings if each.code.startswith("video_") and each.fails), None)
    for key, message in _video_shortfalls(facts, expected):
        yield Finding(key, message, evidence, fix, ERROR, EXPECTATION_UNMET, cause=cause)


def _idle_waivers(findings: Sequence[Finding], waivers: Sequence[Waiver], today: date) -> Iterator[Finding]:
    """A waiver that is forgotten would hide the next fault of its kind."""
    for waiver in waivers:
        name = waiver.code if waiver.subject == "*" else f"{waiver.code} for {waiver.subject}"
        evidence = [f"its reason: {waiver.reason}"]
        if waiver.has_expired(today):
            fix = "Remove it from opencl_waivers, or give it a later date."
            message = f"The waiver of {name} expired after {waiver.expires}."
            yield Finding(name, message, evidence, fix, WARNING, WAIVER_EXPIRED)
        elif not any(map(waiver.matches, findings)):
            fix = "Remove it from opencl_waivers, or set it only for the hosts that need it."
            yield Finding(name, f"The waiver of {name} matches nothing here.", evidence, fix, INFO, WAIVER_UNUSED)


def apply(facts: Facts, expected: Expectations, waivers: Sequence[Waiver], today: date) -> Facts:
    """The facts with unmet expectations as findings, each finding's `waived` set, and the status to match."""
    found = waive([*facts.findings, *_unmet(facts, expected)], waivers, today)
    found = cover_symptoms(found, {each.name for each in facts.workloads if each.declared})
    findings = worst_first([*found, *_idle_waivers(found, waivers, today)])
    return replace(facts, findings=findings, status=status(findings, facts.unchecked))
