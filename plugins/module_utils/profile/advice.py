"""What the figures of a profile mean, in plain words."""

from __future__ import annotations

from typing import Iterator

from ..apis.base import Api
from ..apis.cuda import CUDA
from ..apis.opencl import OPENCL
from ..apis.registry import APIS
from ..apis.vaapi import VAAPI
from ..model.profile import DeviceFigures, Transfers
from ..model.proof import COMPUTE, DECODE, ENCODE
from ..trace.record import Device
from . import figures
from .chain import Chain
from .figures import size

_WORTH_A_WORD = 0.01
"""The share of a device's traffic below which a boundary is not worth changing."""
_MOST_BOUNDARIES = 5
_NOTABLE_GAP = 3
_NOISE_NS = 50_000_000
"""A busy host can keep a process waiting this long, in the middle of any transfer."""


def advise(chain: Chain, seconds: float, *, succeeded: bool, all_seen: bool) -> list[str]:
    """There is no all-clear for a command that failed, or went partly unseen."""
    on_cpu = list(_on_cpu(chain)) if succeeded else []
    busy = [device for device in chain.devices if device.kernels]
    if not (busy or chain.engine(DECODE) or chain.engine(ENCODE)):
        return [*on_cpu, "No kernel was seen. Run opencl_binding_test on the command to learn why."]
    totals = [line for device in busy for line in _totals(device, chain.frames, seconds)]
    waste = [*on_cpu, *_between_stages(chain)]
    waste += [line for device in chain.trace.devices if device.api == OPENCL.name for line in _alignment(device)]
    waste += [line for device in busy for line in _waste(device, chain)]
    if waste or not (succeeded and all_seen):
        return totals + waste
    where = f"on {' or '.join(device.name for device in busy)}" if busy else "between the video stages"
    return [*totals, f"No round trip worth removing was seen {where}."]


def _cost(frames: int | None, *traffic: Transfers) -> str:
    share, each = (frames, " a frame") if frames else (1, "")
    return f"{size(sum(t.bytes for t in traffic) / share)} and {sum(t.ms for t in traffic) / share:.2f} ms{each}"


def _totals(device: DeviceFigures, frames: int | None, seconds: float) -> Iterator[str]:
    share, each = (frames, " a frame") if frames else (1, "")
    if device.type != "gpu":
        yield f"{device.name} is not a GPU, and ran {device.kernels:,} of the kernels. Select by type."
    yield (
        f"{device.name}: {size(device.h2d.bytes / share)} up and {size(device.d2h.bytes / share)} down{each}. "
        f"The command spent {device.h2d.ms + device.d2h.ms:.1f} ms of its {seconds:.2f} s in those transfers."
    )


def _on_cpu(chain: Chain) -> Iterator[str]:
    if chain.trace.hwaccel_unserved and chain.engine(DECODE):
        yield f"{chain.trace.hwaccel_unserved:,} of the runs of FFmpeg with -hwaccel decoded nothing on the GPU."
    for stage in (DECODE, ENCODE):
        if chain.trace.wanted(stage) and not chain.engine(stage):
            yield (
                f"The command asked to {stage} on the GPU, and no frame was {stage}d there. "
                f"Run opencl_binding_test with {stage} in stages to learn what the GPU can {stage}."
            )


def _between_stages(chain: Chain) -> Iterator[str]:
    fetched, sent, ffmpeg = chain.copied(DECODE), chain.copied(ENCODE), bool(chain.trace.ffmpegs)
    kernels = chain.api(COMPUTE).title
    if chain.into_compute_by_host:
        cost = f"down is {_cost(chain.frames, fetched)}, and up {_cost(chain.frames, chain.uploads)}"
        yield f"Each decoded frame goes to the host and up again for {kernels}: {cost}. {_way_in(chain, ffmpeg)}"
    if chain.out_of_compute_by_host:
        cost = f"down is {_cost(chain.frames, chain.downloads)}, and up {_cost(chain.frames, sent)}"
        how = _way_out(chain, ffmpeg)
        yield f"Each frame goes from {kernels} to the host and up again to be encoded: {cost}. {how}"
    if chain.transcodes_by_host:
        pixels = chain.api(DECODE).advice.pixel_format
        if not chain.could_transcode_in_place:
            how = "Decode and encode on the same GPU to avoid that."
        elif ffmpeg:
            how = f"Add -hwaccel_output_format {pixels}, drop any hwdownload,hwupload, and scale with scale_{pixels}."
        else:
            how = "Unless the host works on them, hand the decoder's frames to the encoder as they are."
        cost = _cost(chain.frames, fetched, sent)
        yield f"Each decoded frame goes to the host and up again to be encoded, which takes {cost}. {how}"


