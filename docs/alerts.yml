---
# Example Prometheus rules. Leave out a group whose metrics you do not collect.
# For the links, set the external label opencl_manual to the address at which you serve this folder.
groups:
  - name: opencl-report
    rules:
      - alert: OpenCLHostBad
        expr: >-
          max without (cause, severity) (opencl_host_cause{severity="error", code!="unreachable"})
          or on (host) opencl_host_status{status="error"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.host }} has an error: {{ or $labels.code `see opencl_host_check_failed` }}"
          runbook_url: '{{ or $externalLabels.opencl_manual "docs" }}/reference/findings.md#{{ $labels.code }}'
      - alert: OpenCLHostUnreachable
        expr: opencl_host_status{status="unreachable"} == 1
        labels: {severity: critical}
        annotations:
          summary: "The last run could not reach {{ $labels.host }}"
          runbook_url: '{{ or $externalLabels.opencl_manual "docs" }}/reference/findings.md#unreachable'
      - alert: OpenCLHostPartlyChecked
        expr: max without (cause, severity) (opencl_host_cause{code="not_checked"})
        labels: {severity: info}
        annotations:
          summary: "Something on {{ $labels.host }} could not be checked"
          runbook_url: '{{ or $externalLabels.opencl_manual "docs" }}/reference/findings.md#not_checked'
      - alert: OpenCLHostChanged
        expr: opencl_host_drift_changes > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.host }} differs from its baseline"
          runbook_url: '{{ or $externalLabels.opencl_manual "docs" }}/how-to/fleet.md#drift'
      - alert: OpenCLHostNotAudited
        expr: time() - opencl_host_check_timestamp_seconds{check="audit"} > 2 * 86400
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.host }} was not audited for two days; if it is retired, name it in opencl_report_forget"
          runbook_url: '{{ or $externalLabels.opencl_manual "docs" }}/how-to/fleet.md#history'
      - alert: OpenCLReportStale
        expr: time() - opencl_report_timestamp_seconds > 2 * 86400
        labels: {severity: warning}
        annotations:
          summary: "No audit has finished for two days"
          runbook_url: '{{ or $externalLabels.opencl_manual "docs" }}/how-to/monitoring.md'
      - alert: OpenCLReportMissing
        expr: absent(opencl_report_timestamp_seconds)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "report.prom is not being collected, so no host can raise an alert"
          runbook_url: '{{ or $externalLabels.opencl_manual "docs" }}/how-to/monitoring.md'

  - name: opencl-guard
    rules:
      - alert: OpenCLGuardFailing
        expr: opencl_guard_passed == 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not offer the GPU that its services need"
          runbook_url: '{{ or $externalLabels.opencl_manual "docs" }}/reference/findings.md#no_gpu_device'
      - alert: OpenCLGuardStopped
        expr: time() - opencl_guard_timestamp_seconds > 3600
        labels: {severity: critical}
        annotations:
          summary: "The guard's timer on {{ $labels.instance }} has not finished a check for an hour"
          runbook_url: '{{ or $externalLabels.opencl_manual "docs" }}/how-to/guard.md'
      - alert: OpenCLGuardBypassed
        expr: opencl_guard_bypassed == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The guard on {{ $labels.instance }} is bypassed, so every service starts"
          runbook_url: '{{ or $externalLabels.opencl_manual "docs" }}/reference/findings.md#guard_not_active'
      - alert: OpenCLGuardNotActive
        expr: opencl_guard_findings{code="guard_not_active", severity!="info"} unless on (instance) opencl_guard_bypassed == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The guard on {{ $labels.instance }} is installed, and not in force"
          runbook_url: '{{ or $externalLabels.opencl_manual "docs" }}/reference/findings.md#guard_not_active'
      - alert: OpenCLGuardNoData
        expr: last_over_time(opencl_guard_timestamp_seconds[7d]) unless opencl_guard_timestamp_seconds
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} had the guard's metrics within the last week, and has none now"
          runbook_url: '{{ or $externalLabels.opencl_manual "docs" }}/how-to/monitoring.md'

  - name: opencl-workloads
    rules:
      - alert: OpenCLWorkloadOnCPU
        expr: opencl_workload_findings{code="workload_on_cpu", severity="error"}
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.name }} on {{ $labels.instance }} computes on the CPU"
          runbook_url: '{{ or $externalLabels.opencl_manual "docs" }}/reference/findings.md#{{ $labels.code }}'
      - alert: OpenCLWorkloadOffGPU
        expr: opencl_workload_findings{code=~"workload_(without_gpu|stage_on_cpu)", severity="error"}
        for: 15m  # Two looks in a row, so that a restart raises nothing.
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.name }} on {{ $labels.instance }} runs, and is not wholly on its GPU"
          runbook_url: '{{ or $externalLabels.opencl_manual "docs" }}/reference/findings.md#{{ $labels.code }}'
      - alert: OpenCLWorkloadDown
        expr: opencl_workload_findings{code=~"workload_(not_running|unstable)", severity="error"}
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.name }} on {{ $labels.instance }} does not keep running"
          runbook_url: '{{ or $externalLabels.opencl_manual "docs" }}/reference/findings.md#{{ $labels.code }}'
      - alert: OpenCLWorkloadStale
        expr: opencl_workload_findings{code="workload_stale"}
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} on {{ $labels.instance }} has a runtime that was removed or replaced; restart it"
          runbook_url: '{{ or $externalLabels.opencl_manual "docs" }}/reference/findings.md#{{ $labels.code }}'
      - alert: OpenCLWorkloadNoData
        expr: opencl_workload_declared == 1 and ignoring (state) opencl_workload_state{state="unknown"}
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Nothing is known of {{ $labels.name }} on {{ $labels.instance }}"
          runbook_url: '{{ or $externalLabels.opencl_manual "docs" }}/reference/findings.md#not_checked'
