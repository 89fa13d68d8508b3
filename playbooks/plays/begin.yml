---
- name: Check the variables of every host, before any is touched
  hosts: "{{ lookup('gpuhost.opencl.hosts', opencl_hosts | default('all')) }}"
  gather_facts: false
  strategy: linear
  any_errors_fatal: true
  tasks:
    - name: Note which tags are chosen # noqa: run-once[task]
      run_once: true
      block:
        - name: Start with no tag
          ansible.builtin.set_fact:
            __opencl_tags: []
            __opencl_stopped: ""
          tags: always

        - name: Choose verify
          ansible.builtin.set_fact:
            __opencl_tags: "{{ __opencl_tags + ['verify'] }}"
          tags: verify

    - name: Check
      ansible.builtin.import_tasks: ../tasks/check.yml
      tags: always
