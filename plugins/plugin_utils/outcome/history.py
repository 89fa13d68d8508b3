"""The last result of each kind of check on each host, so that an alert clears only when its cause is gone.

A run replaces only what it has checked again. This is history.json, so a field that is added needs a default.
"""

from __future__ import annotations

import fnmatch
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Iterator, Mapping, Sequence

from . import drift, traits, troubles
from .fleet import Fleet
from .host import ERROR, NOT_CHECKED, OK, STATUSES, UNREACHABLE, WARNING, HostOutcome
from .traits import Traits

FORMAT, VERSION = "gpuhost.opencl.history", 1


@dataclass(frozen=True)
class Check:
    time: int
    status: str


@dataclass(frozen=True)
class Counted:
    code: str
    severity: str
    waived: bool


@dataclass(frozen=True)
class Audit(Check):
    gpus_fitted: int
    gpus_working: int
    findings: Sequence[Counted]
    misplaced_cores: float | None = None


@dataclass(frozen=True)
class Proved(Check):
    failed: int


@dataclass(frozen=True)
class Running(Check):
    on_gpu: bool
    declared: bool
    cores: Mapping[str, float] = field(default_factory=dict)
    """By stage. Empty if they were not measured."""
    misplaced_cores: float = 0.0


@dataclass(frozen=True)
class Rate:
    device: str
    model: str
    bytes_per_second: int


@dataclass(frozen=True)
class Benchmark(Check):
    rates: Sequence[Rate]


@dataclass(frozen=True)
class Drift(Check):
    changes: int


@dataclass(frozen=True)
class Blamed:
    """One of the report's causes, and the check that found it."""

    check: str
    id: str
    code: str
    severity: str


@dataclass(frozen=True)
class HostHistory:
    run: Check | None = None
    """Whether the last run reached the host, and got to its end."""
    audit: Audit | None = None
    proofs: Mapping[str, Proved] = field(default_factory=dict)
    workloads: Mapping[str, Running] = field(default_factory=dict)
    """By KIND/NAME."""
    benchmark: Benchmark | None = None
    drift: Drift | None = None
    causes: Sequence[Blamed] = ()

    @property
    def checks(self) -> dict[str, Check]:
        kinds = {"run": self.run, "audit": self.audit, "benchmark": self.benchmark, "drift": self.drift}
        proofs = {f"proof/{name}": each for name, each in self.proofs.items()}
        workloads = {f"workload/{key}": each for key, each in self.workloads.items()}
        return {kind: check for kind, check in {**kinds, **proofs, **workloads}.items() if check}

    @property
    def status(self) -> str:
        statuses = [*(check.status for check in self.checks.values()), OK if self.audit else NOT_CHECKED]
        return UNREACHABLE if UNREACHABLE in statuses else min(statuses, key=STATUSES.index)

    def without(self, kind: str) -> HostHistory:
        return replace(
            self,
            proofs={name: each for name, each in self.proofs.items() if kind != f"proof/{name}"},
            workloads={key: each for key, each in self.workloads.items() if kind != f"workload/{key}"},
            benchmark=None if kind == "benchmark" else self.benchmark,
            drift=None if kind == "drift" else self.drift,
            causes=[each for each in self.causes if each.check != kind],
        )

    def after(self, host: HostOutcome, time: int) -> HostHistory:
        if not (host.facts or host.stopped):
            return self
        fresh = HostHistory(
            run=Check(time, host.status if host.stopped else ERROR if troubles.UNPROVED in host.failures else OK),
            audit=_audit(host, time),
            proofs=dict(_proofs(host, time)),
            benchmark=_benchmark(host, time),
            drift=_drift(host, time),
        )
        # A run that proves at all proves every command that is still declared, unless it is cut short.
        proofs = {**self.proofs, **fresh.proofs} if host.stopped else fresh.proofs or self.proofs
        merged = replace(
            fresh,
            audit=fresh.audit or self.audit,
            proofs=proofs,
            workloads=_workloads(self.workloads, host, time),
            benchmark=fresh.benchmark or self.benchmark,
            drift=fresh.drift or self.drift,
        )
        older = merged.checks.keys() - fresh.checks.keys()
        found = (Blamed(each.check, each.id, each.finding.code, each.severity) for each in troubles.of(host))
        return replace(merged, causes=[*(each for each in self.causes if each.check in older), *dict.fromkeys(found)])


def _drift(host: HostOutcome, time: int) -> Drift | None:
    if host.drift is None:
        return None
    statuses = [OK, *(drift.LOSSES.get(change.kind, OK) for change in host.drift)]
    return Drift(time, min(statuses, key=STATUSES.index), len(host.drift))


def _audit(host: HostOutcome, time: int) -> Audit | None:
    if not host.facts:
        return None
    status = WARNING if host.facts.status == OK and host.facts.reboot_pending else host.facts.status
    findings = [Counted(each.code, each.severity, bool(each.waived)) for each in host.findings]
    return Audit(time, status, len(host.facts.gpus), len(host.gpus), findings, host.misplaced_cores)


