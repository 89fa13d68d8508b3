"""What a library's CPU time is for, by its name. Code that is not known here is taken to compute."""

from __future__ import annotations

import os
import re
from functools import lru_cache

from ..apis.base import is_named
from ..apis.opencl import OPENCL
from ..apis.registry import in_driver_stack
from ..model.cpu import DRIVER
from ..model.proof import COMPUTE, DECODE, ENCODE
from .reading import GENERATED, KERNEL

SYSTEM = "system"
"""It works for whoever calls it."""
ASIDE = "aside"
"""Reading, writing, converting and making test input: no stage's work."""
FRAMEWORK = "framework"
"""It may compute, or only prepare what it hands to a driver."""
CPU_RUNTIME, CODEC, FILTER, FFMPEG = "cpu runtime", "codec", "filter", "ffmpeg"
WORK = (COMPUTE, CPU_RUNTIME, DECODE, ENCODE, CODEC, FILTER, FFMPEG)

POCL_KERNEL = re.compile(r"/(?P<size>[0-9]+-[0-9]+-[0-9]+)[\w-]*/(?P<kernel>[^/]+)\.so$")
"""PoCL builds a library for each kernel and size of work group, at its first launch."""

_CPU_RUNTIMES = [driver.pattern for driver in OPENCL.drivers if driver.cpu]
_BY_NAME = {
    SYSTEM: r"\[vdso|ld-|lib(c|c\+\+|stdc\+\+|gcc_s|pthread|dl|rt|(je|tc|mi|tbb)malloc\w*)[.-]|tracer\.so",
    DRIVER: r"_cl\.|lib(torch|c10)_(cuda|hip|xpu)|libonnxruntime_providers_(cuda|tensorrt|rocm|migraphx)"
    r"|libopenvino_intel_gpu|xla_\w+_plugin|libtriton|libgst(va|vaapi|nvcodec|cuda|qsv|msdk|nvv\w+)[.-]"
    r"|(ptxas|nvcc|cicc|cc1|cc1plus|as|ld)$|\w+-linux-gnu-(ld|as)\b|lib(bfd|llvm|clang)",
    DECODE: r"lib(dav1d|de265|gav1|openh264dec)[.-]",
    ENCODE: r"lib(x264|x265|SvtAv1Enc|rav1e|xvidcore|kvazaar|theoraenc|vvenc)[.-]",
    CODEC: r"lib(avcodec|vpx|aom|openh264)[.-]",
    FILTER: r"libavfilter[.-]",
    FFMPEG: r"ff(mpeg|probe)",
    COMPUTE: r"libgst(opencv|onnx)",
    ASIDE: r"lib(av(format|util|device)|sw(scale|resample)|gst\w*|gstreamer|glib|gobject|gio|orc|yuv|zimg)[.-]|orcexec"
    r"|(cat|dd|head|tail|tee|cp|curl)$|gst-|lib(\w*jpeg|png\d*|webp|tiff|opus|mp3lame|vorbis\w*|fdk-aac|ssl|curl|srt|sqlite3|pq|zmq)[.-]"
    r"|(_generator|_bounded_integers|_pcg64|_mt19937|_philox|_sfc64|mtrand|bit_generator)\.cpython",
    FRAMEWORK: r"(lib)?python[\d.]*[dt]?(\.so|$)|lib(torch(_cpu|_python)?|c10|openvino|jvm|node|ffi|jax\w*|xla\w*)[.-]"
    r"|(lib)?onnxruntime|_(pyopenvino|ctypes|jax|asyncio)\.|(node|ruby|perl|bash|dash)[\d.]*$",
}
_BY_FOLDER = re.compile(r"/(cupy\w*|jaxlib|pycuda|tensorrt\w*)/")
_COMPILERS = r"lib(LLVM|clang|nvidia-(ptxjit|nvvm|gpucomp)|nvrtc|igc|igdfcl|opencl-clang|amd_comgr|triton)|ptxas|cc1"
_POOLS = r"lib(gomp|i?omp5?|tbb)[.-]"
_TITLES = {
    r"cv2|libopencv": "OpenCV's CPU code",
    r"lib(torch|c10)": "PyTorch's CPU code",
    r"(lib)?onnxruntime": "ONNX Runtime's CPU code",
    r"libopenvino": "OpenVINO's CPU code",
    r"_multiarray": "NumPy",
    r"(lib)?python": "Python",
    _POOLS: "a pool of CPU threads",
    rf"{KERNEL}$": "the kernel",
    r"libpocl": "PoCL",
    r"libavcodec|libavfilter|ffmpeg": "FFmpeg's CPU code",
}


@lru_cache(maxsize=None)
def role(path: str) -> str:
    if path == KERNEL:
        return SYSTEM
    if POCL_KERNEL.search(path) or is_named(path, _CPU_RUNTIMES):
        return CPU_RUNTIME
    if in_driver_stack(path):
        return DRIVER
    known = (each for each, pattern in _BY_NAME.items() if is_named(path, [pattern]))
    return next(known, FRAMEWORK if _BY_FOLDER.search(path) else COMPUTE)


def compiles(path: str) -> bool:
    """That is start-up whenever it happens, and says nothing of how much a GPU is given to do."""
    return is_named(path, [_COMPILERS])


def is_telling(path: str) -> bool:
    """Whether its name says what the work is."""
    return path != GENERATED and role(path) != SYSTEM and not is_named(path, [_POOLS])


def title(path: str) -> str:
    """For a sentence."""
    known = (words for pattern, words in _TITLES.items() if is_named(path, [pattern]))
    return "PoCL" if POCL_KERNEL.search(path) else next(known, os.path.basename(path))
