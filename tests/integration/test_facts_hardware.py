"""Made-up PCI trees and drivers, healthy and not."""

import json
from dataclasses import replace

import pytest

from lab import clinfo, hardware, pipelines
from lab.findings import cause, codes, devices, one
from lab.hardware import AMD, ASPEED, INTEL, LIB, NVIDIA, VENDORS


def causes(facts):
    return codes(facts) - {"no_gpu_device", "no_platform"}


@pytest.mark.parametrize("cards", [[NVIDIA], [INTEL], [AMD], [INTEL, NVIDIA]], ids=lambda cards: str(len(cards)))
def test_a_healthy_host_has_no_finding(empty, cards):
    hardware.fit(empty, ASPEED)
    for card in cards:
        hardware.fit(empty, card)
        hardware.install_runtime(empty, card)
    facts = empty.diagnose(login="guest")
    assert (facts["status"], facts["findings"], facts["unchecked"]) == ("ok", [], [])
    assert {(each["pci_address"], each["link_width"], each["numa_node"]) for each in devices(facts)} == {
        (card.address, 16, 0) for card in cards
    }


def test_a_planned_pocl_and_a_server_with_only_a_management_display(empty):
    hardware.fit(empty, ASPEED)
    facts = empty.diagnose()
    assert (facts["gpus"], codes(facts, "warning"), facts["status"]) == (
        [],
        {"no_gpu_fitted", "no_platform"},
        "warning",
    )
    assert one(empty.diagnose("mesa"), "no_platform")["severity"] == "error"
    empty.sh(f"echo libpocl.so.2 >{VENDORS}/pocl.icd")
    assert empty.diagnose("pocl")["status"] == "ok"
    assert empty.diagnose()["status"] == "warning"


def test_devices_agree_with_clinfo_and_their_selectors_are_strict(standin):
    hardware.install_runtime(standin, NVIDIA)
    before = standin.fingerprint()
    facts = standin.facts(vendors=" Mesa,NVIDIA , pocl")
    assert standin.fingerprint() == before
    assert causes(facts) == {"platform_empty"}
    assert clinfo.differences(facts, json.loads(standin.sh("clinfo --json 2>/dev/null"))) == []

    selectors = next(each["selectors"] for each in devices(facts) if each["name"] == NVIDIA.name)
    ffmpeg = f"ffmpeg -v verbose -init_hw_device '{selectors['ffmpeg']}' -f lavfi -i nullsrc=d=0.04 -f null -"
    pyopencl = (
        f"PYOPENCL_CTX='{selectors['pyopencl']}' python3 -c 'import pyopencl as c; print(c.create_some_context())'"
    )
    for command in (ffmpeg, pyopencl):
        assert NVIDIA.name in standin.sh(command)
    hardware.unregister(standin, "nvidia")
    for command in (ffmpeg, pyopencl):
        standin.sh(f"! {command}")
    standin.sh(pipelines.FIRST_DEVICE)


@pytest.mark.parametrize(
    ("card", "attributes", "code", "text"),
    [
        (replace(NVIDIA, driver=None), {"revision": "0xff"}, "gpu_powered_off", "no power"),
        (replace(NVIDIA, driver=None), {}, "driver_not_loaded", "Secure Boot is on"),
        (replace(NVIDIA, driver="nouveau"), {}, "driver_not_loaded", "held by nouveau"),
        (replace(NVIDIA, driver="vfio-pci"), {}, "driver_not_loaded", "held by vfio-pci"),
        (
            replace(NVIDIA, device_id="1db4"),
            {},
            "runtime_unsupported_gpu",
            "Volta, which needs a driver branch up to 580",
        ),
    ],
)
def test_a_gpu_that_its_driver_does_not_reach(empty, card, attributes, code, text):
    hardware.fit(empty, card, **attributes)
    hardware.turn_on_secure_boot(empty)
    hardware.install_idle_runtime(empty, f"{LIB}/libnvidia-opencl.so.590.48.01")
    facts = empty.diagnose()
    assert causes(facts) == {code}
    assert text in one(facts, code)["message"]
    assert one(facts, code)["reboot"]
    assert f"Cause: {code}" in one(facts, "no_gpu_device")["message"]


def test_nvidias_versions(empty):
    hardware.fit(empty, replace(NVIDIA, device_id="1eb8"))
    hardware.install_idle_runtime(empty, f"{LIB}/libnvidia-opencl.so.470.256.02")
    hardware.load_nvidia_module(empty, "470.223.02")
    empty.write("/usr/local/cuda-12.2/bin/nvcc", "", mode="755")
    facts = empty.diagnose()
    assert causes(facts) == {"driver_mismatch", "driver_outdated", "cuda_not_on_path"}
    assert "A reboot is needed" in one(facts, "driver_mismatch")["message"]
    assert "a current branch and CUDA 12.2 needs 525" in one(facts, "driver_outdated")["message"]
    toolkits = [{"path": "/usr/local/cuda-12.2", "version": "12.2"}]
    assert facts["nvidia"] == {
        "driver": "470.223.02",
        "library": "470.256.02",
        "cuda_toolkits": toolkits,
        "cuda_gpus": None,
    }

    empty.sh(one(facts, "cuda_not_on_path")["fix"])
    empty.sh("bash -lc 'command -v nvcc'")
    assert "cuda_not_on_path" not in codes(empty.diagnose())


