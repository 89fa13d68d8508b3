---
# The role's variables, checked and in one spelling.
__opencl_benchmark_settings: "{{ lookup('gpuhost.opencl.settings', 'benchmark') }}"
__opencl_benchmark_python: "{{ __opencl_benchmark_settings.python or __opencl_benchmark_settings.venv ~ '/bin/python' }}"
