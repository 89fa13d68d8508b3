"""CUDA over a stand-in driver, and the ways to a GPU that the tracer does not follow."""

import pytest

from lab import hardware, video
from lab.tasks import run_tasks
from lab.video import CLIPS, FRAME_BYTES, FRAMES

pytestmark = pytest.mark.thorough

NO_OPENCL = {"OCL_ICD_VENDORS": "/opt/clips"}
CUDA_FRAMES = "-hwaccel cuda -hwaccel_output_format cuda"
SCALE, SCALED = "scale_cuda=128:96", FRAMES * 128 * 96 * 3 // 2
"""FFmpeg copies a row's padding too, and with AVX-512 it pads to 64 bytes."""


@pytest.fixture
def host(boot):
    host = boot(video.IMAGE)
    hardware.unregister(host, "mesa", "rusticl", "pocl")
    hardware.fit(host, hardware.NVIDIA)
    video.install_nvidia_libraries(host)
    video.install_client(host, "cuda_client", "libcuda.so.1")
    video.make_clips(host)
    return host


def client(steps, fault="", **options):
    return {"cmd": f"/opt/cuda_client {steps}", "env": {"STANDIN_FAULT": fault, **NO_OPENCL}, **options}


def ffmpeg(before, after, **options):
    return {"cmd": f"ffmpeg -v warning {before} -i {CLIPS['h264']} {after} -f null -", "env": NO_OPENCL, **options}


def test_a_verdict_for_each_use_of_cuda(host, subtests):
    hardware.compile_library(host, "/opt/libvulkan_radeon.so", "int nothing;")
    both = {"stages": "decode, compute"}
    each_way = "init launch open launch lookup init launch graph"
    # The options, the verdict, the API of compute, and a part of the reason.
    table = {
        "strict": (client(each_way, kernels="detect, track"), "bound", "cuda", "launched 22 CUDA kernels"),
        "loose, and linked": (client("?init launch"), "falls_back", "cuda", "has no device"),
        "in vain": (client("lookup init"), "not_on_gpu", None, "started CUDA"),
        "no device": (client("?init launch", "no_device"), "not_on_gpu", None, "error 100"),
        "loose beside NVDEC": (client("init decode ?launch", **both), "falls_back", "cuda", "refuses its kernels"),
        "a loose runtime beside NVDEC": (
            client("init decode lookup ?init launch", **both),
            "falls_back",
            "cuda",
            "no device for CUDA's runtime",
        ),
        "scale_cuda": (ffmpeg(CUDA_FRAMES, f"-vf {SCALE}", **both), "bound", "cuda", f"{2 * FRAMES} CUDA kernels"),
        "NVDEC's own kernels": (ffmpeg("-hwaccel cuda", "", stages="compute"), "not_on_gpu", None, "asked CUDA"),
        "Vulkan": (client("/opt/libvulkan_radeon.so", stages="encode"), "inconclusive", None, "Vulkan"),
    }
    results = run_tasks(host.login(), "opencl_binding_test", {name: row[0] for name, row in table.items()})
    for name, result in results.items():
        with subtests.test(name):
            assert (result["verdict"], result["stages"].get("compute", {}).get("api")) == table[name][1:3], result
            assert table[name][3] in result["reason"]
    device = {"name": hardware.NVIDIA.name, "type": "gpu", "platform": "CUDA", "pci_address": "0000:01:00.0"}
    assert results["strict"]["runs"][0]["devices"] == [device | {"kernels": 22, "work_items": 22 * 64}]
    assert [results[name]["selection"] for name in ("strict", "scale_cuda")] == ["strict", "strict"]
    assert results["loose beside NVDEC"]["stages"]["decode"]["verdict"] == "bound"


def test_the_way_that_a_frame_takes_through_cuda_and_quick_sync(host, subtests):
    hardware.fit(host, hardware.INTEL)
    video.install_va_driver(host, hardware.INTEL)
    quick_sync = video.install_client(host, "quick_sync", "libva.so.2", "libva-drm.so.2")
    total, none = FRAMES * FRAME_BYTES, {"max_copies_per_frame": 0}
    # The options, the crossings, and a part of the problem or else of the advice.
    table = {
        "on the GPU": (
            ffmpeg(CUDA_FRAMES, f"-vf {SCALE} -c:v h264_nvenc", **none),
            [("decode", "compute", 0, False), ("compute", "encode", 0, False)],
            "No round trip",
        ),
        "by the host": (
            ffmpeg("-hwaccel cuda", f"-vf hwupload_cuda,{SCALE},hwdownload,format=nv12"),
            [("decode", "host", total, True), ("host", "compute", total, True), ("compute", "host", SCALED, False)],
            "up again for CUDA",
        ),
        "a round trip": (
            client("lookup trip"),
            [("host", "compute", 12000, True), ("compute", "host", 12000, True)],
            "between blur and track: 6.0 kB comes back as it left",
        ),
        "managed memory": (client("managed launch", frames=1, **none), [], "cannot be checked"),
        "vaCopy": ({"cmd": quick_sync, **none}, [("decode", "host", FRAME_BYTES, False)], "makes 1 copies a frame"),
        "Quick Sync's kernels": ({"cmd": f"{quick_sync} old", **none}, [], "cannot be checked. The command may copy"),
    }
    results = run_tasks(host.login(), "opencl_profile", {name: row[0] for name, row in table.items()})
    for name, result in results.items():
        with subtests.test(name):
            crossings = [
                tuple(each[key] for key in ("from", "to", "bytes", "avoidable")) for each in result["crossings"]
            ]
            assert crossings == table[name][1], result
            assert table[name][2] in (result["problem"] or result["advice"][-1])
    assert results["on the GPU"]["way"] == (
        f"Each frame: decode (NVDEC) -[no copy]-> compute (CUDA on {hardware.NVIDIA.name}) -[no copy]-> encode (NVENC)"
    )
