---
- name: Restart the named services that need it, one at a time
  gpuhost.opencl.opencl_step:
    name: restart
  throttle: 1
