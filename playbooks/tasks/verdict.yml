---
# This comes after the report, because a play ends when its last host fails.
# Unlike a task that is skipped, the first starts no process for the host.
- name: Be done with a host that has passed
  ansible.builtin.meta: end_host
  when: opencl_verify_result.failures | length == 0

- name: Fail a host that has errors
  ansible.builtin.fail:
    msg: "Failed: {{ opencl_verify_result.failures | join(', ') }}"
