---
- name: Summary
  ansible.builtin.debug:
    msg: "{{ opencl_verify_result.msg }}"

- name: Keep the five points for later tasks
  ansible.builtin.set_fact:
    opencl_verify_points: "{{ opencl_verify_result.points }}"
