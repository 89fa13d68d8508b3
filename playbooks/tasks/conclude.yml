---
# The report comes first, because a play ends when its last host fails.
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

# Unlike a task that is skipped, this starts no process for the host.
- name: Be done with a host that has passed
  ansible.builtin.meta: end_host
  when: opencl_verify_result.failures | length == 0

- name: Fail a host that has errors
  ansible.builtin.fail:
    msg: "Failed: {{ opencl_verify_result.failures | join(', ') }}"
