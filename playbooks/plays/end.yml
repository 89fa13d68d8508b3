---
# A play of its own, since a batch in which every host has failed would end the run.
- name: Give the verdicts
  hosts: "{{ lookup('gpuhost.opencl.hosts', opencl_hosts | default('all')) }}"
  gather_facts: false
  tags: verify
  tasks:
    - name: Verdict
      ansible.builtin.import_tasks: ../tasks/verdict.yml
