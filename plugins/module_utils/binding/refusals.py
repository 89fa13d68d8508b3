"""Why a command fails with nothing hidden: what a GPU's API refused it, held against the facts from its place.

Of what the command printed, only numbers and known names reach the answer.
"""

from __future__ import annotations

import re
import shlex
from typing import NamedTuple, Sequence

from ..model import versions
from ..model.facts import Facts
from ..model.finding import Finding
from ..model.proof import COMPUTE, DECODE, ENCODE
from ..model.video import VAAPI
from ..vendors import nvidia

_NVENC_VERSION = re.compile(r"required nvenc API version\. Required: (\d{1,3}\.\d) Found: (\d{1,3}\.\d)")
_NO_ROUTE = re.compile(r"Failed to created? derived \w+ context|Device creation failed|Failed to map frame")
_WANTS_A_ROUTE = re.compile(r"derive_device=opencl|opencl=\w*@|(?s:opencl.*hwmap|hwmap.*opencl)")
_OLD_FOR_CUDA = re.compile(r"CUDA driver version is insufficient|NVIDIA driver on your system is too old")
_NO_DRIVER = re.compile(
    r"Failed to initialise VAAPI|vaInitialize failed|No VA display|Error (creating|initializing) an? (internal )?MFX"
    r"|Cannot load lib(cuda|nvcuvid|nvidia-encode)|cuInit\(0\) failed|No device available for decoder"
)
_NO_FORMAT = {
    ENCODE: re.compile(
        r"No usable encoding (profile|entrypoint)|No capable devices found|\d+ bit encode not supported"
        r"|YUV4\d\dP not supported|(Width|Height) \d+ exceeds|Hardware does not support encoding at size"
    ),
    DECODE: re.compile(
        r"No support for codec|not supported for hardware decode|Hardware does not support image size"
        r"|Hardware is lacking required capabilities|Codec \w+ is not supported|Failed setup for format (vaapi|cuda)"
    ),
}
_OTHER_ENCODER_FAULT = re.compile(r"OpenEncodeSessionEx failed|does not support any RC mode")
_NOT_BUILT_IN = re.compile(
    r"Unknown (?:en|de)coder '\w+_(nvenc|cuvid|vaapi|qsv)'|Unrecognized hwaccel: (cuda|vaapi|qsv)"
    r"|No such filter: '\w+_(opencl|cuda|vaapi|qsv)'|(nvenc) @ \w+\] Unable to parse option value \"p[1-7]\""
)
_PICTURES_FAIL = re.compile(r"Failed locking bitstream buffer|EncodePicture failed|Failed to end picture encode")
_NOT_OFFERED = re.compile(r"PLATFORM_NOT_FOUND|DEVICE_NOT_FOUND|-1001\b|No matching devices found")
_NO_OPENCL = re.compile(
    r"PLATFORM_NOT_FOUND|DEVICE_NOT_FOUND|OUT_OF_HOST_MEMORY|BUILD_PROGRAM_FAILURE|-1001\b"
    r"|(?i:no OpenCL (platform|device))|Failed to (get number of|create) OpenCL|No matching devices found"
    r"|No devices found/left|\bcl[A-Z]\w+ (returned|failed)"
)
_SEVERAL, _SHOWN = "More than one matching device found", 3
_DRIVER_CODES = ("video_driver_name", "video_libva_too_old", "video_driver_missing", "video_driver_failed")
_BENEATH_CUDA = ("driver_", "gpu_", "device_", "fabric_", "sandboxed")
"""The starts of findings' codes."""
_NO_CUDA = re.compile(
    r"No CUDA GPUs are available|CUDA_ERROR_(NO_DEVICE|UNKNOWN|SYSTEM_\w+)|CUDA unknown error|Found no NVIDIA driver"
)


class Cause(NamedTuple):
    reason: str
    fix: str


def stages(output: str, argv: Sequence[str]) -> list[str]:
    """Those that a GPU's API has refused. With none, the host is not to be blamed."""
    route = _lacks_a_route(output, argv)
    found = {
        DECODE: route or _NO_DRIVER.search(output) or _NO_FORMAT[DECODE].search(output),
        COMPUTE: route
        or _SEVERAL in output
        or any(each.search(output) for each in (_NO_OPENCL, _NO_CUDA, _OLD_FOR_CUDA)),
        ENCODE: any(
            each.search(output) for each in (_NVENC_VERSION, _NO_FORMAT[ENCODE], _OTHER_ENCODER_FAULT, _PICTURES_FAIL)
        )
        or "Cannot load libnvidia-encode" in output,
    }
    return [stage for stage, refused in found.items() if refused]


def _lacks_a_route(output: str, argv: Sequence[str]) -> bool:
    return bool(_NO_ROUTE.search(output) and _WANTS_A_ROUTE.search(" ".join(argv)))


def _has_gpu(facts: Facts) -> bool:
    return any(each.usable and each.type == "gpu" for platform in facts.platforms for each in platform.devices)


def _finding(facts: Facts, refused: Sequence[str], output: str) -> Finding | None:
    """The error that takes away what was refused, or that error's own cause. OpenCL's files are nothing to CUDA."""
    errors = [each for each in facts.findings if each.fails and each.code != "video_driver_too_old"]
    errors += [each for each in facts.findings if each.code == "video_firmware_missing" and "RC mode" in output]
    if _NO_DRIVER.search(output):  # It is only a warning while another GPU, which the command does not use, works.
        errors += [each for each in facts.findings if each.code in _DRIVER_CODES]
    codes = ("no_gpu_device", "no_platform") if COMPUTE in refused and not _has_gpu(facts) else ()
    video = DECODE in refused or ENCODE in refused
    symptom = next((each for each in errors if each.code in codes or (video and each.code.startswith("video_"))), None)
    cause = symptom and next((each for each in facts.findings if each.code == symptom.cause), symptom)
    only_cuda = _NO_CUDA.search(output) or _OLD_FOR_CUDA.search(output)
    return None if cause and only_cuda and not video and not cause.code.startswith(_BENEATH_CUDA) else cause