def _proofs(host: HostOutcome, time: int) -> Iterator[tuple[str, Proved]]:
    for name in dict.fromkeys(proof.name for proof in host.proofs):
        proofs = [proof for proof in host.proofs if proof.name == name]
        profiles = [profile for profile in host.profiles if profile.name == name]
        failed = sum(not proof.passed for proof in proofs)
        bad = failed or any(proof.unmet for proof in proofs) or any(profile.failed for profile in profiles)
        # The two points about the host are the audit's to keep.
        clean = not any(proof.has_own_flaw for proof in proofs) and not any(profile.error for profile in profiles)
        yield name, Proved(time, ERROR if bad else OK if clean else WARNING, failed)


def _workloads(earlier: Mapping[str, Running], host: HostOutcome, time: int) -> Mapping[str, Running]:
    """A failure stays until its end is seen, or it is no longer declared. Only root sees every process."""
    if not host.facts:
        return earlier
    listed, sees_all = traits.watched(host), host.facts.observer.uid == 0
    failing = {each.subject for each in host.findings if each.fails and each.code.startswith("workload_")}
    unseen = {each.key for each in listed if each.on_gpu is None}
    kept = {
        key: each
        for key, each in earlier.items()
        if each.status == ERROR and (key in unseen or not (each.declared or sees_all))
    }
    fresh = {
        each.key: Running(time, ERROR if each.name in failing else OK, each.on_gpu, each.declared, *_cores(host, each))
        for each in listed
        # A bystander is not on the GPU, and need not be.
        if each.on_gpu is not None and (each.declared or each.on_gpu or each.name in failing)
    }
    return {**kept, **fresh}


def _cores(host: HostOutcome, watched: traits.Watched) -> tuple[dict[str, float], float]:
    """Of all the workloads of its name: by stage, and misplaced."""
    measured = [
        each.cpu for each in host.workloads if each.cpu and (each.kind, each.name) == (watched.kind, watched.name)
    ]
    stages = dict.fromkeys(stage for cpu in measured for stage in cpu.by_stage)
    by_stage = {stage: sum(cpu.by_stage.get(stage, 0) for cpu in measured) for stage in stages}
    return by_stage, sum(cpu.misplaced for cpu in measured)


def _benchmark(host: HostOutcome, time: int) -> Benchmark | None:
    rates = [
        Rate(device.pci_address or str(index), device.name, round(device.pinned_upload * 1e9))
        for index, device in enumerate(host.benchmark)
        if device.pinned_upload
    ]
    return Benchmark(time, ERROR if host.stopped else OK, rates) if host.benchmark else None


def named(host: str, forget: Sequence[str]) -> set[str]:
    """The checks of a host that are to be forgotten; "" for all. A name is HOST or HOST/CHECK, or */CHECK."""
    parts = (name.partition("/") for name in forget)
    return {kind for pattern, _slash, kind in parts if host == pattern or fnmatch.fnmatchcase(host, pattern)}


def starts_anew(host: str, forget: Sequence[str]) -> bool:
    """Whether the host is accepted as it is now."""
    return not named(host, forget).isdisjoint(("", "drift"))


@dataclass(frozen=True)
class History:
    hosts: Mapping[str, HostHistory] = field(default_factory=dict)
    baselines: Mapping[str, Traits] = field(default_factory=dict)
    """What each host is compared with next."""

    def after(self, fleet: Fleet, compared_with: Mapping[str, Traits] | None = None) -> History:
        fresh = {host.name: self.hosts.get(host.name, HostHistory()).after(host, fleet.time) for host in fleet.hosts}
        baselines = {**(compared_with or {}), **self.baselines}
        for host in fleet.hosts:
            if now := traits.of(host):
                last = drift.if_same_machine(self.baselines.get(host.name), now)
                before = last if compared_with is None else compared_with.get(host.name)
                baselines[host.name] = drift.remembered(before, now)
        return History({**self.hosts, **fresh}, baselines)

    def knows(self, name: str) -> bool:
        return self.without([name]) != self

    def without(self, names: Sequence[str]) -> History:
        hosts = {
            name: reduce(HostHistory.without, kinds, host)
            for name, host in self.hosts.items()
            for kinds in [named(name, names)]
            if "" not in kinds
        }
        return History(hosts, {name: each for name, each in self.baselines.items() if not starts_anew(name, names)})

    def dropped_from(self, earlier: History) -> list[str]:
        """The failed proofs and declared workloads that are no longer declared."""
        return [
            f"{name}/{kind}"
            for name, host in earlier.hosts.items()
            for kind, check in host.checks.items()
            if check.status == ERROR and (isinstance(check, Proved) or (isinstance(check, Running) and check.declared))
            if kind not in self.hosts[name].checks
        ]

    def failures_before(self, fleet: Fleet) -> list[str]:
        """The checks of this run's hosts that it did not repeat, and that keep an alert firing."""
        fresh = {host.name: HostHistory().after(host, fleet.time).checks for host in fleet.hosts if host.facts}
        return [
            f"{name}/{kind}"
            for name, checked in fresh.items()
            for kind, check in self.hosts[name].checks.items()
            if check.status == ERROR and kind not in checked
        ]
