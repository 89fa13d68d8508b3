"""A finding that the operator has accepted, perhaps only for a while."""

from __future__ import annotations

import fnmatch
from dataclasses import dataclass, replace
from datetime import date
from typing import Collection, Iterable, Sequence

from .finding import Finding


@dataclass(frozen=True)
class Waiver:
    code: str
    reason: str
    subject: str = "*"
    """A finding's subject, or a shell pattern."""
    expires: str | None = None
    """The last day on which it holds, as YYYY-MM-DD."""

    def matches(self, finding: Finding) -> bool:
        named = finding.subject == self.subject or fnmatch.fnmatchcase(finding.subject, self.subject)
        return finding.code == self.code and named

    def has_expired(self, today: date) -> bool:
        return self.expires is not None and self.expires < today.isoformat()


def waive(findings: Iterable[Finding], waivers: Sequence[Waiver], today: date) -> list[Finding]:
    """The findings, each with the reason of the first waiver that covers it."""
    valid = [waiver for waiver in waivers if not waiver.has_expired(today)]
    found = ((finding, next((each for each in valid if each.matches(finding)), None)) for finding in findings)
    return [
        replace(finding, waived=waiver.reason, waived_until=waiver.expires) if waiver else finding
        for finding, waiver in found
    ]


def cover_symptoms(findings: Sequence[Finding], declared: Collection[str]) -> list[Finding]:
    """A waiver covers what follows from it, but not that a declared workload or an expectation is failed.

    Such a finding must not offer the fix of its cause, which would undo what the operator has accepted.
    """
    covered = list(findings)
    for index, symptom in enumerate(covered):
        causes = [each for each in covered if each.code == symptom.cause]
        causes = [each for each in causes if each.fix == symptom.fix] or causes
        if symptom.waived or not causes or not all(each.waived for each in causes):
            continue
        if symptom.code == "expectation_unmet" or (
            symptom.code.startswith("workload_") and symptom.subject in declared
        ):
            fix = f"Its cause, {symptom.cause}, is waived. End that waiver, or waive {symptom.code} too."
            covered[index] = replace(symptom, fix=fix, provision=None, reboot=False)
        else:
            covered[index] = replace(symptom, waived=causes[0].waived, waived_until=causes[0].waived_until)
    return covered if covered == list(findings) else cover_symptoms(covered, declared)
