"""All the rules, applied in order: causes come before their symptoms, so that a later rule can defer to an earlier."""

from __future__ import annotations

from dataclasses import replace

from ..model.finding import Finding, worst_first
from ..model.plan import Plan
from ..model.snapshot import Snapshot
from ..vendors import planning
from ..vendors.releases import is_supported
from . import (
    access,
    availability,
    causes,
    containers,
    declining,
    drivers,
    fixes,
    guard,
    hardware,
    icds,
    loaders,
    mismatch,
    next_boot,
    offers,
    programs,
    sandboxes,
    stability,
    symptoms,
    video,
    workloads,
)
from .rule import Case, Rule

_ABOUT_THE_HOST = {
    "Driver": drivers,
    "Kernel and hardware": hardware,
    "NVIDIA's versions": mismatch,
    "Next boot": next_boot,
    "Access": access,
    "Container": containers,
}
_ABOUT_FILES = {
    "ICD": icds,
    "Failing runtime or video driver": causes,
    "Declined GPU": declining,
    "Loader": loaders,
    "Program": programs,
    "Plan": offers,
    "Video": video,
}
"""A container or a sandbox may have its own, which no command on the host can change."""
_ABOUT_WORKLOADS = {"Unstable workload": stability, "Running workload": workloads}
_TOLD_BY_FILES = (
    *(access.device_permission, access.sandboxed, loaders.loader_missing),
    *(icds.icd_insecure, icds.icd_unreadable, icds.icd_malformed, icds.icd_missing, icds.icd_dangling),
    *(offers.runtime_missing, offers.no_platform, offers.unplanned_runtime),
)
_ONLY_FOR_OPENCL = (
    hardware.unsupported_environment,
    hardware.kernel_unsupported,
    containers.cdi_spec_without_icd,
    video.no_image_support,
)
GROUPS = {**_ABOUT_THE_HOST, **_ABOUT_FILES, **_ABOUT_WORKLOADS, "Guard": guard}
RULES = {group: [each for each in vars(module).values() if isinstance(each, Rule)] for group, module in GROUPS.items()}


def _applies(group: str, rule: Rule[Case], host: Snapshot, plan: Plan) -> bool:
    """Where no OpenCL is meant, the GPUs, their drivers, their nodes and their video are still judged."""
    if host.files_only and rule not in _TOLD_BY_FILES:
        return False
    if plan.opencl or rule is offers.no_gpu_fitted:
        return True
    return (group in _ABOUT_THE_HOST or GROUPS[group] in (causes, video)) and rule not in _ONLY_FOR_OPENCL


def _can_provision(host: Snapshot, finding: Finding) -> bool:
    by_hand = host.packages_by_hand and fixes.changes_packages(host, finding.fix)
    return is_supported(host.system) and not by_hand


def judge(host: Snapshot, plan: Plan) -> list[Finding]:
    """The findings, worst first."""
    findings: list[Finding] = []
    plan = plan if plan.opencl else planning.for_video(host)
    for group in (*_ABOUT_THE_HOST, *_ABOUT_FILES):
        for rule in (each for each in RULES[group] if _applies(group, each, host, plan)):
            found = rule.apply(Case(host, plan, tuple(findings)))
            inside = host.observer.own_files and group in _ABOUT_FILES
            findings += [sandboxes.from_outside(each, host.observer) for each in found] if inside else found
        findings = symptoms.connect(Case(host, plan, findings)) if GROUPS[group] in (declining, offers) else findings
    findings = [each if _can_provision(host, each) else replace(each, provision=None) for each in findings]
    return worst_first(availability.checked(host, each) for each in findings)


def judge_workload(case: workloads.Running) -> list[Finding]:
    findings: list[Finding] = []
    for rule in (rule for group in _ABOUT_WORKLOADS for rule in RULES[group]):
        findings += rule.apply(replace(case, earlier=tuple(findings)))
    return findings
