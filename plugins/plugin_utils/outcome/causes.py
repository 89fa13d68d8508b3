"""What is wrong across a fleet: each cause once, and each of its fixes with exactly the hosts that need it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Iterable, Mapping, Sequence

from ...module_utils.judge.sandboxes import CREATE_AGAIN
from ...module_utils.model.finding import SEVERITIES
from . import troubles
from .host import NOT_CHECKED, HostOutcome
from .invocation import Invocation, is_to_provision
from .troubles import Trouble

_Cases = Sequence["tuple[str, Trouble]"]
"""Each with its host."""


@dataclass(frozen=True)
class Fix:
    fix: str
    hosts: Sequence[str]
    provision: bool = False
    """Whether provisioning makes it."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """Those that provisioning then needs."""
    reboot: bool = False
    restarts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The workloads that must then be started anew, each with its hosts."""


@dataclass(frozen=True)
class Cause:
    id: str
    code: str
    severity: str
    message: str
    """True of all its hosts."""
    hosts: Sequence[str]
    fixes: Sequence[Fix]
    """The most widely needed first."""
    leads_to: Sequence[str] = ()
    """The codes of the findings that follow from it."""

    @property
    def title(self) -> str:
        return "not checked" if self.code == NOT_CHECKED else self.code


def _distinct(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))


def _fix(cases: _Cases, invocation: Invocation) -> Fix:
    first, hosts = cases[0][1].finding, _distinct(host for host, _trouble in cases)
    restarts: dict[str, dict[str, None]] = {}
    for host, trouble in () if first.code.startswith("workload_") else cases:
        waiting = (each for each in trouble.symptoms if each.code.startswith("workload_"))
        for symptom in (each for each in waiting if CREATE_AGAIN not in each.message):
            restarts.setdefault(symptom.subject, {})[host] = None
    return Fix(
        fix=invocation.fix(first, hosts),
        hosts=hosts,
        provision=first.provision is not None,
        variables=first.provision or {},
        reboot=first.reboot,
        restarts={name: list(own) for name, own in restarts.items()},
    )


def _cause(cases: _Cases, invocation: Invocation) -> Cause:
    messages: dict[str, list[str]] = {}
    by_fix: dict[object, list[tuple[str, Trouble]]] = {}
    for host, trouble in cases:
        given = trouble.finding.provision
        messages.setdefault(host, []).append(trouble.finding.message)
        fix = tuple((given or {}).items()) if is_to_provision(given) else trouble.finding.fix
        by_fix.setdefault((fix, given is None, trouble.finding.reboot), []).append((host, trouble))
    (host, first), alike = cases[0], len({tuple(own) for own in messages.values()}) == 1
    return Cause(
        id=first.id,
        code=first.finding.code,
        severity=first.severity,
        message=("" if alike else f"For example, on {host}: ") + " ".join(_distinct(messages[host])),
        hosts=list(messages),
        fixes=sorted((_fix(own, invocation) for own in by_fix.values()), key=lambda each: -len(each.hosts)),
        leads_to=_distinct(each.code for _host, trouble in cases for each in trouble.symptoms),
    )


def of(hosts: Sequence[HostOutcome], invocation: Invocation) -> list[Cause]:
    """Worst and most widespread first."""
    groups: dict[str, list[tuple[str, Trouble]]] = {}
    for host in hosts:
        for trouble in troubles.of(host):
            groups.setdefault(trouble.id, []).append((host.name, trouble))
    causes = (_cause(cases, invocation) for cases in groups.values())
    return sorted(causes, key=lambda cause: (SEVERITIES.index(cause.severity), -len(cause.hosts)))
