"""The way that a frame takes through decoding, computing and encoding."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Iterator, Sequence

from ..apis.base import Api
from ..apis.cuda import CUDA
from ..apis.nvdec import NVDEC
from ..apis.nvenc import NVENC
from ..apis.opencl import OPENCL
from ..apis.registry import APIS
from ..apis.vaapi import VAAPI
from ..model.profile import HOST, Crossing, DeviceFigures, Transfers
from ..model.proof import COMPUTE, DECODE, ENCODE
from ..trace.layout import BlindSpot
from ..trace.record import Engine, Tally, Trace
from .figures import ms, size

_LEAST_FRAME = 1024
"""Bytes. Less than that for each frame are a kernel's parameters."""


def _total(traffic: Sequence[Transfers]) -> Transfers:
    return Transfers(*(sum(getattr(each, key) for each in traffic) for key in ("count", "bytes", "ms")))


def _of(tally: Tally) -> Transfers:
    return Transfers(tally.count, tally.bytes, ms(tally.ns))


def _crossing(source: str, target: str, traffic: Transfers, avoidable: float) -> Crossing:
    saved = int(min(avoidable, traffic.bytes))
    return Crossing(source, target, int(traffic.count), int(traffic.bytes), round(traffic.ms, 3), saved > 0, saved)


def with_video_copies(trace: Trace) -> Trace:
    """Where CUDA runs no kernel, its copies are those by which frames leave NVDEC and reach NVENC."""
    idle = [each for each in trace.devices if each.api == CUDA.name and not each.launches and trace.cuda_for_video]
    kinds = {NVDEC.name: "d2h", NVENC.name: "h2d"}
    engines = [
        replace(each, copied=sum((device.moved[kinds[each.api]] for device in idle), each.copied))
        if each.api in kinds
        else each
        for each in trace.engines
    ]
    return replace(trace, engines=engines, devices=[each for each in trace.devices if each not in idle])


