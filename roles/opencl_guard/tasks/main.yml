---
- name: Install or remove the guard
  gpuhost.opencl.opencl_guard:
    state: "{{ __opencl_guard_settings.state }}"
    vendors: "{{ __opencl_guard_settings.vendors }}"
    units: "{{ __opencl_guard_settings.units }}"
    mode: "{{ __opencl_guard_settings.mode }}"
    wait: "{{ __opencl_guard_settings.wait }}"
    expect: "{{ __opencl_guard_settings.expect }}"
    exclusive: "{{ __opencl_guard_settings.exclusive }}"
    strict: "{{ __opencl_guard_settings.strict }}"
    waivers: "{{ __opencl_guard_settings.waivers }}"
    workloads: "{{ __opencl_guard_settings.workloads }}"
    metrics_dir: "{{ __opencl_guard_settings.metrics_dir }}"
    user: "{{ __opencl_guard_settings.user }}"
    interval: "{{ __opencl_guard_settings.interval }}"
    reload: "{{ __opencl_guard_settings.reload }}"
  register: opencl_guard_result
