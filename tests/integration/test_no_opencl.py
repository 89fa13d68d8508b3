"""A host that only decodes, or computes with CUDA, has no OpenCL runtime. Its GPU is judged all the same."""

from dataclasses import replace

import pytest

from lab import hardware, services, video
from lab.findings import cause, one
from lab.hardware import INTEL, LIB, NVIDIA

pytestmark = pytest.mark.thorough

DRIVER = "580.95.05"
NO_DEVICE = "STANDIN_FAULT=no_device"


@pytest.fixture
def bare(boot):
    host = boot(video.IMAGE)
    hardware.unregister(host, "mesa", "rusticl", "pocl")
    host.remove_runtimes("mesa", "pocl")
    host.sh(f"rm -f {LIB}/dri/*_drv_video.so")
    return host


@pytest.fixture
def nvdec(bare):
    hardware.fit(bare, NVIDIA)
    hardware.load_nvidia_module(bare, DRIVER)
    video.install_nvidia_libraries(bare)
    services.install(bare)
    bare.sh(f"cd {LIB}; mv libnvcuvid.so.1 libnvcuvid.so.{DRIVER}; ln -s libnvcuvid.so.{DRIVER} libnvcuvid.so.1")
    return bare


def look(host, **options):
    return host.diagnose("none", video=["decode"], discover=False, **options)


def log(host, *lines):
    """A plain file stands in for the kernel's log."""
    host.write("/dev/kmsg", "".join(f"3,9,1,-;{line}\n" for line in lines))


def test_nvidias_driver_is_asked(nvdec):
    for fault, code in {"lost": "gpu_needs_reset", "mig": "gpu_in_mig_mode", "fabric": "fabric_not_ready"}.items():
        services.break_nvml(nvdec, fault)
        assert cause(look(nvdec, env=NO_DEVICE), code)["subject"] == NVIDIA.address
    assert look(nvdec)["findings"] == [], "a GPU that decodes is not held to what NVML says"


def test_nvidias_library_is_newer_than_its_module(nvdec):
    hardware.load_nvidia_module(nvdec, "570.195.03")
    found = cause(look(nvdec, env=NO_DEVICE), "driver_mismatch")
    assert (found["fix"], f"{LIB}/libnvcuvid.so.{DRIVER}" in found["evidence"]) == ("sudo reboot", True)


def test_cuda_offers_no_gpu_although_its_nodes_are_there(nvdec):
    assert cause(look(nvdec, env="CUDA_VISIBLE_DEVICES="), "variable_breaks_runtime")["fix"].startswith(
        "unset CUDA_VISIBLE_DEVICES"
    )
    log(nvdec, f"NVRM: GPU {NVIDIA.address}: a new reason")
    found = cause(look(nvdec, env=f"{NO_DEVICE} CUDA_VISIBLE_DEVICES=0"), "video_driver_missing")
    assert found["fix"].startswith("The cause is not known. Look first at")
    assert found["evidence"][-1].endswith("a new reason")


def test_a_node_that_is_made_on_demand_is_no_fault(nvdec):
    nvdec.sh("rm /dev/nvidia-uvm; install -m 4755 /bin/true /usr/bin/nvidia-modprobe")
    assert look(nvdec, login="guest")["findings"] == []
    assert cause(look(nvdec, env=NO_DEVICE, login="guest"), "device_node_missing")["subject"] == "/dev/nvidia-uvm"


def test_with_no_option_a_gpu_must_decode_or_run_cuda(nvdec):
    nvdec.sh(f"rm {LIB}/libnvcuvid.so*")
    facts = nvdec.diagnose("none")
    assert (facts["status"], facts["nvidia"]["cuda_gpus"]) == ("ok", [NVIDIA.address])
    assert "not known" in cause(nvdec.diagnose("none", env=NO_DEVICE), "video_driver_missing")["fix"]

    nvdec.sh(f"rm -r /sys/bus/pci/devices/{NVIDIA.address} {LIB}/libcuda.so.1")
    hardware.fit(nvdec, INTEL)
    assert "intel-media-va-driver" in cause(nvdec.diagnose("none"), "video_driver_missing")["fix"]
    video.install_va_driver(nvdec, INTEL)
    assert nvdec.diagnose("none")["status"] == "ok"


def test_cuda_is_asked_for_a_service_at_rest(nvdec):
    for name, given in {"seeing": "0", "blind": ""}.items():
        start = f"CUDA_VISIBLE_DEVICES={given} setsid /opt/{name} 600 >/dev/null 2>&1 </dev/null &"
        nvdec.sh(f"cp /bin/sleep /opt/{name}; {start}")
    nvdec.sh(f"rm {LIB}/libnvcuvid.so*")
    for stages in ({"stages": "compute"}, {}):
        declared = [{"process": name, "on_demand": True, **stages} for name in ("seeing", "blind")]
        found = one(nvdec.diagnose("none", workloads=declared), "workload_without_gpu")
        assert ("blind" in found["message"], "CUDA_VISIBLE_DEVICES" in found["fix"]) == (True, True)


def test_the_kernels_log_is_read(bare):
    hardware.fit(bare, replace(INTEL, driver=None))
    log(bare, f"i915 {INTEL.address}: use i915.force_probe={INTEL.device_id}")
    assert cause(look(bare), "gpu_start_failed")["fix"].startswith("Boot a newer kernel")

    hardware.fit(bare, INTEL)
    video.install_va_driver(bare, INTEL)
    at = f"i915 {INTEL.address}:"
    log(bare, f"{at} GuC firmware i915/dg2_guc_70.bin: fetch failed with error -2", f"{at} declaring it wedged!")
    assert "firmware-misc-nonfree" in cause(look(bare, env="STANDIN_FAULT=refuse"), "gpu_start_failed")["fix"]
    assert look(bare)["findings"] == [], "a GPU that decodes is not held to an old complaint"
