---
# Example Prometheus rules. Leave out a group whose metrics you do not collect.
groups:
  - name: opencl-report
    rules:
      - alert: OpenCLHostBad
        expr: opencl_host_status{status=~"error|unreachable"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.host }} is {{ $labels.status }}; opencl_host_check_failed says in which check"
      - alert: OpenCLHostChanged
        expr: opencl_host_drift_changes > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.host }} differs from its baseline"
      - alert: OpenCLHostNotAudited
        expr: time() - opencl_host_check_timestamp_seconds{check="audit"} > 2 * 86400
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.host }} was not audited for two days; if it is retired, name it in opencl_report_forget"
      - alert: OpenCLReportStale
        expr: time() - opencl_report_timestamp_seconds > 2 * 86400
        labels: {severity: warning}
        annotations:
          summary: No audit has finished for two days
      - alert: OpenCLReportMissing
        expr: absent(opencl_report_timestamp_seconds)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: report.prom is not being collected, so no host can raise an alert

  - name: opencl-guard
    rules:
      - alert: OpenCLGuardFailing
        expr: opencl_guard_passed == 0 or time() - opencl_guard_timestamp_seconds > 3600
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has no working GPU, or its check has stopped"
      - alert: OpenCLGuardNoData
        expr: last_over_time(opencl_guard_timestamp_seconds[7d]) unless opencl_guard_timestamp_seconds
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} had the guard's metrics within the last week, and has none now"

  - name: opencl-workloads
    rules:
      - alert: OpenCLWorkloadOnCPU
        expr: opencl_workload_findings{code="workload_on_cpu", severity="error"}
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.name }} on {{ $labels.instance }} computes on the CPU"
      - alert: OpenCLWorkloadOffGPU
        expr: opencl_workload_findings{code=~"workload_(without_gpu|stage_on_cpu|not_running|unstable)", severity="error"}
        for: 15m  # Two looks in a row, so that a restart raises nothing.
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.name }} on {{ $labels.instance }} is not on its GPU: {{ $labels.code }}"
      - alert: OpenCLWorkloadStale
        expr: opencl_workload_findings{code="workload_stale"}
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} on {{ $labels.instance }} has a runtime that was removed or replaced; restart it"
      - alert: OpenCLWorkloadNoData
        expr: opencl_workload_declared == 1 and ignoring (state) opencl_workload_state{state="unknown"}
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Nothing is known of {{ $labels.name }} on {{ $labels.instance }}"
