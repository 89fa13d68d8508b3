---
opencl_restart_units: "{{ opencl_restart | default([], true) }}"
opencl_restart_timeout: 120
