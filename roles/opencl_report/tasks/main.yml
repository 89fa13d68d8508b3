---
- name: Check the variables
  gpuhost.opencl.opencl_begin:
  register: __opencl_report_host

- name: Check the report's folder and the baseline # noqa: run-once[task]
  gpuhost.opencl.opencl_report:
    dir: "{{ __opencl_report_settings.dir }}"
    baseline: "{{ __opencl_report_settings.baseline }}"
    check_only: true
  run_once: true

# An include, since a task that is skipped would still replace opencl_verify_result.
- name: Audit the hosts that this play has not verified
  ansible.builtin.include_role:
    name: gpuhost.opencl.opencl_verify
    tasks_from: again
  when: not __opencl_report_host.verified

- name: Write
  ansible.builtin.import_tasks: write.yml
