"""The whole host into one snapshot."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Iterator, Mapping, Sequence

from ..model import versions
from ..model.snapshot import BORROWED, LOADER_NAMES, PCI_BUS, UNTRIED, Program, Runtime, Snapshot, Unchecked
from ..packages import databases
from ..probe.launch import interpreter
from ..vendors import registry
from . import development, drivers, nvenc, overrides, pci, probing, programs, set_elsewhere
from .linker import CACHE
from .probing import PROBE_TIMEOUT as PROBE_TIMEOUT
from .vantage import Vantage


def survey(vantage: Vantage) -> Snapshot:
    """All that can be known without loading a vendor's code."""
    return completed(probing.targets(vantage), vantage)


def completed(targets: Snapshot, vantage: Vantage, program_names: Sequence[str] = ()) -> Snapshot:
    """The rest of a survey, which may be made while the probes run."""
    environment, linker, database = vantage.environment, vantage.linker, databases.of(targets.system)
    examined = list(programs.observe(program_names, environment, linker))
    unchecked = [*vantage.unchecked, *(each for each in examined if isinstance(each, Unchecked))]
    if not linker.cache and os.path.exists(CACHE):
        unchecked.append(Unchecked("linker cache", f"{CACHE} lists nothing, so libraries may have been missed."))
    if vantage.machine.bus_error:
        unchecked.append(Unchecked(PCI_BUS, vantage.machine.bus_error))
    libraries = [*LOADER_NAMES, *(icd.entry for icd in targets.icds if icd.entry)]
    set_in = overrides.places(overrides.login_files(environment)) if vantage.set_in is None else vantage.set_in
    snapshot = replace(
        targets,
        observer=vantage.observer(),
        development=development.observe(environment),
        programs=[each for each in examined if isinstance(each, Program)],
        icds=set_elsewhere.with_other_users(targets.icds),
        overrides=overrides.observe(environment, linker, libraries, set_in),
        packages=database.known(),
        packages_by_hand=database.why_by_hand(),
        unchecked=unchecked,
    )
    return _with_owners(snapshot)


def unprobed(vantage: Vantage, because: str) -> Snapshot:
    """A survey that says of itself that no more is known."""
    seen = survey(vantage)
    reason = f"Only the files were read, and no runtime or video driver was tried, because {because}."
    return replace(seen, files_only=True, unchecked=[*seen.unchecked, Unchecked(UNTRIED, reason)])


def observe(environment: Mapping[str, str], timeout: float = PROBE_TIMEOUT, compute: bool = True) -> Snapshot:
    """This process's survey, and what the probes saw. With `compute` they also run a kernel on every device."""
    surveyed = survey(Vantage(environment))
    return probed(surveyed, probing.Probes(surveyed, environment, timeout, compute))


def _is_sick(runtime: Runtime, host: Snapshot) -> bool:
    """One that hangs would cost the time limit again. One without a device is sick only beside a GPU that it drives."""
    if runtime.failed in ("hung", "insecure", "not_an_icd") or runtime.listing.works:
        return False
    if runtime.listing.devices or runtime.failed == "crashed" or registry.is_cpu(runtime.vendor):
        return True
    vendor = registry.VENDORS.get(runtime.vendor)
    if not vendor or runtime.failed == "unloadable":
        return bool(vendor)
    rivals = host.runtimes_of(vendor.name) if vendor.pci_id else host.runtimes
    fitted = any(gpu.kernel_driver in vendor.kernel_drivers for gpu in host.gpus)
    return fitted and not any(each.listing.gpus for each in rivals)


def probed(surveyed: Snapshot, probes: probing.Probes) -> Snapshot:
    """With what the probes saw and, if they computed, why a runtime fails."""
    host = pci.complete_addresses(probes.added_to(surveyed))
    runtimes = [each for each in host.registered if probes.compute and _is_sick(each, host)]
    gpus = [gpu for gpu, seen in zip(host.gpus, host.video) if probes.inquiry.is_sick(gpu, seen)]
    if runtimes or gpus:
        from .diagnosis import patients

        host = patients.diagnosed(host, probes, runtimes, gpus)
    if probes.compute and host.programs:
        from .diagnosis import programs as own_libraries

        host = own_libraries.tried(host, probes)
    host = drivers.ask(host, probes.timeout) if probes.compute else host
    unchecked = [*surveyed.unchecked, *_unchecked(host)]
    return replace(host, unchecked=unchecked, nvenc_needs=nvenc.unmet(host, probes.environment))


def _unchecked(snapshot: Snapshot) -> Iterator[Unchecked]:
    probed = [(each.path, each.listing) for each in snapshot.loaders if each.on_linker_path]
    for subject, seen in (*probed, *((each.library, each.listing) for each in snapshot.registered)):
        if seen.failure and seen.failure.kind == "insecure":
            yield Unchecked(subject, f"Root does not load what others can change, and {seen.failure.detail}.")
    for device in (device for runtime in snapshot.registered for device in runtime.listing.devices):
        if device.kernel == "unchecked":
            yield Unchecked(device.label, "No kernel was run on it.")
    for program in (program for program in snapshot.programs if program.untried):
        reason = f"A runtime would get its {', '.join(program.untried)}, which root does not load. Look as its user."
        yield Unchecked(program.name, reason)
    for each in snapshot.video if snapshot.video_expected else ():
        if "untried" in (each.fault, each.encode_fault):
            yield Unchecked(f"video on {each.pci_address}", f"It could not be asked: {each.error}.")
    if snapshot.video_expected and snapshot.may_have_gpu_off_the_bus:
        yield Unchecked("video", "Only GPUs on the PCI bus are asked what they decode and encode. Prove a command.")
    if not interpreter():
        yield Unchecked(
            BORROWED,
            "No Python 3.8 can be started from there, so runtimes were loaded with those of the module.",
        )


def _packaged_loader(snapshot: Snapshot, owner: Mapping[str, str]) -> str | None:
    """The package is asked for its files only if none of the loaders that were found is its."""
    database = databases.of(snapshot.system)
    paths = [each.path for each in snapshot.loaders if owner.get(each.path) == database.loader]
    if not paths and snapshot.has_package(database.loader):
        listed = database.files_of([database.loader])
        paths = [os.path.realpath(path) for path in listed if os.path.basename(path) == LOADER_NAMES[0]]
    return next(filter(os.path.exists, paths), None)


def _with_owners(snapshot: Snapshot) -> Snapshot:
    paths = [loader.path for loader in snapshot.loaders] + [runtime.library for runtime in snapshot.runtimes]
    owner = databases.of(snapshot.system).owners([*paths, *(icd.file for icd in snapshot.icds if icd.file)])

    def version(path: str) -> str | None:
        package = snapshot.package(owner.get(path))
        return versions.upstream(package.version) if package else None

    return replace(
        snapshot,
        packaged_loader=_packaged_loader(snapshot, owner),
        loaders=[replace(each, package=owner.get(each.path), version=version(each.path)) for each in snapshot.loaders],
        runtimes=[
            replace(each, package=owner.get(each.library), version=each.version or version(each.library))
            for each in snapshot.runtimes
        ],
        icds=[replace(each, package=owner.get(each.file or each.library or "")) for each in snapshot.icds],
    )
