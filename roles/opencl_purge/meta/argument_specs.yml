---
# Every type is raw, so that one parser decides: plugins/plugin_utils/settings. Ansible's check of a role would
# refuse an empty value, and quote a secret one.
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
        type: raw
      opencl_purge_require_device:
        description: >-
          Keep the CPU runtime while no planned runtime has a working device. Defaults to C(opencl_verify). One that a
          running workload depends on is always kept.
        type: raw
      opencl_purge_method:
        description: V(purge), or V(unregister) to set the ICD file aside and keep the packages.
        type: raw
        default: purge
      opencl_purge_others:
        description: Remove unplanned GPU runtimes too. NVIDIA's is only unregistered, since its package holds CUDA.
        type: raw
        default: false
