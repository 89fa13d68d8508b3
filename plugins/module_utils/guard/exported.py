"""The guard's metrics, for node_exporter's textfile collector."""

from __future__ import annotations

from typing import Sequence

from ..metrics import CORES_HELP, MISPLACED_HELP, ON_GPU_HELP, Gauge
from ..model.facts import Facts
from ..model.finding import Finding
from ..model.guard import Installation
from ..model.workload import NOT_KNOWN, Workload
from ..system import systemd
from .decision import Decision

_NO_GUARD = Installation()


def _workloads(workloads: Sequence[Workload], findings: Sequence[Finding]) -> list[Gauge]:
    """Processes may share a name. They are one series, which is on the GPU only if all of them are."""
    gauges = on_gpu, states, declared, stale, load, cores, misplaced, faults = [
        Gauge("opencl_workload_on_gpu", ON_GPU_HELP),
        Gauge("opencl_workload_state", "The state that it is in, as a label."),
        Gauge("opencl_workload_declared", "Whether it was named or guarded, rather than discovered."),
        Gauge("opencl_workload_stale", "Whether it still has a runtime that was since removed or replaced."),
        Gauge("opencl_workload_load_percent", "Its share of each of the GPU's engines, where the driver tells."),
        Gauge("opencl_workload_cpu_cores", CORES_HELP),
        Gauge("opencl_workload_misplaced_cpu_cores", MISPLACED_HELP),
        Gauge("opencl_workload_findings", "Its findings that are not waived, by code."),
    ]
    for kind, name in dict.fromkeys((each.kind, each.name) for each in workloads):
        alike, labels = (
            [each for each in workloads if (each.kind, each.name) == (kind, name)],
            {"kind": kind, "name": name},
        )
        known = [each.is_on_gpu for each in alike if each.state != NOT_KNOWN and not each.waits_for_job]
        if len(known) == len(alike) or not all(known):  # What was not seen is neither a pass nor a fault.
            on_gpu.add(int(all(known)), **labels)
        declared.add(int(any(each.declared for each in alike)), **labels)
        stale.add(int(any(each.stale for each in alike)), **labels)
        for each in alike:
            states.add(1, **labels, state=each.state)
            for engine, percent in vars(each.load).items():
                if percent is not None:
                    load.add(percent, **labels, engine=engine)
            if each.cpu:
                misplaced.add(each.cpu.misplaced, **labels)
                for stage, busy in each.cpu.by_stage.items():
                    cores.add(busy, **labels, stage=stage)
        for finding in findings:
            if finding.code.startswith("workload_") and finding.subject == name:
                faults.add(1, **labels, code=finding.code, severity=finding.severity)
    return gauges


def metrics(facts: Facts, decision: Decision, now: float, installed: Installation = _NO_GUARD) -> str:
    gauges = when, verdict, bypassed, enforced, working, findings = (
        Gauge("opencl_guard_timestamp_seconds", "When the guard last ran."),
        Gauge("opencl_guard_passed", "Whether a service with this account's view would get what it needs."),
        Gauge("opencl_guard_bypassed", "Whether the bypass file lets every service start."),
        Gauge("opencl_guard_enforced", "Whether the guard can stop the unit's next start."),
        Gauge("opencl_guard_gpus_working", "GPUs that programs are offered, and that compute correctly."),
        Gauge("opencl_guard_findings", "Findings that are not waived, by code."),
    )
    when.add(int(now))
    verdict.add(decision.passed)
    bypassed.add(int(installed.is_bypassed))
    lapsed = {each.subject for each in decision.findings if each.code == "guard_not_active"}
    for unit in installed.units:
        is_lapsed = any(unit in (name, systemd.template_of(name)) for name in lapsed)
        enforced.add(int(not (is_lapsed or installed.is_bypassed)), unit=unit)
    working.add(facts.working_count)
    standing = [finding for finding in decision.findings if not finding.waived]
    for finding in standing:
        findings.add(1, code=finding.code, severity=finding.severity)
    return "".join(map(str, [*gauges, *_workloads(facts.workloads, standing)]))
