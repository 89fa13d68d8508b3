---
requires_ansible: ">=2.16.0"
action_groups:
  all:
    - opencl_benchmark
    - opencl_binding_test
    - opencl_converge
    - opencl_facts
    - opencl_guard
    - opencl_profile
    - opencl_restart
