---
- name: Gather the facts
  gpuhost.opencl.opencl_facts:
    expect: {gpus: 99}
  register: audit

- name: Decide
  gpuhost.opencl.opencl_outcome:
    facts: "{{ audit }}"
  register: result

- name: Check the result
  ansible.builtin.assert:
    that:
      - result.status == 'error'
      - "'expectation_unmet' in result.failures"
