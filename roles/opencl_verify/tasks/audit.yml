---
- name: Audit
  ansible.builtin.import_tasks: facts.yml

- name: Decide
  gpuhost.opencl.opencl_outcome:
    facts: "{{ __opencl_verify_facts }}"
    changes: "{{ __opencl_verify_changes }}"
  register: opencl_verify_result

- name: Sum up
  ansible.builtin.import_tasks: summary.yml

- name: Verdict
  ansible.builtin.import_tasks: verdict.yml
