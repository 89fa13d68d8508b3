---
# Here and in the proofs, a failure does not end the host's play: opencl_outcome counts it, and the verdict follows.
- name: Gather OpenCL facts, running a kernel on each device
  gpuhost.opencl.opencl_facts:
    vendors: "{{ __opencl_verify_settings.vendors }}"
    timeout: "{{ __opencl_verify_settings.timeout }}"
    where_set:
      users: "{{ __opencl_verify_settings.users }}"
      programs: "{{ __opencl_verify_settings.programs }}"
      workloads: "{{ __opencl_verify_settings.workloads }}"
      expect: "{{ __opencl_verify_settings.expect }}"
      waivers: "{{ __opencl_verify_settings.waivers }}"
      video: "{{ ['decode'] if __opencl_verify_settings.video else [] }}"
  timeout: "{{ __opencl_verify_settings.time_limit }}"
  register: __opencl_verify_facts
  ignore_errors: true
  ignore_unreachable: true
