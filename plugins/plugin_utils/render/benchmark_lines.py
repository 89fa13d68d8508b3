"""The result of a benchmark, in 80 columns. The result itself holds many more rows than a person wants."""

from __future__ import annotations

from itertools import groupby
from typing import Iterator, Sequence

from ...module_utils.benchmark import advice, sizes
from ...module_utils.model.benchmark import Measured, Row, Sharing, Transfer
from . import plot

_WAYS = {"h2d": "up", "d2h": "down", "both": "both ways at once", "d2d": "within the device", "launch": "launch"}
_FLAGS = {"mapped": "CL_MEM_ALLOC_HOST_PTR", "host_ptr": "CL_MEM_USE_HOST_PTR"}
_SLOW_KERNEL = 2


def describe(devices: Sequence[Measured]) -> Iterator[str]:
    for device in devices:
        yield f"Benchmark of {device.label}:"
        for section in (_frames, _transfers, _link, _pipeline, _latencies, _sharing, _compute, _verdict):
            yield from (f"    {line}" for line in section(device))
        yield from (f"WARNING: {warning}" for warning in device.warnings)


def _checked(rows: Sequence[Row]) -> str:
    return "" if all(row.verified for row in rows) else "  WRONG DATA"


def _verdict(device: Measured) -> Iterator[str]:
    rows = [*device.transfers, *device.latencies, *device.sharing, *device.compute, *device.pipeline]
    if rows:
        yield "Some data came back wrong." if _checked(rows) else "The data behind every figure was verified."


def _frames(device: Measured) -> Iterator[str]:
    costs = plot.frame_costs(device)
    for each in costs:
        yield f"A {each.name} frame, up and down: {each.pageable_ms:.2f} ms pageable, {each.pinned_ms:.2f} ms pinned"
    gain = max((each.gain or 0 for each in costs), default=0)
    if device.advice:
        yield f"Advice: {device.advice}"
    elif gain >= advice.WORTHWHILE:
        yield f"Advice: Copy frames through pinned memory (up to {gain:.1f} times as fast)."


def _cells(row: Transfer | None) -> str:
    rate = "" if not row else "no copy" if row.gb_per_s is None else f"{row.gb_per_s:.1f}"
    return f"{f'{row.ms:.3f}' if row else '':>9}{rate:>10}"


def _transfers(device: Measured) -> Iterator[str]:
    """Pinned copies at every size, everything at one size, and whatever went wrong."""
    counts = [row.bytes for row in device.transfers]
    detailed = sizes.typical(counts) or max(counts, default=0)
    lines: dict[tuple[str, str], dict[str, Transfer]] = {}
    for row in (row for row in device.transfers if row.direction in ("h2d", "d2h")):
        lines.setdefault((row.size, row.memory), {})[row.direction] = row
    yield from [f"{'Size':12}{'Memory':10}{'Up ms':>9}{'GB/s':>10}{'Down ms':>9}{'GB/s':>10}"] if lines else []
    for (size, memory), ways in lines.items():
        rows = list(ways.values())
        if rows[0].bytes == detailed or memory == "pinned" or _checked(rows):
            yield f"{size:12}{memory:10}{_cells(ways.get('h2d'))}{_cells(ways.get('d2h'))}{_checked(rows)}"
    for row in (row for row in device.transfers if row.direction not in ("h2d", "d2h")):
        if row.bytes == detailed or not row.verified:
            yield f"{row.size:12}{row.memory:10}{_cells(row)}  {_WAYS[row.direction]}{_checked([row])}"


def _link(device: Measured) -> Iterator[str]:
    shares = [(row.direction, row.link_share) for row in device.transfers if row.memory == "pinned"]
    best = {way: max((share or 0 for each, share in shares if each == way), default=0) for way in ("h2d", "d2h")}
    if all(best.values()):
        limit = device.link_limit_gb_per_s
        yield f"Link: at most {limit:.1f} GB/s; pinned copies reach {best['h2d']:.0%} up and {best['d2h']:.0%} down"


def _latencies(device: Measured) -> Iterator[str]:
    rows = device.latencies
    if rows:
        times = ", ".join(f"{_WAYS[row.operation]} {row.ms * 1e3:.1f} us" for row in rows)
        yield f"Latency: {times}{_checked(rows)}"


def _sharing(device: Measured) -> Iterator[str]:
    def answer(row: Sharing) -> str:
        slow = row.zero_copy and row.kernel_slowdown >= _SLOW_KERNEL
        caveat = f" (kernels {row.kernel_slowdown:.0f} times as slow)" if slow else ""
        return f"{'yes' if row.zero_copy else 'no'} with {_FLAGS[row.memory]}{caveat}"

    yield from (f"Zero copy: {answer(row)}{_checked([row])}" for row in device.sharing)


def _compute(device: Measured) -> Iterator[str]:
    for test, group in groupby(device.compute, lambda row: row.test):
        rows = list(group)
        best = max(rows, key=lambda row: row.rate)
        peak = f"{best.rate:,.1f} {best.unit} at vector width {best.width}"
        yield f"Peak {test.replace('_', ' ')}: {peak}{_checked(rows)}"


def _pipeline(device: Measured) -> Iterator[str]:
    rows = sorted(device.pipeline, key=lambda row: row.frames_per_s)
    yield from [f"{f'Three stages on {rows[0].frame}':31}{'Frames/s':>10}{'ms a boundary':>19}"] if rows else []
    for row in rows:
        yield f"{row.variant:31}{row.frames_per_s:10,.0f}{row.boundary_ms:19.3f}{_checked([row])}"
