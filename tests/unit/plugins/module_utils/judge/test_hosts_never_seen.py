"""Made-up hosts on which the usual fix would be wrong."""

from dataclasses import replace

import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.facts import layout
from ansible_collections.gpuhost.opencl.plugins.module_utils.model import snapshot as model
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.diagnosis import Refused

AT = "0000:03:00.0"
WORKING = model.Device("GPU", "gpu", pci_address=AT, kernel="passed")
RADEON, H100 = model.Gpu(AT, "amd", "1002", "744c", "amdgpu"), model.Gpu(AT, "nvidia", "10de", "2330", "nvidia")
NODES = ["/dev/kfd", "/dev/dri/renderD128", "/dev/nvidiactl", "/dev/nvidia0", "/dev/nvidia-uvm"]


def runtime(vendor, *devices, library="/own.so", name="platform", **more):
    return model.Runtime(
        library, library, vendor, listing=model.Listing([model.Platform(name, devices=devices)]), **more
    )


def describe(gpus, *runtimes, idle=(), plan="auto", kernel="6.1.0", machine=(), **more):
    listed = model.Listing([platform for each in runtimes for platform in each.listing.platforms])
    snapshot = model.Snapshot(
        model.System("debian", "12", "debian", "x86_64", kernel),
        model.Machine(gpus, [model.Node(path) for path in NODES], **dict(machine)),
        loaders=[model.Loader("/usr/lib/libOpenCL.so.1", "ocl-icd", ["libOpenCL.so.1"], listing=listed)],
        icds=[model.Icd(x.entry, f"/etc/OpenCL/vendors{x.entry}.icd", None, x.library, x.vendor) for x in runtimes],
        runtimes=[*runtimes, *idle],
        **more,
    )
    return layout.describe(snapshot, [plan])


def cause(facts):
    (found,) = [each for each in facts.findings if each.severity == "error" and not each.cause]
    return found


def test_what_a_runtime_printed_is_quoted_even_if_it_is_not_understood():
    assert "it printed: a new reason" in cause(describe([RADEON], runtime("amd", said="a new reason\n"))).evidence


def test_intels_runtime_on_a_newer_kernel():
    told = model.Explanation("switch", ["NEOReadDebugKeys=1", "OverrideGpuAddressSpace=48"])
    gpu = model.Gpu(AT, "intel", "8086", "9a49", "i915")
    found = cause(describe([gpu], runtime("intel", diagnosis=model.Diagnosis([told])), kernel="6.8.0"))
    assert ("too old for Linux 6.8.0" in found.message, "newer release" in found.fix) == (True, True)


def test_a_runtime_that_insists_on_a_tmp_which_the_sandbox_has_closed():
    failing = replace(WORKING, kernel="failed", kernel_error="clCreateContext returned -6")
    observer = model.Observer(pid=7, unit="blur.service", temporary_folder=None)
    watched = model.Diagnosis(refused=[Refused("open", "/tmp/x", "EROFS")])
    found = cause(describe([H100], runtime("nvidia", failing, diagnosis=watched), observer=observer))
    assert (found.code, "PrivateTmp=yes" in found.fix) == ("folder_unwritable", True)


@pytest.mark.parametrize(
    ("version", "said"), [(None, "is not installed"), ("570.1-1", "is of version 570.1-1"), ("580.1-1", "not running")]
)
def test_an_nvswitch_host_without_its_fabric_manager(version, said):
    machine = {"nvidia_module": "580.1", "nvswitches": ["0000:05:00.0"]}
    packages = [model.Package("nvidia-fabricmanager-580", version, "", "installed")] if version else []
    assert said in cause(describe([H100], runtime("nvidia"), machine=machine, packages=packages)).message
    assert describe([H100], runtime("nvidia", WORKING), machine=machine, packages=packages).findings == []


def test_rusticls_lost_file_is_missed_although_clovers_is_there():
    rusticl = runtime("mesa", WORKING, library="/libRusticlOpenCL.so.1")
    found = cause(describe([RADEON], runtime("mesa", name="Clover"), idle=[rusticl], plan="mesa"))
    assert (found.code, found.subject, found.provision) == ("icd_missing", "/etc/OpenCL/vendors/rusticl.icd", {})


def test_a_gpu_that_is_not_on_pci():
    assert describe([], runtime("mesa", replace(WORKING, pci_address=None))).findings == []


def test_a_module_that_secure_boot_refuses_and_a_card_that_only_xe_drives():
    packages, secure = [model.Package("amdgpu-dkms", "6", "", "installed")], {"secure_boot": True}
    unbound = [replace(RADEON, kernel_driver=None)]
    assert "mokutil --import" in cause(describe(unbound, runtime("amd"), machine=secure, packages=packages)).fix
    assert "modprobe amdgpu" in cause(describe(unbound, runtime("amd"), machine=secure)).fix, "the kernel's is signed"
    battlemage = [model.Gpu(AT, "intel", "8086", "e20b")]
    assert "Linux 6.12 or newer" in cause(describe(battlemage, runtime("intel"))).fix
    assert "modprobe xe" in cause(describe(battlemage, runtime("intel"), kernel="6.14.0")).fix


def test_two_platforms_of_one_name_get_no_selector_that_would_take_the_other():
    name = "Intel(R) OpenCL Graphics"
    both = [runtime("intel", replace(WORKING, name=own), library=f"/{own}.so", name=name) for own in ("Arc", "UHD")]
    selectors = [device.selectors for device in describe([], *both).devices]
    assert [each["pyopencl"] for each in selectors] == [None, None]
    assert [each["ffmpeg"].rpartition("=")[2] for each in selectors] == ["Arc", "UHD"]
