---
argument_specs:
  main:
    short_description: Install one OpenCL ICD loader
    description: Installs C(ocl-icd-libopencl1) and C(clinfo), and makes that loader win over a toolkit's.
    examples: |
      - name: Install the loader, with headers
        ansible.builtin.include_role:
          name: gpuhost.opencl.opencl_loader
        vars:
          opencl_loader_development: true
    options:
      opencl_loader_development:
        description: Also install the headers and the development package that match the loader.
        type: bool
