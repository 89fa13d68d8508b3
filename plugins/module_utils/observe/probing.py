"""Fill in what only loading can tell: each runtime alone, and each loader with all of them, side by side."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Iterator, Mapping

from ..child import jobs
from ..child.keeper import Work
from ..model.snapshot import UNKNOWN, Device, Failure, Listing, Loader, Machine, Platform, Runtime, Snapshot
from ..probe import tasks
from ..probe.launch import probe
from ..system import files
from ..vendors import registry
from . import distribution, loaders, machine, overrides, registrations, runtimes, video
from .vantage import Vantage

PROBE_TIMEOUT = 30


def _ending(outcome: jobs.Outcome) -> str:
    last_words = outcome.output.strip()[-400:]
    return f"the probe {outcome.ending}" + (f"; its last output: {last_words}" if last_words else "")


def listing(outcome: jobs.Outcome, computing: bool = False) -> Listing:
    """Read a probe's answer. If it ended while computing, the device that it had reached is to blame."""
    if outcome.get("failure"):
        return Listing(failure=Failure(**outcome.get("failure")))
    if outcome.get("platforms") is None:
        return Listing(failure=Failure("hung" if outcome.timed_out else "crashed", _ending(outcome)))
    interrupted = {"kernel": "failed", "kernel_error": _ending(outcome)}
    results = iter([*outcome.all("computed"), interrupted] if computing else [])
    return Listing(
        [
            Platform(**{**platform, "devices": [Device(**each, **next(results, {})) for each in platform["devices"]]})
            for platform in outcome.get("platforms")
        ]
    )


def _distrust(snapshot: Snapshot, loader: Loader) -> str | None:
    """Why root must not run this loader, which would load every registered library."""
    if os.geteuid() != 0:
        return None
    return files.insecurity(loader.path) or next((icd.detail for icd in snapshot.icds if icd.fault == "insecure"), None)


def _probed(runtime: Runtime, outcome: jobs.Outcome, computing: bool) -> Runtime:
    seen = listing(outcome, computing)
    vendor = registry.by_platform(seen.platforms) if runtime.vendor == UNKNOWN else runtime.vendor
    if vendor != UNKNOWN and seen.failure and seen.failure.detail.endswith("clIcdGetPlatformIDsKHR"):
        seen = Listing(failure=replace(seen.failure, kind="refused"))  # A runtime that cannot start may withhold it.
    return replace(runtime, listing=seen, vendor=vendor, said=outcome.output[-1500:])


def targets(vantage: Vantage) -> Snapshot:
    """The part of a survey that the probes need, or could change."""
    icds = registrations.observe(vantage.environment, vantage.linker)
    return Snapshot(
        system=distribution.observe(),
        machine=machine.as_seen(vantage.machine),
        loaders=loaders.observe(vantage.linker),
        icds=[replace(icd, vendor=runtimes.vendor_of(icd.entry, icd.library)) for icd in icds],
        runtimes=runtimes.observe(icds, vantage.linker),
    )


class Probes:
    """They start at once. With `compute` they also run a kernel on every device."""

    def __init__(
        self,
        snapshot: Snapshot,
        environment: Mapping[str, str],
        timeout: float,
        compute: bool,
        with_video: bool = False,
    ) -> None:
        self.environment, self.timeout, self.compute = environment, timeout, compute
        self._distrust = {loader.path: _distrust(snapshot, loader) for loader in snapshot.loaders}
        # A runtime that is not registered is only asked whether it has a GPU.
        self._computing = {runtime.library for runtime in snapshot.registered if compute}
        self._work = dict(self._work_for(snapshot))
        self._batch = jobs.Batch([jobs.Job(each, timeout) for each in self._work.values()])
        hardware = snapshot.machine if with_video else Machine()
        self.inquiry = video.Inquiry(hardware, environment, timeout, snapshot.video_expected)
        self._batch.add(self.inquiry.jobs)

    def _work_for(self, snapshot: Snapshot) -> Iterator[tuple[tuple[str, str], Work]]:
        environment = self.environment
        for runtime in snapshot.runtimes:
            if not runtime.listing.failure and (snapshot.registrations(runtime) or not registry.is_cpu(runtime.vendor)):
                path = runtime.library
                yield (
                    ("runtime", path),
                    probe(tasks.probe_runtime, environment, path=path, compute=path in self._computing),
                )
        for loader in (loader for loader in snapshot.loaders if not self._distrust[loader.path]):
            yield ("loader", loader.path), probe(tasks.probe_loader, environment, path=loader.path)
            if loader.on_linker_path and any(name in environment for name in overrides.VARIABLES):
                yield (
                    ("plain", loader.path),
                    probe(tasks.probe_loader, overrides.without(environment), path=loader.path),
                )

    def added_to(self, snapshot: Snapshot) -> Snapshot:
        """Waits for them. The snapshot may have gained more since they started."""
        ended = self._batch.outcomes()
        outcomes = dict(zip(self._work, ended))

        def with_view(loader: Loader) -> Loader:
            reason = self._distrust[loader.path]
            if reason:
                return replace(loader, listing=Listing(failure=Failure("insecure", reason)))
            outcome, plain = outcomes["loader", loader.path], outcomes.get(("plain", loader.path))
            return replace(
                loader,
                version=outcome.get("version") or loader.version,
                listing=listing(outcome),
                plain_listing=listing(plain) if plain else None,
            )

        probed = [
            _probed(each, outcomes["runtime", each.library], each.library in self._computing)
            if ("runtime", each.library) in outcomes
            else each
            for each in snapshot.runtimes
        ]
        vendors: dict[str | None, str] = {runtime.library: runtime.vendor for runtime in probed}
        return replace(
            snapshot,
            runtimes=probed,
            video=self.inquiry.read(ended[len(self._work) :]),
            loaders=[with_view(loader) for loader in snapshot.loaders],
            icds=[replace(icd, vendor=vendors.get(icd.library, icd.vendor)) for icd in snapshot.icds],
        )
