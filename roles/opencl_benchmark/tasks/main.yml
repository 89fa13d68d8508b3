---
- name: Make the Python environment
  ansible.builtin.import_tasks: environment.yml
  when: __opencl_benchmark_settings.python == ""

- name: Measure
  gpuhost.opencl.opencl_benchmark:
    python: "{{ __opencl_benchmark_python }}"
    device: "{{ __opencl_benchmark_settings.device }}"
    allow_cpu: "{{ __opencl_benchmark_settings.allow_cpu }}"
    suites: "{{ __opencl_benchmark_settings.suites }}"
    sizes: "{{ __opencl_benchmark_settings.sizes }}"
    max_memory: "{{ __opencl_benchmark_settings.max_memory }}"
    min_gb_per_s: "{{ __opencl_benchmark_settings.min_gb_per_s }}"
    min_link_share: "{{ __opencl_benchmark_settings.min_link_share }}"
    timeout: "{{ __opencl_benchmark_settings.timeout }}"
  register: opencl_benchmark_result
