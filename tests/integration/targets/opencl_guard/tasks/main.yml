---
- name: Install the guard
  gpuhost.opencl.opencl_guard:
  register: first

- name: Install it again
  gpuhost.opencl.opencl_guard:
  register: second

- name: Remove it
  gpuhost.opencl.opencl_guard:
    state: absent
  register: removed

- name: Check the results
  ansible.builtin.assert:
    that:
      - first is changed
      - second is not changed
      - removed is changed
