---
# The role's variables, checked and in one spelling.
__opencl_runtime_settings: "{{ lookup('gpuhost.opencl.settings', 'runtime') }}"
