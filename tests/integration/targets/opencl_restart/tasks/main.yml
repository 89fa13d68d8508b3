---
- name: Name a unit that does not exist
  gpuhost.opencl.opencl_restart:
    units: [no-such-unit]
  register: result
  ignore_errors: true

- name: Check the result
  ansible.builtin.assert:
    that:
      - result is failed and result is not changed
      - "'no-such-unit' in result.msg"