def _way_in(chain: Chain, ffmpeg: bool) -> str:
    decoder = chain.api(DECODE)
    if chain.api(COMPUTE) is CUDA:
        return _with_cuda(chain, DECODE, "Add -hwaccel_output_format cuda, and drop hwupload_cuda." if ffmpeg else None)
    if chain.can_share(DECODE) and ffmpeg:
        return "Add -hwaccel_output_format vaapi, and put hwmap=derive_device=opencl in the place of hwupload."
    if chain.can_share(DECODE):
        return "Give OpenCL the decoder's surfaces through cl_intel_va_api_media_sharing."
    if decoder is VAAPI:
        return f"Only Intel's runtime takes VA-API surfaces. {_alternatives(decoder, ffmpeg)}"
    no_route = f"{'FFmpeg has' if ffmpeg else 'There is'} no route from {decoder.title} to OpenCL."
    return f"{no_route} {_alternatives(decoder, ffmpeg)}"


def _alternatives(decoder: Api, ffmpeg: bool) -> str:
    pixels = decoder.advice.pixel_format
    filters = f"keep the frames on the GPU with -hwaccel_output_format {pixels} and filters such as scale_{pixels}"
    stay = filters if ffmpeg else f"process the frames with {decoder.advice.filters}"
    return f"Either {stay}, or time the command with decoding on the CPU, which saves the download and costs CPU time."


def _with_cuda(chain: Chain, stage: str, in_ffmpeg: str | None) -> str:
    if not chain.can_share(stage):
        return f"CUDA cannot reach {chain.api(stage).title}'s frames. To avoid that, {stage} on NVIDIA's GPU."
    return in_ffmpeg or f"Unless the host works on them, leave them in CUDA's memory, which the {stage}r shares."


def _way_out(chain: Chain, ffmpeg: bool) -> str:
    if chain.api(COMPUTE) is CUDA:
        return _with_cuda(chain, ENCODE, "Drop the hwdownload before the encoder." if ffmpeg else None)
    if chain.can_share(ENCODE) and ffmpeg:
        return (
            "Enter OpenCL by hwmap from VA-API, and put hwmap=derive_device=vaapi:reverse=1 in the place of hwdownload "
            "and hwupload."
        )
    if chain.can_share(ENCODE):
        return "Let OpenCL write into the encoder's surfaces through cl_intel_va_api_media_sharing."
    return "OpenCL cannot write into this encoder's memory, so only filters of the encoder's own API would avoid that."


def _waste(device: DeviceFigures, chain: Chain) -> Iterator[str]:
    share, each = (chain.frames, " a frame") if chain.frames else (1, "")
    floor = max(_WORTH_A_WORD * (device.h2d.bytes + device.d2h.bytes) / 2, 1)
    repeated = device.repeated_uploads
    if repeated.bytes >= floor:
        yield (
            f"{repeated.count:,} uploads to {device.name} carried data that had been sent before, which takes "
            f"{_cost(chain.frames, repeated)}. Upload it once, and keep the buffer."
        )
    wasteful = [boundary for boundary in device.boundaries if boundary.round_trips.bytes >= floor]
    for boundary in sorted(wasteful, key=lambda each: -each.round_trips.ms)[:_MOST_BOUNDARIES]:
        trips = boundary.round_trips
        start = (
            f"Keep the data on the device between {boundary.from_} and {boundary.to}: {size(trips.bytes / share)}{each}"
        )
        cost = f"up to {trips.ms / share:.2f} ms{each}"
        if trips.unchanged_bytes == trips.bytes:
            how = " Drop the hwdownload,hwupload between those filters." if chain.trace.ffmpegs else ""
            yield f"{start} comes back as it left. That would save {cost}.{how}"
        else:
            filters = f" Use one of {APIS[device.api].title}'s filters there, and drop the hwdownload,hwupload."
            how = filters if chain.trace.ffmpegs else ""
            yield (
                f"{start} is fetched, worked on by the host, and sent back. "
                f"Doing that work in a kernel would save {cost} of copying.{how}"
            )


def _alignment(device: Device) -> Iterator[str]:
    """Only where it seems to matter: one direction is mostly misaligned, and far slower than the other."""
    on_device = {kind: figures.device_ns(device, kind) for kind in ("h2d", "d2h")}
    pace = {
        kind: (ns if ns and all(on_device.values()) else device.moved[kind].ns) / device.moved[kind].bytes
        for kind, ns in on_device.items()
        if device.moved[kind].bytes
    }
    for kind, other, words in (("d2h", "h2d", ("Downloads", "uploads")), ("h2d", "d2h", ("Uploads", "downloads"))):
        odd = device.misaligned[kind]
        if not (odd.bytes * 2 > device.moved[kind].bytes > 0 and pace[kind] >= _NOTABLE_GAP * pace.get(other, 0) > 0):
            continue
        if (pace[kind] - pace[other]) * device.moved[kind].bytes > _NOISE_NS:
            doubt = "" if all(on_device.values()) else " Waiting for kernels counts too; device_time leaves that out."
            yield (
                f"{words[0]} on {device.name} take {pace[kind] / pace[other]:.1f} times as long as {words[1]} of equal "
                f"size, and their host memory is aligned to only {odd.alignment} bytes. Align it to 4096, or use a "
                f"mapped CL_MEM_ALLOC_HOST_PTR buffer.{doubt}"
            )
