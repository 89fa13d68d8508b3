"""Find the hosts that differ from the others with the same GPUs."""

from __future__ import annotations

import statistics
from collections import Counter
from typing import Iterator, Mapping

from .host import Difference
from .traits import SLOWER, Traits


def _minority(values: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Only a true majority is a norm."""
    usual, count = Counter(values.values()).most_common(1)[0]
    if 2 * count > len(values):
        yield from (
            (name, f"{value}, where {count} peers have {usual}") for name, value in values.items() if value != usual
        )


def _slow(group: Mapping[str, Traits]) -> Iterator[tuple[str, str]]:
    measured = {name: [gpu.gb_per_s for gpu in each.gpus if gpu.gb_per_s] for name, each in group.items()}
    rates = {name: min(own) for name, own in measured.items() if own}
    usual = statistics.median(rates.values()) if len(rates) > 2 else 0
    yield from (
        (name, f"{rate:.1f} GB/s, where peers reach {usual:.1f}")
        for name, rate in rates.items()
        if rate < SLOWER * usual
    )


def outliers(hosts: Mapping[str, Traits]) -> dict[str, list[Difference]]:
    groups: dict[frozenset[str], dict[str, Traits]] = {}
    for name, traits in hosts.items():
        if traits.gpus:
            groups.setdefault(frozenset(gpu.name for gpu in traits.gpus), {})[name] = traits
    found: dict[str, list[Difference]] = {}
    for group in groups.values():
        differences = {
            "driver": _minority(
                {name: ", ".join(sorted({gpu.driver for gpu in each.gpus})) for name, each in group.items()}
            ),
            "count": _minority({name: f"{len(each.gpus)} working" for name, each in group.items()}),
            "runtime": _minority({name: ", ".join(each.runtimes) for name, each in group.items()}),
            "bandwidth": _slow(group),
        }
        for kind, odd in differences.items():
            for name, message in odd:
                found.setdefault(name, []).append(Difference(kind, message))
    return found
