"""Real libva and FFmpeg over stand-in drivers: a verdict for each stage, and the way that a frame takes."""

import re

import pytest

from lab import clients, hardware, video
from lab.host import ROOT
from lab.tasks import run_tasks
from lab.video import CLIPS, FRAME_BYTES, FRAMES

pytestmark = pytest.mark.thorough

VA = "-hwaccel vaapi -hwaccel_device /dev/dri/renderD129"
VA_FRAMES, CUDA_FRAMES = f"{VA} -hwaccel_output_format vaapi", "-hwaccel cuda -hwaccel_output_format cuda"
OPENCL = "-init_hw_device opencl=o:,device_type=gpu -filter_hw_device o"
BLUR = "-vf format=yuv420p,hwupload,avgblur_opencl,hwdownload,format=yuv420p"
FETCH = "-vf hwdownload,format=nv12"
MAPPED = "-vf hwmap=derive_device=opencl,avgblur_opencl,hwmap=derive_device=vaapi:reverse=1,format=vaapi"
TOTAL = FRAMES * FRAME_BYTES
NO_OPENCL = {"OCL_ICD_VENDORS": "/opt/clips"}

LINKED = """
#include <ffnvcodec/dynlink_cuda.h>
#include <ffnvcodec/dynlink_cuviddec.h>
tcuvidCreateDecoder cuvidCreateDecoder;
tcuvidDecodePicture cuvidDecodePicture;
int cuGetProcAddress_v2(const char *, void *, int, uint64_t, int *);
int main(void) {
    static char device[6000], host[6000];
    CUvideodecoder decoder;
    tcuMemcpy2D_v2 *copy;
    cuGetProcAddress_v2("cuMemcpy2D", &copy, 12000, 0, 0);
    return cuvidCreateDecoder(&decoder, &(CUVIDDECODECREATEINFO){0}) ||
           cuvidDecodePicture(decoder, &(CUVIDPICPARAMS){.field_pic_flag = 1}) ||
           cuvidDecodePicture(decoder, &(CUVIDPICPARAMS){.field_pic_flag = 1, .second_field = 1}) ||
           copy(&(CUDA_MEMCPY2D){.srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = (CUdeviceptr)device,
                                 .dstMemoryType = CU_MEMORYTYPE_HOST, .dstHost = host,
                                 .WidthInBytes = 3000, .Height = 2});
}
"""


@pytest.fixture
def host(boot):
    host = boot(video.IMAGE)
    hardware.unregister(host, "mesa", "rusticl", "pocl")
    hardware.fit(host, hardware.INTEL)
    hardware.fit(host, hardware.NVIDIA)
    video.install_va_driver(host, hardware.INTEL)
    video.install_nvidia_libraries(host)
    video.install_sharing_runtime(host)
    video.make_clips(host)
    clients.compile_program(host, "/opt/linked", LINKED, "-l:libnvcuvid.so.1", "-l:libcuda.so.1", "-Wl,-z,now")
    return host


def ffmpeg(before, after="", clip="h264", fault="", **options):
    """Without OpenCL where the command has no use for it, since a look at it takes longer than the command."""
    env = {"STANDIN_FAULT": fault, **({} if "opencl" in before + after else NO_OPENCL)}
    return {"cmd": f"ffmpeg -v warning {before} -i {CLIPS[clip]} {after} -f null -", "env": env, **options}


def decode(*arguments, **options):
    return ffmpeg(*arguments, stages="decode", **options)


def check(host, subtests, table):
    """Each row is the options, the verdict, and the verdict, API and frames of each stage."""
    results = run_tasks(host.login(), "opencl_binding_test", {name: row[0] for name, row in table.items()})
    for name, result in results.items():
        with subtests.test(name):
            stages = {stage: (each["verdict"], each["api"], each["frames"]) for stage, each in result["stages"].items()}
            assert (result["verdict"], stages) == table[name][1:], result
    return results


