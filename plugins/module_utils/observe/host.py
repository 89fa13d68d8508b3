"""The whole host into one snapshot."""

from __future__ import annotations

from dataclasses import replace
from typing import Mapping, Sequence

from ..model import versions
from ..model.snapshot import LOADER_NAMES, Program, Snapshot, Unchecked
from ..packages import databases
from . import (
    development,
    distribution,
    loaders,
    machine,
    overrides,
    probing,
    programs,
    registrations,
    runtimes,
    setters,
)
from .linker import Linker
from .vantage import Vantage

PROBE_TIMEOUT = 30


def survey(vantage: Vantage, program_names: Sequence[str] = ()) -> Snapshot:
    """All that can be known without loading a vendor's code."""
    environment = vantage.environment
    linker = Linker.of(environment)
    examined = list(programs.observe(program_names, environment, linker))
    unchecked = [*vantage.unchecked, *(each for each in examined if isinstance(each, Unchecked))]
    if not linker.cache:
        unchecked.append(Unchecked("linker cache", "`ldconfig -p` listed nothing, so libraries may have been missed."))
    if vantage.machine.bus_error:
        unchecked.append(Unchecked("PCI bus", vantage.machine.bus_error))
    icds = setters.with_other_users(registrations.observe(environment, linker))
    system = distribution.observe()
    libraries = [*LOADER_NAMES, *(icd.entry for icd in icds if icd.entry)]
    set_in = overrides.places(overrides.login_files(environment)) if vantage.set_in is None else vantage.set_in
    snapshot = Snapshot(
        system=system,
        machine=machine.as_seen(vantage.machine),
        observer=vantage.observer(),
        development=development.observe(environment),
        programs=[each for each in examined if isinstance(each, Program)],
        loaders=loaders.observe(linker),
        icds=[replace(icd, vendor=runtimes.vendor_of(icd.entry, icd.library)) for icd in icds],
        runtimes=runtimes.observe(icds, linker),
        overrides=overrides.observe(environment, linker, libraries, set_in),
        packages=databases.of(system).known(),
        packages_by_hand=databases.of(system).why_by_hand(),
        unchecked=unchecked,
    )
    return _with_owners(snapshot)


def observe(environment: Mapping[str, str], timeout: float = PROBE_TIMEOUT, compute: bool = True) -> Snapshot:
    """This process's survey, and what the probes saw. With `compute` they also run a kernel on every device."""
    return probing.run(survey(Vantage(environment)), environment, timeout, compute)


def _with_owners(snapshot: Snapshot) -> Snapshot:
    paths = [loader.path for loader in snapshot.loaders] + [runtime.library for runtime in snapshot.runtimes]
    owner = databases.of(snapshot.system).owners([*paths, *(icd.file for icd in snapshot.icds if icd.file)])

    def version(path: str) -> str | None:
        package = snapshot.package(owner.get(path))
        return versions.upstream(package.version) if package else None

    return replace(
        snapshot,
        loaders=[replace(each, package=owner.get(each.path), version=version(each.path)) for each in snapshot.loaders],
        runtimes=[
            replace(each, package=owner.get(each.library), version=each.version or version(each.library))
            for each in snapshot.runtimes
        ],
        icds=[replace(each, package=owner.get(each.file or each.library or "")) for each in snapshot.icds],
    )
