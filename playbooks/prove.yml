---
- name: Begin
  ansible.builtin.import_playbook: plays/begin.yml
  vars:
    __opencl_also: [commands]

- name: Prove that work runs on the GPU
  hosts: "{{ lookup('gpuhost.opencl.hosts', opencl_hosts | default('all')) }}"
  serial: "{{ opencl_serial | default(0, true) }}"
  gather_facts: false
  tags: verify
  vars:
    __opencl_playbook: prove
  tasks:
    - name: Audit
      ansible.builtin.import_role:
        name: gpuhost.opencl.opencl_verify
        tasks_from: facts

    - name: Prove
      ansible.builtin.import_role:
        name: gpuhost.opencl.opencl_verify
        tasks_from: proofs

    - name: Decide
      gpuhost.opencl.opencl_outcome:
        facts: "{{ __opencl_verify_facts }}"
        proofs: "{{ __opencl_verify_proofs }}"
        profiles: "{{ {} if __opencl_verify_profiles is skipped else __opencl_verify_profiles }}"
        playbook: "{{ __opencl_playbook }}"
      register: opencl_verify_result

    - name: Sum up
      ansible.builtin.import_role:
        name: gpuhost.opencl.opencl_verify
        tasks_from: summary

    - name: Report
      ansible.builtin.import_tasks: tasks/report.yml

- name: End
  ansible.builtin.import_playbook: plays/end.yml
