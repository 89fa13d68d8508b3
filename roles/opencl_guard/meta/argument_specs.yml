---
argument_specs:
  main:
    short_description: Keep services from starting without a GPU
    description: Installs C(opencl-guard), runs it before chosen services, and from a timer that writes metrics.
    examples: |
      - name: Remove the guard
        ansible.builtin.include_role:
          name: gpuhost.opencl.opencl_guard
        vars:
          opencl_guard_state: absent
    options:
      opencl_guard_state:
        description: V(absent) removes it all.
        type: str
      opencl_guard_vendors:
        description: The plan. Defaults to C(opencl_vendors), or V(auto).
        type: list
        elements: str
      opencl_guard_units:
        description: The services to guard. A container, as C(container=NAME), is watched by the timer.
        type: list
        elements: raw
      opencl_guard_mode:
        description: V(enforce) stops a start without a GPU. V(warn) only logs and exports.
        type: str
      opencl_guard_wait:
        description: The seconds for which a start waits for a GPU that is not ready yet.
        type: float
      opencl_guard_expect:
        description: The number of GPUs and the video formats that the services need. Defaults to C(opencl_expect).
        type: raw
      opencl_guard_exclusive:
        description: Remove the guard from units that are not named, and the timer likewise. V(false) only adds.
        type: bool
      opencl_guard_strict:
        description: Fail on any error finding, not only on those that take the GPU away.
        type: bool
      opencl_guard_metrics_dir:
        description: The folder of node_exporter's textfile collector. Empty means no timer.
        type: str
      opencl_guard_user:
        description: The account of the timer's check.
        type: str
      opencl_guard_interval:
        description: The time between the timer's checks.
        type: str
      opencl_guard_reload:
        description: Run C(systemctl daemon-reload) after a change. A service that is loaded gets the guard only then.
        type: bool
      opencl_guard_waivers:
        description: The findings that do not stop a service. Defaults to C(opencl_waivers).
        type: raw
      opencl_guard_workloads:
        description: The services' stages, and what the timer watches. Defaults to C(opencl_workloads).
        type: raw
