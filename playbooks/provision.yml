---
- name: Check the variables of every host, before any is touched
  hosts: "{{ lookup('gpuhost.opencl.hosts', opencl_hosts | default('all')) }}"
  gather_facts: false
  strategy: linear
  any_errors_fatal: true
  vars:
    __opencl_also: [provision, restart, commands]
  tasks:
    - name: Note which tags are chosen # noqa: run-once[task]
      run_once: true
      block:
        - name: Start with no tag
          ansible.builtin.set_fact:
            __opencl_tags: []
            __opencl_stopped: ""
          tags: always

        - name: Choose loader
          ansible.builtin.set_fact:
            __opencl_tags: "{{ __opencl_tags + ['loader'] }}"
          tags: loader

        - name: Choose runtime
          ansible.builtin.set_fact:
            __opencl_tags: "{{ __opencl_tags + ['runtime'] }}"
          tags: runtime

        - name: Choose purge
          ansible.builtin.set_fact:
            __opencl_tags: "{{ __opencl_tags + ['purge'] }}"
          tags: purge

        - name: Choose restart
          ansible.builtin.set_fact:
            __opencl_tags: "{{ __opencl_tags + ['restart'] }}"
          tags: restart

        - name: Choose verify
          ansible.builtin.set_fact:
            __opencl_tags: "{{ __opencl_tags + ['verify'] }}"
          tags: verify

    - name: Check
      ansible.builtin.import_tasks: tasks/check.yml
      tags: always

- name: Provision OpenCL
  hosts: "{{ lookup('gpuhost.opencl.hosts', opencl_hosts | default('all')) }}"
  serial: "{{ opencl_serial | default(0, true) }}"
  gather_facts: false
  vars:
    __opencl_playbook: provision
    __opencl_parts: "{{ __opencl_tags | reject('in', ['restart', 'verify']) | list }}"
    __opencl_changes:
      - "{{ opencl_loader_result }}"
      - "{{ opencl_runtime_result }}"
      - "{{ opencl_purge_result }}"
      - "{{ opencl_restart_result }}"
    __opencl_reachable: "{{ ([__opencl_simulation] + __opencl_changes) | select('unreachable') | list | length == 0 }}"
  tasks:
    - name: Leave a play for which the tags have chosen nothing
      ansible.builtin.meta: end_play
      when: __opencl_tags | length == 0
      tags: always

    - name: Forget the results of earlier plays
      ansible.builtin.set_fact:
        __opencl_simulation: {}
        opencl_loader_result: {}
        opencl_runtime_result: {}
        opencl_purge_result: {}
        opencl_restart_result: {}
        __opencl_verify_proofs: {}
        __opencl_verify_profiles: {}
      tags: always

    # A host that fails or is lost takes no further step, and stays in the play for the report.
    - name: Change the host
      when: __opencl_reachable
      ignore_unreachable: true
      block:
        - name: Simulate every step, so that no part starts if a later one would refuse
          gpuhost.opencl.opencl_converge:
            parts: "{{ __opencl_parts }}"
            vendors: "{{ lookup('gpuhost.opencl.settings', 'runtime').vendors }}"
            workloads: "{{ lookup('gpuhost.opencl.settings', 'purge').workloads }}"
            units: "{{ lookup('gpuhost.opencl.settings', 'purge').units }}"
            settings: "{{ lookup('gpuhost.opencl.settings') }}"
          check_mode: true
          register: __opencl_simulation
          changed_when: ansible_check_mode and __opencl_simulation.steps | default([]) | length > 0
          when: __opencl_parts | length > 0
          tags: always

        - name: Take the steps
          when:
            - not ansible_check_mode
            - (__opencl_simulation.steps | default([]) + __opencl_simulation.reboot | default([])) | length > 0
          block:
            - name: Say what is coming, since a driver can take minutes
              ansible.builtin.debug:
                var: __opencl_simulation.steps
              tags: always

            - name: Loader
              ansible.builtin.import_role:
                name: gpuhost.opencl.opencl_loader
                rolespec_validate: false
              tags: loader

            - name: Runtimes
              ansible.builtin.import_role:
                name: gpuhost.opencl.opencl_runtime
                rolespec_validate: false
              tags: runtime

            - name: Purge
              ansible.builtin.import_role:
                name: gpuhost.opencl.opencl_purge
                rolespec_validate: false
              tags: purge

        - name: Restart
          ansible.builtin.import_role:
            name: gpuhost.opencl.opencl_restart
            rolespec_validate: false
          when: __opencl_simulation.reboot | default([]) | length == 0
          tags: restart
      rescue:
        - name: Keep the failure for the summary
          ansible.builtin.set_fact:
            __opencl_stopped: "{{ ansible_failed_result.stderr | default(ansible_failed_result.msg, true) }}"
          tags: always

    - name: Audit
      ansible.builtin.import_role:
        name: gpuhost.opencl.opencl_verify
        tasks_from: facts
      when: __opencl_reachable and __opencl_verify_settings.enabled
      tags: always

    - name: Prove
      ansible.builtin.import_role:
        name: gpuhost.opencl.opencl_verify
        tasks_from: proofs
      when: __opencl_stopped == ""
      tags: verify

    - name: Decide
      gpuhost.opencl.opencl_outcome:
        facts: "{{ __opencl_verify_facts }}"
        proofs: "{{ __opencl_verify_proofs }}"
        profiles: "{{ {} if __opencl_verify_profiles is skipped else __opencl_verify_profiles }}"
        simulation: "{{ __opencl_simulation }}"
        changes: "{{ __opencl_changes }}"
        stopped: "{{ __opencl_stopped }}"
        forgive_in_check_mode: true
        playbook: "{{ __opencl_playbook }}"
      register: opencl_verify_result
      tags: always

    - name: Sum up
      ansible.builtin.import_role:
        name: gpuhost.opencl.opencl_verify
        tasks_from: summary
      tags: always

    - name: Report
      ansible.builtin.import_tasks: tasks/report.yml
      tags: always

    - name: Verdict
      ansible.builtin.import_tasks: tasks/verdict.yml
      tags: always
