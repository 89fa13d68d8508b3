---
- name: Begin
  ansible.builtin.import_playbook: plays/begin.yml
  vars:
    __opencl_also: [benchmark]

- name: Benchmark OpenCL
  hosts: "{{ lookup('gpuhost.opencl.hosts', opencl_hosts | default('all')) }}"
  serial: "{{ opencl_serial | default(0, true) }}"
  gather_facts: false
  tags: verify
  vars:
    __opencl_playbook: benchmark
  tasks:
    - name: Audit
      ansible.builtin.import_role:
        name: gpuhost.opencl.opencl_verify
        tasks_from: facts

    - name: Measure a host that has no errors, and is meant to have OpenCL
      when:
        - __opencl_verify_facts.ansible_facts.opencl.status | default('error') != 'error'
        - "'none' not in __opencl_verify_facts.ansible_facts.opencl.plan.requested"
      ignore_unreachable: true
      block:
        - name: Benchmark
          ansible.builtin.import_role:
            name: gpuhost.opencl.opencl_benchmark
            rolespec_validate: false
      rescue:
        - name: Keep the failure for the summary
          ansible.builtin.set_fact:
            __opencl_stopped: "{{ ansible_failed_result.stderr | default(ansible_failed_result.msg, true) }}"

    - name: Decide
      gpuhost.opencl.opencl_outcome:
        facts: "{{ __opencl_verify_facts }}"
        benchmark: "{{ opencl_benchmark_result | default({}) }}"
        stopped: "{{ __opencl_stopped }}"
        playbook: "{{ __opencl_playbook }}"
      register: opencl_verify_result

    - name: Summary
      ansible.builtin.debug:
        msg: "{{ opencl_verify_result.msg }}"

    - name: Report
      ansible.builtin.import_tasks: tasks/report.yml

- name: End
  ansible.builtin.import_playbook: plays/end.yml
