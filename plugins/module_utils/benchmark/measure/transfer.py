"""The suite `transfer`: what each way of moving a buffer costs.

Each direction is verified alone. The device checks what went up, and makes what comes down, so two faults cannot
cancel out.

`pinned` is a CL_MEM_ALLOC_HOST_PTR buffer that stays mapped. `mapped` and `host_ptr` are CL_MEM_ALLOC_HOST_PTR and
CL_MEM_USE_HOST_PTR buffers that a kernel changes between rounds, so their upload includes that kernel's launch.
"""

from __future__ import annotations

from functools import partial
from time import perf_counter
from typing import Callable, Collection, Iterator

from .. import sizes
from . import budget, pattern, sysfs, timing
from .libraries import Bytes, cl
from .order import Order
from .rig import PAGE, Rig, Row, finish_together
from .timing import Timing

# Seconds: the length of a batch, and of all the batches. Floors judge the pinned rows, so those get the most.
_PACE = {"pinned": (0.003, 0.05), "pageable": (0.002, 0.01), "device": (0.001, 0.005)}
_TINY, _TINY_PINNED_PACE = 64 << 10, (0.003, 0.15)
"""Below this many bytes a copy is all the CPU's time, which takes longer to settle than the link's."""
_ROUNDS_DURATION = 0.004
_SMALL = 64
_QUICK = 64 * budget.MIB
"""A larger default size is there to find the link's peak. Its other rows would take a quarter of the whole run."""


def run(rig: Rig, order: Order, shared: Collection[str]) -> Iterator[Row]:
    """`shared` names the kinds of memory that are known to need no copy."""
    yield from _latencies(rig)
    for size in order.sizes:
        obstacle = rig.budget.obstacle(size, budget.COPY)
        if obstacle:
            yield "warnings", f"Left out: {obstacle}"
            continue
        yield from _copies(rig, size, "pinned")
        if order.sizes_are_named or size <= _QUICK:
            yield from _copies(rig, size, "pageable")
            for memory in ("mapped", "host_ptr"):
                yield from _mappings(rig, size, memory, moves=memory not in shared)
        yield _within_device(rig, size)


def link_under_load(rig: Rig, address: str | None) -> dict[str, str]:
    size = min(rig.budget.largest(budget.COPY), 4 * budget.MIB)
    with rig.buffer(size) as buffer, rig.host(size, "pinned") as data:
        upload = _upload(rig.queue, buffer, data)
        rig.repeat(upload)(16)
        in_flight = [upload() for _copy in range(16)]
        rig.queue.flush()
        state = sysfs.link(address)
        cl.wait_for_events(in_flight)
    return state


def _pace(memory: str, size: int) -> tuple[float, float]:
    return _TINY_PINNED_PACE if memory == "pinned" and size < _TINY else _PACE[memory]


def _row(direction: str, memory: str, size: int, took: Timing, verified: bool, moves: bool = True) -> Row:
    return "transfers", {
        "direction": direction,
        "memory": memory,
        "size": sizes.name(size),
        "bytes": size,
        **took.columns,
        "gb_per_s": timing.significant(size / took.seconds / 1e9) if moves else None,
        "verified": verified,
    }


def _upload(queue: cl.CommandQueue, buffer: cl.Buffer, data: Bytes) -> Callable[[], cl.Event]:
    return partial(cl.enqueue_copy, queue, buffer, data, is_blocking=False)


def _download(queue: cl.CommandQueue, buffer: cl.Buffer, data: Bytes) -> Callable[[], cl.Event]:
    return partial(cl.enqueue_copy, queue, data, buffer, is_blocking=False)


def _fill(rig: Rig, data: Bytes) -> int:
    seed = rig.new_seed()
    pattern.fill(data, seed)
    return seed


def _copies(rig: Rig, size: int, memory: str) -> Iterator[Row]:
    with rig.buffer(size) as buffer, rig.host(size, memory) as data:
        seed = _fill(rig, data)
        took = timing.batched(rig.repeat(_upload(rig.queue, buffer, data)), *_pace(memory, size))
        yield _row("h2d", memory, size, took, rig.holds(buffer, seed))
        seed = rig.generate(buffer)
        took = timing.batched(rig.repeat(_download(rig.queue, buffer, data)), *_pace(memory, size))
        yield _row("d2h", memory, size, took, pattern.matches(data, seed))
        if memory == "pinned":
            yield _both_ways(rig, buffer, data, seed)


