---
# The role's variables, checked and in one spelling.
__opencl_purge_settings: "{{ lookup('gpuhost.opencl.settings', 'purge') }}"
