---
argument_specs:
  main:
    short_description: Audit a host and prove that work runs on its GPU
    description:
      - Prints a summary, then fails the host if it has an error finding or a failed proof.
      - Each command runs several times. C(opencl_verify_points) is set to the five points of each.
    examples: |
      - name: Audit and prove
        ansible.builtin.include_role:
          name: gpuhost.opencl.opencl_verify
        vars:
          opencl_vendors: nvidia
    options: &options
      opencl_verify_enabled:
        description: False skips the audit and the proofs. Defaults to C(opencl_verify), or true.
        type: bool
      opencl_verify_vendors: &vendors
        description: The plan. Defaults to C(opencl_vendors), or V(auto).
        type: list
        elements: str
      opencl_verify_timeout: &timeout
        description: Seconds for one probe.
        type: float
      opencl_verify_users: &users
        description: Accounts that must reach the GPU; each is audited too. Defaults to C(opencl_users).
        type: list
        elements: str
      opencl_verify_expect: &expect
        description: What the host must have. Defaults to C(opencl_expect).
        type: dict
      opencl_verify_waivers: &waivers
        description: The findings that are accepted, each with a C(code), a C(reason), and perhaps a C(subject) and the
          day after which it C(expires). Defaults to C(opencl_waivers).
        type: raw
      opencl_verify_require:
        description:
          - Which of V(logs_device) and V(strict_selection) must pass for every command, instead of warning.
          - Defaults to C(opencl_require), or neither.
        type: list
        elements: str
      opencl_verify_commands:
        description:
          - Pipelines to prove, beside the built-in workload. Defaults to C(opencl_commands).
          - Each has a C(name) and the options of M(gpuhost.opencl.opencl_binding_test). With C(profile) set to true, it is
            also run under M(gpuhost.opencl.opencl_profile), and may have that module's options too.
        type: raw
      opencl_verify_programs: &programs
        description: Executables, libraries and Python environments to examine. Defaults to C(opencl_programs).
        type: list
        elements: str
      opencl_verify_workloads: &workloads
        description: The services, containers, pods and processes that must be on the GPU. Defaults to C(opencl_workloads).
        type: raw
      opencl_verify_video: &video
        description: Whether each GPU must have a video driver that decodes. Defaults to C(opencl_video), or false.
        type: bool
      opencl_verify_fail_on: &fail_on
        description:
          - What fails a host, any of V(error), V(warning) and V(drift). An error always does.
          - Defaults to C(opencl_fail_on), or V(error).
        type: list
        elements: str
  audit:
    short_description: Audit a host, and run no command on it
    description: Prints a summary, then fails the host if it has an error finding.
    options:
      opencl_verify_vendors: *vendors
      opencl_verify_timeout: *timeout
      opencl_verify_users: *users
      opencl_verify_expect: *expect
      opencl_verify_waivers: *waivers
      opencl_verify_programs: *programs
      opencl_verify_workloads: *workloads
      opencl_verify_video: *video
      opencl_verify_fail_on: *fail_on
  prove:
    short_description: Audit and prove, and leave the verdict to the playbook
    description: It prints the summary and fails no host, so that a report can be written before the entry point V(verdict).
    options: *options
  verdict:
    short_description: Fail a host whose last summary calls for it
    description: It follows the entry point V(prove).
