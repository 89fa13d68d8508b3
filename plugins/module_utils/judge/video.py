"""Rules about decoding and encoding. A host that does no video is not asked to have a video driver."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterator

from ..model import versions
from ..model.finding import ERROR, INFO, WARNING, Finding
from ..model.snapshot import Gpu
from ..model.video import LIBVA_VARIABLES, Video
from ..model.workload import CONTAINER, DECODE, ENCODE, POD
from ..vendors import intel_video, nvidia
from . import drivers, fixes, patients, sandboxes, symptoms, video_drivers
from .patients import video_gpus, video_severity
from .rule import Case, following, rule

_FIRST_WITH_XE = (1, 21)


def _maker(gpu: Gpu) -> str:
    if gpu.vendor == "intel" and intel_video.needs_i965(gpu.device_id):
        return "i965"
    return "mesa" if gpu.kernel_driver == "nouveau" else gpu.vendor


def _install(case: Case, gpu: Gpu) -> str:
    owner = case.host.observer.owner
    if _maker(gpu) == "nvidia" and owner.kind in (CONTAINER, POD) and not case.host.observer.own_files:
        return sandboxes.give_nvidia(owner, "video")
    names = fixes.packages(case.host).video_driver(_maker(gpu), case.host, ENCODE in case.host.video_expected)
    return fixes.install(case.host, names)


@rule(WARNING)
def video_driver_name(case: Case) -> Iterator[Finding]:
    """`LIBVA_DRIVER_NAME` or `LIBVA_DRIVERS_PATH` keeps libva from a driver that works without the variable.

    It is an error where video is expected, and no other GPU can do it.

    Seen as: `vaInitialize failed with error code -1 (unknown libva error)`.
    Evidence: What libva says with the variable.
    Fix: Remove the variable. libva then picks the driver for each GPU.
    """
    for gpu, video in video_gpus(case):
        names = [name for name, value in (video.works_with or {}).items() if value is None and name in LIBVA_VARIABLES]
        if names:
            both, weight = " and ".join(names), video_severity(case.host, WARNING)
            verb = "keep" if names[1:] else "keeps"
            message = f"{both} {verb} libva from the video driver of the GPU at {gpu.pci_address}."
            fix = f"unset {' '.join(names)}  # in the image, unit or shell that exports {'them' if names[1:] else 'it'}"
            yield Finding(names[0], message, [video.error or "", f"without {both} it works"], fix, weight)


@rule(INFO)
def video_libva_too_old(case: Case) -> Iterator[Finding]:
    """The GPU is driven by xe, for which libva before 2.21 does not know to take the installed iHD driver.

    It is an error where video is expected, and no other GPU can do it.

    Seen as: `vaGetDriverNameByIndex() failed`, or a search for `xe_drv_video.so`.
    Evidence: libva's version, and that the driver works when it is named.
    Fix: Set `LIBVA_DRIVER_NAME=iHD`, or upgrade libva.
    """
    for gpu, video in video_gpus(case):
        if "iHD" in (video.works_with or {}).values() and versions.parse(video.libva) < _FIRST_WITH_XE:
            yield Finding(
                gpu.pci_address,
                f"libva is too old to find the video driver of the GPU at {gpu.pci_address}, which xe drives.",
                [f"VA-API {video.libva}: {video.error}", "with LIBVA_DRIVER_NAME=iHD it works"],
                fixes.set_for_all("LIBVA_DRIVER_NAME=iHD"),
                video_severity(case.host, INFO),
            )


def _out_of_reach(case: Case, gpu: Gpu, video: Video, finding: Finding) -> Iterator[Finding]:
    """It is no fault that the observer was given only another GPU, if that does the work."""
    host, patient = case.host, patients.of_video(case.host, gpu, video)
    finding = replace(finding, message=f"Video is expected, and the GPU at {gpu.pci_address} is out of reach.")
    cause = case.cause(gpu.vendor) or patient.cause_among(case.earlier)
    if cause:
        yield following(cause, finding)
    elif gpu.pci_address in host.video_diagnoses:
        unknown = replace(finding, fix=fixes.NOT_KNOWN)
        yield symptoms.with_observations(unknown, [patient], drivers.quoted(host, gpu.pci_address))
    elif finding.severity == ERROR:
        hidden = gpu.kernel_driver == "nvidia" and "CUDA_VISIBLE_DEVICES" in host.steering
        yield replace(finding, fix="Name it in CUDA_VISIBLE_DEVICES." if hidden else "Give it the GPU's device nodes.")


@rule(ERROR)
def video_driver_missing(case: Case) -> Iterator[Finding]:
    """Video is expected, and a GPU has no video driver, or the account cannot reach it.

    It is a warning if another GPU can do what is expected. NVIDIA's engines give a container the libraries only with
    the capability `video`.

    Seen as: `Cannot load libnvcuvid.so.1`; `Failed to initialise VAAPI connection`; a silent fallback to the CPU.
    Evidence: The library or the driver that was looked for.
    Fix: Install the vendor's video libraries, or start the container with them.
    """
    for gpu, video in video_gpus(case) if case.host.video_expected else ():
        lacks = "video driver" if video.fault else "library to encode"
        message = f"Video is expected, and the GPU at {gpu.pci_address} has no {lacks}."
        weight = video_severity(case.host, INFO, *([] if video.fault else [ENCODE]))
        finding = Finding(_maker(gpu).replace("i965", "intel"), message, [video.error or ""], severity=weight)
        if video.fault == "unreachable":
            yield from _out_of_reach(case, gpu, video, finding)
        elif "missing" in (video.fault, video.encode_fault) and not video.works_with:
            explained = patients.of_video(case.host, gpu, video).cause_among(case.earlier)
            if explained and not explained.blocks:
                yield following(explained, finding)
                continue
            on_host = case.host.observer.owner.kind not in (CONTAINER, POD)
            packaged = gpu.vendor != "nvidia" or all(each.package for each in case.host.runtimes_of("nvidia"))
            reduced = gpu.vendor == "intel" and ENCODE in case.host.video_expected  # It installs the free build.
            provision = {"opencl_video": "true"} if on_host and packaged and not reduced else None
            yield replace(finding, fix=_install(case, gpu), provision=provision)


@rule(WARNING)
def video_driver_failed(case: Case) -> Iterator[Finding]:
    """A video driver crashes or hangs, or video is expected and the driver refuses the GPU. OpenCL is not affected.

    It is an error where video is expected, and no other GPU can do it.

    Seen as: `Segmentation fault` from `vainfo`; `iHD_drv_video.so init failed`.
    Evidence: How the probe ended or the call that failed, what it was refused, and which driver serves the GPU.
    Fix: That of its cause, or the driver and version that the GPU needs; or else what to look at next.
    """
    for gpu, video in video_gpus(case):
        refused = "refused" in (video.fault, video.encode_fault) and case.host.video_expected
        if (refused or video.fault in ("crashed", "hung")) and not video.works_with:
            verb = {"crashed": "crashes", "hung": "hangs"}.get(video.fault or "", "fails")
            patient = patients.of_video(case.host, gpu, video)
            cause = patient.cause_among(case.earlier)
            why, fix = video_drivers.misfit(case.host, gpu, video, patient.diagnosis) or ("", fixes.NOT_KNOWN)
            said = f"The video driver {video.driver or ''} {verb} for the GPU at {gpu.pci_address}".replace("  ", " ")
            weight = video_severity(case.host, WARNING, *([] if video.fault else [ENCODE]))
            message = f"{said}: {why}." if why and not cause else f"{said}."
            finding = Finding(video.driver or gpu.pci_address, message, [video.error or ""], fix, weight)
            logged = drivers.quoted(case.host, gpu.pci_address)
            yield following(cause, finding) if cause else symptoms.with_observations(finding, [patient], logged)


@rule(ERROR)
def video_engine_missing(case: Case) -> Iterator[Finding]:
    """A stage is expected that the GPU's driver does not offer.

    Intel's free build lacks some encoders, and Fedora's Mesa lacks H.264 and HEVC. NVIDIA's A100 and H100 have no
    encoder at all, and drivers 570 to 580 withhold it from a container that has only some of the host's GPUs. It is a
    warning where only some encoders are missing, and is not reported where another GPU has the engine.

    Seen as: `No usable encoding entrypoint found`; `OpenEncodeSessionEx failed: unsupported device (2)`.
    Evidence: What the GPU decodes and encodes.
    Fix: Install the full driver, or do that stage on the CPU or on another GPU.
    """
    host = case.host
    for gpu, video in video_gpus(case):
        for stage in host.video_expected if video.api else ():
            if stage == ENCODE and (video.encode is None or video.encode_fault):
                continue
            if stripped := video_drivers.without_patented_codecs(host, gpu, video):
                others = any("h264" in each.decode for each in host.video)
                message = (
                    f"The GPU at {gpu.pci_address} cannot {stage} H.264 or HEVC: its driver was built without them."
                )
                evidence = [f"{video.driver} can {stage}: {', '.join(video.formats(stage)) or 'nothing'}"]
                yield Finding(gpu.pci_address, message, evidence, stripped, WARNING if others else ERROR)
                continue
            evidence = [f"it can {each}: {', '.join(video.formats(each)) or 'nothing'}" for each in (DECODE, ENCODE)]
            lacking = [name for name in ("h264", "hevc") if name in video.decode and name not in video.formats(stage)]
            message, weight = f"The GPU at {gpu.pci_address} cannot {stage}", video_severity(case.host, INFO, stage)
            full = video_drivers.without_shaders(host, video) if gpu.vendor == "intel" and lacking else None
            if full:
                message += f" {' or '.join(lacking)} with the free build of Intel's driver."
                yield Finding(gpu.pci_address, message, evidence, full, weight)
            elif stage == ENCODE and not video.encode and gpu.vendor == "nvidia" and nvidia.hides_encoder(host, gpu):
                driver = host.machine.nvidia_module
                message += f" here: with driver {driver}, NVENC fails where only some of the host's GPUs are given."
                yield Finding(
                    gpu.pci_address, message, evidence, sandboxes.give_all_of_nvidia(host.observer.owner), weight
                )
            elif weight == ERROR and not any(each.formats(stage) for each in host.video):
                fix = f"{stage.title()} on the CPU or on another GPU, and take {stage} out of what is expected."
                reduced = host.system.family == "redhat" and gpu.vendor != "nvidia" and "h264" not in video.decode
                yield Finding(gpu.pci_address, f"{message} video.", evidence, _install(case, gpu) if reduced else fix)


@rule(ERROR)
def video_driver_too_old(case: Case) -> Iterator[Finding]:
    """Encoding is expected, and an FFmpeg was built for a newer NVENC than the driver has, so it refuses to use it.

    It is an error for one of `programs`, and a warning for the `ffmpeg` on the path, which a service need not use.

    Seen as: `Driver does not support the required nvenc API version. Required: 13.0 Found: 12.2`.
    Evidence: The driver's version of the API, and the oldest driver that the program's file names.
    Fix: Install that driver, or use an FFmpeg that was built for the one that is there.
    """
    host = case.host
    for gpu, video in [each for each in video_gpus(case) if each[1].nvenc and each[1].encode][:1]:
        for name, needed in host.nvenc_needs.items():
            message = f"{name} needs NVENC {needed}, and the driver has {video.nvenc}, so it cannot encode on the GPU."
            evidence = [f"{name} names {nvidia.FIRST_DRIVER_FOR_NVENC[needed]} as the oldest driver that it works with"]
            named = any(each.name == name for each in host.programs)
            yield Finding(
                name, message, evidence, nvidia.for_nvenc(needed, [gpu]), "" if named else WARNING, reboot=True
            )


@rule(WARNING)
def video_firmware_missing(case: Case) -> Iterator[Finding]:
    """Encoding is expected, and an Intel GPU's encoders cannot keep to a bit rate, which takes the HuC firmware.

    Seen as: `Driver does not support any RC mode compatible with selected options (supported modes: CQP)`.
    Evidence: The driver offers neither CBR nor VBR.
    Fix: Install the firmware; up to Tiger Lake and Rocket Lake, also have i915 load it.
    """
    for gpu, video in video_gpus(case):
        if ENCODE in case.host.video_expected and gpu.vendor == "intel" and video.constant_quality_only:
            install = fixes.install(case.host, [fixes.packages(case.host).firmware("intel", case.host)])
            yield Finding(
                gpu.pci_address,
                f"The GPU at {gpu.pci_address} encodes only at constant quality, as it does without its HuC firmware.",
                [f"{video.driver} offers neither CBR nor VBR"],
                f"{install}  # up to Tiger Lake and Rocket Lake, also boot with i915.enable_guc=2",
                reboot=True,
            )


@rule(WARNING)
def no_image_support(case: Case) -> Iterator[Finding]:
    """No GPU that programs are offered supports images, in which FFmpeg's OpenCL filters keep every frame.

    It is an info where no video is expected and no other runtime would do better, as on an AMD Instinct.

    Seen as: `hwupload` fails with `Failed to allocate frame to upload to`.
    Evidence: The devices, and their runtime.
    Fix: Use a runtime that has images: Rusticl or the vendor's own in place of Clover.
    """
    offered = [(runtime, gpu) for runtime in case.host.registered for gpu in case.usable(runtime) if gpu.type == "gpu"]
    if not offered or any(gpu.images for _runtime, gpu in offered):
        return
    runtime, gpu = offered[0]
    maker = next((each.vendor for each in case.host.gpus if each.could_be(gpu)), "")
    replaceable = runtime.vendor == "mesa"
    better = f"{maker}'s own runtime (opencl_vendors={maker}), or " if maker in ("amd", "intel", "nvidia") else ""
    yield Finding(
        gpu.label,
        f"{gpu.label} has no image support, so FFmpeg cannot upload frames to it.",
        [f"{each.library} offers {device.label} without images" for each, device in offered],
        f"Use {better}Rusticl from Mesa 23.1 or newer, with RUSTICL_ENABLE set. These have images."
        if replaceable
        else "Use programs that keep frames in buffers, as OpenCV does, or another GPU.",
        WARNING if replaceable or case.host.video_expected else INFO,
    )
