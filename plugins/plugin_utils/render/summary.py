"""One host's outcome as plain lines. Scripts read these, so each keeps its first word."""

from __future__ import annotations

from itertools import zip_longest
from typing import Iterator, Mapping, Sequence

from ...module_utils.model.cpu import Cpu
from ...module_utils.model.facts import Facts
from ...module_utils.model.finding import Finding
from ...module_utils.model.video import Video
from ...module_utils.model.workload import Workload
from ...module_utils.text import printable
from ..outcome.drift import LOSSES
from ..outcome.host import OF_HOST, Answer, HostOutcome, ProofOutcome
from ..outcome.points import CLAIMS
from . import benchmark_lines, cpu_lines


def lines(host: HostOutcome, last_lines: Sequence[Sequence[str]] = ()) -> list[str]:
    return [printable(line) for line in _Summary(host).lines(last_lines)]


def _video(video: Video) -> str:
    encodes = "" if video.encode is None else f"; encodes {', '.join(video.encode) or 'nothing'}"
    return f"Video: {video.pci_address} ({video.api}) decodes {', '.join(video.decode) or 'nothing'}{encodes}"


def _workload(workload: Workload) -> Iterator[str]:
    loads = [f"{stage} {percent:.0f}%" for stage, percent in vars(workload.load).items() if percent is not None]
    marks = ["declared" * workload.declared, "stale" * workload.stale, workload.unstable]
    details = ", ".join(filter(None, [*marks, *workload.gpus, *loads]))
    yield f"Workload: {workload.label} is {workload.state}" + (f" ({details})" if details else "")
    yield from _cpu(workload.cpu)


def _cpu(cpu: Cpu | None) -> list[str]:
    return [f"    CPU: {cpu_lines.by_stage(cpu)}"] if cpu else []


class _Summary:
    def __init__(self, host: HostOutcome) -> None:
        self._host = host
        self._fixes = {""}
        """Each is printed once."""

    def lines(self, last_lines: Sequence[Sequence[str]]) -> Iterator[str]:
        host = self._host
        mode = " (check mode: the host as it is now)" if host.dry_run and host.facts else ""
        yield f"Status: {host.status.replace('not_checked', 'not verified')}{mode}"
        yield from [f"Stopped: {host.stopped}"] if host.stopped else []
        yield from (f"{'Would' if host.dry_run else 'Done'}: {step}" for step in host.steps)
        yield from (f"Repaired: {repair}" for repair in host.repairs)
        yield from (f"Note: {note}" for note in host.notes)
        yield from (f"Needs a restart: {each.label} {each.reason}." for each in host.to_restart)
        for loss in (each for each in host.drift or () if each.kind in LOSSES):
            yield f"{LOSSES[loss.kind].upper()} {loss.kind}: {loss.message}"
        yield from self._facts(host.facts) if host.facts else ()
        yield from self._points({point: host.proofs[0].points[point] for point in OF_HOST}) if host.proofs else ()
        for proof, printed in zip_longest(host.proofs, last_lines):
            yield from self._proof(proof, printed or ())
        yield from (f"On the CPU: {line.name}: {line.text}" for line in cpu_lines.of(host))
        yield from dict.fromkeys(proof.scope for proof in host.proofs if proof.scope)
        for profile in host.profiles:
            said = filter(None, [profile.error, profile.way, *profile.advice])
            yield from (f"Profile of {profile.name}: {line}" for line in said)
        yield from benchmark_lines.describe(host.benchmark)

    def _fix(self, fix: str, reboot: bool = False, indent: str = "    ") -> Iterator[str]:
        if fix not in self._fixes:
            self._fixes.add(fix)
            yield f"{indent}Fix{' (needs a reboot)' if reboot else ''}: {fix}"

    def _facts(self, facts: Facts) -> Iterator[str]:
        yield f"Plan: {', '.join(facts.plan.vendors) or 'nothing'}"
        for platform in facts.platforms:
            for device in platform.devices:
                details = ["software gpu" if device.software else device.type, platform.name, device.pci_address]
                yield f"Device: {device.name} ({', '.join(filter(None, details))})"
        yield from [] if facts.devices else ["Device: none"]
        yield from (_video(each) for each in facts.video if each.api)
        yield from (line for each in facts.workloads for line in _workload(each))
        standing = {finding.code for finding in facts.findings if not finding.waived}
        for finding in facts.findings:
            yield from self._finding(finding, finding.cause in standing)
        yield from (f"NOT CHECKED {each.subject}: {each.reason}" for each in facts.unchecked_in_short)
        if facts.reboot_pending:
            yield f"Proofs: pending until a reboot, for {' and '.join(facts.reboot_pending)}. Then provision again."

    def _finding(self, finding: Finding, is_symptom: bool) -> Iterator[str]:
        if finding.waived:
            yield f"WAIVED {finding.code}: {finding.message} Reason: {finding.waiver}"
            return
        yield f"{finding.severity.upper()} {finding.code}: {finding.message}"
        if is_symptom:
            yield f"    It follows from {finding.cause}."
        else:
            yield from list(self._fix(finding.fix, finding.reboot)) or ["    Its fix is above."]

    def _proof(self, proof: ProofOutcome, last_lines: Sequence[str]) -> Iterator[str]:
        verdict = proof.verdict.replace("not_run", "not run") + (f" on {proof.device}" if proof.device else "")
        yield f"{'Proof' if proof.passed else 'FAILED proof'} of {proof.name}: {verdict}. {proof.reason}"
        yield from [f"    Stages: {proof.chain}"] if proof.chain else []
        yield from _cpu(proof.cpu)
        yield from (f"    | {line}" for line in last_lines)
        yield from self._fix(proof.fix)
        for remark in proof.remarks:
            yield f"    WARNING {remark.code}: {remark.message}"
            yield from self._fix(remark.fix, indent=" " * 8)
        yield from self._points({key: answer for key, answer in proof.points.items() if key not in OF_HOST}, "    ")

    def _points(self, answers: Mapping[str, Answer], indent: str = "") -> Iterator[str]:
        for number, (point, claim) in enumerate(CLAIMS.items(), start=1):
            if point in answers:
                answer = answers[point]
                yield f"{indent}Point {number}. {claim}: {answer.result}" + (
                    f" ({answer.detail})" if answer.detail else ""
                )
                yield from self._fix(answer.fix, indent=f"{indent}    ")
