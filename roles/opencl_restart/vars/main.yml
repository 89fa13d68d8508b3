---
# The role's variables, checked and in one spelling.
__opencl_restart_settings: "{{ lookup('gpuhost.opencl.settings', 'restart') }}"
