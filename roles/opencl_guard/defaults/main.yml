---
opencl_guard_state: present
opencl_guard_vendors: "{{ opencl_vendors | default([], true) }}"
opencl_guard_units: []
opencl_guard_mode: enforce
opencl_guard_wait: 30
opencl_guard_exclusive: false
opencl_guard_strict: false
opencl_guard_metrics_dir: ""
opencl_guard_user: root
opencl_guard_interval: 10min
opencl_guard_reload: false
opencl_guard_expect: "{{ opencl_expect | default({}, true) }}"
opencl_guard_waivers: "{{ opencl_waivers | default([], true) }}"
opencl_guard_workloads: "{{ opencl_workloads | default([], true) }}"
