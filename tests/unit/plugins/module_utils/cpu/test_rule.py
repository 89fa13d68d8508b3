"""The rule on what real jobs were measured to spend, and on any other spread of time."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.cpu.children import Slice, StartUp
from ansible_collections.gpuhost.opencl.plugins.module_utils.cpu.reading import Reading, Spent, Thread
from ansible_collections.gpuhost.opencl.plugins.module_utils.cpu.rule import Context, weigh

OPENCL, CUDA, OPENCV, TORCH = "/l/libnvidia-opencl.so.1", "/l/libcuda.so.1", "/l/cv2.abi3.so", "/l/libtorch_cpu.so"
PYTHON, FFMPEG, LIBC, FILTERS = "/bin/python3.12", "/bin/ffmpeg", "/l/libc.so.6", "/l/libavfilter.so.8"
BOTH = Context(["decode", "compute"], ["decode", "compute"])
COMPUTES, HOLDS = Context(["compute"], ["compute"]), Context(["compute"])


def reading(words="", **threads):
    """Each thread has its cores by library. Its name has a colon for each underscore."""
    spent = [
        Spent(Thread(1, tid, name.replace("_", ":")), library, 2 * cores)
        for tid, (name, libraries) in enumerate(threads.items(), start=1)
        for library, cores in libraries.items()
    ]
    return Reading(2, spent, {1: words.split()})


CASES = {
    "OpenCV on a UMat": (reading(main={"kernel": 0.9, OPENCL: 0.8, LIBC: 0.22, OPENCV: 0.01}), COMPUTES, {}),
    "OpenCV, half of it": (
        reading(main={OPENCL: 0.2, "kernel": 0.3, OPENCV: 0.5}, pool={OPENCV: 8.5, "kernel": 1.5}),
        COMPUTES,
        {"compute": "11 cores in OpenCV's CPU code"},
    ),
    "PyTorch, launching from Python": (reading(main={CUDA: 0.2, PYTHON: 0.5, TORCH: 0.2}), COMPUTES, {}),
    "PyTorch, hidden in its pool": (
        reading(main={TORCH: 0.7}, pool={"kernel": 6.1, "/l/libgomp.so.1": 4.9, "generated code": 1.3}),
        HOLDS,
        {"compute": "13 cores in PyTorch's CPU code"},
    ),
    "pure Python, with a kernel now and then": (
        reading(main={PYTHON: 0.98, OPENCL: 0.002}),
        COMPUTES,
        {"compute": "0.96 cores in Python"},
    ),
    "eight detectors": (reading(**{f"cam{n}": {OPENCV: 0.2, OPENCL: 0.01} for n in range(8)}), COMPUTES, {}),
    "one camera on NVDEC": (reading(vf={OPENCL: 0.04}, av_h264_df0={FFMPEG: 0.005}), BOTH, {}),
    "that camera in 10 bits": (
        reading(vf={OPENCL: 0.05}, av_h264_df0={FFMPEG: 0.22}),
        replace(BOTH, at_work=["compute"]),
        {"decode": "0.22 cores in FFmpeg's CPU code"},
    ),
    "codecs by choice": (reading(a={"/l/libx264.so": 5}, av_h264_df0={FFMPEG: 1}, vf={OPENCL: 0.1}), COMPUTES, {}),
    "audio beside a transcode, in threads without names": (
        reading(main={"/l/libavcodec.so.59": 0.9, "/l/iHD_drv_video.so": 0.1}),
        Context(["decode", "encode"], ["decode", "encode"]),
        {},
    ),
    "test input": (
        reading("ffmpeg -f lavfi -i testsrc2 -vf format=nv12,hwupload,sobel_opencl", a={FILTERS: 0.9, OPENCL: 0.1}),
        COMPUTES,
        {},
    ),
    "a filter in software": (
        reading("ffmpeg -i a -vf hwupload,sobel_opencl,hwdownload,nlmeans=s=9", a={FILTERS: 0.9, OPENCL: 0.1}),
        COMPUTES,
        {"compute": "0.9 cores in FFmpeg's CPU code"},
    ),
    "that filter at a camera's pace": (
        reading("ffmpeg -i a -vf hwupload,sobel_opencl,hwdownload,gblur", a={FILTERS: 0.3, OPENCL: 0.04}),
        COMPUTES,
        {"compute": "0.3 cores in FFmpeg's CPU code"},
    ),
    "compiling excuses nothing": (
        reading(main={OPENCV: 0.5}, build={"/l/libnvidia-ptxjitcompiler.so.1": 0.9}),
        COMPUTES,
        {"compute": "0.5 cores in OpenCV's CPU code"},
    ),
    "light work, long after the last kernel": (
        reading(main={OPENCV: 0.2}),
        replace(COMPUTES, at_rest=["compute"]),
        {"compute": "0.2 cores in OpenCV's CPU code"},
    ),
    "a runtime's own generated code": (reading(main={}, pool={"generated code": 0.9, OPENCL: 0.01}), COMPUTES, {}),
    "a crowded host": (
        replace(reading(main={OPENCV: 0.2}), held_back={1: 5}),
        HOLDS,
        {"compute": "0.2 cores in OpenCV's CPU code"},
    ),
    "preparing for a busy GPU": (reading(main={OPENCV: 1}), replace(COMPUTES, compute_load=0.9), {}),
}


@pytest.mark.parametrize("case", CASES)
def test_a_measured_job(case):
    seen, context, on_cpu = CASES[case]
    assert weigh(seen, context).on_cpu == on_cpu


HARMLESS = [OPENCL, CUDA, "kernel", "/l/libavformat.so.61", "/l/libx264.so.164"]
ANY = [*HARMLESS, OPENCV, TORCH, PYTHON, FFMPEG, LIBC, FILTERS, "generated code", "/l/libpocl.so.2", "/opt/job"]
CONTEXTS = st.builds(
    Context, st.just(["decode", "compute"]), st.sets(st.sampled_from(["decode", "compute"])), accepted=st.floats(0, 2)
)
seeded = settings(derandomize=True, deadline=None)


def readings(libraries):
    threads = st.builds(Thread, st.just(1), st.integers(1, 3), st.sampled_from(["job", "av:h264:df0", "vf#0:0"]))
    spent = st.builds(Spent, threads, st.sampled_from(libraries), st.floats(0.001, 2), st.booleans())
    return st.builds(Reading, st.just(2.0), st.lists(spent, max_size=9))


@seeded
@given(readings(ANY), CONTEXTS)
def test_no_time_is_lost_or_counted_twice(seen, context):
    weighed = weigh(seen, context)
    cpu, cores = weighed.cpu, [each.cores for each in weighed.cpu.libraries]
    assert cpu.cores == pytest.approx(sum(each.seconds for each in seen.spent) / 2, abs=0.001)
    assert cpu.misplaced <= sum(cpu.stages.values()) + 0.01 <= cpu.cores + 0.02
    assert (cores, bool(cpu.misplaced)) == (sorted(cores, reverse=True), bool(weighed.on_cpu))
    assert weigh(Reading.unpacked(seen.packed()), context).on_cpu.keys() == weighed.on_cpu.keys()


@seeded
@given(readings(HARMLESS), CONTEXTS)
def test_feeding_a_gpu_and_a_stage_that_was_not_asked_for_never_fail(seen, context):
    assert weigh(seen, context).on_cpu == {}


@seeded
@given(readings(ANY), CONTEXTS)
def test_nothing_hides_a_pool_that_outworks_all_else_and_its_cores_can_be_accepted(seen, context):
    seen = replace(seen, spent=[*seen.spent, Spent(Thread(1, 9, "pool"), OPENCV, 24)])
    assert "compute" in weigh(seen, context).on_cpu
    assert weigh(seen, replace(context, accepted=22)).on_cpu == {}


@pytest.mark.parametrize(
    ("at", "library", "is_start_up"),
    [
        (5, PYTHON, True),
        (2, OPENCV, True),
        (5, OPENCV, False),
        (10.1, OPENCV, False),
        (12.2, PYTHON, True),
        (12.2, OPENCV, False),
        (12.2, "/l/libopenblas.so", True),
        (14, PYTHON, False),
    ],
)
def test_start_up_ends_with_the_first_work_or_soon_after_the_last_library(at, library, is_start_up):
    start_up = StartUp(first_work=10, loads={1: [(1, OPENCV), (12, "/l/libopenblas.so")]})
    assert start_up.covers(Slice(at, 1, 1, library)) == is_start_up
