---
opencl_verify_enabled: "{{ opencl_verify | default(true) }}"
opencl_verify_vendors: "{{ opencl_vendors | default([], true) }}"
opencl_verify_commands: "{{ opencl_commands | default([], true) }}"
opencl_verify_require: "{{ opencl_require | default([], true) }}"
opencl_verify_users: "{{ opencl_users | default([], true) }}"
opencl_verify_expect: "{{ opencl_expect | default({}, true) }}"
opencl_verify_waivers: "{{ opencl_waivers | default([], true) }}"
opencl_verify_timeout: 30
opencl_verify_programs: "{{ opencl_programs | default([], true) }}"
opencl_verify_workloads: "{{ opencl_workloads | default([], true) }}"
opencl_verify_video: "{{ opencl_video | default(false, true) }}"
opencl_verify_fail_on: "{{ opencl_fail_on | default(['error'], true) }}"
