---
argument_specs:
  main:
    short_description: Measure copies between host and GPU
    description: Makes a Python environment once, measures, and leaves the figures in C(opencl_benchmark_result).
    examples: |
      - name: Measure 720p frames, with an interpreter that has pyopencl
        ansible.builtin.include_role:
          name: gpuhost.opencl.opencl_benchmark
        vars:
          opencl_benchmark_python: /usr/bin/python3
          opencl_benchmark_sizes: [720p-nv12]
          opencl_benchmark_suites: [transfer]
    options:
      opencl_benchmark_python:
        description: An interpreter that has pyopencl and numpy. When it is set, nothing is installed.
        type: str
      opencl_benchmark_venv:
        description: Where to make the environment on the host.
        type: str
      opencl_benchmark_wheels:
        description: A folder of wheels on the host, to install from in place of an index.
        type: str
      opencl_benchmark_device:
        description: A PCI address, a UUID, or part of the name of a device or its platform. By default, every GPU.
        type: str
      opencl_benchmark_allow_cpu:
        description: Measure CPU devices too.
        type: bool
      opencl_benchmark_sizes:
        description: >-
          Bytes, a size with a unit, or V(720p), V(1080p), V(4k) or V(8k) with V(-nv12), V(-p010) or V(-rgba).
          By default V(4KiB), V(1MiB), V(1080p-nv12), V(4k-nv12) and V(256MiB).
        type: list
        elements: str
      opencl_benchmark_suites:
        description: Any of V(transfer), V(zero_copy), V(pipeline) and V(compute), or V(all). By default, the first two.
        type: list
        elements: str
      opencl_benchmark_max_memory:
        description: The most host memory for the measuring process.
        type: str
      opencl_benchmark_min_gb_per_s:
        description: Fail a device whose fastest pinned copy, in either direction, is slower than this.
        type: raw
      opencl_benchmark_min_link_share:
        description: The same as a share of the limit of the card's PCIe link, such as V(0.7) or V(70%).
        type: raw
      opencl_benchmark_timeout:
        description: Seconds for the whole benchmark of a host.
        type: float
