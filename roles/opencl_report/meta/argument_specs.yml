---
argument_specs:
  main:
    short_description: Write one report for a fleet
    description: Writes the report's files on the controller. It first audits each host that this play has not verified.
    examples: |
      - name: Write the report
        ansible.builtin.include_role:
          name: gpuhost.opencl.opencl_report
        vars:
          opencl_report_dir: reports/today
    options:
      opencl_report_dir:
        description: The folder, relative to where Ansible was started. Empty writes nothing.
        type: str
      opencl_report_baseline:
        description: An earlier C(report.json) to compare with. Defaults to C(opencl_baseline).
        type: str
      opencl_report_title:
        description: What the report says that it comes from. By default, the playbook's name.
        type: str
      opencl_report_forget:
        description: Retired hosts to drop from the history, or single checks. V(gpu-07/drift) accepts what a host has lost.
        type: list
        elements: str
