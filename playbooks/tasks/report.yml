---
- name: Report
  ansible.builtin.import_role:
    name: gpuhost.opencl.opencl_report
    tasks_from: write

- name: Leave a summary for AWX and ansible-runner # noqa: run-once[task]
  ansible.builtin.set_stats:
    data:
      opencl:
        counts: "{{ opencl_report_result.counts }}"
        failed_hosts: "{{ opencl_report_result.failed_hosts }}"
        page: "{{ opencl_report_result.page }}"
    aggregate: false
  run_once: true
