---
- name: Prove the built-in workload
  gpuhost.opencl.opencl_binding_test:
  register: built_in

- name: Prove a command that uses no GPU
  gpuhost.opencl.opencl_binding_test:
    cmd: touch /tmp/written-by-a-proof
  register: plain
  ignore_errors: true

- name: Look for what it wrote
  ansible.builtin.stat:
    path: /tmp/written-by-a-proof
  register: written

- name: Check the results
  ansible.builtin.assert:
    that:
      - built_in.verdict == 'bound' and built_in is not changed
      - plain is failed and plain.verdict == 'not_on_gpu'
      - not written.stat.exists
