"""Add the running workloads to a host's facts: each declared one is also audited through its own eyes."""

from __future__ import annotations

from dataclasses import replace
from typing import Sequence

from ..errors import Refusal
from ..judge import guard, rulebook
from ..judge.workloads import Running
from ..model.facts import Facts
from ..model.finding import ERROR, Finding
from ..model.guard import Installation
from ..model.need import Need, shown_by
from ..model.snapshot import CUDA, IMITATION, UNTRIED, Unchecked
from ..model.workload import BY_OBSERVER, COMPUTE, NO_GPU, UNIT, Workload
from ..observe import guarding
from ..observe.workloads import Discovery
from ..subject import finding
from ..subject.service import Service
from ..subject.subject import Subject
from . import alike, supply
from .view import View, extended, merged

_UNLOADED = ("not-found", "masked", "bad-setting", "error", None)
_ACCESS = ("device_permission", "sandboxed")


def added(facts: Facts, first: Facts, found: Discovery, plain: View) -> Facts:
    """`first` is the first of the views that went into `facts`, and `plain` a view with nobody's eyes chosen yet."""
    installed = guarding.observe()
    facts = extended(
        replace(facts, workloads=found.workloads), guard.guard_not_active.apply(installed), found.unchecked
    )
    is_hosts = first.observer.pid is None
    needs = [_need(workload, installed, first.means_opencl) for workload in found.workloads]
    audits = alike.facts(found.workloads, lambda index: _view(found.workloads[index], needs[index], plain))
    for workload, need, audit in zip(found.workloads, needs, audits):
        own, lacks = first if workload.declared_by == BY_OBSERVER else None, None
        if not isinstance(audit, Refusal):
            own = own or audit
        elif all(each.subject != workload.label for each in facts.unchecked):
            facts = extended(facts, [], [Unchecked(workload.label, str(audit))])
        if own and own is not first:
            was_tried = all(each.subject != UNTRIED for each in own.unchecked)
            lacks = [lack for stage in supply.assess(own, need) for lack in stage.lacks] if was_tried else None
            own = _for_its_need(own, need, lacks)
            facts = merged(facts, _news(own, facts, workload), f"As {workload.label}: ")
        facts = _without_imitation(facts, own, workload) if own and workload.is_on_gpu else facts
        seen = own or (first if is_hosts and not workload.owner.engine else None)
        case = Running(
            workload, first.plan.vendors, bool(first.gpus or first.working_gpus), seen.findings if seen else ()
        )
        facts = extended(facts, rulebook.judge_workload(replace(case, audited=own is not None, lacks=lacks)), [])
    return facts


def _need(workload: Workload, installed: Installation, means_opencl: bool) -> Need:
    """Where nothing was declared and nothing is loaded, `required` is only a guess."""
    computes = any(library.role in ("gpu", "cpu", "cuda") for library in workload.libraries)
    if workload.stages_declared or computes or list(workload.required) != [COMPUTE]:
        return Need(workload.required, cuda=shown_by(workload).cuda or not means_opencl)
    if workload.kind == UNIT and installed.guards(workload.name):
        guarded = installed.policy.need(workload.name, means_opencl, guarding.asked_by(workload.name))
        return Need(guarded.stages, guarded.cuda)
    uses_opencl = workload.has_loader and "ffmpeg" not in workload.programs
    return Need([COMPUTE] if means_opencl and (uses_opencl or not workload.on_demand) else [], cuda=not means_opencl)


def _view(workload: Workload, need: Need, plain: View) -> View | None:
    """Only a unit that does not run needs its settings read."""
    unit = workload.name if workload.kind == UNIT and workload.unit_state not in _UNLOADED else None
    pid = next(iter(workload.pids), None)
    if not workload.declared or not (unit or pid):
        return None
    if unit and not pid:
        return replace(plain.for_need(need), subject=finding.unit(unit))
    service = Service.state_of(unit) if unit else None
    subject = Subject(workload.kind, workload.name, workload.owner, workload.pids, service)
    # One that holds its GPU shows that CUDA works, and may be the only process that is let in.
    return replace(plain.for_need(need), subject=subject, pid=pid, cuda=need.asks_cuda and workload.state == NO_GPU)


def _for_its_need(own: Facts, need: Need, lacks: Sequence[Finding] | None) -> Facts:
    """Without what keeps it only from GPUs, or from stages, that it can do without. `lacks` is None if unknown."""

    def matters(found: Finding) -> bool:
        if lacks is None:
            return bool(need.stages) or found.code in _ACCESS
        if found.code.startswith("video_"):
            return bool(need.stages) and (bool(lacks) or found.code == "video_firmware_missing")
        return bool(lacks) or not (found.code == "no_gpu_device" or (found.blocks and found.severity == ERROR))

    unchecked = [each for each in own.unchecked if need.opencl or each.subject.startswith(("video ", CUDA, UNTRIED))]
    return replace(own, findings=list(filter(matters, own.findings)), unchecked=unchecked)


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