def _both_ways(rig: Rig, source: cl.Buffer, outgoing: Bytes, outgoing_seed: int) -> Row:
    """Up on one queue and down on another. The figures are those of each way, not their sum."""
    size = source.size
    obstacle = rig.budget.obstacle(size, budget.BOTH_WAYS)
    if obstacle:
        return "warnings", f"Left out the copy both ways at once: {obstacle}"
    with rig.buffer(size) as target, rig.host(size, "pinned") as incoming:
        incoming_seed = rig.generate(source)
        second = rig.new_queue()
        up, down = _upload(rig.queue, target, outgoing), _download(second, source, incoming)

        def batch(count: int) -> object:
            events = [(up(), down()) for _repeat in range(count)]
            finish_together([rig.queue, second])
            return events

        took = timing.batched(batch, *_pace("pinned", size))
        verified = rig.holds(target, outgoing_seed) and pattern.matches(incoming, incoming_seed)
    return _row("both", "pinned", size, took, verified)


def _mappings(rig: Rig, size: int, memory: str, moves: bool) -> Iterator[Row]:
    """Hand a buffer over by mapping it. What the host does with it meanwhile is not timed."""
    with rig.buffer(size, memory) as buffer:
        touch = rig.toucher(buffer)

        def up() -> float:
            """Until a kernel has used the data, since a runtime may put the copy off until then."""
            started = perf_counter()
            with rig.mapping(buffer, "WRITE_INVALIDATE_REGION") as data:
                started += timing.clock(lambda: data[::PAGE].fill(0))
            touch()
            return perf_counter() - started

        def down() -> float:
            touch()  # Or the runtime would know that the host's copy is still good.
            started = perf_counter()
            with rig.mapping(buffer, "READ"):
                pass
            rig.queue.finish()
            return perf_counter() - started

        # The round that carries a whole pattern is also the warm-up.
        with rig.mapping(buffer, "WRITE_INVALIDATE_REGION") as data:
            seed = _fill(rig, data)
        verified = rig.holds(buffer, seed)
        yield _row("h2d", memory, size, timing.steady(up, _ROUNDS_DURATION), verified, moves)
        seed = rig.generate(buffer)
        with rig.mapping(buffer, "READ") as data:
            verified = pattern.matches(data, seed)
        yield _row("d2h", memory, size, timing.steady(down, _ROUNDS_DURATION), verified, moves)


def _within_device(rig: Rig, size: int) -> Row:
    with rig.buffer(size) as source, rig.buffer(size) as target:
        seed = rig.generate(source)
        copy = partial(cl.enqueue_copy, rig.queue, target, source, byte_count=size)
        took = timing.batched(rig.repeat(copy), *_PACE["device"])
        return _row("d2d", "device", size, took, rig.holds(target, seed))


def _latencies(rig: Rig) -> Iterator[Row]:
    """From the call until the host knows that it is done, with nothing else queued."""

    def row(operation: str, once: Callable[[], object], check: Callable[[], bool]) -> Row:
        took = timing.batched(lambda count: [once() for _repeat in range(count)], *_PACE["device"])
        return "latencies", {"operation": operation, **took.columns, "verified": check()}

    with rig.buffer(_SMALL) as buffer, rig.host(_SMALL, "pinned") as data:
        seed = _fill(rig, data)
        yield row("h2d", lambda: cl.enqueue_copy(rig.queue, buffer, data), lambda: rig.holds(buffer, seed))
        seed = rig.generate(buffer)
        yield row("d2h", lambda: cl.enqueue_copy(rig.queue, data, buffer), lambda: pattern.matches(data, seed))
        touch, launches = rig.toucher(buffer), [int(data[0])]

        def launch() -> None:
            touch()
            launches[0] += 1

        yield row("launch", launch, lambda: int(rig.read(buffer)[0]) == launches[0] % 256)
