---
# The role's variables, checked and in one spelling.
__opencl_report_settings: "{{ lookup('gpuhost.opencl.settings', 'report') }}"
