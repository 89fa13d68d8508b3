"""Whether a service may start, and what its journal is told, from the facts as it would see them. Pure."""

from __future__ import annotations

import signal
from dataclasses import dataclass, replace
from datetime import date
from typing import Sequence

from ..facts import supply
from ..model.facts import Facts
from ..model.finding import ERROR, Finding
from ..model.need import Need
from ..model.waiver import Waiver, cover_symptoms, waive
from ..model.workload import COMPUTE
from ..subject.service import Service

_LOOK_LIKE_A_LIMIT = ("icd_crashes", "icd_conflict", "icd_unloadable", "kernel_failed", "video_driver_failed")
_OUT_OF_REACH = ("device_node_missing", "device_permission")
_SETTINGS = (
    *("environment_override", "variable_breaks_runtime", "runtime_needs_variable", "video_driver_name", "sandboxed"),
    *("folder_unwritable", "cpu_first", "loaders_disagree", "library_shadowed", "icd_unreadable", "icd_insecure"),
)
"""Causes that time does not mend."""


@dataclass(frozen=True)
class Decision:
    passed: bool
    findings: Sequence[Finding]
    lines: Sequence[str]
    may_mend: bool = False
    """Whether it fails only for what a driver that is late would explain."""


@dataclass(frozen=True)
class Circumstances:
    need: Need = Need([COMPUTE])  # noqa: RUF009  It is frozen.
    service: Service | None = None
    limit: str | None = None
    """Those of its limits that are low."""
    misses_device: bool = False
    """Its start script looked for one in vain, so even its settings may be those of a driver that is late."""


_USUAL = Circumstances()


def _in_its_sandbox(finding: Finding, facts: Facts, service: Service | None) -> Finding:
    """From inside, a hidden node looks like one that is missing, and a forbidden one like one with a wrong mode."""
    if not service or not (finding.code in _OUT_OF_REACH or finding.code == "video_driver_missing"):
        return finding
    closed = [node for node in facts.nodes if node.access != "granted"]
    policies = [key for key in ("DevicePolicy", "DeviceAllow") if service.values(key)]
    policies += ["ProtectClock"] if service.is_on("ProtectClock") else []
    if service.is_on("PrivateDevices") and not facts.nodes:
        setting, remedy = "PrivateDevices", "PrivateDevices=no"
    elif policies and closed and all(node.mode.endswith("6") or node.group in facts.observer.groups for node in closed):
        setting, remedy = policies[0], " ".join(f"DeviceAllow={node.path}" for node in closed)
    else:
        return finding
    message = f"{setting}= keeps {service.name} from the GPU's device nodes."
    return Finding(
        service.name, message, (), f"sudo systemctl edit {service.name}  # [Service] {remedy}", ERROR, "sandboxed"
    )


def _by_its_limits(finding: Finding, limit: str | None) -> Finding:
    """A healthy runtime fails under them, and is not to blame."""
    if any(f"signal {signal.SIGSYS.value} " in line for line in finding.evidence):
        message = "This service's SystemCallFilter forbids a call that the runtime makes."
        return replace(finding, message=message, fix="Allow it.")
    if limit and {finding.code, finding.cause}.intersection(_LOOK_LIKE_A_LIMIT):
        return replace(finding, fix=f"This service has {limit}, which may be too little. Raise that first.")
    return finding


def _may_mend(finding: Finding, facts: Facts) -> bool:
    """A node belongs to root until udev has seen to it."""
    if finding.code == "device_permission":
        return any(node.access != "granted" and node.group == "root" for node in facts.nodes)
    return finding.code not in _SETTINGS


def decide(
    facts: Facts, waivers: Sequence[Waiver], today: date, strict: bool, given: Circumstances = _USUAL
) -> Decision:
    """A waiver for a cause covers its symptoms. None lets a service start with no GPU at all."""
    declared = {each.name for each in facts.workloads if each.declared}
    findings = cover_symptoms(waive(facts.findings, waivers, today), declared)

    def stands(finding: Finding) -> bool:
        causes = [each for each in findings if each.code == finding.cause]
        return not (waive([finding], waivers, today)[0].waived or (causes and all(each.waived for each in causes)))

    stages = supply.assess(facts, given.need)
    gpus = list(dict.fromkeys(name for each in stages for name in each.gpus))
    has_some = bool(gpus) or any(each.unseen for each in stages)
    lacks = [(each.name, _in_its_sandbox(lack, facts, given.service)) for each in stages for lack in each.lacks]
    unmet = [(stage, lack) for stage, lack in lacks if stands(lack) or not has_some]
    # What runs now says nothing of whether a service may start.
    errors = [each for each in findings if each.severity == ERROR and not each.code.startswith("workload_")]
    others = [each for each in errors if strict and stands(each) and not (each.cause and unmet)]
    causes = list({(each.code, each.subject): each for each in (*others, *(lack for _stage, lack in unmet))}.values())

    lines = [
        f"{each.code}: {each.message} Fix: {each.fix}" for each in (_by_its_limits(c, given.limit) for c in causes)
    ]
    lines += [f"{lack.code}: {lack.message} It is waived." for stage, lack in lacks if (stage, lack) not in unmet]
    lines += [f"Not checked: {each.name}. {each.unseen}" for each in stages if each.unseen]
    lines += [
        f"The waiver of {each.code} expired on {each.expires}."
        for each in waivers
        if each.has_expired(today) and any(map(each.matches, causes))
    ]
    wanting = " or ".join(dict.fromkeys(stage for stage, _lack in unmet))
    failure = (
        f"FAILED: it would not get what it needs to {wanting} on a GPU" if unmet else "FAILED: the guard is strict"
    )
    lines.append(failure if causes else f"passed: {', '.join(gpus) or 'nothing speaks against it'}")
    may_mend = bool(causes) and (given.misses_device or all(_may_mend(each, facts) for each in causes))
    return Decision(not causes, findings, list(dict.fromkeys(lines)), may_mend)