def test_every_way_in_which_decoding_falls_back(host, subtests):
    on_cpu = "not_on_gpu", {"decode": ("not_on_gpu", None, 0)}
    broken = "broken", {"decode": ("broken", None, 0)}
    loose = "falls_back", {"decode": ("falls_back", "vaapi", FRAMES)}
    table = {
        "4:4:4": (decode(VA, clip="h264-444"), *on_cpu),
        "FFV1": (decode(VA, clip="ffv1"), *on_cpu),
        "10-bit": (decode(VA, clip="h264-10"), *on_cpu),
        "no profile": (decode(VA, fault="no_profile"), *on_cpu),
        "too large": (decode(VA, fault="small"), *on_cpu),
        "no context": (decode(VA, fault="no_context"), *on_cpu),
        "auto, no device": (decode("-hwaccel auto -hwaccel_device /gone", fault="no_profile"), *on_cpu),
        "named, no device": (decode("-hwaccel vaapi -hwaccel_device /gone"), *broken),
        "every picture fails": (decode(VA, fault="pictures"), *broken),
        "the same, and exit 0": (decode(VA, "-max_error_rate 1", fault="pictures"), *on_cpu),
        "halfway": (decode(VA, clip="half", frames=2 * FRAMES), "mixed", {"decode": ("mixed", "vaapi", FRAMES)}),
        "never asked": (decode(""), *on_cpu),
        "loose": (decode(VA), *loose),
        "the flags that do not help": (decode(f"-xerror {VA_FRAMES}"), *loose),
        "an upload that takes both": (
            decode(f"-vaapi_device /dev/dri/renderD129 {VA_FRAMES}", "-vf 'format=nv12|vaapi,hwupload'"),
            *loose,
        ),
        "strict": (decode(VA_FRAMES, FETCH, frames=FRAMES), "bound", {"decode": ("bound", "vaapi", FRAMES)}),
        "NVDEC, loose": (decode("-hwaccel cuda"), "falls_back", {"decode": ("falls_back", "nvdec", FRAMES)}),
        "NVDEC, linked": (
            {"cmd": "/opt/linked", "stages": "decode", "env": NO_OPENCL},
            "bound",
            {"decode": ("bound", "nvdec", 1)},
        ),
    }
    two = "; ".join(ffmpeg(VA_FRAMES, FETCH, clip)["cmd"] for clip in ("h264-444", "h264"))
    table["one clip of two"] = (
        {"argv": ["sh", "-c", two], "stages": "decode", "env": NO_OPENCL},
        "mixed",
        {"decode": ("mixed", "vaapi", FRAMES)},
    )
    results = check(host, subtests, table)
    assert [results[name]["selection"] for name in ("loose", "strict")] == ["loose", "strict"]
    assert "asked to decode on the GPU" in results["4:4:4"]["reason"]
    assert "0000:02:00.0 can decode h264, hevc (h264 up to 64x64)." in results["too large"]["reason"]
    assert "never asked" in results["never asked"]["reason"]
    assert "failed to decode all 10 pictures" in results["the same, and exit 0"]["reason"]


def test_the_verdict_is_that_of_the_required_stages(host, subtests):
    compute, on_cpu = ("bound", "opencl", None), ("not_on_gpu", None, 0)
    ten_bit = f"{OPENCL} -hwaccel cuda", BLUR, "h264-10"
    table = {
        "by default": (ffmpeg(*ten_bit), "mixed", {"decode": on_cpu, "compute": compute}),
        "accepted": (ffmpeg(*ten_bit, stages="compute"), "bound", {"decode": on_cpu, "compute": compute}),
        "required": (ffmpeg(*ten_bit, stages="Decode, compute"), "mixed", {"decode": on_cpu, "compute": compute}),
        "a loose decoder before a strict encoder": (
            ffmpeg("-hwaccel cuda", "-c:v h264_nvenc", stages=["decode", "encode"]),
            "falls_back",
            {"decode": ("falls_back", "nvdec", FRAMES), "encode": ("bound", "nvenc", FRAMES)},
        ),
        "a software encoder": (
            ffmpeg(CUDA_FRAMES, f"{FETCH} -c:v mpeg4", stages=["decode", "encode"]),
            "mixed",
            {"decode": ("bound", "nvdec", FRAMES), "encode": on_cpu},
        ),
    }
    results = check(host, subtests, table)
    assert [each["code"] for each in results["accepted"]["remarks"]] == ["decode_on_cpu"]
    assert "0000:01:00.0 can decode h264, hevc, hevc-10," in results["required"]["reason"]
    assert "no frame was decoded there" in results["accepted"]["warnings"][0]


