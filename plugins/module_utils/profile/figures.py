"""A traced device as the figures that opencl_profile returns."""

from __future__ import annotations

from ..model import profile
from ..model.profile import BoundaryFrame, DeviceFigures, DeviceFrame, RoundTrips, TimedTransfers, Transfers
from ..trace.record import Boundary, Device, Kernel, Tally

START, END = "(start)", "(end)"
_FASTEST_COPY = 20_000
"""Bytes in a nanosecond, well beyond any memory. Some runtimes' clocks claim more."""


def ms(ns: float) -> float:
    return round(ns / 1e6, 3)


def size(count: float) -> str:
    for unit, step in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= step:
            return f"{count / step:.1f} {unit}"
    return f"{count:.0f} bytes"


def round_trips(boundary: Boundary) -> Tally:
    """Uploads that return what was fetched.

    Changed data counts only on the way to a later stage. On the way back to an earlier one it is the next frame.
    """
    if not (boundary.source and boundary.target):
        return Tally()
    onward = boundary.target.order > boundary.source.order
    return boundary.unchanged + boundary.reworked if onward else boundary.unchanged


def device_ns(device: Device, kind: str) -> float | None:
    """The device's time for all transfers of a kind; None unless it timed them all, and believably."""
    moved, timed = device.moved[kind], device.timed[kind]
    complete = timed.count and timed.count == moved.count
    return timed.ns if complete and timed.ns * _FASTEST_COPY >= moved.bytes else None


def _transfers(tally: Tally) -> Transfers:
    return Transfers(tally.count, tally.bytes, ms(tally.ns))


def _trip_ns(device: Device, boundary: Boundary) -> float:
    """The round trips' share, by bytes, of the time spent copying each way."""
    returned, total = round_trips(boundary).bytes, 0.0
    for kind, here in (("h2d", boundary.h2d), ("d2h", boundary.d2h)):
        everywhere, on_device = device.moved[kind], device_ns(device, kind)
        if on_device is not None and everywhere.bytes:
            total += on_device * returned / everywhere.bytes
        elif here.bytes:
            total += here.ns * min(returned / here.bytes, 1)
    return total


def _for_one(frames: int, *traffic: Transfers) -> list[Transfers]:
    return [Transfers(*(round(value / frames, 3) for value in (each.count, each.bytes, each.ms))) for each in traffic]


def _boundary(device: Device, boundary: Boundary, frames: int | None) -> profile.Boundary:
    returned, up, down = round_trips(boundary), _transfers(boundary.h2d), _transfers(boundary.d2h)
    unchanged = min(boundary.unchanged.bytes, returned.bytes)
    trips = RoundTrips(returned.count, returned.bytes, ms(_trip_ns(device, boundary)), unchanged)
    per_frame = None
    if frames:
        h2d, d2h, back = _for_one(frames, up, down, trips)
        per_frame = BoundaryFrame(h2d, d2h, back, round(boundary.crossings / frames, 3))
    source, target = (
        boundary.source.name if boundary.source else START,
        boundary.target.name if boundary.target else END,
    )
    return profile.Boundary(source, target, device.name, boundary.crossings, up, down, trips, per_frame)


def _position(boundary: Boundary) -> tuple[float, float]:
    return boundary.source.order if boundary.source else 0, boundary.target.order if boundary.target else float("inf")


def _device_ms(timed: Tally, believable: bool) -> float | None:
    return ms(timed.ns) if timed.count and believable else None


def _kernel(kernel: Kernel, believable: bool) -> profile.Kernel:
    return profile.Kernel(kernel.name, kernel.launches, kernel.timed.count, _device_ms(kernel.timed, believable))


def _timed(device: Device, kind: str, believable: bool) -> TimedTransfers:
    moved, timed = device.moved[kind], device.timed[kind]
    return TimedTransfers(moved.count, moved.bytes, ms(moved.ns), timed.count, _device_ms(timed, believable))


def clock_is_believable(device: Device) -> bool:
    """No kernel or copy takes ten nanoseconds or less on average."""
    timed = sum((*device.timed.values(), *(kernel.timed for kernel in device.kernels)), Tally())
    return not timed.count or timed.ns > 10 * timed.count


def of_device(device: Device, frames: int | None) -> DeviceFigures:
    crossed = (each for each in device.boundaries if each.crossings or each.h2d.count or each.d2h.count)
    boundaries = [_boundary(device, each, frames) for each in sorted(crossed, key=_position)]
    believable = clock_is_believable(device)
    up, down, within = (_timed(device, kind, believable) for kind in ("h2d", "d2h", "d2d"))
    trips = RoundTrips(
        count=sum(each.round_trips.count for each in boundaries),
        bytes=sum(each.round_trips.bytes for each in boundaries),
        ms=round(sum(each.round_trips.ms for each in boundaries), 3),
        unchanged_bytes=sum(each.round_trips.unchanged_bytes for each in boundaries),
    )
    per_frame = None
    if frames:
        h2d, d2h, back = _for_one(frames, up, down, trips)
        per_frame = DeviceFrame(h2d, d2h, back, round(device.launches / frames, 3))
    return DeviceFigures(
        **vars(device.identity),
        api=device.api,
        unified_memory=device.unified_memory,
        kernels=device.launches,
        h2d=up,
        d2h=down,
        d2d=within,
        zero_copy=_transfers(device.moved["zero_copy"]),
        round_trips=trips,
        repeated_uploads=_transfers(device.repeated),
        by_kernel=[_kernel(each, believable) for each in device.kernels],
        boundaries=boundaries,
        per_frame=per_frame,
    )
