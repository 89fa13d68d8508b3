"""A fault of a host, with its evidence and its fix."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterable, Mapping, Sequence, Sized

SEVERITIES = ERROR, WARNING, INFO = "error", "warning", "info"


@dataclass(frozen=True)
class Finding:
    subject: str
    message: str
    evidence: Sequence[str] = ()
    fix: str = ""
    severity: str = ""
    """The rule's, unless the case at hand calls for another."""
    code: str = ""
    reboot: bool = False
    blocks: str | None = None
    """The vendor whose devices this fault can take away, or "*" for every vendor."""
    cause: str | None = None
    """For a symptom, the code of the finding that it follows from, and whose fix it shares."""
    provision: Mapping[str, str] | None = None
    """The further variables with which provision makes the fix; None if provision does not."""
    waived: str | None = None
    """The reason for which the operator has accepted it."""
    waived_until: str | None = None
    """The last day of that waiver."""

    @property
    def fails(self) -> bool:
        return self.severity == ERROR and not self.waived

    @property
    def waiver(self) -> str:
        return f"{self.waived}, until {self.waived_until}" if self.waived_until else self.waived or ""


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: (bool(finding.waived), SEVERITIES.index(finding.severity)))


def status(findings: Iterable[Finding], unchecked: Sized) -> str:
    """The worst severity that is not waived. A host with anything unchecked is never ok."""
    severities = {finding.severity for finding in findings if not finding.waived}
    return ERROR if ERROR in severities else WARNING if WARNING in severities or unchecked else "ok"