@dataclass(frozen=True)
class Chain:
    trace: Trace
    devices: Sequence[DeviceFigures]
    frames: int | None

    def engine(self, stage: str) -> Engine | None:
        """The one that handled most frames."""
        return next((each for each in self.trace.engines_of(stage) if each.frames), None)

    def api(self, stage: str) -> Api:
        """The one that did most of a stage's work."""
        if stage == COMPUTE:
            return APIS[self.gpus[0].api] if self.gpus else OPENCL
        return APIS[self.trace.engines_of(stage)[0].api]

    @property
    def gpus(self) -> list[DeviceFigures]:
        return [each for each in self.devices if each.type == "gpu" and each.kernels]

    def copied(self, stage: str) -> Transfers:
        """Downloads from the decoder, or uploads to the encoder."""
        return _total([_of(each.copied) for each in self.trace.engines_of(stage) if each.frames])

    def _in_cuda(self, stage: str) -> bool:
        """Whether that stage's frames are in the memory in which the kernels work."""
        with_cuda = self.api(COMPUTE) is CUDA and self.engine(stage)
        return bool(with_cuda and self.api(stage).advice.pixel_format == CUDA.advice.pixel_format)

    def _shared(self, stage: str) -> int:
        """A filter may take a second surface for each frame, to work in."""
        if self._in_cuda(stage):
            return max(self.trace.frames(stage) - int(self.copied(stage).count), 0)
        return sum(min(each.shared, each.frames) for each in self.trace.engines_of(stage))

    @property
    def uploads(self) -> Transfers:
        return _total([each.h2d for each in self.gpus])

    @property
    def downloads(self) -> Transfers:
        return _total([*(each.d2h for each in self.gpus), *(_of(each.computed) for each in self.trace.engines)])

    def can_share(self, stage: str) -> bool:
        """Whether the kernels could use that stage's frames where they are."""
        engine = self.engine(stage)
        shares = any(each.shares_surfaces for each in self.trace.computed_on(gpu=True))
        return self._in_cuda(stage) or bool(engine and engine.api == VAAPI.name and shares)

    @property
    def into_compute_by_host(self) -> bool:
        return bool(self.copied(DECODE).count and self.uploads.count)

    @property
    def out_of_compute_by_host(self) -> bool:
        return bool(self.downloads.count and self.copied(ENCODE).count)

    @property
    def transcodes_by_host(self) -> bool:
        """With no kernel in between."""
        return bool(
            self.copied(DECODE).count and self.copied(ENCODE).count and not any(each.kernels for each in self.devices)
        )

    @property
    def could_transcode_in_place(self) -> bool:
        formats = {APIS[each.api].advice.pixel_format for each in map(self.engine, (DECODE, ENCODE)) if each}
        return self.transcodes_by_host and len(formats) == 1

    @property
    def round_trips(self) -> int:
        """Between two stages, one for each frame."""
        decoded = min(self.trace.frames(DECODE), int(self.copied(DECODE).count))
        encoded = min(self.trace.frames(ENCODE), int(self.copied(ENCODE).count))
        between_stages = decoded * (self.into_compute_by_host or self.transcodes_by_host)
        between_stages += encoded * self.out_of_compute_by_host
        return between_stages + int(sum(each.round_trips.count for each in self.devices))

    @property
    def crossings(self) -> list[Crossing]:
        return [each for each in self._crossings() if each.count]

    def _crossings(self) -> Iterator[Crossing]:
        fetched, sent, in_place = self.copied(DECODE), self.copied(ENCODE), self.could_transcode_in_place
        skip_in = fetched.bytes * (self.into_compute_by_host and self.can_share(DECODE))
        skip_out = sent.bytes * (self.out_of_compute_by_host and self.can_share(ENCODE))
        trips = sum(each.round_trips.bytes for each in self.gpus)
        repeated = sum(each.repeated_uploads.bytes for each in self.gpus)
        shared_in, shared_out = self._shared(DECODE), self._shared(ENCODE)
        yield _crossing(DECODE, HOST, fetched, fetched.bytes if in_place else skip_in)
        yield Crossing(DECODE, COMPUTE, shared_in)
        yield _crossing(HOST, COMPUTE, self.uploads, skip_in + trips + repeated)
        yield _crossing(COMPUTE, HOST, self.downloads, skip_out + trips)
        yield Crossing(COMPUTE, ENCODE, shared_out)
        yield _crossing(HOST, ENCODE, sent, sent.bytes if in_place else skip_out)
        if not (sent.count or shared_out):
            yield Crossing(DECODE, ENCODE, min(self.trace.frames(DECODE), self.trace.frames(ENCODE)))

    @property
    def _may_copy_unseen(self) -> bool:
        return self.trace.has(BlindSpot.VA_UNSEEN_COPIES | BlindSpot.CUDA_UNSEEN_COPIES)

    @property
    def copies_per_frame(self) -> float | None:
        """All that went between the host and a GPU, measured in the frame that entered the chain."""
        crossed = sum(each.bytes for each in self.crossings)
        if not self.frames or not (self.gpus or self.engine(DECODE) or self.engine(ENCODE)):
            return None
        if not crossed:
            return None if self._may_copy_unseen else 0.0
        return round(crossed / self.frames / self._frame_bytes(self.frames), 2)

    def _frame_bytes(self, frames: int) -> float:
        decoder = self.engine(DECODE)
        picture = decoder.pixels * 3 / 2 if decoder else 0
        sent = self.uploads.bytes - sum(each.round_trips.bytes for each in self.gpus)
        # A table's first upload is no frame either.
        tables = [each.repeated_uploads for each in self.gpus if each.repeated_uploads.count]
        fresh = sent - sum(each.bytes * (1 + 1 / each.count) for each in tables)
        entering = (self.copied(DECODE).bytes, fresh, sent, self.downloads.bytes, self.copied(ENCODE).bytes)
        whole = [each / frames for each in entering if each / frames >= max(picture / 2, _LEAST_FRAME)]
        return whole[0] if whole else picture or max(*entering, 1) / frames

    def _label(self, place: str) -> str:
        if place == COMPUTE:
            names = (
                each.name if each.api == OPENCL.name else f"{APIS[each.api].title} on {each.name}" for each in self.gpus
            )
            return f"compute ({', '.join(names)})"
        engine = None if place == HOST else self.engine(place)
        return f"{place} ({APIS[engine.api].title})" if engine else place

    @property
    def way(self) -> str:
        """Such as "decode (NVDEC) -[3.1 MB, 0.40 ms]-> host", for one frame if their number is known."""
        line, place, share = "", "", self.frames or 1
        free = "copies not seen" if self._may_copy_unseen else "no copy"
        for each in self.crossings:
            if each.from_ != place:
                line += f"{'; ' if line else ''}{self._label(each.from_)}"
            cost = f"{size(each.bytes / share)}, {each.ms / share:.2f} ms" if each.bytes else free
            mostly_avoidable = ", avoidable" if each.avoidable_bytes * 2 > each.bytes else ""
            line += f" -[{cost}{mostly_avoidable}]-> {self._label(each.to)}"
            place = each.to
        return line and f"{'Each frame' if self.frames else 'In all'}: {line}"
