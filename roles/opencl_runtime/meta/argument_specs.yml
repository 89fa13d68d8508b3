---
argument_specs:
  main:
    short_description: Install and register the planned OpenCL runtimes
    description: Keeps a runtime that works, installs one that fits otherwise, and repairs the vendors folder.
    examples: |
      - name: Install NVIDIA's runtime for a service's account
        ansible.builtin.include_role:
          name: gpuhost.opencl.opencl_runtime
        vars:
          opencl_vendors: nvidia
          opencl_users: [nobody]
    options:
      opencl_runtime_vendors:
        description: The plan. Defaults to C(opencl_vendors), and is required.
        type: list
        elements: str
      opencl_runtime_users:
        description: Accounts to add to the groups that own the device nodes. Defaults to C(opencl_users).
        type: list
        elements: str
      opencl_runtime_packages:
        description: For each vendor, the packages to install in place of the usual ones.
        type: dict
      opencl_runtime_repositories:
        description: For V(nvidia), V(intel), V(amd), V(amdgpu) or V(epel), any of C(url), C(key_url), C(fingerprint),
          C(suite) and C(component), for a mirror. Only apt has the last two.
        type: raw
      opencl_runtime_reboot:
        description: Reboot when a change needs it.
        type: bool
      opencl_runtime_epel_repository:
        description: On RHEL and its relatives, add EPEL, which has PoCL and what vendors' packages depend on.
        type: bool
      opencl_runtime_nvidia_state:
        description: V(absent) purges the driver.
        type: str
      opencl_runtime_nvidia_repository:
        description: Add NVIDIA's repository, and take a new driver from there.
        type: bool
      opencl_runtime_nvidia_components:
        description: On Debian, switch on the components that hold the driver, contrib and non-free, where they are off.
        type: bool
      opencl_runtime_nvidia_branch:
        description: The driver branch, such as V(580). By default a working driver is kept, and a new one is the newest
          long-term branch that fits the card.
        type: str
      opencl_runtime_nvidia_version:
        description: An exact driver version, such as V(535.183.01). It is also held.
        type: str
      opencl_runtime_nvidia_module:
        description: V(auto), V(open) or V(proprietary).
        type: str
      opencl_runtime_nvidia_server:
        description: Use Ubuntu's C(-server) packages.
        type: bool
      opencl_runtime_nvidia_headless:
        description: Leave out the display driver. The video encode and decode libraries are installed either way.
        type: bool
      opencl_runtime_nvidia_downgrade:
        description: Allow a driver older than the installed one.
        type: bool
      opencl_runtime_nvidia_reinstall:
        description: Reinstall the driver in place, on every run for which this is set.
        type: bool
      opencl_runtime_nvidia_hold:
        description: Hold the driver's packages against upgrades. With Ubuntu's signed modules, the kernel waits too.
        type: bool
      opencl_runtime_nvidia_persistence:
        description: For a driver that this role installed, keep it initialised between programs.
        type: bool
      opencl_runtime_nvidia_module_options:
        description: Options for the kernel module, such as V(NVreg_EnableGpuFirmware=0).
        type: str
      opencl_runtime_nvidia_cuda:
        description: A CUDA toolkit to install, such as V(12.2), or V(auto) for the driver's own.
        type: str
      opencl_runtime_intel_repository:
        description: Add Intel's repository, for GPUs newer than the release's package.
        type: bool
      opencl_runtime_amd_repository:
        description: Add AMD's repository, and take ROCm from there.
        type: bool
      opencl_runtime_amd_version:
        description: The ROCm version. By default an installed one is kept, and a new one is the distribution's, or 7.1
          from AMD.
        type: str
      opencl_runtime_amd_kernel_driver:
        description: Also install C(amdgpu-dkms), from AMD's repository.
        type: bool
      opencl_runtime_amd_check:
        description: Refuse a ROCm version that is known not to fit the GPU or the kernel.
        type: bool
