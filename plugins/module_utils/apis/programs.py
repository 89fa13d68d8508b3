"""The programs that people reach a GPU with: how to tell each by the files that it has loaded, and its own terms."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Callable, Collection, Mapping, Sequence

from ..model.proof import COMPUTE, DECODE, ENCODE
from .cuda import CUDA
from .opencl import OPENCL
from .registry import ways_to_ask


@dataclass(frozen=True)
class Terms:
    """What to do about one stage. Each follows "In PROGRAM, "."""

    turn_on: str
    be_strict: str
    move: str
    """For work that is on the CPU although the program has its GPU."""


@dataclass(frozen=True)
class Program:
    name: str
    title: str
    marks: str
    """A regular expression for the start of a file's name: a library's, or the executable's."""
    stages: Mapping[str, Terms] = field(default_factory=dict)
    computes_by: Sequence[str] = (OPENCL.name,)
    serves: Sequence[str] = ()
    """The programs that load it for their own ends. Their terms count, for the stages that they have."""
    log: str = ""
    """How it names its device."""


_GSTREAMER = Program(
    "gstreamer",
    "GStreamer",
    # Programs link the library and never use it. Its plug-ins are loaded only for a pipeline.
    r"libgstcoreelements\.so|gst-launch",
    {
        DECODE: Terms(
            turn_on="install the plug-in va, vaapi or nvcodec, and name its decoder, such as vah264dec, vaapih264dec "
            "or nvh264dec",
            be_strict="name the hardware decoder, such as vah264dec, vaapih264dec or nvh264dec, in the place of "
            "decodebin or playbin, and fail if no frame comes out",
            move="replace decodebin or avdec_h264 with the GPU's decoder: vah264dec, vaapih264dec or nvh264dec",
        ),
        COMPUTE: Terms(
            turn_on="use elements that compute on the GPU, such as cudaconvert and cudascale",
            be_strict="name the GPU's elements, such as cudascale, and give an inference element the GPU as device",
            move="replace videoconvert and videoscale with vapostproc, vaapipostproc, or cudaconvert and cudascale",
        ),
        ENCODE: Terms(
            turn_on="name a hardware encoder, such as vah264enc, vaapih264enc or nvh264enc",
            be_strict="name the hardware encoder, such as vah264enc, vaapih264enc or nvh264enc, in the place of "
            "encodebin, and fail if no frame comes out",
            move="replace x264enc or encodebin with a hardware encoder, such as vah264enc, vaapih264enc or nvh264enc",
        ),
    },
    computes_by=[CUDA.name],
    serves=["pytorch", "onnxruntime", "openvino", "opencv"],
)
_PYTORCH = Program(
    "pytorch",
    "PyTorch",
    r"libtorch(_cpu|_cuda|_python)?\.so",
    {
        COMPUTE: Terms(
            turn_on='install a build for the GPU (torch.version.cuda is None in one for the CPU), and call .to("cuda") '
            "on the model and its inputs",
            be_strict='use torch.device("cuda") without asking torch.cuda.is_available(), and never fall back to "cpu"',
            move='call .to("cuda") on the model and on every tensor, and leave .cpu() and .numpy() for the end',
        )
    },
    computes_by=[CUDA.name],
    log="print torch.cuda.get_device_name()",
)
_ONNX_RUNTIME = Program(
    "onnxruntime",
    "ONNX Runtime",
    r"libonnxruntime\w*\.so|onnxruntime_pybind11_state",
    {
        COMPUTE: Terms(
            turn_on="install onnxruntime-gpu or onnxruntime-openvino in the place of onnxruntime, and put its "
            'provider, such as "CUDAExecutionProvider", first in providers',
            be_strict="exit unless session.get_providers() starts with the GPU's provider, and call "
            "session.disable_fallback()",
            move='set "session.disable_cpu_ep_fallback" to "1", which refuses a model with nodes on the CPU, and '
            "export the model without those",
        )
    },
    computes_by=[CUDA.name, OPENCL.name],
)
_OPENVINO = Program(
    "openvino",
    "OpenVINO",
    r"libopenvino\.so|libopenvino_\w+_plugin\.so|_pyopenvino",
    {
        COMPUTE: Terms(
            turn_on='compile the model for "GPU", which takes an Intel GPU: "AUTO" takes the CPU without a word',
            be_strict='compile the model for "GPU" in the place of "AUTO", which takes the CPU without a word',
            move='compile every model for "GPU", not for "AUTO", "HETERO" or "CPU", and leave resizing to '
            "PrePostProcessor",
        )
    },
    serves=["onnxruntime"],
    log='print core.get_property("GPU", "FULL_DEVICE_NAME")',
)
_OPENCV = Program(
    "opencv",
    "OpenCV",
    r"libopencv_(core|world)|cv2\.",
    {
        DECODE: Terms(
            turn_on="open the VideoCapture with CAP_PROP_HW_ACCELERATION set to VIDEO_ACCELERATION_ANY, in a build "
            "with VA-API, which PyPI's is not",
            be_strict="exit if the VideoCapture's CAP_PROP_HW_ACCELERATION reads VIDEO_ACCELERATION_NONE",
            move="open every VideoCapture with CAP_PROP_HW_ACCELERATION set to VIDEO_ACCELERATION_ANY",
        ),
        COMPUTE: Terms(
            turn_on="pass cv2.UMat in the place of plain arrays, and leave cv2.ocl.setUseOpenCL on",
            be_strict="exit unless cv2.ocl.useOpenCL() is true and cv2.ocl.Device.getDefault() is of the type GPU",
            move="give every step a cv2.UMat, since a plain array is always worked on by the CPU, and a network "
            "DNN_TARGET_OPENCL",
        ),
        ENCODE: Terms(
            turn_on="open the VideoWriter with VIDEOWRITER_PROP_HW_ACCELERATION set to VIDEO_ACCELERATION_ANY",
            be_strict="exit if the VideoWriter's VIDEOWRITER_PROP_HW_ACCELERATION reads VIDEO_ACCELERATION_NONE",
            move="open every VideoWriter with VIDEOWRITER_PROP_HW_ACCELERATION set to VIDEO_ACCELERATION_ANY",
        ),
    },
    log="print cv2.ocl.Device.getDefault().name()",
)
_PYOPENCL = Program(
    "pyopencl",
    "pyopencl",
    r"_cl\.(cpython|abi3|pypy)",
    {
        COMPUTE: Terms(
            turn_on="make the context from a device of device_type.GPU, and launch the kernels on its queue",
            be_strict="replace create_some_context with a device of device_type.GPU, or set PYOPENCL_CTX to part of "
            "the GPU platform's name",
            move="keep the data in pyopencl.array on the GPU's queue, since numpy always works on the CPU",
        )
    },
    log="print queue.device.name",
)
_HASHCAT = Program(
    "hashcat",
    "hashcat",
    r"libhashcat\.so|module_\d{5}\.so|hashcat(\.bin)?$",
    {
        COMPUTE: Terms(
            turn_on="pass -D 2 with an attack, and see that hashcat -I lists the GPU",
            be_strict="pass -D 2, which allows only GPUs, and leave out --force",
            move="pass -D 2, leave out -S, and make candidates on the GPU with a mask or rules",
        )
    },
    computes_by=[CUDA.name, OPENCL.name],
)
FFMPEG = Program(
    "ffmpeg",
    "FFmpeg",
    r"ffmpeg|libavcodec[.-]",
    {
        DECODE: Terms(
            turn_on=f"add {ways_to_ask(DECODE)}",
            be_strict="add -hwaccel_output_format and start the filters with hwdownload or hwmap",
            move=f"add {ways_to_ask(DECODE)} before each -i, with streams that the GPU can decode",
        ),
        COMPUTE: Terms(
            turn_on="use a filter such as avgblur_opencl or scale_cuda, with its -init_hw_device",
            be_strict="select the device by type, with -init_hw_device opencl=o:,device_type=gpu",
            move="replace filters with their twins for the GPU, as scale with scale_cuda or scale_vaapi, and unsharp "
            "with unsharp_opencl",
        ),
        ENCODE: Terms(
            turn_on=f"use {ways_to_ask(ENCODE)}",
            be_strict="name a hardware encoder, such as h264_nvenc or h264_vaapi, and retry with no other",
            move=f"use {ways_to_ask(ENCODE)} for each output",
        ),
    },
    computes_by=[CUDA.name, OPENCL.name],
    serves=["gstreamer", "opencv", "pytorch", "onnxruntime", "openvino", "pyopencl"],
    log="add -v verbose",
)
PROGRAMS = {
    each.name: each for each in (_PYTORCH, _ONNX_RUNTIME, _OPENVINO, _OPENCV, _PYOPENCL, _HASHCAT, _GSTREAMER, FFMPEG)
}

