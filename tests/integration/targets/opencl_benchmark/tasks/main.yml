---
- name: Measure one size, with a floor that no link reaches
  gpuhost.opencl.opencl_benchmark:
    suites: [transfer]
    sizes: [1MiB]
    min_gb_per_s: 100000
  register: result
  ignore_errors: true

- name: Check the result
  ansible.builtin.assert:
    that:
      - result is failed and result is not changed
      - result.devices | length > 0
