---
- name: Begin
  ansible.builtin.import_playbook: plays/begin.yml

- name: Undo the file changes of provision
  hosts: "{{ lookup('gpuhost.opencl.hosts', opencl_hosts | default('all')) }}"
  serial: "{{ opencl_serial | default(0, true) }}"
  gather_facts: false
  tags: verify
  vars:
    __opencl_playbook: undo
  tasks:
    - name: Put every file back, newest change first
      gpuhost.opencl.opencl_converge:
        parts: [undo]
      register: __opencl_undone
      ignore_errors: true
      ignore_unreachable: true

    - name: Audit
      ansible.builtin.import_role:
        name: gpuhost.opencl.opencl_verify
        tasks_from: facts
      when: __opencl_undone is reachable

    - name: Decide
      gpuhost.opencl.opencl_outcome:
        facts: "{{ __opencl_verify_facts }}"
        changes: ["{{ __opencl_undone }}"]
        forgive_in_check_mode: true
        playbook: "{{ __opencl_playbook }}"
      register: opencl_verify_result

    - name: Summary
      ansible.builtin.debug:
        msg: "{{ opencl_verify_result.msg }}"

    - name: Report
      ansible.builtin.import_tasks: tasks/report.yml

    - name: Verdict
      ansible.builtin.import_tasks: tasks/verdict.yml
