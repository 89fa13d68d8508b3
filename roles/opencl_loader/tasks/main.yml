---
- name: Make ocl-icd the one loader
  gpuhost.opencl.opencl_converge:
    parts: [loader]
    settings: "{{ lookup('gpuhost.opencl.settings') }}"
  register: opencl_loader_result
