---
- name: Purge the unplanned runtimes that no workload depends on
  gpuhost.opencl.opencl_converge:
    parts: [purge]
    vendors: "{{ __opencl_purge_settings.vendors }}"
    workloads: "{{ __opencl_purge_settings.workloads }}"
    units: "{{ __opencl_purge_settings.units }}"
    settings: "{{ lookup('gpuhost.opencl.settings') }}"
  register: opencl_purge_result