def test_a_node_that_the_probe_itself_creates_was_missing(nvidia):
    nvidia.sh("rm /dev/nvidia-uvm")
    hardware.install_idle_runtime(nvidia, "/opt/creator.so", prelude='fopen("/dev/nvidia-uvm", "w");')
    assert one(nvidia.diagnose(), "device_node_missing")["subject"] == "/dev/nvidia-uvm"
    nvidia.sh("test -e /dev/nvidia-uvm")


def test_a_narrow_link_and_a_second_gpu_that_is_not_offered(nvidia):
    hardware.fit(nvidia, replace(NVIDIA, bus=9), current_link_width="4")
    facts = nvidia.diagnose()
    assert "4 of its 16" in one(facts, "pcie_degraded")["message"]
    lost = one(facts, "no_gpu_device")
    assert (lost["subject"], lost["severity"]) == ("0000:09:00.0", "error")


def test_virtual_functions_are_not_expected_to_compute_and_a_small_bar_is_seen(empty):
    arc = replace(INTEL, device_id="56c0")
    hardware.fit(empty, arc, resource="0x0000006000000000 0x000000600fffffff 0x000000000014220c")
    for bus, driver in [(7, None), (8, "i915"), (9, "vfio-pci")]:
        share = replace(arc, bus=bus, driver=driver)
        hardware.fit(empty, share, current_link_width="0")
        empty.sh(f"cd /sys/bus/pci/devices/{share.address}; ln -s ../{arc.address} physfn")
        empty.write(f"/sys/bus/pci/devices/{share.address}/config", b"\xff" * 4)
    hardware.install_runtime(empty, arc, '-DNEEDS="/run/resized"')
    assert "Resizable BAR" in cause(empty.diagnose(), "runtime_declines_gpu")["fix"]
    empty.sh("touch /run/resized")
    facts = empty.diagnose()
    assert (facts["status"], codes(facts)) == ("ok", {"gpu_not_for_compute"})


def test_intels_generations(empty):
    hardware.fit(empty, INTEL)
    assert one(empty.diagnose(), "runtime_missing")["fix"].endswith("intel-opencl-icd")
    hardware.fit(empty, replace(INTEL, device_id="0152"))
    assert causes(empty.diagnose()) == {"runtime_unsupported_gpu"}
    hardware.install_idle_runtime(empty, INTEL.library)
    for device_id, version, text in [("3e92", "26.05.37020.3-1", "legacy"), ("e20b", "23.43.27642.40-1", "Battlemage")]:
        hardware.fit(empty, replace(INTEL, device_id=device_id))
        empty.install_package("intel-opencl-icd", files=[INTEL.library], Version=version)
        assert text in one(empty.diagnose(), "runtime_unsupported_gpu")["message"]


def test_rocm_against_the_gpu_and_the_kernel(empty):
    hardware.fit(empty, replace(AMD, device_id="67df"))
    hardware.pretend_to_be(empty, "ubuntu", "24.04", kernel="6.17.0-5-generic")
    hardware.install_idle_runtime(empty, "/opt/rocm-7.0.2/lib/libamdocl64.so")
    facts = empty.diagnose()
    assert causes(facts) == {"runtime_unsupported_gpu", "kernel_unsupported"}
    assert "gfx803" in one(facts, "runtime_unsupported_gpu")["message"]
    assert one(facts, "kernel_unsupported")["fix"] == "Boot kernel 6.8 or 6.14."
    hardware.fit(empty, AMD)
    empty.sh("rm /dev/kfd")
    assert one(empty.diagnose(), "device_node_missing")["subject"] == "/dev/kfd"


def test_clover_and_rocm_offer_one_gpu(empty):
    hardware.fit(empty, AMD)
    hardware.install_runtime(empty, AMD)
    hardware.install_runtime(empty, hardware.CLOVER)
    finding = one(empty.diagnose(), "duplicate_device")
    assert finding["subject"] == "0000:05:00.0"
    assert "mesa.icd" in finding["fix"]
    empty.sh(finding["fix"], user="ops")
    assert empty.diagnose()["findings"] == []


def test_a_rusticl_that_is_too_old_for_the_gpu(empty):
    hardware.fit(empty, AMD)
    empty.sh(f"echo libRusticlOpenCL.so.1 >{VENDORS}/rusticl.icd")
    facts = empty.diagnose("mesa")
    assert "Mesa 23.1 or newer" in one(facts, "platform_empty")["fix"]
    assert "Cause: platform_empty" in one(facts, "no_gpu_device")["message"]


def test_wsl2(empty):
    hardware.pretend_to_be(empty, "ubuntu", "24.04", kernel="6.6.87.2-microsoft-standard-WSL2")
    empty.write("/usr/lib/wsl/lib/libcuda.so.1", "")
    assert causes(empty.diagnose("nvidia")) == {"unsupported_environment"}
