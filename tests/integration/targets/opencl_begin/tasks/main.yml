---
- name: Check the variables
  gpuhost.opencl.opencl_begin:
  register: good

- name: Check them with one that is misspelt
  gpuhost.opencl.opencl_begin:
  vars:
    opencl_vendor: nvidia
  register: bad
  ignore_errors: true

- name: Check the results
  ansible.builtin.assert:
    that:
      - good is not changed
      - bad is failed and 'opencl_vendors' in bad.msg
