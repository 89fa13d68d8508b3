"""The last result of each kind of check on each host, so that an alert clears only when its cause is gone.

A run replaces only what it has checked again. This is history.json, so a field that is added needs a default.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Iterator, Mapping, Sequence

from . import traits
from .fleet import Fleet
from .host import ERROR, NOT_CHECKED, OK, STATUSES, UNREACHABLE, WARNING, HostOutcome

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
class HostHistory:
    run: Check | None = None
    """Whether the last run reached the host, and got to its end."""
    audit: Audit | None = None
    proofs: Mapping[str, Proved] = field(default_factory=dict)
    workloads: Mapping[str, Running] = field(default_factory=dict)
    """By KIND/NAME."""
    benchmark: Benchmark | None = None
    drift: Drift | None = None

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
        )

    def after(self, host: HostOutcome, time: int) -> HostHistory:
        if not (host.facts or host.stopped):
            return self
        proofs = dict(_proofs(host, time))
        # A passed proof goes when its command does. A failed one stays until it is proved again, or forgotten.
        kept = {name: each for name, each in self.proofs.items() if each.status == ERROR or not proofs}
        return HostHistory(
            run=Check(time, host.status if host.stopped else OK),
            audit=_audit(host, time) or self.audit,
            proofs={**kept, **proofs},
            workloads=_workloads(self.workloads, host, time),
            benchmark=_benchmark(host, time) or self.benchmark,
            drift=self.drift if host.drift is None else Drift(time, OK, len(host.drift)),
        )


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
    """A failure stays unless its end was seen: only root sees every process, and a run may lack a declaration."""
    if not host.facts:
        return earlier
    listed, sees_all = traits.watched(host), host.facts.observer.uid == 0
    failing = {each.subject for each in host.findings if each.fails and each.code.startswith("workload_")}
    unseen = {each.key for each in listed if each.on_gpu is None}
    kept = {
        key: each
        for key, each in earlier.items()
        if each.status == ERROR and (each.declared or key in unseen or not sees_all)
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


@dataclass(frozen=True)
class History:
    hosts: Mapping[str, HostHistory] = field(default_factory=dict)

    def after(self, fleet: Fleet) -> History:
        fresh = {host.name: self.hosts.get(host.name, HostHistory()).after(host, fleet.time) for host in fleet.hosts}
        return History({**self.hosts, **fresh})

    def knows(self, name: str) -> bool:
        return self.without([name]) != self

    def without(self, names: Sequence[str]) -> History:
        """A name is that of a host, or HOST/CHECK for one of its checks."""
        hosts = {name: host for name, host in self.hosts.items() if name not in names}
        for name, _slash, kind in (each.partition("/") for each in names):
            if name in hosts:
                hosts[name] = hosts[name].without(kind)
        return History(hosts)

    def failures_before(self, fleet: Fleet) -> list[str]:
        """The checks of this run's hosts that it did not repeat, and that keep an alert firing."""
        fresh = {host.name: HostHistory().after(host, fleet.time).checks for host in fleet.hosts if host.facts}
        return [
            f"{name}/{kind}"
            for name, checked in fresh.items()
            for kind, check in self.hosts[name].checks.items()
            if check.status == ERROR and kind not in checked
        ]
