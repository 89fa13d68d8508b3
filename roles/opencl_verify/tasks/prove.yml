---
- name: Check the variables
  gpuhost.opencl.opencl_begin:
    also: [commands]

- name: Audit
  ansible.builtin.import_tasks: facts.yml
  when: __opencl_verify_settings.enabled

- name: Prove
  ansible.builtin.import_tasks: proofs.yml

- name: Decide
  gpuhost.opencl.opencl_outcome:
    facts: "{{ __opencl_verify_facts }}"
    proofs: "{{ __opencl_verify_proofs }}"
    profiles: "{{ {} if __opencl_verify_profiles is skipped else __opencl_verify_profiles }}"
    changes: "{{ __opencl_verify_changes }}"
    forgive_in_check_mode: true
  register: opencl_verify_result

- name: Sum up
  ansible.builtin.import_tasks: summary.yml
