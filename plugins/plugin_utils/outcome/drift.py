"""What changed on a host since its last result, and what of that must not be forgotten."""

from __future__ import annotations

from dataclasses import replace
from operator import attrgetter
from typing import Iterator, Sequence

from ...module_utils.model.finding import ERROR, WARNING, Finding
from ...module_utils.model.snapshot import PCI_BUS
from ...module_utils.model.workload import PROCESS
from . import traits
from .host import Difference, HostOutcome
from .traits import SLOWER, Gpu, Traits, Watched

LOSSES = {"gpu_lost": ERROR, "link_slower": WARNING, "workload_left_gpu": WARNING}
"""These count towards the status, and stay until they are mended or accepted. Any other change shows once."""

_FIND_IT = (
    "Switch the host off and on; if `lspci` still lacks the card, check its seat and its power. "
    "If it was taken out on purpose, name HOST/drift in opencl_report_forget."
)


def _pairs(before: Sequence[Gpu], after: Sequence[Gpu]) -> Iterator[tuple[Gpu | None, Gpu | None]]:
    """By UUID, which follows a card to another slot; then by PCI address; then by name."""
    old, new = list(before), list(after)
    for key in map(attrgetter, ("uuid", "pci_address", "name")):
        for gpu in list(old):
            match = next((each for each in new if key(gpu) and key(each) == key(gpu)), None)
            if match:
                old.remove(gpu)
                new.remove(match)
                yield gpu, match
    yield from ((gpu, None) for gpu in old)
    yield from ((None, gpu) for gpu in new)


def _followed(before: Sequence[Gpu], after: Sequence[Gpu]) -> list[tuple[Gpu | None, Gpu | None]]:
    """When a card goes, the firmware may give its address to another."""
    pairs = list(_pairs(before, after))
    taken = {new.slot for old, new in pairs if old and new and old.slot and old.slot != new.slot}
    return [(replace(old, is_displaced=True) if old and old.slot in taken else old, new) for old, new in pairs]


def _is_narrower(old: Gpu, new: Gpu) -> bool:
    """Another model may well have fewer lanes."""
    if not (old.link and new.link and old.name == new.name):
        return False
    return new.link.speed * new.link.width < old.link.speed * old.link.width


def _slowed_to(old: Gpu, new: Gpu) -> float | None:
    """A run that measures nothing mends nothing."""
    rate = new.gb_per_s or old.slowed_to
    return rate if rate and old.gb_per_s and old.name == new.name and rate < SLOWER * old.gb_per_s else None


def _gpu_changes(old: Gpu, new: Gpu) -> Iterator[tuple[str, str]]:
    if old.name != new.name or (old.uuid and new.uuid and old.uuid != new.uuid):
        yield "gpu_replaced", f"{old} was replaced by another card, {new.name}."
    if old.driver != new.driver:
        yield "driver_moved", f"The driver of {new} went from {old.driver} to {new.driver}."
    if _is_narrower(old, new):
        yield "link_slower", f"The link of {new} went from {old.link} to {new.link}."
    elif rate := _slowed_to(old, new):
        yield "link_slower", f"Pinned uploads to {new} went from {old.gb_per_s:.1f} to {rate:.1f} GB/s."


def _compared(host: Traits) -> list[Watched]:
    """Jobs that nobody declared may come and go."""
    return [each for each in host.workloads if each.declared or each.kind != PROCESS]


def _workload_changes(before: Traits, after: Traits) -> Iterator[tuple[str, str]]:
    """A pause is no change."""
    earlier = {each.key: each.on_gpu for each in before.workloads}
    for each in (each for each in _compared(after) if not each.at_rest):
        if (earlier.get(each.key), each.on_gpu) == (True, False):
            yield "workload_left_gpu", f"The {each.kind} {each.name} was on the GPU, and no longer is."
        elif (earlier.get(each.key), each.on_gpu) == (False, True):
            yield "workload_reached_gpu", f"The {each.kind} {each.name} was not on the GPU, and now is."


def since(before: Traits | None, host: HostOutcome) -> list[Difference] | None:
    """None unless the host was looked at both times."""
    after = traits.of(host)
    if not (before and after):
        return None
    found: list[tuple[str, str]] = []
    untried = {gpu.pci_address for gpu in host.facts.untried_gpus} if host.facts else set()
    for old, new in _pairs(before.gpus, after.gpus):
        if old and new:
            found += _gpu_changes(old, new)
        elif new:
            found.append(("gpu_added", f"{new} is new."))
        elif old and old.pci_address not in untried:
            found.append(("gpu_lost", f"{old} no longer works, or is gone."))
    found += [
        ("runtime_added", f"The platform {name} is new.") for name in after.runtimes if name not in before.runtimes
    ]
    found += [
        ("runtime_removed", f"The platform {name} is gone.") for name in before.runtimes if name not in after.runtimes
    ]
    found += _workload_changes(before, after)
    return [Difference(kind, message) for kind, message in found]


def if_same_machine(last: Traits | None, now: Traits) -> Traits | None:
    """Unless a baseline says so, another machine of the same name has lost nothing."""
    return last if last and last.machine == now.machine else None


def vanished(last: Traits | None, host: HostOutcome) -> list[Finding]:
    """The cards that once worked and have left the bus: the one loss of which the host itself shows no sign."""
    now = traits.of(host)
    if not (now and host.facts and (before := if_same_machine(last, now))):
        return []
    if any(each.subject == PCI_BUS for each in host.facts.unchecked):
        return []
    fitted = {card.pci_address for card in host.facts.gpus}
    lost = (old for old, new in _followed(before.gpus, now.gpus) if old and not new)
    gone = {gpu.slot: gpu for gpu in lost if gpu.slot and (gpu.is_displaced or gpu.slot not in fitted)}
    return [
        Finding(slot, f"{gpu} worked in an earlier run, and has left the PCI bus.", (), _FIND_IT, ERROR, "gpu_lost")
        for slot, gpu in gone.items()
    ]


def _remembered_gpu(old: Gpu, new: Gpu) -> Gpu:
    """The rate follows only a clear gain: noise would raise it for good, and small losses would add up unseen."""
    if old.name != new.name:
        return new
    gained = SLOWER * (new.gb_per_s or 0) > (old.gb_per_s or 0)
    return replace(
        new,
        link=old.link if _is_narrower(old, new) or not new.link else new.link,
        gb_per_s=new.gb_per_s if gained else old.gb_per_s,
        slowed_to=_slowed_to(old, new),
    )


def remembered(before: Traits | None, now: Traits) -> Traits:
    """What the next run is compared with: the host as it is, and all that it has lost."""
    before = before or now
    gpus = (_remembered_gpu(old, new) if old and new else old or new for old, new in _followed(before.gpus, now.gpus))
    were_on_gpu = {each.key for each in before.workloads if each.on_gpu}
    workloads = [replace(each, on_gpu=True) if each.key in were_on_gpu else each for each in _compared(now)]
    return Traits(list(filter(None, gpus)), now.runtimes, workloads, now.machine)
