---
- name: Begin
  ansible.builtin.import_playbook: plays/begin.yml

- name: Audit OpenCL
  hosts: "{{ lookup('gpuhost.opencl.hosts', opencl_hosts | default('all')) }}"
  serial: "{{ opencl_serial | default(0, true) }}"
  gather_facts: false
  tags: verify
  vars:
    __opencl_playbook: audit
  tasks:
    - name: Audit
      ansible.builtin.import_role:
        name: gpuhost.opencl.opencl_verify
        tasks_from: facts

    - name: Decide
      gpuhost.opencl.opencl_outcome:
        facts: "{{ __opencl_verify_facts }}"
        playbook: "{{ __opencl_playbook }}"
      register: opencl_verify_result

    - name: Summary
      ansible.builtin.debug:
        msg: "{{ opencl_verify_result.msg }}"

    - name: Report
      ansible.builtin.import_tasks: tasks/report.yml

- name: End
  ansible.builtin.import_playbook: plays/end.yml
