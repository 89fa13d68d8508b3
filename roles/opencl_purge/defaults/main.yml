---
opencl_purge_vendors: "{{ opencl_vendors | default([], true) }}"
opencl_purge_require_device: "{{ opencl_verify | default(true) }}"
opencl_purge_method: purge
opencl_purge_others: false
