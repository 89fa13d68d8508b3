"""A fix is in the terms of the program that does the stage, and of no other."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.apis import programs
from ansible_collections.gpuhost.opencl.plugins.module_utils.binding.runs import Blindness, Run
from ansible_collections.gpuhost.opencl.plugins.module_utils.binding.verdict import compute, video
from ansible_collections.gpuhost.opencl.plugins.module_utils.binding.verdict.evidence import Evidence
from ansible_collections.gpuhost.opencl.plugins.module_utils.binding.view import View
from ansible_collections.gpuhost.opencl.plugins.module_utils.judge.rulebook import judge_workload
from ansible_collections.gpuhost.opencl.plugins.module_utils.judge.workloads import Running
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.proof import STAGES
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.workload import Workload
from ansible_collections.gpuhost.opencl.plugins.module_utils.trace.record import Device, Engine, Trace

AVCODEC, PIPELINE, TORCH = "/lib/libavcodec.so.59", "libgstcoreelements.so", "libtorch_cpu.so"
DEBIANS_OPENCV = ["cv2.cpython-311-x86_64-linux-gnu.so", AVCODEC, "libgstreamer-1.0.so.0"]


@pytest.mark.parametrize(
    ("files", "stage", "api", "titles"),
    [
        (["/opt/ffmpeg"], "decode", None, ["FFmpeg"]),
        ([PIPELINE, AVCODEC], "decode", None, ["GStreamer"]),
        (DEBIANS_OPENCV, "decode", None, ["OpenCV"]),
        ([*DEBIANS_OPENCV, PIPELINE], "decode", None, ["GStreamer"]),
        ([*DEBIANS_OPENCV, PIPELINE], "compute", None, ["OpenCV"]),
        ([*DEBIANS_OPENCV, TORCH], "compute", "cuda", ["PyTorch"]),
        ([*DEBIANS_OPENCV, TORCH], "compute", "opencl", ["OpenCV"]),
        ([*DEBIANS_OPENCV, TORCH], "compute", None, ["PyTorch", "OpenCV"]),
        (["libavcodec-9aae324f.so.59", TORCH], "decode", None, ["FFmpeg"]),
        (["libopenvino.so.2651", PIPELINE], "compute", None, ["OpenVINO"]),
        (["libopenvino.so.2651", "libonnxruntime.so.1"], "compute", "opencl", ["ONNX Runtime"]),
        (["_cl.cpython-311-x86_64-linux-gnu.so"], "compute", "opencl", ["pyopencl"]),
        (["module_00000.so"], "compute", "cuda", ["hashcat"]),
        (["/opt/ffmpeg/libc.so.6", "libgstreamer-1.0.so.0", "libOpenCL.so.1"], "compute", None, []),
    ],
)
def test_whose_terms(files, stage, api, titles):
    assert re.findall(r"In ([\w ]+),", programs.be_strict(stage, programs.among(files), api)) == titles


@given(st.sets(st.sampled_from(list(programs.PROGRAMS))), st.sampled_from(STAGES), st.sampled_from([None, "cuda"]))
def test_a_known_program_that_has_the_stage_always_gets_advice(names, stage, api):
    able = any(stage in programs.PROGRAMS[name].stages for name in names)
    assert {bool(each(stage, names, api)) for each in (programs.turn_on, programs.be_strict, programs.move)} == {able}


def run(name="control", seconds=0.2, blind=None, **trace):
    return Run(name, cpu_seconds=seconds, ending="exited with 0", blind=blind, trace=Trace(1, **trace))


def test_openvino_that_lists_the_gpu_and_takes_the_cpu_is_not_told_to_find_input():
    control = run(runtimes=1, devices=[Device("GPU", "gpu")], programs=["openvino"])
    assert compute.judge(Evidence(View(gpu_names=["GPU"])), control).fix.startswith("In OpenVINO, compile the model")


@pytest.mark.parametrize(
    ("decoy", "fallback"),
    [
        (run(), "nothing"),
        (run(software_codecs=["encode"]), "nothing"),
        (run(software_codecs=["decode"]), "software"),
        (run(seconds=3), "software"),
        (run(blind=Blindness("it was shy")), "software"),
    ],
)
def test_doing_nothing_is_told_from_decoding_in_software(decoy, fallback):
    control = run(engines=[Engine("decode", "vaapi", frames=10)], programs=["gstreamer"])
    answer = video.judge(Evidence(View(), {"decode_decoy": decoy, "decode_hidden": Run("", rc=1)}), control, "decode")
    assert (answer.verdict, answer.fallback) == ("falls_back", fallback)
    assert ("did nothing without a word" in answer.reason) == (fallback == "nothing")
    assert ("In GStreamer" in answer.fix, "FFmpeg" in answer.fix) == (True, False)


def test_a_running_workload_is_advised_in_its_terms():
    declared = {"declared": True, "declared_by": "workloads", "required": ["compute"]}
    (finding,) = judge_workload(Running(Workload("unit", "a", "no_gpu", programs=["pytorch"], **declared), [], True))
    assert "In PyTorch, install a build for the GPU" in finding.fix
