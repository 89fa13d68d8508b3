"""What sysfs says about a card's place that must be read, or acted on, while measuring."""

from __future__ import annotations

import os
import re
from contextlib import contextmanager, suppress
from typing import Iterator


def _attribute(address: str | None, name: str) -> str:
    with suppress(OSError), open(f"/sys/bus/pci/devices/{address}/{name}", errors="replace") as file:
        return file.read(4096).strip()
    return ""


def link(address: str | None) -> dict[str, str]:
    """Ask while copies are running: an idle GPU slows its link down."""
    return {"speed": _attribute(address, "current_link_speed"), "width": _attribute(address, "current_link_width")}


def among(cpu_list: str, allowed: set[int]) -> set[int]:
    """Those of the allowed CPUs that a list such as "0-15,32-47" names."""
    matches = [re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", part) for part in cpu_list.split(",")]
    spans = [range(int(match[1]), int(match[2] or match[1]) + 1) for match in matches if match]
    return {cpu for cpu in allowed if any(cpu in span for span in spans)}


@contextmanager
def nearby(address: str | None) -> Iterator[set[int]]:
    """Run on the CPUs of the card's NUMA node, so that memory touched meanwhile is placed there too."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, among(_attribute(address, "local_cpulist"), allowed) or allowed)
    try:
        yield os.sched_getaffinity(0)
    finally:
        os.sched_setaffinity(0, allowed)
