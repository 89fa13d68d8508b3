"""The counters that i915, xe, amdgpu and other DRM drivers keep for each client, from /proc/PID/fdinfo.

The format is that of the kernel's Documentation/gpu/drm-usage-stats.rst.
"""

from __future__ import annotations

import re
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Iterator, Mapping

from ...model.workload import COMPUTE, DECODE, ENCODE
from ...system import files, proc
from ...vendors import amd
from .. import pci
from .scan import Process
from .use import Use

_BOTH = (DECODE, ENCODE)
_STAGES = {
    **dict.fromkeys(("video", "vcs"), _BOTH),
    **dict.fromkeys(("dec", "jpeg"), (DECODE,)),
    **dict.fromkeys(("enc", "enc_1"), (ENCODE,)),
    **dict.fromkeys(("copy", "bcs", "dma", "video-enhance", "vecs", "vpe", "other"), ()),
}
"""Any other engine computes."""
_COUNTER = re.compile(r"drm-(engine-capacity|engine|cycles|total-cycles)-(\S+)")
_TIMING_A_CLOCK = 0.05
"""Seconds."""


@dataclass(frozen=True)
class Client:
    driver: str
    address: str
    number: str
    busy: Mapping[str, int]
    """Nanoseconds, or cycles for an engine that has a clock."""
    clocks: Mapping[str, int]
    capacities: Mapping[str, int]
    read_at: float = 0.0


def parse(text: str) -> Client:
    pairs = (line.partition(":") for line in text.split("\n"))
    values = {key: value.split()[0] for key, _colon, value in pairs if value.split()}
    counters: dict[str, dict[str, int]] = {kind: {} for kind in ("engine", "engine-capacity", "cycles", "total-cycles")}
    for key, value in values.items():
        counter = _COUNTER.fullmatch(key)
        if counter and re.fullmatch("[0-9]{1,20}", value):
            counters[counter[1]][counter[2]] = int(value)
    clocks = {name: ticks for name, ticks in counters["total-cycles"].items() if name in counters["cycles"]}
    return Client(
        driver=values.get("drm-driver", ""),
        address=values.get("drm-pdev", values.get("pdev", "")),
        number=values.get("drm-client-id", ""),
        busy={**counters["engine"], **{name: counters["cycles"][name] for name in clocks}},
        clocks=clocks,
        capacities=counters["engine-capacity"],
    )


def clients(process: Process) -> dict[str, Client]:
    """Each once, though descriptors get duplicated. NVIDIA's driver keeps no counters here."""
    found = {}
    for number in (number for number, path in process.devices.items() if path.startswith("/dev/dri/")):
        with suppress(OSError):
            client = parse(proc.read(process.pid, f"fdinfo/{number}").decode(errors="replace"))
            if not client.driver.startswith("nvidia"):
                found[f"{client.driver} {client.address} {client.number}"] = replace(client, read_at=time.monotonic())
    return found


def uses(process: Process, before: Mapping[str, Client], seconds: float) -> Iterator[Use]:
    """A client that was opened since the first reading has done all its work in these seconds.

    Where it counts cycles, the rate of the GPU's clock is not told, and a further reading measures it.
    """
    first = after = clients(process)
    if any(client.clocks for key, client in first.items() if key not in before):
        time.sleep(_TIMING_A_CLOCK)
        after = {key: client for key, client in clients(process).items() if key in first}
    for key, client in after.items():
        longer = seconds + client.read_at - first[key].read_at
        yield use(key, before.get(key) or _unopened(first[key], client, longer), client, longer)


def _unopened(first: Client, later: Client, seconds: float) -> Client:
    """What it would have shown so many seconds before the later reading."""
    scale = seconds / max(later.read_at - first.read_at, 1e-9)
    clocks = {name: round(now - (now - first.clocks.get(name, 0)) * scale) for name, now in later.clocks.items()}
    return replace(later, busy={}, clocks=clocks)


def _decodes_as_encoder(client: Client) -> bool:
    """From VCN 4, AMD's one video engine is counted as the encoder. The kernel calls that block UVD."""
    if client.driver != "amdgpu" or "dec" in client.busy:
        return False
    folder = f"{pci.DEVICES}/{client.address}"
    version = pci.leading_number(files.read_text(f"{folder}/ip_discovery/die/0/UVD/0/major"))
    return version >= 4 if version else amd.has_one_video_engine(files.read_text(f"{folder}/device")[len("0x") :])


def use(key: str, before: Client, after: Client, seconds: float) -> Use:
    driver = after.driver or "The GPU's driver"
    if not any(after.busy.values()):
        counts = after.busy or (after.driver == "amdgpu" and after.number)  # amdgpu leaves out unused engines.
        why = "has counted no work of it yet" if counts else "keeps no counters for it on this kernel"
        doubt = f"It has a GPU open, which listing devices also does, and {driver} {why}."
        return Use(key, ever=() if counts else None, doubt=doubt)
    stages = {**_STAGES, "enc": _BOTH} if "enc" in after.busy and _decodes_as_encoder(after) else _STAGES
    load, shared, worked = dict.fromkeys((COMPUTE, *_BOTH), 0.0), False, False
    used: set[str] = set()
    for engine, busy in after.busy.items():
        grown = max(busy - before.busy.get(engine, 0), 0)  # A counter may dip.
        span = after.clocks[engine] - before.clocks.get(engine, 0) if engine in after.clocks else seconds * 1e9
        percent = 100 * grown / max(span, 1) / max(after.capacities.get(engine, 1), 1)
        own = stages.get(engine, (COMPUTE,))
        for stage in own:
            load[stage] = max(load[stage], percent)
        used.update(own if busy else ())
        shared, worked = shared or (own == _BOTH and busy > 0), worked or grown > 0
    return Use(key, f"{driver}'s counters", after.address, load, worked, ever=used, one_video_engine=shared)
