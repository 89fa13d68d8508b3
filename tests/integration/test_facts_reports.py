"""Faults from public bug reports, rebuilt. Each test names its report on GitHub, and runs the fix where it can."""

from dataclasses import replace

from lab import clients, hardware
from lab.findings import cause, one
from lab.hardware import AMD, INTEL, LIB, NVIDIA


def fit(host, card, *flags):
    hardware.fit(host, card)
    host.write("/opt/reported.c", clients.source("reported.c"))
    hardware.install_runtime(host, card, '-DEXTENSION="/opt/reported.c"', *flags)
    return host


def mend(host, code, **view):
    """The cause, after its fix has been seen to work."""
    found = cause(host.diagnose(**view), code)
    host.sh(found["fix"])
    assert host.diagnose(**view)["status"] == "ok"
    return found


def library(host, path, source, soname):
    hardware.compile_library(host, path, source, f"-Wl,-soname,{soname}")


def test_a_device_number_of_an_earlier_boot(empty):
    """negativo17/nvidia-driver 29, and NVIDIA/nvidia-container-toolkit 1934. No driver has the number 4000."""
    host = fit(empty, NVIDIA)
    host.sh("printf 'Character devices:\\n  1 nvidia-uvm\\n' >/run/devices; mount --bind /run/devices /proc/devices")
    host.sh("rm /dev/nvidia-uvm; mknod -m 666 /dev/nvidia-uvm c 4000 0")
    assert "number 4000" in mend(host, "device_node_stale", env="REPORTED=uvm", login="guest")["message"]
    spec = "kind: nvidia.com/gpu\ncontainerEdits:\n  deviceNodes:\n  - major: {}\n    path: /dev/nvidia-uvm\n"
    host.write("/etc/cdi/nvidia.yaml", spec.format(510))
    assert "number 510" in cause(host.diagnose(), "cdi_spec_stale")["evidence"][0]
    host.write("/etc/cdi/nvidia.yaml", spec.format(1))
    assert host.diagnose()["status"] == "ok"


def test_a_library_that_the_linkers_cache_prefers(empty):
    """NVIDIA/warp 219: CUDA's stub comes before the driver's library."""
    host = fit(empty, NVIDIA)
    library(host, f"{LIB}/libcuda.so.1", "int cuInit(void) { return 0; }", "libcuda.so.1")
    host.sh("echo /opt/cuda/stubs >/etc/ld.so.conf.d/cuda.conf")
    library(host, "/opt/cuda/stubs/libcuda.so", "int cuInit(void) { return 34; }", "libcuda.so.1")
    found = cause(host.diagnose(env="REPORTED=libcuda"), "library_shadowed")
    assert found["fix"].startswith("Take /opt/cuda/stubs out of the files in /etc/ld.so.conf.d")
    host.sh("mv /opt/cuda/stubs/libcuda.so /usr/local/lib; ldconfig")
    assert mend(host, "library_shadowed", env="REPORTED=libcuda")["subject"] == "/usr/local/lib/libcuda.so.1"


def test_an_empty_library_that_an_images_build_left(empty):
    """NVIDIA/libnvidia-container 140."""
    host = fit(empty, NVIDIA)
    name = "libnvidia-opencl.so"
    host.sh(f"cd {LIB}; mv {name}.1 {name}.580.65.06; : >{name}.418.56; ln -s {name}.418.56 {name}.1")
    assert "it is empty or damaged" in mend(host, "icd_unloadable")["message"]


def test_a_library_that_is_there_and_unknown_to_the_linker(empty):
    """intel/compute-runtime 161."""
    host = fit(empty, INTEL)
    library(host, "/usr/local/lib64/libigc.so.1", "int version;", "libigc.so.1")
    host.sh("chown guest /usr/local/lib64")
    assert "is missing" in cause(host.diagnose(env="REPORTED=igc"), "runtime_incomplete")["message"]
    host.sh("chown root /usr/local/lib64")
    assert "the copy in /usr/local/lib64" in mend(host, "runtime_incomplete", env="REPORTED=igc")["message"]


def test_a_runtime_that_was_built_for_a_newer_system(empty):
    """NixOS/nixpkgs 97311."""
    empty.write("/opt/versions", "GLIBC_2.99 { global: new; };")
    empty.write("/opt/user.c", "extern int new; int *used = &new;")
    flags = "-Wl,-soname,libm.so.6,--version-script=/opt/versions"
    hardware.compile_library(empty, "/opt/new/libm.so.6", "int new;", flags)
    found = cause(fit(empty, INTEL, "/opt/user.c", "/opt/new/libm.so.6").diagnose(), "icd_unloadable")
    assert "built for a newer system than debian 12, whose libm.so.6 lacks GLIBC_2.99" in found["message"]


def test_a_release_that_needs_a_workaround(empty):
    """ROCm/ROCR-Runtime 163."""
    assert mend(fit(empty, AMD), "runtime_needs_variable", env="REPORTED=scratch")["subject"].startswith("HSA_SCRATCH")


def test_what_keeps_a_kernel_module_out(empty):
    """ROCm/legacy-rocm-build 738 and 691."""
    host = empty
    hardware.install_runtime(host, AMD, '-DNEEDS="/dev/kfd"')
    hardware.fit(host, replace(AMD, driver=None))
    hardware.pretend_to_be(host, "ubuntu", "24.04", kernel="6.8.0-1015-aws")

    def fix():
        return cause(host.diagnose("amd"), "driver_not_loaded")["fix"]

    host.write("/etc/modprobe.d/amd.conf", "blacklist radeon\nblacklist  amdgpu \r\n")
    host.write("/var/lib/dkms/amdgpu/6.8.5/source", "")
    assert "linux-headers-6.8.0-1015-aws && sudo dkms autoinstall" in fix()
    host.sh("rm -r /var/lib/dkms")
    host.write("/lib/modules/6.8.0-1015-aws/modules.dep", "kernel/fs/xfs/xfs.ko.zst:\n")
    assert "linux-modules-extra-6.8.0-1015-aws" in fix()
    host.write("/lib/modules/6.8.0-1015-aws/modules.dep", "kernel/drivers/gpu/drm/amd/amdgpu/amdgpu.ko.zst:\n")
    host.sh(fix().partition(" && ")[0])
    assert host.sh("cat /etc/modprobe.d/amd.conf").startswith("blacklist radeon\n#blacklist")
    host.sh("echo 'quiet nomodeset' >/run/cmdline; mount --bind /run/cmdline /proc/cmdline")
    assert fix().startswith("Take nomodeset out")
    hardware.fit(host, replace(AMD, device_id="67b1", driver="radeon"))
    assert "amdgpu.cik_support=1" in fix()

    hardware.fit(host, replace(INTEL, driver=None))
    host.sh("umount /proc/cmdline")
    modules = "/lib/modules/6.8.0-1015-aws/modules"
    host.write(f"{modules}.dep", "kernel/drivers/gpu/drm/i915/i915.ko:\n")
    for known, wanted in (("8A52", "Install a newer kernel"), ("9A49", "sudo modprobe i915")):
        host.write(f"{modules}.alias", f"alias pci:v00008086d0000{known}sv*sd*bc03sc*i* i915\n")
        assert one(host.diagnose("intel"), "driver_not_loaded")["fix"].startswith(wanted)
