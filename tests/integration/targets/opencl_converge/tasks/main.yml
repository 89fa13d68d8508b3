---
- name: Register a library that does not exist
  ansible.builtin.copy:
    content: /nowhere/libgone.so
    dest: /etc/OpenCL/vendors/gone.icd
    mode: "0644"

- name: Plan
  gpuhost.opencl.opencl_converge: &converge
    parts: [loader, runtime, purge]
    vendors: auto
  check_mode: true
  register: planned

- name: Converge
  gpuhost.opencl.opencl_converge: *converge
  register: first

- name: Converge again
  gpuhost.opencl.opencl_converge: *converge
  register: second

- name: Check the results
  ansible.builtin.assert:
    that:
      - planned is changed and planned.steps == first.steps
      - first.steps | select('search', 'gone.icd') | length == 1
      - second is not changed
