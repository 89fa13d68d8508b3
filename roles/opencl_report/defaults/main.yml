---
opencl_report_dir: opencl-report
opencl_report_baseline: "{{ opencl_baseline | default('', true) }}"
opencl_report_title: ""
opencl_report_forget: []
