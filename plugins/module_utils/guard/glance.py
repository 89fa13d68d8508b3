"""The quick look that a healthy start gets: one probe for each stage, which does what the program will do.

It explains nothing. Where it does not plainly find all that is needed, the audit's full look decides.
"""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Any, Sequence

from ..child import jobs
from ..facts import supply
from ..judge import clients
from ..model import codec
from ..model.facts import DeviceFacts, Facts, NodeFacts, NvidiaFacts, PlanFacts, PlatformFacts
from ..model.need import Need
from ..model.snapshot import SOFTWARE, Listing
from ..observe import cuda, machine, probing, video
from ..observe.vantage import Vantage
from ..probe import tasks
from ..probe.launch import probe
from ..system import files
from ..vendors import registry


def gpus(place: Vantage, requested: Sequence[str], need: Need, timeout: float) -> list[str]:
    """The names of the GPUs that it gets, or none if anything is in doubt."""

    def look() -> dict[str, Any]:
        return {"facts": codec.dump(_facts(place, requested, need, timeout))}

    facts = codec.load(Facts, place.look(look, 6 * timeout)["facts"])
    stages = supply.assess(facts, need)
    is_plain = all(each.gpus and not (each.lacks or each.unseen) for each in stages)
    return list(dict.fromkeys(name for each in stages for name in each.gpus)) if is_plain else []


def _is_unsafe(library: str) -> bool:
    return os.geteuid() == 0 and bool(files.insecurity(library))


def _facts(place: Vantage, requested: Sequence[str], need: Need, timeout: float) -> Facts:
    listing = _listing(place, need, timeout) if need.opencl else Listing()
    abilities = video.abilities(place.environment, timeout, need.video_stages) if need.video_stages else []
    nvidia = NvidiaFacts(cuda_gpus=(cuda.gpus(place, timeout) or []) if need.asks_cuda else None)
    hardware = machine.as_seen(machine.observe())  # After the probes: NVIDIA's library makes the nodes that it misses.
    platforms = [
        PlatformFacts(
            "",
            [DeviceFacts(**vars(each), usable=True) for each in platform.devices if each.kernel == "passed"],
            runtime=registry.by_platform([platform]),
        )
        for platform in listing.platforms
    ]
    facts = Facts(
        "ok", platforms, [], [], plan=PlanFacts(requested), gpus=hardware.gpus, video=abilities, nvidia=nvidia
    )
    return replace(facts, nodes=[NodeFacts(each.path, each.gpu, each.access, "", "") for each in hardware.nodes])


def _listing(place: Vantage, need: Need, timeout: float) -> Listing:
    """Empty unless there is one loader, and a program that takes its first device gets a GPU."""
    host, environment = probing.targets(place), place.environment
    if not host.loader or any(each.names and each is not host.loader for each in host.loaders):
        return Listing()
    if _is_unsafe(host.loader.path) or (os.geteuid() == 0 and any(icd.fault == "insecure" for icd in host.icds)):
        return Listing()
    work = probe(tasks.first_gpus, environment, path=host.loader.path, count=need.gpus or 1, software=SOFTWARE)
    outcome = jobs.run(jobs.Job(work, timeout))
    seen = probing.listing(outcome, computing=True)
    chosen = (name for name in clients.CLIENTS if name in environment)
    is_diverted = any(clients.diversion(name, environment[name], seen.platforms) for name in chosen)
    is_plain = outcome.code == 0 and seen.devices and not seen.devices[0].is_on_cpu and not is_diverted
    return seen if is_plain else Listing()
