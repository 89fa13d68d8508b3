---
- name: Install and register the planned runtimes
  gpuhost.opencl.opencl_converge:
    parts: [runtime]
    vendors: "{{ __opencl_runtime_settings.vendors }}"
    settings: "{{ lookup('gpuhost.opencl.settings') }}"
  register: opencl_runtime_result

- name: Reboot, as was asked
  ansible.builtin.reboot:
    msg: "Rebooting for {{ opencl_runtime_result.reboot | join(' and ') }}"
  when:
    - opencl_runtime_result.reboot | default([]) | length > 0
    - __opencl_runtime_settings.reboot
