---
opencl_runtime_vendors: "{{ opencl_vendors | default([], true) }}"
opencl_runtime_users: "{{ opencl_users | default([], true) }}"
opencl_runtime_packages: {}
opencl_runtime_repositories: {}
opencl_runtime_reboot: false
opencl_runtime_epel_repository: false
opencl_runtime_nvidia_state: present
opencl_runtime_nvidia_repository: false
opencl_runtime_nvidia_components: false
opencl_runtime_nvidia_branch: ""
opencl_runtime_nvidia_version: ""
opencl_runtime_nvidia_module: auto
opencl_runtime_nvidia_server: true
opencl_runtime_nvidia_headless: true
opencl_runtime_nvidia_downgrade: false
opencl_runtime_nvidia_reinstall: false
opencl_runtime_nvidia_hold: false
opencl_runtime_nvidia_persistence: true
opencl_runtime_nvidia_module_options: ""
opencl_runtime_nvidia_cuda: ""
opencl_runtime_intel_repository: false
opencl_runtime_amd_repository: false
opencl_runtime_amd_version: ""
opencl_runtime_amd_kernel_driver: false
opencl_runtime_amd_check: true
