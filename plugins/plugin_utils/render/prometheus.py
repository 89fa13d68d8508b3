"""report.prom: the last known result of each check on each host."""

from __future__ import annotations

from ...module_utils.metrics import CORES_HELP, MISPLACED_HELP, ON_GPU_HELP, Gauge
from ..outcome.history import History, HostHistory
from ..outcome.host import ERROR, STATUSES, UNREACHABLE

_HELP = {
    "opencl_report_timestamp_seconds": "When the report was written.",
    "opencl_host_status": "1 for the worst status among the host's last checks, and 0 for the others.",
    "opencl_host_check_timestamp_seconds": "When this check last ran on the host.",
    "opencl_host_check_failed": "Whether it failed then.",
    "opencl_host_cause": "1 for each of the report's causes that the host has.",
    "opencl_host_findings": "Findings, by code.",
    "opencl_host_gpus_fitted": "GPUs on the PCI bus.",
    "opencl_host_gpus_working": "GPUs on offer that compute correctly; with no OpenCL, that decode or run CUDA.",
    "opencl_host_proofs_failed": "Proofs of this name that failed.",
    "opencl_host_misplaced_cpu_cores": "The CPU cores that its workloads spend on work which was meant for a GPU.",
    "opencl_workload_on_gpu": ON_GPU_HELP,
    "opencl_workload_cpu_cores": CORES_HELP,
    "opencl_workload_misplaced_cpu_cores": MISPLACED_HELP,
    "opencl_host_upload_bytes_per_second": "The best rate of pinned copies to the device.",
    "opencl_host_drift_changes": "Differences from the baseline.",
}


def render(history: History, now: int) -> str:
    gauges = {name: Gauge(name, text) for name, text in _HELP.items()}
    gauges["opencl_report_timestamp_seconds"].add(now)
    for name, host in sorted(history.hosts.items()):
        _add_host(gauges, name, host)
    return "".join(map(str, gauges.values()))


def _add_host(gauges: dict[str, Gauge], name: str, host: HostHistory) -> None:
    for status in STATUSES:
        gauges["opencl_host_status"].add(status == host.status, host=name, status=status)
    for kind, check in host.checks.items():
        gauges["opencl_host_check_timestamp_seconds"].add(check.time, host=name, check=kind)
        gauges["opencl_host_check_failed"].add(check.status in (ERROR, UNREACHABLE), host=name, check=kind)
    for cause, code, severity in dict.fromkeys((each.id, each.code, each.severity) for each in host.causes):
        gauges["opencl_host_cause"].add(1, host=name, code=code, severity=severity, cause=cause)
    if host.audit:
        gauges["opencl_host_gpus_fitted"].add(host.audit.gpus_fitted, host=name)
        gauges["opencl_host_gpus_working"].add(host.audit.gpus_working, host=name)
        if host.audit.misplaced_cores is not None:
            gauges["opencl_host_misplaced_cpu_cores"].add(host.audit.misplaced_cores, host=name)
        for each in host.audit.findings:
            labels = {"code": each.code, "severity": each.severity, "waived": str(each.waived).lower()}
            gauges["opencl_host_findings"].add(1, host=name, **labels)
    for proof, own in host.proofs.items():
        gauges["opencl_host_proofs_failed"].add(own.failed, host=name, proof=proof)
    for key, running in host.workloads.items():
        kind, _slash, workload = key.partition("/")
        labels = {"host": name, "kind": kind, "name": workload}
        gauges["opencl_workload_on_gpu"].add(running.on_gpu, **labels)
        for stage, cores in running.cores.items():
            gauges["opencl_workload_cpu_cores"].add(cores, **labels, stage=stage)
        if running.cores:
            gauges["opencl_workload_misplaced_cpu_cores"].add(running.misplaced_cores, **labels)
    for rate in host.benchmark.rates if host.benchmark else ():
        labels = {"device": rate.device, "model": rate.model}
        gauges["opencl_host_upload_bytes_per_second"].add(rate.bytes_per_second, host=name, **labels)
    if host.drift:
        gauges["opencl_host_drift_changes"].add(host.drift.changes, host=name)
