---
- name: Gather the facts
  gpuhost.opencl.opencl_facts:
  register: result

- name: Ask for more GPUs than there are
  gpuhost.opencl.opencl_facts:
    expect: {gpus: 99}
  register: expecting

- name: Ask for a vendor that does not exist
  gpuhost.opencl.opencl_facts:
    vendors: nvida
  register: refused
  ignore_errors: true

- name: Check the results
  ansible.builtin.assert:
    that:
      - result is not changed
      - result.ansible_facts.opencl.status != 'error'
      - expecting.ansible_facts.opencl.status == 'error'
      - refused is failed and 'nvidia' in refused.msg
