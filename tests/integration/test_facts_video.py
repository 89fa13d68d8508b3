"""What GPUs can decode and encode, through real libva and over made-up drivers."""

from dataclasses import replace

import pytest

from lab import hardware, video
from lab.findings import codes, devices, one
from lab.hardware import INTEL, LIB, NVIDIA

pytestmark = pytest.mark.thorough

BOTH = ["decode", "encode"]


def host_with(boot, card):
    host = boot(video.IMAGE)
    hardware.unregister(host, "mesa", "rusticl", "pocl")
    hardware.fit(host, card)
    host.sh(f"rm -f {LIB}/dri/*_drv_video.so")
    return host


def test_va_api(boot):
    host = host_with(boot, INTEL)
    driver = video.install_va_driver(host, INTEL, "-DDECODE=VAProfileH264High,VAProfileHEVCMain10,VAProfileAV1Profile0")
    video.install_sharing_runtime(host)

    facts = host.facts(video="Decode, encode")
    assert (facts["status"], facts["findings"]) == ("ok", [])
    wanted = {
        "api": "vaapi",
        "driver": driver,
        "zero_copy": True,
        "decode": ["h264", "hevc-10", "av1"],
        "encode": ["h264"],
    }
    assert facts["video"][0].items() >= {"pci_address": INTEL.address, **wanted}.items()
    assert facts["video"][0]["largest"]["decode"]["h264"] == [4096, 4096]

    assert one(host.diagnose(env="LIBVA_DRIVER_NAME=radeonsi", video=BOTH), "video_driver_name")["severity"] == "error"
    facts = host.diagnose(env="STANDIN_FAULT=crash")
    assert f"{driver} crashes" in one(facts, "video_driver_failed")["message"]
    assert (facts["status"], [device["usable"] for device in devices(facts)]) == ("warning", [True])

    hardware.fit(host, replace(INTEL, driver="xe"))
    facts = host.diagnose(video=["decode"])
    assert codes(facts) == {"video_libva_too_old"}
    host.sh(one(facts, "video_libva_too_old")["fix"])
    assert host.diagnose(video=["decode"])["status"] == "ok"

    host.sh(f"rm {driver}")
    assert "intel-media-va-driver" in one(host.diagnose(video=["decode"]), "video_driver_missing")["fix"]


def test_av1s_profile_2_and_a_gpu_that_is_off_the_bus(boot):
    host = host_with(boot, INTEL)
    video.install_va_driver(host, INTEL, "-DDECODE=VAProfileH264High,39")
    assert host.diagnose("none", video=["decode"])["video"][0]["decode"] == ["h264", "av1-12", "av1-422-10"]
    host.sh(f"rm -r /sys/bus/pci/devices/{INTEL.address}")
    facts = host.diagnose("none", video=["decode"])
    assert (facts["status"], [each["subject"] for each in facts["unchecked"]]) == ("warning", ["video"])
    host.sh("rm -r /dev/dri")
    assert codes(host.diagnose("none", video=["decode"]), "error") == {"no_gpu_fitted"}


def test_nvdec_and_nvenc(boot):
    host = host_with(boot, NVIDIA)
    hardware.install_runtime(host, NVIDIA)
    video.install_nvidia_libraries(host)

    (found,) = host.diagnose(video=BOTH)["video"]
    assert (found["api"], found["zero_copy"], found["encode"]) == ("nvdec", False, ["h264", "hevc", "hevc-10"])
    assert {"h264", "hevc-444-10", "vp9-10"} <= set(found["decode"])
    assert not {"h264-10", "h264-444", "av1"} & set(found["decode"])
    run = host.play("audit", opencl_expect={"decode": "H.264, h264_10bit", "encode": "HEVC"})
    assert run.lines("ERROR expectation_unmet: ")[0].startswith("No GPU can decode h264-10. The GPUs decode h264, ")
    assert (run.code, run.summary.count("ERROR"), "encodes h264, hevc" in run.summary) == (2, 1, True)
    facts = host.diagnose(env="STANDIN_FAULT=no_encoder", video=BOTH)
    assert (facts["video"][0]["encode"], codes(facts, "error")) == ([], {"video_engine_missing"})
    assert (
        "libnvcuvid.so.1 hangs"
        in one(host.diagnose(env="STANDIN_FAULT=hang", timeout=2), "video_driver_failed")["message"]
    )

    spy = "#include <stdlib.h>\n__attribute__((constructor)) static void loaded(void) { abort(); }"
    hardware.compile_library(host, f"{LIB}/libnvidia-encode.so.1", spy)
    facts = host.diagnose()
    assert (facts["status"], facts["video"][0]["encode"]) == ("ok", None), "the encoder is not touched unless expected"

    host.sh(f"rm {LIB}/libnvcuvid.so.1; touch /.dockerenv")
    assert host.diagnose()["findings"] == []
    assert "DRIVER_CAPABILITIES=compute,utility,video" in one(host.diagnose(video=BOTH), "video_driver_missing")["fix"]
    assert "The stages are decode, compute, encode" in host.diagnose(video=["transcode"])["refusal"]
