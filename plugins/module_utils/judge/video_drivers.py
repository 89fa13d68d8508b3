"""Whether a video driver that fails, or lacks a codec, is the wrong one for its GPU. One that works is never asked."""

from __future__ import annotations

import os
import re

from ..model import versions
from ..model.diagnosis import Diagnosis
from ..model.snapshot import Gpu, Snapshot
from ..model.video import VAAPI, Video
from ..model.workload import ENCODE
from ..vendors import intel, intel_ids, intel_video
from . import fixes

_UNKNOWN_TO_MESA = re.compile(r"amdgpu: unknown \(family_id|LLVM doesn't support|is not a recognized processor")


def _install(host: Snapshot, maker: str) -> str:
    return fixes.install(host, fixes.packages(host).video_driver(maker, host, ENCODE in host.video_expected)[-1:])


def _newer_ihd(host: Snapshot, package: str, needed: versions.Version) -> str:
    """Once the host's sources have been asked, only if one of them has such a version."""
    offered = (host.offers or {}).get(package)
    if offered is None or any(versions.parse(versions.upstream(each)) >= needed for each in offered):
        return f"{fixes.install(host, [package])}  # it must come in version {versions.show(needed)} or newer"
    return (
        f"Get {package} {versions.show(needed)} or newer, which no package source here has: from Intel's repository, "
        "from backports, or with a newer release of the system."
    )


def _intel_misfit(host: Snapshot, gpu: Gpu, video: Video, diagnosis: Diagnosis) -> tuple[str, str] | None:
    path, error = video.driver or "", video.error or ""
    name = os.path.basename(path).partition("_")[0]
    family, needed = intel_ids.family(gpu.device_id), intel_video.first_ihd(gpu.device_id)
    card = f"{family.name} ({gpu.device_id})" if family else f"the GPU {gpu.device_id}"
    if intel_video.needs_i965(gpu.device_id):
        return None if name == "i965" else (f"{card} is older than {name}, and needs i965", _install(host, "i965"))
    # libva goes on to i965 when iHD has failed, so iHD may be the one to blame.
    ihd = host.package(diagnosis.owners.get(os.path.join(os.path.dirname(path), "iHD_drv_video.so")))
    if ihd and versions.parse(versions.upstream(ihd.version)) < needed:
        why = f"{card} needs iHD {versions.show(needed)} or newer, and this is {versions.upstream(ihd.version)}"
        return why, _newer_ihd(host, ihd.spec, needed)
    absent = "iHD_drv_video.so" not in error
    if name == "i965" and absent and not ihd and (family or needed) and not intel_video.i965_serves(gpu.device_id):
        return f"{card} is newer than i965, and needs iHD", _install(host, "intel")
    return ("the card was given a small BAR", intel.LARGER_BAR) if intel.has_small_bar(gpu) else None


def without_shaders(host: Snapshot, video: Video) -> str | None:
    """The fix, if the driver is the free build of one of Intel's two."""
    packages, maker = fixes.packages(host), "i965" if "/i965_" in (video.driver or "") else "intel"
    free, full = (packages.video_driver(maker, host, encode)[-1] for encode in (False, True))
    return fixes.install(host, [full]) if free != full and host.has_package(free) else None


def misfit(host: Snapshot, gpu: Gpu, video: Video, diagnosis: Diagnosis) -> tuple[str, str] | None:
    """The reason, and the fix."""
    newer = re.search(r"(\S+) has no function __vaDriverInit_", video.error or "")
    if newer:
        fix = (
            f"Upgrade libva to the release that {newer[1]} was built for, or use this system's own build of the driver."
        )
        return f"it was built for a newer libva than this one, of VA-API {video.libva}", fix
    if gpu.vendor == "amd" and _UNKNOWN_TO_MESA.search(diagnosis.said):
        return (
            "this Mesa is older than the GPU",
            "Get a newer Mesa: from backports, or with a newer release of the system.",
        )
    return _intel_misfit(host, gpu, video, diagnosis) if gpu.vendor == "intel" and video.driver else None


def without_patented_codecs(host: Snapshot, gpu: Gpu, video: Video) -> str | None:
    """The fix, for a driver with other codecs and not these. Each decoder of AMD's and Intel's has H.264."""
    others = set(video.decode) - {"jpeg"}
    if video.api != VAAPI or gpu.vendor not in ("amd", "intel") or not others or others & {"h264", "hevc"}:
        return None
    if gpu.vendor == "intel":
        full = fixes.packages(host).video_driver(
            "i965" if intel_video.needs_i965(gpu.device_id) else "intel", host, True
        )
        return (
            f"Install a full build in the place of {video.driver}."
            if host.has_package(full[-1])
            else fixes.install(host, full[-1:])
        )
    command = fixes.packages(host).full_mesa_video(host)
    if command:
        return fixes.sudo(*command) + ("  # from RPM Fusion" if host.system.family == "redhat" else "")
    return f"Replace {video.driver} with a full build of Mesa, which is one made with -Dvideo-codecs=all."
