---
# The role's variables, checked and in one spelling.
__opencl_verify_settings: "{{ lookup('gpuhost.opencl.settings', 'verify') }}"
__opencl_verify_commands: "{{ lookup('gpuhost.opencl.settings', 'commands') }}"
__opencl_verify_changes:
  - "{{ opencl_loader_result | default({}) }}"
  - "{{ opencl_runtime_result | default({}) }}"
  - "{{ opencl_purge_result | default({}) }}"
  - "{{ opencl_restart_result | default({}) }}"