def test_the_manuals_video_examples_are_strict(host, subtests):
    page = (
        (ROOT / "docs/how-to/strict.md")
        .read_text()
        .partition("## Hardware decoding and encoding")[2]
        .partition("\n## ")[0]
    )
    examples = re.findall(r"^```sh\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    nvdec, vaapi, chain = ({"cmd": each, "chdir": "/opt/clips", "frames": FRAMES} for each in examples)
    host.sh(f"ffmpeg -v error -i {CLIPS['h264']} -c copy /opt/clips/in.mp4; ln -s renderD129 /dev/dri/renderD128")
    transcode = {"stages": "decode, encode", "env": NO_OPENCL}
    by_va = {"decode": ("bound", "vaapi", FRAMES), "encode": ("bound", "vaapi", FRAMES)}
    table = {
        "NVIDIA": (
            nvdec | transcode,
            "bound",
            {"decode": ("bound", "nvdec", FRAMES), "encode": ("bound", "nvenc", FRAMES)},
        ),
        "VA-API": (vaapi | transcode, "bound", by_va),
        "Intel": (chain | {"stages": "decode compute encode"}, "bound", by_va | {"compute": ("bound", "opencl", None)}),
    }
    assert {each["selection"] for each in check(host, subtests, table).values()} == {"strict"}


def test_the_way_that_a_frame_takes(host, subtests):
    through_opencl = [("host", "compute", TOTAL, False), ("compute", "host", TOTAL, False)]
    by_host = [("decode", "host", TOTAL, True), ("host", "encode", TOTAL, True)]
    upload = f"-vaapi_device /dev/dri/renderD129 {VA}", "-vf format=nv12,hwupload -c:v h264_vaapi"
    # The options, the crossings, the copies of a frame, and a part of the advice.
    table = {
        "NVDEC to OpenCL": (
            ffmpeg(f"{OPENCL} -hwaccel cuda", BLUR, max_round_trips=0),
            [("decode", "host", TOTAL, False), *through_opencl],
            3,
            "FFmpeg has no route from NVDEC to OpenCL",
        ),
        "VA-API to OpenCL": (
            ffmpeg(f"{OPENCL} {VA}", BLUR, max_copies_per_frame=3),
            [("decode", "host", TOTAL, True), ("host", "compute", TOTAL, True), through_opencl[1]],
            3,
            "hwmap=derive_device=opencl in the place of hwupload",
        ),
        "no copy": (
            ffmpeg(VA_FRAMES, f"{MAPPED} -c:v h264_vaapi", max_copies_per_frame=0, max_round_trips=0),
            [("decode", "compute", 0, False), ("compute", "encode", 0, False)],
            0,
            "No round trip",
        ),
        "NVENC by the host": (ffmpeg("-hwaccel cuda", "-c:v h264_nvenc"), by_host, 2, "-hwaccel_output_format cuda"),
        "NVENC by CUDA": (ffmpeg("-hwaccel cuda", "-vf hwupload_cuda -c:v h264_nvenc"), by_host, 2, "drop any"),
        "NVENC directly": (ffmpeg(CUDA_FRAMES, "-c:v h264_nvenc"), [("decode", "encode", 0, False)], 0, "No round"),
        "a mapped surface": (ffmpeg(*upload), by_host, 2, "-hwaccel_output_format vaapi"),
        "vaPutImage": (ffmpeg(*upload, fault="no_derive"), by_host, 2, "-hwaccel_output_format vaapi"),
        "decoded on the CPU": (
            ffmpeg(f"{OPENCL} -hwaccel cuda", BLUR, "h264-10", frames=FRAMES),
            through_opencl,
            2,
            "no frame was decoded there",
        ),
        "linked": ({"cmd": "/opt/linked"}, [("decode", "host", 6000, False)], 1, "No round trip"),
    }
    results = run_tasks(host.login(), "opencl_profile", {name: row[0] for name, row in table.items()})
    for name, result in results.items():
        with subtests.test(name):
            crossings = [
                tuple(each[key] for key in ("from", "to", "bytes", "avoidable")) for each in result["crossings"]
            ]
            assert (crossings, result["copies_per_frame"], result["unchecked"]) == (*table[name][1:3], []), result
            assert table[name][3] in result["advice"][-1]
    over = {name: result["problem"] for name, result in results.items() if result["failed"]}
    assert over == {"NVDEC to OpenCL": "The command makes 10 round trips, and max_round_trips allows 0."}
    assert [each["count"] for each in results["no copy"]["crossings"]] == [FRAMES, FRAMES]
    assert re.fullmatch(
        r"Each frame: decode \(NVDEC\) -\[115.2 kB, \S+ ms]-> host -\[115.2 kB, \S+ ms]-> compute \(Stand-in Xe\) "
        r"-\[115.2 kB, \S+ ms]-> host",
        results["NVDEC to OpenCL"]["way"],
    )
