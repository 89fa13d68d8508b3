"""Everything that keeps one host from being ok, in one form. Every list of causes comes from here."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass, field
from typing import Iterator

from ...module_utils.model.finding import ERROR, SEVERITIES, WARNING, Finding
from .drift import LOSSES
from .host import FAIL, NOT_CHECKED, OF_HOST, UNANSWERED, UNREACHABLE, HostOutcome, ProofOutcome
from .points import CLAIMS

RUN, AUDIT, DRIFT = "run", "audit", "drift"
STOPPED, NOTHING_PROVED, REBOOT_PENDING, RESTART_PENDING = (
    "stopped",
    "nothing_proved",
    "reboot_pending",
    "restart_pending",
)
UNPROVED = "nothing was proved"
"""Among a host's failures."""

_TEST_THE_LOGIN = "Check that the host is up, and that it accepts this login."
_GIVE_A_COMMAND = "Name the GPU's vendor in opencl_vendors, or a command in opencl_commands."
_ACCEPT = "Put it right, or accept it: make a new baseline, or name HOST/drift in opencl_report_forget."
_PARTICULARS = re.compile(r"\b[0-9a-f]*\d[0-9a-f]*\b|\d+")
"""Process numbers, PCI addresses, containers' ids: what differs between hosts that have the same fault."""


@dataclass(frozen=True)
class Trouble:
    finding: Finding
    check: str
    """As in the history: the kind of run that looks at it again."""
    symptoms: list[Finding] = field(default_factory=list)

    @property
    def severity(self) -> str:
        """It is as bad as the worst that follows from it."""
        return min((each.severity for each in (self.finding, *self.symptoms)), key=SEVERITIES.index)

    @property
    def id(self) -> str:
        """Of what is wrong, and so the same on other hosts and in the next run."""
        what = ascii((self.severity, _PARTICULARS.sub("", self.finding.subject)))
        return f"{self.finding.code}-{hashlib.sha256(what.encode()).hexdigest()[:8]}"


def _of_run(host: HostOutcome) -> Iterator[Finding]:
    if host.status == UNREACHABLE:
        yield Finding("", host.stopped or "", (), _TEST_THE_LOGIN, ERROR, UNREACHABLE)
    elif host.stopped:
        yield Finding(host.stopped, "The run stopped before its end.", (), host.stopped, ERROR, STOPPED)
    elif not host.facts and not host.dry_run:
        message = f"the host: {host.notes[-1] if host.notes else 'It was not audited.'}"
        yield Finding(message, message, (), "", WARNING, NOT_CHECKED)
    if UNPROVED in host.failures:
        yield Finding(
            "", host.notes[-1] if host.notes else "Nothing was proved.", (), _GIVE_A_COMMAND, ERROR, NOTHING_PROVED
        )
    told = {each.subject for each in host.findings if not each.waived}
    for each in (each for each in host.to_restart if not host.dry_run and each.name not in told):
        message = f"It needs a restart: {each.label} {each.reason}."
        yield Finding(each.name, message, (), f"Restart {each.label}.", WARNING, RESTART_PENDING)


def _of_audit(host: HostOutcome) -> Iterator[Finding]:
    if not host.facts:
        return
    yield from (each for each in host.findings if not each.waived)
    for each in host.facts.unchecked:
        yield Finding(f"{each.subject}: {each.reason}", f"{each.subject}: {each.reason}", (), "", WARNING, NOT_CHECKED)
    if host.facts.reboot_pending:
        message = f"A reboot is pending, for {' and '.join(host.facts.reboot_pending)}."
        yield Finding("", message, (), "Reboot, and provision again.", WARNING, REBOOT_PENDING)


def _of_proof(proof: ProofOutcome) -> Iterator[Finding]:
    if not proof.passed:
        yield Finding(proof.name, f"{proof.name}: {proof.reason}", (), proof.fix, ERROR, f"proof_{proof.verdict}")
    for remark in proof.remarks:
        yield Finding(proof.name, f"{proof.name}: {remark.message}", (), remark.fix, WARNING, remark.code)
    for point, answer in proof.points.items():
        # The host's points have findings of their own, and a failed proof says enough about its command.
        if point not in OF_HOST and (point in proof.unmet or (answer.result == FAIL and proof.passed)):
            message = f'{proof.name} does not pass "{CLAIMS[point]}": {answer.detail}.'
            fix = answer.fix or "Make it possible to check, or take the point out of opencl_require."
            yield Finding(proof.name, message, (), fix, ERROR if answer.required else WARNING, point)
    unseen = [point for point, answer in proof.points.items() if answer.result == UNANSWERED and not answer.required]
    if unseen and proof.passed:
        message = f"for {proof.name}: {', '.join(unseen)}"
        yield Finding(message, message, (), "", WARNING, NOT_CHECKED)


def _of_drift(host: HostOutcome) -> Iterator[Finding]:
    """A change that is no loss is a trouble only where it was asked to fail the host."""
    for change in host.drift or ():
        if change.kind in LOSSES or change.kind in host.failures:
            yield Finding("", change.message, (), _ACCEPT, LOSSES.get(change.kind, WARNING), change.kind)


def _all(host: HostOutcome) -> Iterator[Trouble]:
    yield from (Trouble(each, RUN) for each in _of_run(host))
    yield from (Trouble(each, AUDIT) for each in _of_audit(host))
    yield from (Trouble(each, DRIFT) for each in _of_drift(host))
    yield from (Trouble(each, f"proof/{proof.name}") for proof in host.proofs for each in _of_proof(proof))
    for profile in (each for each in host.profiles if each.error):
        fix = "Remove the copies that the profile names, or raise the budget." if profile.advice else ""
        message, severity = f"{profile.name}: {profile.error}", ERROR if profile.failed else WARNING
        yield Trouble(Finding(profile.name, message, (), fix, severity, "profile_failed"), f"proof/{profile.name}")


def of(host: HostOutcome) -> list[Trouble]:
    """Each with the symptoms that share its fix."""
    troubles = list(_all(host))
    present = {each.finding.code for each in troubles}
    roots = [each for each in troubles if each.finding.cause not in present]
    for symptom in (each for each in troubles if each.finding.cause in present):
        root = next((each for each in roots if each.finding.fix == symptom.finding.fix), None)
        if root:
            root.symptoms.append(symptom.finding)
        else:
            roots.append(symptom)
    return roots
