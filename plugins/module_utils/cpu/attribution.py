"""Put each library's time on each thread to a role. Pure."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from typing import Iterable, Iterator, NamedTuple, Sequence

from ..model.cpu import DRIVER
from ..model.proof import COMPUTE, DECODE, ENCODE
from . import ffmpeg, libraries
from .libraries import ASIDE, CODEC, CPU_RUNTIME, FFMPEG, FILTER, FRAMEWORK, SYSTEM
from .reading import GENERATED, KERNEL, UNSAMPLED, Reading, Spent, Thread

_MULTIPLE = 10
"""How much a framework may spend on a thread for each part that a driver does, and the kernel for each of a caller."""
_GENERATORS = (DRIVER, ASIDE, CPU_RUNTIME)


class Part(NamedTuple):
    thread: Thread
    library: str
    role: str
    """Never FFMPEG, which the program's arguments and threads settle."""
    cores: float


def _role(spent: Spent, reading: Reading) -> str:
    role = DRIVER if spent.library in reading.runtimes else libraries.role(spent.library)
    arguments, by_thread = reading.arguments.get(spent.thread.pid, ()), ffmpeg.thread_role(spent.thread.name)
    if spent.library == UNSAMPLED:  # A named thread may also be waiting in a driver, but not a decoder's helper.
        return DECODE if by_thread == DECODE and spent.thread.name.startswith("av:") else UNSAMPLED
    if role == FFMPEG and by_thread is None:  # Before version 6, nothing tells its filters from its codecs.
        return CODEC
    if (
        role == FFMPEG
        or (role == CODEC and by_thread in (DECODE, ENCODE, ASIDE))
        or (role, by_thread) == (FILTER, ASIDE)
    ):
        role = by_thread or role
    if role == FILTER:
        return FILTER if not ffmpeg.is_it(arguments) or ffmpeg.filters_on_cpu(arguments) else ASIDE
    return role


def _pool(thread: Thread) -> tuple[int, str]:
    """The threads of one pool differ in a number at most. A program's first thread is in none."""
    return thread.pid, re.sub(r"\d+", "", thread.name) if thread.tid != thread.pid else "/"


def _with_generated_code(parts: Sequence[Part]) -> Iterator[Part]:
    """No file tells whose it is. On a pool of threads that is mostly seen in a driver, say, it is the driver's."""
    company: dict[tuple[int, str], Counter[str]] = defaultdict(Counter)
    for part in parts:
        if part.library != GENERATED and part.role != SYSTEM:
            company[_pool(part.thread)][part.role] += round(part.cores * 1e6)
    for part in parts:
        role, _time = next(iter(company[_pool(part.thread)].most_common(1)), (COMPUTE, 0))
        adopted = part.library == GENERATED and part.thread.tid != part.thread.pid and role in _GENERATORS
        yield part._replace(role=role) if adopted else part


def _time_in(parts: Iterable[Part], role: str) -> float:
    return sum(part.cores for part in parts if part.role == role)


def _for_callers(parts: Sequence[Part]) -> Iterator[Part]:
    """Of one thread. A framework that feeds a driver is excused, and the system works for those who call it."""
    driver, framework = _time_in(parts, DRIVER), _time_in(parts, FRAMEWORK)
    excused = min(framework, _MULTIPLE * driver)
    callers = {part.role: _time_in(parts, part.role) for part in parts if part.role != SYSTEM} or {COMPUTE: 1}
    callers.update({DRIVER: driver + excused, FRAMEWORK: framework - excused})
    in_user_code = sum(part.cores for part in parts if part.library != KERNEL)
    for part in parts:
        shares = {part.role: 1.0}
        if part.role == FRAMEWORK:
            shares = {ASIDE: excused / framework, FRAMEWORK: 1 - excused / framework}
        elif part.role == SYSTEM:
            # Far more than its caller's own time is no work of the caller's: it reads, or maps memory, or ends.
            told = min(1, _MULTIPLE * in_user_code / part.cores) if part.library == KERNEL and not driver else 1
            shares = {SYSTEM: 1 - told, **{role: told * own / sum(callers.values()) for role, own in callers.items()}}
        yield from (part._replace(role=role, cores=part.cores * share) for role, share in shares.items() if share > 0)


def parts(reading: Reading) -> list[Part]:
    """What keeps the role FRAMEWORK here is more than feeding a driver explains."""
    spent = [each for each in reading.spent if each.seconds > 0]
    named = [Part(each.thread, each.library, _role(each, reading), each.seconds / reading.seconds) for each in spent]
    if reading.unsampled:
        return named
    stretches = defaultdict(list)
    for each, part in zip(spent, _with_generated_code(named)):
        stretches[each.thread, each.near_driver].append(part)
    return [part for own in stretches.values() for part in _for_callers(own)]
