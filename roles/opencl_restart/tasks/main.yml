---
- name: Restart the named services that need it, one at a time
  gpuhost.opencl.opencl_restart:
    units: "{{ __opencl_restart_settings.units }}"
    timeout: "{{ __opencl_restart_settings.timeout }}"
    vendors: "{{ __opencl_restart_settings.vendors }}"
    stop_after_failure: true
  throttle: 1
  register: opencl_restart_result
  when:
    - __opencl_restart_settings.units | length > 0
    # A reboot, made or pending, restarts everything.
    - opencl_loader_result.reboot | default([]) | length == 0
    - opencl_runtime_result.reboot | default([]) | length == 0
    - opencl_purge_result.reboot | default([]) | length == 0
