"""Read a record. The traced command could write to it, so nothing in it is taken on trust."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, fields
from typing import Mapping, Sequence

from ..apis import programs, registry
from ..apis.base import Api
from ..apis.cuda import CUDA
from ..apis.nvdec import NVDEC
from ..apis.nvenc import NVENC
from ..apis.opencl import OPENCL
from ..apis.vaapi import VAAPI
from ..model import proof
from ..model.snapshot import is_software_gpu
from ..probe import describe
from . import layout
from .layout import NO_ROW, BlindSpot

_TYPES_ASKED = {"default": 1, "cpu": 2, "gpu": 4, "accelerator": 8, "custom": 16}
_ANY_TYPE = 0xFFFFFFFF
_NEGATIVE = 1 << 63


@dataclass(frozen=True)
class Tally:
    count: int = 0
    bytes: int = 0
    ns: int = 0

    def __add__(self, other: Tally) -> Tally:
        return Tally(self.count + other.count, self.bytes + other.bytes, self.ns + other.ns)


@dataclass(frozen=True)
class Kernel:
    name: str
    order: int
    """Smaller for a kernel that was first launched earlier."""
    launches: int
    timed: Tally


@dataclass(frozen=True)
class Boundary:
    source: Kernel | None
    """None at the start of a process, as `target` is at its end."""
    target: Kernel | None
    crossings: int
    h2d: Tally
    d2h: Tally
    unchanged: Tally
    reworked: Tally


@dataclass(frozen=True)
class Misaligned:
    bytes: int = 0
    alignment: int = 0
    """The largest power of two that divides all of those addresses."""


@dataclass(frozen=True)
class Device:
    name: str
    type: str
    platform: str = ""
    pci_address: str | None = None
    library: str = ""
    unified_memory: bool = False
    shares_surfaces: bool = False
    """Whether it can take a VA-API surface without a copy."""
    queues: int = 0
    launches: int = 0
    work_items: int = 0
    moved: Mapping[str, Tally] = field(default_factory=dict)
    """By the host's clock."""
    timed: Mapping[str, Tally] = field(default_factory=dict)
    """By the device's clock."""
    repeated: Tally = Tally()
    misaligned: Mapping[str, Misaligned] = field(default_factory=dict)
    kernels: Sequence[Kernel] = ()
    boundaries: Sequence[Boundary] = ()
    api: str = OPENCL.name
    software: bool = False
    """It calls itself a GPU. Its `type` is the true one, cpu."""

    @property
    def identity(self) -> proof.Device:
        return proof.Device(self.name, self.type, self.platform, self.pci_address)


@dataclass(frozen=True)
class Engine:
    """One video API, for decoding or for encoding."""

    stage: str
    api: str
    library: str = ""
    hooked: bool = False
    asked: int = 0
    refused: int = 0
    frames: int = 0
    failed: int = 0
    pixels: int = 0
    copied: Tally = Tally()
    """Downloads for a decoder, and uploads for an encoder."""
    shared: int = 0
    """Surfaces that OpenCL took from a decoder, or filled for an encoder."""
    computed: Tally = Tally()
    """Downloads of what OpenCL had written."""


@dataclass(frozen=True)
class CudaUse:
    """What the command itself, and not another driver on its behalf, wanted of CUDA's driver."""

    sought: int = 0
    """How often its library was looked for."""
    hooked: int = 0
    asked: int = 0
    """Calls that start it, or count its devices."""
    asked_by_runtime: int = 0
    refused: int = 0
    """Calls that a decoy turned down."""
    error: int = 0
    """Why it failed to start."""


@dataclass(frozen=True)
class Span:
    activity: str
    name: str
    device: Device
    bytes: int
    process: int
    thread: int
    start: int
    ns: int
    device_start: int
    device_ns: int


