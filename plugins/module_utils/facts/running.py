"""Add the running workloads to a host's facts: each declared one is also audited through its own eyes."""

from __future__ import annotations

from dataclasses import replace

from ..errors import Refusal
from ..judge import rulebook
from ..judge.workloads import Running
from ..model.facts import Facts
from ..model.finding import Finding
from ..model.snapshot import IMITATION, UNTRIED, Unchecked
from ..model.workload import BY_OBSERVER, COMPUTE, UNIT, Workload
from ..observe.workloads import Discovery
from ..subject import finding
from ..subject.subject import Subject
from .view import View, extended, merged

_UNLOADED = ("not-found", "masked", "bad-setting", "error", None)
_ACCESS = ("device_permission", "sandboxed")


def added(facts: Facts, first: Facts, found: Discovery, plain: View) -> Facts:
    """`first` is the first of the views that went into `facts`, and `plain` a view with nobody's eyes chosen yet."""
    facts = extended(replace(facts, workloads=found.workloads), [], found.unchecked)
    is_hosts = first.observer.pid is None
    for workload in found.workloads:
        own = first if workload.declared_by == BY_OBSERVER else None
        try:
            own = own or _audited(workload, plain)
        except Refusal as refusal:
            if all(each.subject != workload.label for each in facts.unchecked):
                facts = extended(facts, [], [Unchecked(workload.label, str(refusal))])
        if own and own is not first:
            facts = merged(facts, _news(own, facts, workload), f"As {workload.label}: ")
        facts = _without_imitation(facts, own, workload) if own and workload.is_on_gpu else facts
        seen = own or (first if is_hosts and not workload.owner.engine else None)
        case = Running(
            workload, first.plan.vendors, bool(first.gpus or first.working_gpus), seen.findings if seen else ()
        )
        facts = extended(facts, rulebook.judge_workload(replace(case, audited=own is not None)), [])
    return facts


def _audited(workload: Workload, plain: View) -> Facts | None:
    unit = workload.name if workload.kind == UNIT and workload.unit_state not in _UNLOADED else None
    pid = next(iter(workload.pids), None)
    if not workload.declared or not (unit or pid):
        return None
    video = [stage for stage in workload.required if stage != COMPUTE]
    subject = finding.unit(unit) if unit else Subject(workload.kind, workload.name, workload.owner, workload.pids)
    facts = replace(plain, subject=subject, pid=pid, video=video or None).facts()
    if COMPUTE in workload.required:
        return facts
    unchecked = [each for each in facts.unchecked if each.subject.startswith("video ")]
    return replace(facts, findings=list(filter(_concerns_video, facts.findings)), unchecked=unchecked)


def _concerns_video(found: Finding) -> bool:
    return found.code in _ACCESS or found.code.startswith("video_")


def _news(own: Facts, known: Facts, workload: Workload) -> Facts:
    """Without the host's own faults, which every workload sees with slightly other evidence."""
    told = {(each.code, each.subject, each.fix, each.severity) for each in known.findings}
    unchecked = [each for each in own.unchecked if each not in known.unchecked]
    return replace(
        own,
        findings=[each for each in own.findings if (each.code, each.subject, each.fix, each.severity) not in told],
        unchecked=[replace(each, subject=f"{each.subject} of {workload.label}") for each in unchecked],
    )


def _without_imitation(facts: Facts, own: Facts, workload: Workload) -> Facts:
    """How the look differed from the real process no longer matters, once that is seen on its GPU."""
    spellings = [f"{each} of {workload.label}" for each in IMITATION]
    spellings += IMITATION if workload.declared_by == BY_OBSERVER else ()
    told = replace(workload, evidence=[*workload.evidence, *(u.reason for u in own.unchecked if u.subject == UNTRIED)])
    workloads = [told if each is workload else each for each in facts.workloads]
    unchecked = [each for each in facts.unchecked if each.subject not in spellings]
    return extended(replace(facts, workloads=workloads, unchecked=unchecked), [], [])
