---
argument_specs:
  main:
    short_description: Restart services that are off their GPU
    description: >-
      It restarts only the named units that need it and would get a GPU, and each only once the one before is back.
      Hosts take turns, and after the first that fails no other restarts anything.
    examples: |
      - name: Move the transcoders back to the GPU
        ansible.builtin.include_role:
          name: gpuhost.opencl.opencl_restart
        vars:
          opencl_restart: [transcode, "cam@*"]
    options:
      opencl_restart_units:
        description: >-
          The units that may be restarted, in order, and containers as C(container=NAME).
          Defaults to C(opencl_restart), or none.
        type: list
        elements: raw
      opencl_restart_timeout:
        description: Seconds for one unit to restart and take its GPU.
        type: float