@dataclass(frozen=True)
class Trace:
    processes: int = 0
    """How often the tracer was loaded."""
    runtimes: int = 0
    blind_spots: int = 0
    device_queries: int = 0
    asked_for: Sequence[str] = ()
    devices: Sequence[Device] = ()
    """All that the command was offered, busiest first."""
    spans: Sequence[Span] = ()
    spans_dropped: int = 0
    ffmpegs: int = 0
    hwaccel_unserved: int = 0
    """The FFmpeg processes that were given -hwaccel, and decoded no frame on a GPU."""
    engines: Sequence[Engine] = ()
    hwaccel_asked: int = 0
    cuda: CudaUse = CudaUse()
    apis: Sequence[str] = ()
    """The names of those of which a driver for a GPU was loaded."""
    programs: Sequence[str] = ()
    """The names of the known programs that it has run or loaded."""
    software_codecs: Sequence[str] = ()
    """The video stages for which it has loaded code that works on the CPU."""

    def has(self, spot: BlindSpot) -> bool:
        return bool(self.blind_spots & spot)

    def computed_on(self, *, gpu: bool) -> list[Device]:
        return [each for each in self.devices if each.launches and (each.type == "gpu") == gpu]

    def launches(self, *, gpu: bool) -> int:
        return sum(each.launches for each in self.computed_on(gpu=gpu))

    @property
    def gpu_share(self) -> float | None:
        """The lower of the GPUs' shares of the launches and of the work items. None without a launch."""
        on_gpu, elsewhere = self.computed_on(gpu=True), self.computed_on(gpu=False)
        counts = [
            (sum(getattr(each, measure) for each in on_gpu), sum(getattr(each, measure) for each in elsewhere))
            for measure in ("launches", "work_items")
        ]
        return min((here / (here + there) for here, there in counts if here + there), default=None)

    @property
    def cuda_for_video(self) -> bool:
        """Whether the command may have wanted CUDA for the sake of NVDEC or NVENC."""
        return bool(self.hwaccel_asked or {NVDEC.name, NVENC.name}.intersection(self.apis))

    @property
    def asked_cuda(self) -> bool:
        """Whether it made to compute through CUDA, with or without success."""
        in_vain = self.cuda.sought and CUDA.name not in self.apis
        launched = any(each.launches for each in self.devices if each.api == CUDA.name)
        return launched or bool((self.cuda.asked or in_vain) and not self.cuda_for_video)

    def untraced(self, stage: str) -> list[Api]:
        """The APIs through which it may have done this stage on a GPU, unseen."""
        return [api for api in map(registry.APIS.__getitem__, self.apis) if not api.traced and stage in api.stages]

    def engines_of(self, stage: str) -> list[Engine]:
        """The busiest first."""
        return sorted((each for each in self.engines if each.stage == stage), key=lambda each: -each.frames)

    def frames(self, stage: str) -> int:
        return sum(each.frames for each in self.engines_of(stage))

    def wanted(self, stage: str) -> bool:
        """Whether the command made to use a GPU for this video stage, with or without success."""
        if any(each.asked or each.frames for each in self.engines_of(stage)):
            return True
        # libavcodec starts the driver, and then asks it nothing about a stream that no GPU decodes.
        started = any(each.hooked for each in self.engines if each.api == VAAPI.name)
        for_nothing = started and not self.ffmpegs and not any(each.asked for each in self.engines)
        return stage == proof.DECODE and bool(self.hwaccel_unserved or for_nothing)


def read(data: bytes) -> Trace:
    """A record of the wrong size reads as one that the tracer never touched."""
    if len(data) != layout.SIZE:
        return Trace()
    raw = layout.Record.from_buffer_copy(data)
    kernels = {row: _kernel(each) for row, each in enumerate(raw.kernels) if each.key}
    devices = {row: _device(raw, row, kernels) for row, each in enumerate(raw.devices) if each.key}
    asked = [name for name, bit in _TYPES_ASKED.items() if raw.types_asked & bit]
    unattributed = raw.devices[NO_ROW].launches
    loaded = [*(_text(each.name) for each in raw.libraries if each.key), *([programs.FFMPEG.name] * bool(raw.ffmpegs))]
    return Trace(
        processes=raw.processes,
        runtimes=raw.runtimes,
        blind_spots=raw.blind_spots | (BlindSpot.RUNTIME_NOT_HOOKED.value if unattributed else 0),
        device_queries=raw.device_queries,
        asked_for=["all"] if raw.types_asked & _ANY_TYPE == _ANY_TYPE else asked,
        devices=sorted(devices.values(), key=lambda each: (-each.launches, each.name)),
        spans=[
            _span(each, devices[each.device], kernels.get(each.kernel))
            for each in raw.spans[: min(raw.spans_wanted, layout.SPANS)]
            if each.device in devices and each.activity < len(layout.ACTIVITIES) and each.start
        ],
        spans_dropped=max(raw.spans_wanted - layout.SPANS, 0),
        ffmpegs=raw.ffmpegs,
        hwaccel_unserved=max(raw.hwaccel_asked - raw.hwaccel_served, 0),
        engines=[_engine(each, *kind) for each, kind in zip(raw.engines, registry.ENGINES)],
        hwaccel_asked=raw.hwaccel_asked,
        cuda=CudaUse(**{each.name: getattr(raw.cuda, each.name) for each in fields(CudaUse)}),
        apis=[api.name for api in registry.loaded_for_gpu(loaded)],
        programs=programs.among(loaded),
        software_codecs=programs.software_codecs(loaded),
    )


