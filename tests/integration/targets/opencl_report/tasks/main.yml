---
- name: Gather the facts
  gpuhost.opencl.opencl_facts:
  register: audit

- name: Decide
  gpuhost.opencl.opencl_outcome:
    facts: "{{ audit }}"
  register: opencl_verify_result

- name: Write the report
  gpuhost.opencl.opencl_report:
    dir: "{{ output_dir }}/report"
  register: result

- name: Check the result
  ansible.builtin.assert:
    that:
      - result.failed_hosts == []
      - result.counts.values() | sum == 1
      - inventory_hostname in lookup('ansible.builtin.file', result.page)
