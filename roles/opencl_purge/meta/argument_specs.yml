---
argument_specs:
  main:
    short_description: Purge unplanned CPU runtimes
    description: Simulates first, and refuses if anything else would be removed or installed.
    examples: |
      - name: Purge PoCL
        ansible.builtin.include_role:
          name: gpuhost.opencl.opencl_purge
        vars:
          opencl_vendors: nvidia
    options:
      opencl_purge_vendors:
        description: The plan. Defaults to C(opencl_vendors), and is required.
        type: list
        elements: str
      opencl_purge_require_device:
        description: >-
          Keep the CPU runtime while no planned runtime has a working device. Defaults to C(opencl_verify). One that a
          running workload depends on is always kept.
        type: bool
      opencl_purge_method:
        description: V(purge), or V(unregister) to set the ICD file aside and keep the packages.
        type: str
      opencl_purge_others:
        description: Remove unplanned GPU runtimes too. NVIDIA's is only unregistered, since its package holds CUDA.
        type: bool
