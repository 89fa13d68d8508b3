"""From a host's results and the operator's policy to its outcome. This alone decides whether a host passes."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterator

from ...module_utils.change import impact
from ...module_utils.model import finding
from ...module_utils.model.affected import Affected
from ...module_utils.model.proof import NOT_PROVABLE
from ...module_utils.text import printable, with_urls_masked
from ..settings.host import Policy
from . import drift, points
from .host import ERROR, NOT_CHECKED, OK, STATUSES, UNREACHABLE, WARNING, HostOutcome, ProfileOutcome, ProofOutcome
from .invocation import Invocation
from .results import NamedProfile, NamedProof, Results
from .traits import Traits
from .troubles import UNPROVED

STOPPED = "a step that stopped"


def build(
    name: str,
    results: Results,
    policy: Policy,
    playbook: str | None = None,
    baseline: Traits | None = None,
    invocation: Invocation | None = None,
    earlier: HostOutcome | None = None,
    last: Traits | None = None,
) -> HostOutcome:
    """What was proved for `earlier` still counts, if that was for the same plan. `last` stands in for a baseline."""
    facts = with_vanished_cards(HostOutcome(name, facts=results.facts), last).facts
    kept = earlier if earlier and earlier.facts and facts and earlier.facts.plan == facts.plan else HostOutcome(name)
    if facts and invocation:
        facts = replace(facts, findings=[replace(each, fix=invocation.fix(each, [name])) for each in facts.findings])
    outcome = HostOutcome(
        name=name,
        stopped=results.stopped and with_urls_masked(results.stopped),
        dry_run=results.dry_run,
        steps=[step for each in results.changes for step in each.steps],
        repairs=[repair for each in results.changes for repair in each.repairs],
        notes=list(dict.fromkeys(_notes(results, playbook))),
        to_restart=_to_restart(results),
        facts=facts,
        benchmark=results.benchmark,
    )
    outcome = replace(
        outcome,
        proofs=[_proof(each, outcome, policy, playbook) for each in results.proofs] or kept.proofs,
        profiles=[_profile(each) for each in results.profiles] or kept.profiles,
        drift=drift.since(baseline, outcome),
    )
    unproved = playbook == "prove" and not outcome.proofs
    errors = [*_standing_errors(outcome, policy, playbook), *_failed_checks(outcome)]
    errors += [UNREACHABLE if results.unreachable else STOPPED] if results.stopped else []
    errors += [UNPROVED] if unproved and not errors and not results.check_mode else []
    status = UNREACHABLE if results.unreachable else ERROR if errors else _status(outcome, unproved)
    failures = [*errors, *(() if results.dry_run else _asked_failures(outcome, status, policy))]
    return replace(outcome, status=status, failures=[printable(each) for each in dict.fromkeys(failures)])


def _notes(results: Results, playbook: str | None) -> Iterator[str]:
    yield from (note for each in results.changes for note in each.notes)
    reboot = list(dict.fromkeys(reason for each in results.changes for reason in each.reboot))
    if reboot and (results.dry_run or not results.facts):  # Otherwise the facts say what still waits for one.
        yield f"This needs a reboot, for {' and '.join(reboot)}."
    if playbook == "undo" and not (results.stopped or any(each.steps for each in results.changes)):
        yield "There is nothing to undo."
    if playbook == "benchmark" and not (results.benchmark or results.check_mode):
        why = "the host has errors" if not results.facts or results.facts.means_opencl else "no OpenCL is planned"
        yield "Nothing was measured" + ("." if results.stopped else f", because {why}.")
    if playbook == "prove" and results.facts and not (results.proofs or results.facts.reboot_pending):
        why = "check mode runs no command" if results.check_mode else "no GPU is planned and opencl_commands is empty"
        yield f"Nothing was proved, because {why}."


def _to_restart(results: Results) -> list[Affected]:
    affected = impact.merged([each for changes in results.changes for each in changes.affected])
    if results.dry_run:
        return affected
    if not results.facts:
        restarted = {unit for changes in results.changes for unit in changes.restarted}
        return [each for each in affected if each.unit not in restarted]
    running = {pid for workload in results.facts.workloads for pid in workload.pids}
    return [each for each in affected if running.intersection(each.pids)]


def _proof(named: NamedProof, host: HostOutcome, policy: Policy, playbook: str | None) -> ProofOutcome:
    """A repair inside a container is not failed by a proof that no container can make. It stays a warning."""
    proof = named.proof
    if playbook == "provision" and any(each.code == NOT_PROVABLE for each in proof.remarks):
        proof = replace(proof, passed=True)
    answers = {**points.of_host(host.facts), **points.of_command(proof)}
    return ProofOutcome(
        name=named.name,
        verdict=proof.verdict.replace(" ", "_"),
        passed=proof.passed,
        reason=proof.reason,
        device=proof.device.name if proof.device else None,
        points={point: replace(answer, required=point in policy.require) for point, answer in answers.items()},
        fix=proof.fix or ("" if proof.passed else f"Run {named.name} by hand on the host, to see why."),
        gpu_share=proof.gpu_share,
        stages=proof.stages,
        remarks=proof.remarks,
        scope=proof.scope,
        cpu=proof.cpu,
    )


def _profile(named: NamedProfile) -> ProfileOutcome:
    profile = named.profile
    return ProfileOutcome(
        name=named.name,
        error=profile.problem,
        advice=[*profile.advice, *profile.unchecked],
        boundaries=profile.boundaries,
        way=profile.way,
        frames=profile.frames,
        crossings=profile.crossings,
        copies_per_frame=profile.copies_per_frame,
        failed=named.has_budget and profile.problem is not None,
    )


def _losses(outcome: HostOutcome, severity: str) -> list[str]:
    return [change.kind for change in outcome.drift or () if drift.LOSSES.get(change.kind) == severity]


def compared(outcome: HostOutcome, baseline: Traits | None) -> HostOutcome:
    """For the report, where the host was decided without its baseline."""
    if outcome.drift is not None:
        return outcome
    outcome = replace(outcome, drift=drift.since(baseline, outcome))
    lost = [] if outcome.dry_run else list(dict.fromkeys(_losses(outcome, ERROR)))
    worst = ERROR if lost else WARNING if _losses(outcome, WARNING) else OK
    return replace(outcome, status=min(outcome.status, worst, key=STATUSES.index), failures=[*outcome.failures, *lost])


def with_vanished_cards(outcome: HostOutcome, last: Traits | None) -> HostOutcome:
    """The report asks again, since the host may have been decided without knowing the report's folder."""
    lost = [each for each in drift.vanished(last, outcome) if each not in outcome.findings]
    if not (lost and outcome.facts):
        return outcome
    return replace(
        outcome,
        facts=replace(outcome.facts, status=ERROR, findings=[*lost, *outcome.facts.findings]),
        status=UNREACHABLE if outcome.status == UNREACHABLE else ERROR,
        failures=list(dict.fromkeys([*outcome.failures, *(each.code for each in lost if not outcome.dry_run)])),
    )


