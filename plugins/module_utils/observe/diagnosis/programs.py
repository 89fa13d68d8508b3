"""Try what a program brings along: its own loader, and its own copies of the libraries that a runtime uses."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from typing import Sequence

from ...child import jobs
from ...model.diagnosis import Explanation
from ...model.snapshot import Program, Runtime, Snapshot
from ...probe import tasks
from ...probe.launch import probe
from ...system import files
from .. import probing
from . import patients
from .experiments import Bench, Change


def _listed(program: Program, host: Snapshot, probes: probing.Probes) -> Program:
    """With what its own loader lists. Root does not try one that others can change, or whose runtimes they can."""
    used = [demand.loader for demand in program.demands if demand.loader] or program.private_loaders
    own = [path for path in used if all(path != loader.path for loader in host.loaders)]
    unsafe = any(icd.fault == "insecure" for icd in (*host.icds, *program.private_icds))
    if not own or (os.geteuid() == 0 and (unsafe or files.insecurity(own[0]))):
        return program
    outcome = jobs.run(jobs.Job(probe(tasks.probe_loader, probes.environment, path=own[0]), probes.timeout))
    return replace(program, listing=probing.listing(outcome))


def _beside(program: Program, runtimes: Sequence[Runtime], host: Snapshot, probes: probing.Probes) -> Program:
    """Whether a library that the program brings breaks a runtime that uses one of the same name."""
    for runtime in runtimes if program.own_libraries else ():
        bench = Bench(patients.of_runtime(runtime, host, probes.timeout), probes.environment)
        needed = bench.traced()[0].found
        paths = [path for name, path in program.own_libraries.items() if name in needed]
        paths = [path for path in paths if not re.search(r"[\s:]", path)]  # LD_PRELOAD splits at these.
        if os.geteuid() == 0 and any(map(files.insecurity, paths)):
            return replace(program, untried=paths)
        outcomes = jobs.run_all([bench.job([Change("", (), variables={"LD_PRELOAD": path})]) for path in paths])
        listings = (probing.listing(outcome, True) for outcome in outcomes)
        broken = {path: listing.symptom for path, listing in zip(paths, listings) if not listing.works}
        if broken:
            return replace(program, breaks=Explanation("shadowed", [runtime.library, *broken.values()], list(broken)))
    return program


def tried(host: Snapshot, probes: probing.Probes) -> Snapshot:
    healthy = [each for each in host.registered if each.listing.gpus and each.listing.works]
    programs = (_beside(_listed(each, host, probes), healthy, host, probes) for each in host.programs)
    return replace(host, programs=list(programs)) if healthy else host