def _device_options(facts: Facts) -> list[str]:
    """FFmpeg's options for each GPU, first for those that have VA-API. The type alone fits only on a host with one."""
    decoding = {each.pci_address for each in facts.video if each.api == VAAPI}
    gpus = [each for each in facts.devices if each.usable and each.selectors.get("ffmpeg")]
    gpus.sort(key=lambda each: each.pci_address not in decoding)
    return [f"`-init_hw_device {shlex.quote(each.selectors['ffmpeg'] or '')} -filter_hw_device gpu`" for each in gpus]


def _one_of_several(facts: Facts) -> Cause:
    by_number = "`-init_hw_device opencl=gpu:PLATFORM.DEVICE`, with the numbers that `clinfo -l` gives"
    options = _device_options(facts)[:_SHOWN] or [by_number]
    return Cause("Its choice of an OpenCL device fits more than one.", f"Name one, with {' or '.join(options)}.")


def _route(facts: Facts) -> Cause | None:
    working = [each for each in facts.video if each.api]
    if not working or any(each.zero_copy for each in working):
        return None
    copy = "Copy each frame: put `hwdownload,format=nv12,hwupload` in the place of hwmap, and make the OpenCL device "
    copy += f"by itself, with {next(iter(_device_options(facts)), '`-init_hw_device opencl`')}."
    if any(gpu.vendor == "intel" for gpu in facts.gpus):
        copy += " Or install Intel's runtime in a build that has cl_intel_va_api_media_sharing."
    return Cause("It derives OpenCL from the video device, and this runtime cannot share the decoder's surfaces.", copy)


def _formats(facts: Facts, stage: str) -> Cause | None:
    able = []
    for each in (each for each in facts.video if each.formats(stage)):
        size = next(iter(each.largest.get(stage, {}).items()), None)
        limit = f" ({size[0]} up to {size[1][0]}x{size[1][1]})" if size else ""
        able.append(f"The GPU at {each.pci_address} can {stage} {', '.join(each.formats(stage))}{limit}.")
    fix = f"Use a codec, depth, chroma and size that the GPU can {stage}, or {stage} this stream on the CPU."
    return Cause(f"The driver refused to {stage} its stream. {' '.join(able)}", fix) if able else None


def of_the_build(output: str) -> Cause | None:
    """What no host could mend."""
    found = _NOT_BUILT_IN.search(output)
    if not found:
        return None
    lack = "the presets of NVENC 10" if found[4] else f"a part for {found[found.lastindex or 0]} that it is asked for"
    fix = "Use a newer or fuller build of FFmpeg, and check the spelling with its -encoders, -hwaccels and -filters."
    return Cause(f"Its FFmpeg lacks {lack}.", fix)


def _not_the_hosts(facts: Facts, output: str) -> Cause | None:
    """The audit got what the command was refused."""
    video = _NO_DRIVER.search(output) and facts.video and all(each.api for each in facts.video)
    if _PICTURES_FAIL.search(output):
        driver = next((each.description for each in facts.video if each.description), facts.nvidia.driver)
        fix = "Look in the kernel's log, and try another version of the driver."
        return Cause(
            f"The driver ({driver or 'of no known version'}) took the stream, and then failed its pictures.", fix
        )
    if video:
        fix = "See which device or display it opens, and with `ldd` whether it brings its own libva or CUDA."
        return Cause(
            "An audit from its place finds the video drivers working, so the cause lies with the program.", fix
        )
    if _has_gpu(facts) and _NOT_OFFERED.search(output):
        fix = "See which platform and device it selects, and audit with `programs` to learn which loader it gets."
        return Cause("An audit from its place finds a working GPU, so the cause lies with the program.", fix)
    return None


def explain(output: str, argv: Sequence[str], facts: Facts) -> Cause | None:
    refused, nvenc = stages(output, argv), _NVENC_VERSION.search(output)
    if nvenc:
        fix = nvidia.for_nvenc(nvenc[1], [gpu for gpu in facts.gpus if gpu.vendor == "nvidia"])
        return Cause(f"Its FFmpeg needs NVENC {nvenc[1]}, and the driver has only {nvenc[2]}.", fix)
    finding = _finding(facts, refused, output)
    if finding:
        return Cause(f"An audit from its place finds {finding.code}: {finding.message}", finding.fix)
    if _OLD_FOR_CUDA.search(output) and facts.nvidia.driver:
        newest = nvidia.newest_cuda(versions.parse(facts.nvidia.driver)[0])
        return Cause(
            f"It was built for a newer CUDA than driver {facts.nvidia.driver} runs.",
            f"Install a newer driver, or use a build of the program for CUDA {newest} or older.",
        )
    if _SEVERAL in output:
        return _one_of_several(facts)
    if _lacks_a_route(output, argv):
        return _route(facts)
    formats = (_formats(facts, stage) for stage, told in _NO_FORMAT.items() if told.search(output))
    return next(filter(None, formats), None) or _not_the_hosts(facts, output)