def _standing_errors(outcome: HostOutcome, policy: Policy, playbook: str | None) -> list[str]:
    """An undo is meant to bring old faults back. It fails only if it leaves programs with no GPU."""
    codes = [*(each.code for each in outcome.findings if each.fails), *_losses(outcome, ERROR)]
    has_gpu = outcome.gpus and not {"no_platform", "no_gpu_device"}.intersection(codes)
    restored = playbook == "undo" and has_gpu and WARNING not in policy.fail_on
    return [] if outcome.dry_run or restored else codes


def _failed_checks(outcome: HostOutcome) -> Iterator[str]:
    yield from (f"the proof of {proof.name}" for proof in outcome.proofs if not proof.passed)
    yield from (f"{point} for {proof.name}" for proof in outcome.proofs for point in proof.unmet)
    yield from (f"the profile of {profile.name}" for profile in outcome.profiles if profile.failed)


def _open_ends(outcome: HostOutcome) -> Iterator[str]:
    """All that keeps a host with no error from being ok."""
    yield from (each.code for each in outcome.findings if each.severity == finding.WARNING and not each.waived)
    if outcome.facts:
        yield from (f"{each.subject} not checked" for each in outcome.facts.unchecked)
        yield from ["a pending reboot"] if outcome.facts.reboot_pending else []
    yield from _losses(outcome, WARNING)
    yield from (f"a restart of {each.label}" for each in outcome.to_restart if not outcome.dry_run)
    yield from (f"a warning in the proof of {proof.name}" for proof in outcome.proofs if not proof.is_flawless)
    yield from (f"the profile of {profile.name}" for profile in outcome.profiles if profile.error)


def _status(outcome: HostOutcome, unproved: bool) -> str:
    if not outcome.facts:
        return NOT_CHECKED
    return WARNING if outcome.facts.status == OK and (unproved or any(_open_ends(outcome))) else outcome.facts.status


def _asked_failures(outcome: HostOutcome, status: str, policy: Policy) -> Iterator[str]:
    if WARNING in policy.fail_on and status == WARNING:
        yield from _open_ends(outcome)
    if "drift" in policy.fail_on:
        yield from (change.kind for change in outcome.drift or ())
