---
# For the report: a fresh audit, beside what was proved and measured before.
- name: Audit
  ansible.builtin.import_tasks: facts.yml

- name: Decide
  gpuhost.opencl.opencl_outcome:
    facts: "{{ __opencl_verify_facts }}"
    changes: "{{ __opencl_verify_changes }}"
    benchmark: "{{ opencl_benchmark_result | default({}) }}"
    earlier: "{{ opencl_verify_result | default({}) }}"
  register: opencl_verify_result

- name: Sum up
  ansible.builtin.import_tasks: summary.yml