def _text(raw: bytes) -> str:
    return raw.decode(errors="replace").strip()


def _tally(raw: layout.Tally) -> Tally:
    """A process that is killed while it moves a sum from one boundary to another can leave less than nothing."""
    return Tally(*(0 if number >= _NEGATIVE else number for number in (raw.count, raw.bytes, raw.ns)))


def _engine(raw: layout.Engine, stage: str, api: str) -> Engine:
    counts = {name: getattr(raw, name) for name in ("asked", "refused", "frames", "failed", "pixels", "shared")}
    copied, computed = _tally(raw.copied), _tally(raw.computed)
    return Engine(stage, api, os.fsdecode(raw.library), bool(raw.hooked), copied=copied, computed=computed, **counts)


def _kernel(raw: layout.Kernel) -> Kernel:
    return Kernel(_text(raw.name), raw.order, raw.launches, Tally(raw.timed.count, ns=raw.timed.ns))


def _device(record: layout.Record, row: int, kernels: Mapping[int, Kernel]) -> Device:
    raw = record.devices[row]
    bus_info = bytes(raw.bus_info)
    own = [kernel for index, kernel in kernels.items() if record.kernels[index].device == row]
    software = is_software_gpu(_text(raw.name), describe.device_type(raw.type))
    return Device(
        api=registry.COMPUTING[raw.api % len(registry.COMPUTING)],
        name=_text(raw.name),
        type="cpu" if software else describe.device_type(raw.type),
        software=software,
        platform=_text(raw.platform),
        pci_address=describe.pci_address(bus_info if any(bus_info) else b"", bytes(raw.amd_topology)),
        library=os.fsdecode(raw.library),
        unified_memory=bool(raw.unified_memory),
        shares_surfaces=bool(raw.shares_surfaces),
        queues=raw.queues,
        launches=raw.launches,
        work_items=raw.work_items,
        repeated=_tally(raw.repeated),
        misaligned={
            name: Misaligned(each.bytes, each.low_bits & -each.low_bits)
            for name, each in zip(layout.TRANSFERS, raw.misaligned)
        },
        moved=dict(zip(layout.TRANSFERS, map(_tally, raw.moved))),
        timed={name: Tally(each.count, ns=each.ns) for name, each in zip(layout.TRANSFERS, raw.timed)},
        kernels=sorted(own, key=lambda kernel: kernel.order),
        boundaries=[_boundary(each, kernels) for each in record.boundaries if each.key and each.device == row],
    )


def _boundary(raw: layout.Boundary, kernels: Mapping[int, Kernel]) -> Boundary:
    traffic = map(_tally, (raw.h2d, raw.d2h, raw.unchanged, raw.reworked))
    return Boundary(kernels.get(raw.source), kernels.get(raw.target), raw.crossings, *traffic)


def _span(raw: layout.Span, device: Device, kernel: Kernel | None) -> Span:
    activity = layout.ACTIVITIES[raw.activity]
    numbers = (raw.bytes, raw.process, raw.thread, raw.start, raw.ns, raw.device_start, raw.device_ns)
    return Span(activity, kernel.name if kernel else activity, device, *numbers)