_SOFTWARE_CODECS = {
    DECODE: r"lib(avcodec|openh264|de265|dav1d|aom|vpx|theoradec|mpeg2|turbojpeg|gstjpeg)[.-]",
    ENCODE: r"lib(avcodec|openh264|x264|x265|SvtAv1Enc|rav1e|aom|vpx|theoraenc|turbojpeg|gstjpeg)[.-]",
}


def _has(pattern: str, paths: Collection[str]) -> bool:
    matches = re.compile(pattern).match
    return any(matches(path.rpartition("/")[2]) for path in paths)


def among(paths: Collection[str]) -> list[str]:
    """The names of the programs that these files belong to."""
    return [name for name, program in PROGRAMS.items() if _has(program.marks, paths)]


def software_codecs(paths: Collection[str]) -> list[str]:
    """The video stages that these files can do on the CPU."""
    return [stage for stage, pattern in _SOFTWARE_CODECS.items() if _has(pattern, paths) or _has("ffmpeg", paths)]


def _doing(stage: str, names: Collection[str], api: str | None) -> list[Program]:
    """Those that may be the one to do this stage. For video, a pipeline of GStreamer's outranks all."""
    able = [each for each in PROGRAMS.values() if each.name in names and stage in each.stages]
    if stage != COMPUTE and _GSTREAMER in able:
        return [_GSTREAMER]
    able = [each for each in able if stage != COMPUTE or api in each.computes_by] or able
    return [each for each in able if not any(other.name in each.serves for other in able)]


def _advice(stage: str, names: Collection[str], api: str | None, said: Callable[[Program], str]) -> str:
    return " ".join(f"In {each.title}, {said(each)}." for each in _doing(stage, names, api) if said(each))


def turn_on(stage: str, names: Collection[str], api: str | None = None) -> str:
    """A sentence for each program that may do the stage, and none for an unknown one. `api` is what it computes by."""
    return _advice(stage, names, api, lambda each: each.stages[stage].turn_on)


def be_strict(stage: str, names: Collection[str], api: str | None = None) -> str:
    return _advice(stage, names, api, lambda each: each.stages[stage].be_strict)


def move(stage: str, names: Collection[str], api: str | None = None) -> str:
    return _advice(stage, names, api, lambda each: each.stages[stage].move)


def log_device(names: Collection[str], api: str | None = None) -> str:
    return _advice(COMPUTE, names, api, lambda each: each.log)
