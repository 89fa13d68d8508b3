---
- name: Prove a host that was audited, and waits for no reboot
  when:
    - not ansible_check_mode
    - __opencl_verify_facts.ansible_facts.opencl is defined
    - __opencl_verify_facts.ansible_facts.opencl.reboot_pending | length == 0
  ignore_unreachable: true
  block:
    - name: Run each command with and without the GPU runtime
      gpuhost.opencl.opencl_binding_test:
        entry: "{{ __opencl_verify_commands.entries[__opencl_verify_item.number].proof }}"
        keep_output: false
      loop: "{{ __opencl_verify_commands.to_prove }}"
      loop_control: &by_name
        loop_var: __opencl_verify_item
        label: "{{ __opencl_verify_item.name }}"
      # Number 0 is the built-in workload, which has nothing to prove where no GPU is planned.
      when: >-
        __opencl_verify_item.number > 0
        or __opencl_verify_facts.ansible_facts.opencl.plan.vendors | difference(['pocl']) | length > 0
      register: __opencl_verify_proofs
      ignore_errors: true

    - name: Profile the commands that ask for it
      gpuhost.opencl.opencl_profile:
        entry: "{{ __opencl_verify_commands.entries[__opencl_verify_item.number].profile }}"
        keep_output: false
      loop: "{{ __opencl_verify_commands.to_profile }}"
      loop_control: *by_name
      register: __opencl_verify_profiles
      ignore_errors: true
