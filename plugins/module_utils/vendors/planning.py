"""From the vendors that the operator names to a host's plan."""

from __future__ import annotations

import difflib
from dataclasses import replace
from typing import Collection, Iterator, Sequence

from ..errors import Refusal
from ..model.plan import Plan
from ..model.snapshot import UNKNOWN, Gpu, Snapshot
from ..text import words
from .registry import VENDORS
from .spare import is_integrated, spare_gpus

AUTO, NONE = "auto", "none"
_VALID = f"Name one or more of {', '.join(VENDORS)}, {AUTO} to follow the PCI devices, or {NONE} for no OpenCL."


def parse(value: object) -> list[str]:
    names = list(dict.fromkeys(word.lower() for word in words(value)))
    if not names:
        raise Refusal(f"No vendor is planned: set opencl_vendors, as in `-e opencl_vendors=auto`. {_VALID}")
    for name in names:
        if name not in (*VENDORS, AUTO, NONE):
            guesses = difflib.get_close_matches(name, [*VENDORS, AUTO, NONE], n=1)
            raise Refusal(f"Unknown vendor {name!r}{f' (did you mean {guesses[0]}?)' if guesses else ''}. {_VALID}")
    if NONE in names and len(names) > 1:
        raise Refusal(f"{NONE} means that a host has no OpenCL, so it cannot stand beside other vendors.")
    return names


def of(names: Collection[str], auto: bool = False) -> Plan:
    known = [vendor for vendor in VENDORS.values() if vendor.name in names]
    return Plan([each.name for each in known if not each.cpu], [each.name for each in known if each.cpu], auto)


def resolve(requested: Sequence[str], snapshot: Snapshot) -> Plan:
    if NONE in requested:
        return Plan((), opencl=False)
    return of({*requested, *(_automatic(snapshot) if AUTO in requested else ())}, auto=AUTO in requested)


def for_video(snapshot: Snapshot) -> Plan:
    """Every GPU that is meant for work, and also a processor's graphics, which often do nothing but video."""
    spare = spare_gpus(snapshot)
    gpus = [gpu for gpu in snapshot.gpus if gpu not in spare or (is_integrated(gpu) and gpu.kernel_driver)]
    makers = {"mesa" if gpu.kernel_driver in ("nouveau", "radeon") else gpu.vendor for gpu in gpus}
    return replace(of(makers, auto=True), opencl=False)


def _automatic(snapshot: Snapshot) -> Iterator[str]:
    spare = spare_gpus(snapshot)
    for gpu in (gpu for gpu in snapshot.gpus if gpu not in spare):
        yield "mesa" if _left_to_mesa(gpu, snapshot) else gpu.vendor
    if not snapshot.gpus:
        # A system on a chip, or a sandbox, has a GPU and no PCI device for it.
        usable = (runtime for runtime in snapshot.runtimes if runtime.drives_hardware)
        yield from (each.vendor for each in usable if each.vendor in VENDORS and not VENDORS[each.vendor].cpu)


def _left_to_mesa(gpu: Gpu, snapshot: Snapshot) -> bool:
    """Mesa drives it, and its maker's runtime is not installed or cannot."""
    if gpu.vendor != UNKNOWN and snapshot.runtimes_of(gpu.vendor) and not VENDORS[gpu.vendor].misfit(gpu, snapshot):
        return False
    return any(each.vendor == "mesa" and any(map(gpu.could_be, each.listing.gpus)) for each in snapshot.registered)
