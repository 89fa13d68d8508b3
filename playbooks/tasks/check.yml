---
- name: Check the variables
  gpuhost.opencl.opencl_begin:
    also: "{{ __opencl_also | default([]) }}"
    tags: "{{ __opencl_tags }}"

- name: Check the report's folder and the baseline # noqa: run-once[task]
  gpuhost.opencl.opencl_report:
    check_only: true
  run_once: true
  when: __opencl_tags | length > 0
