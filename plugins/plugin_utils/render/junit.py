"""report.xml, in JUnit's format: a suite for each host, so that a CI system shows its findings and its proofs."""

from __future__ import annotations

from typing import Iterator, NamedTuple, Sequence
from xml.etree import ElementTree

from ...module_utils.model.finding import Finding
from ...module_utils.text import printable
from ..outcome import troubles
from ..outcome.fleet import Fleet
from ..outcome.host import PASS, HostOutcome, ProofOutcome
from ..outcome.points import CLAIMS
from . import views

_PASSED, _FAILURE, _ERROR, _SKIPPED = "system-out", "failure", "error", "skipped"
_OF_THE_RUN = (troubles.NOTHING_PROVED, troubles.REBOOT_PENDING, troubles.RESTART_PENDING)


class _Case(NamedTuple):
    name: str
    result: str
    """The element that says so."""
    message: str
    details: Sequence[str] = ()


def _finding(finding: Finding, host: HostOutcome) -> _Case:
    name = f"{finding.severity} {finding.code}: {finding.subject}"
    if finding.waived:
        return _Case(name, _SKIPPED, f"Waived: {finding.waiver}", [finding.message])
    result = _FAILURE if finding.code in host.failures else _PASSED
    return _Case(name, result, finding.message, [*finding.evidence, f"Fix: {finding.fix}"])


def _proof(proof: ProofOutcome) -> _Case:
    points = [
        f"{CLAIMS[point]}: {answer.result}" + (f". Fix: {answer.fix}" if answer.result != PASS and answer.fix else "")
        for point, answer in proof.points.items()
    ]
    points += [f"{remark.code}: {remark.message} Fix: {remark.fix}" for remark in proof.remarks]
    result = _PASSED if proof.passed and not proof.unmet else _FAILURE
    return _Case(f"proof of {proof.name}", result, f"{proof.verdict}: {proof.reason}", points)


def _other_causes(host: HostOutcome) -> Iterator[_Case]:
    """Those that are no finding, and that neither the verdict nor a proof stands for."""
    for trouble in troubles.of(host):
        found = trouble.finding
        if trouble.check == troubles.DRIFT or found.code in _OF_THE_RUN:
            result = _FAILURE if found.code in host.failures or found.code == troubles.NOTHING_PROVED else _PASSED
            yield _Case(f"{found.severity} {found.code}", result, found.message, [f"Fix: {found.fix}"])


def _cases(host: HostOutcome) -> Iterator[_Case]:
    """The first is the verdict, so a suite fails exactly if its host does."""
    if host.stopped:
        yield _Case("verdict", _ERROR, host.stopped)
    elif host.failures:
        yield _Case("verdict", _FAILURE, f"Failed: {', '.join(host.failures)}")
    else:
        yield _Case("verdict", _PASSED if host.facts else _SKIPPED, f"Status: {host.status}", host.notes)
    yield from (_finding(finding, host) for finding in host.findings)
    for unchecked in host.facts.unchecked if host.facts else ():
        yield _Case(f"not checked: {unchecked.subject}", _SKIPPED, unchecked.reason)
    yield from _other_causes(host)
    for workload in (each for each in host.workloads if each.declared and each.is_on_gpu and not each.stale):
        yield _Case(f"workload {workload.label}", _PASSED, views.standing(workload)[0], workload.evidence)
    yield from map(_proof, host.proofs)
    for profile in host.profiles:
        result = _FAILURE if profile.failed else _SKIPPED if profile.error else _PASSED
        yield _Case(f"profile of {profile.name}", result, profile.error or profile.way, profile.advice)


def _suite(host: HostOutcome, time: str) -> str:
    """printable takes out what XML cannot hold even when it is escaped. Jenkins splits a classname at its last dot."""
    cases, name = list(_cases(host)), printable(host.name)
    results = [case.result for case in cases]
    counts = {"failures": results.count(_FAILURE), "errors": results.count(_ERROR), "skipped": results.count(_SKIPPED)}
    suite = ElementTree.Element(
        "testsuite",
        {"name": name, "hostname": name, "timestamp": time.rstrip("Z"), "tests": str(len(cases))},
        **{key: str(count) for key, count in counts.items()},
    )
    for case in cases:
        element = ElementTree.SubElement(suite, "testcase", classname=name.replace(".", "_"), name=printable(case.name))
        outcome = ElementTree.SubElement(element, case.result)
        outcome.text = "\n".join(map(printable, [case.message, *case.details]))
        if case.result != _PASSED:
            outcome.set("message", printable(case.message))
    return ElementTree.tostring(suite, encoding="unicode")


def render(fleet: Fleet) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="gpuhost.opencl">\n'
    yield from (f"{_suite(host, fleet.generated)}\n" for host in fleet.hosts)
    yield "</testsuites>\n"
