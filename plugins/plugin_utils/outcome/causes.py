"""What is wrong across a fleet: each cause once, with exactly the hosts that need its fix."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field, replace
from typing import Iterator, Mapping, Sequence

from ...module_utils.judge.sandboxes import CREATE_AGAIN
from ...module_utils.model.finding import ERROR, SEVERITIES, WARNING, Finding
from .host import FAIL, OF_HOST, UNREACHABLE, HostOutcome, ProofOutcome
from .invocation import Invocation, is_to_provision
from .points import CLAIMS

_TEST_THE_LOGIN = "Check that the host is up, and that it accepts this login."


@dataclass(frozen=True)
class Cause:
    id: str
    """The same in the next run, for as long as the fix is."""
    code: str
    severity: str
    message: str
    """True of all its hosts."""
    fix: str
    hosts: Sequence[str]
    leads_to: Sequence[str] = ()
    """The codes of the findings that follow from it."""
    restarts: Sequence[str] = ()
    """The workloads that must be started anew once it is fixed."""
    provision: bool = False
    """Whether provisioning makes the fix."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """Those that provisioning then needs."""
    reboot: bool = False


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


def _troubles(host: HostOutcome) -> Iterator[Finding]:
    """Everything that needs a fix, in the form of a finding."""
    if host.status == UNREACHABLE:
        yield Finding(host.name, host.stopped or "", (), _TEST_THE_LOGIN, ERROR, "unreachable")
    elif host.stopped:
        yield Finding(host.name, "The run stopped before its end.", (), host.stopped, ERROR, "stopped")
    yield from (finding for finding in host.findings if not finding.waived)
    for proof in host.proofs:
        yield from _of_proof(proof)
    for profile in host.profiles:
        if profile.error:
            fix = "Remove the copies that the profile names, or raise the budget." if profile.advice else ""
            severity = ERROR if profile.failed else WARNING
            yield Finding(profile.name, f"{profile.name}: {profile.error}", (), fix, severity, "profile_failed")


def _with_symptoms(host: HostOutcome) -> list[tuple[Finding, list[Finding]]]:
    """A symptom whose cause is waived stands for itself."""
    troubles = list(_troubles(host))
    present = {each.code for each in troubles}
    roots: list[tuple[Finding, list[Finding]]] = [(each, []) for each in troubles if each.cause not in present]
    for symptom in (each for each in troubles if each.cause in present):
        own = next((found for root, found in roots if root.fix == symptom.fix), None)
        if own is None:
            roots.append((symptom, []))
        else:
            own.append(symptom)
    return roots


@dataclass
class _Group:
    first: Finding
    messages: dict[str, list[str]] = field(default_factory=dict)
    """By host."""
    symptoms: list[Finding] = field(default_factory=list)

    def cause(self, key: object, invocation: Invocation) -> Cause:
        first, hosts = self.first, list(self.messages)
        alike = len({tuple(own) for own in self.messages.values()}) == 1
        waiting = (each for each in self.symptoms if each.code.startswith("workload_"))
        running = (each.subject for each in waiting if CREATE_AGAIN not in each.message)
        return Cause(
            id=f"{first.code}-{hashlib.sha256(ascii(key).encode()).hexdigest()[:8]}",
            code=first.code,
            severity=first.severity,
            message=("" if alike else f"For example, on {hosts[0]}: ") + " ".join(self.messages[hosts[0]]),
            fix=invocation.fix(first, hosts),
            hosts=hosts,
            leads_to=list(dict.fromkeys(each.code for each in self.symptoms)),
            restarts=[] if first.code.startswith("workload_") else list(dict.fromkeys(running)),
            provision=first.provision is not None,
            variables=first.provision or {},
            reboot=first.reboot,
        )


def of(hosts: Sequence[HostOutcome], invocation: Invocation) -> list[Cause]:
    """Worst and most widespread first. A cause is as bad as the worst that follows from it."""
    groups: dict[object, _Group] = {}
    for host in hosts:
        for root, symptoms in _with_symptoms(host):
            worst = replace(root, severity=min((each.severity for each in (root, *symptoms)), key=SEVERITIES.index))
            fix = tuple((root.provision or {}).items()) if is_to_provision(root.provision) else root.fix
            group = groups.setdefault((root.code, worst.severity, fix, root.provision is None), _Group(worst))
            group.messages.setdefault(host.name, []).append(root.message)
            group.symptoms += symptoms
    causes = (group.cause(key, invocation) for key, group in groups.items())
    return sorted(causes, key=lambda cause: (SEVERITIES.index(cause.severity), -len(cause.hosts)))
