"""The few things about a host that are compared: with its own past, and with its peers.

history.json holds them, so a field that is added needs a default.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Sequence

from ...module_utils.model.facts import DeviceFacts, Facts
from ...module_utils.model.workload import NOT_KNOWN, Workload
from .host import HostOutcome

SLOWER = 0.85
"""A bandwidth below this share of another is slower; runs on one machine differ by less."""


@dataclass(frozen=True)
class Link:
    """The best speed and the present width. The present speed drops at idle, and means nothing."""

    speed: float
    width: int

    def __str__(self) -> str:
        return f"{self.speed:g} GT/s x{self.width}"


@dataclass(frozen=True)
class Gpu:
    name: str
    uuid: str | None
    pci_address: str | None
    driver: str
    link: Link | None
    gb_per_s: float | None
    slowed_to: float | None = None
    """Only in what is remembered: the last rate, while that is a loss."""
    slot: str | None = None
    """Its card's address, if the PCI bus lists one."""
    is_displaced: bool = False
    """Only in what is remembered: it is lost, and another card has moved to its address."""

    def __str__(self) -> str:
        return f"{self.name} at {self.pci_address}" if self.pci_address else self.name


@dataclass(frozen=True)
class Watched:
    """A workload, or all those of one name."""

    kind: str
    name: str
    declared: bool
    on_gpu: bool | None
    """None where that was not seen."""
    at_rest: bool = False

    @property
    def key(self) -> str:
        return f"{self.kind}/{self.name}"


def watched(host: HostOutcome) -> list[Watched]:
    """Several processes may share a name. Then all must be on the GPU."""
    groups: dict[tuple[str, str], list[Workload]] = {}
    for workload in host.workloads:
        groups.setdefault((workload.kind, workload.name), []).append(workload)
    found = []
    for (kind, name), group in groups.items():
        seen = [each.is_on_gpu for each in group if each.state != NOT_KNOWN and not each.waits_for_job]
        on_gpu = False if False in seen else True if len(seen) == len(group) else None
        declared, at_rest = any(each.declared for each in group), all(each.at_rest for each in group)
        found.append(Watched(kind, name, declared, on_gpu, at_rest))
    return found


@dataclass(frozen=True)
class Traits:
    gpus: Sequence[Gpu]
    runtimes: Sequence[str]
    workloads: Sequence[Watched] = ()
    machine: str = ""


def _slot(device: DeviceFacts, facts: Facts) -> str | None:
    """A virtual function is no card: it comes and goes by a setting."""
    cards = [card.pci_address for card in facts.gpus if card.could_be(device) and not card.function_of]
    return cards[0] if len(cards) == 1 else None


def of(host: HostOutcome) -> Traits | None:
    """None for a host that was not looked at."""
    if not host.facts:
        return None
    rates = {(each.name, each.pci_address): each.pinned_upload for each in host.benchmark}
    gpus = [
        Gpu(
            name=gpu.name,
            uuid=gpu.uuid,
            pci_address=gpu.pci_address,
            driver=gpu.driver_version,
            link=Link(gpu.max_link_speed, gpu.link_width) if gpu.max_link_speed and gpu.link_width else None,
            gb_per_s=rates.get((gpu.name, gpu.pci_address)),
            slot=_slot(gpu, host.facts),
        )
        for gpu in host.gpus
    ]
    runtimes = sorted({platform.name for platform in host.facts.platforms})
    return Traits(gpus, runtimes, watched(host), host.facts.machine)
