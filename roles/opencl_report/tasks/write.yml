---
- name: Write the report # noqa: run-once[task]
  gpuhost.opencl.opencl_report:
    dir: "{{ __opencl_report_settings.dir }}"
    baseline: "{{ __opencl_report_settings.baseline }}"
    forget: "{{ __opencl_report_settings.forget }}"
    title: "{{ __opencl_report_settings.title or __opencl_playbook | default('audit') }}"
  run_once: true
  register: opencl_report_result

- name: Fleet summary # noqa: run-once[task]
  ansible.builtin.debug:
    var: opencl_report_result.lines
  run_once: true
