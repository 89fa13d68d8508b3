---
# The role's variables, checked and in one spelling.
__opencl_guard_settings: "{{ lookup('gpuhost.opencl.settings', 'guard') }}"
