"""What a rule is given, and what it gives back."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Callable, Generic, Iterable, Iterator, Mapping, Sequence, TypeVar

from ..model.finding import ERROR, Finding
from ..model.plan import Plan
from ..model.snapshot import Device, Gpu, Runtime, Snapshot
from ..vendors.spare import spare_gpus

EVERY_VENDOR = "*"
NO_VARIABLES: Mapping[str, str] = {}
"""For Finding.provision: it needs no further variable."""


@dataclass(frozen=True)
class Case:
    host: Snapshot
    plan: Plan
    earlier: Sequence[Finding] = ()
    """What the rules before this one found."""

    def cause(self, vendor: str) -> Finding | None:
        """The finding that best explains why a vendor has no device."""
        causes = [finding for finding in self.earlier if finding.blocks in (vendor, EVERY_VENDOR)]
        return min(causes, key=lambda finding: (finding.severity != ERROR, bool(finding.cause)), default=None)

    @property
    def idle(self) -> bool:
        """Nothing is planned and there is no GPU of any kind, so no work can end up in the wrong place."""
        return not (self.plan.vendors or self.host.gpus or any(each.listing.gpus for each in self.host.registered))

    def usable(self, runtime: Runtime) -> list[Device]:
        """The runtime's devices that computed correctly and that a linked program is offered, but no false GPU."""
        loader = self.host.loader
        if not loader:
            return []
        not_run = loader.listing.failure is not None and loader.listing.failure.kind == "insecure"
        return [
            device
            for platform in runtime.listing.platforms
            for device in platform.devices
            if device.kernel == "passed" and (not_run or (platform.name, device.identity) in loader.listing.offered)
            if not device.is_software
        ]

    def fitted(self, vendor: str) -> list[Gpu]:
        """The GPUs that a planned vendor is expected to drive. Mesa gets those whose maker is not planned."""
        mesa = vendor == "mesa"
        own = [gpu for gpu in self.host.gpus if (gpu.vendor not in self.plan.vendors if mesa else gpu.vendor == vendor)]
        spare = spare_gpus(self.host)
        return [gpu for gpu in own if gpu not in spare] or own  # A vendor that is planned must have one.

    def usable_from(self, vendor: str) -> list[Device]:
        return [device for each in self.host.registered if each.vendor == vendor for device in self.usable(each)]

    def works(self, vendor: str) -> bool:
        """One of its GPUs computes or, where no OpenCL is meant, does other work."""
        otherwise = not self.plan.opencl and any(map(self.host.works_without_opencl, self.fitted(vendor)))
        return otherwise or bool(self.usable_from(vendor))


C = TypeVar("C")
"""What a rule looks at: a Case, unless it is about running workloads."""


@dataclass(frozen=True)
class Rule(Generic[C]):
    """The function's name is the finding's code, and its docstring is the entry in docs/reference/findings.md."""

    check: Callable[[C], Iterator[Finding]]
    severity: str
    repaired: bool
    """Whether provision, as it is, makes the fix of every such finding. Otherwise each finding says."""

    @property
    def code(self) -> str:
        return self.check.__name__

    def apply(self, case: C) -> list[Finding]:
        found = (replace(each, provision=NO_VARIABLES) if self.repaired else each for each in self.check(case))
        return [replace(each, code=self.code, severity=each.severity or self.severity) for each in found]


def rule(severity: str, repaired: bool = False) -> Callable[[Callable[[C], Iterator[Finding]]], Rule[C]]:
    return lambda check: Rule(check, severity, repaired)


def following(cause: Finding, symptom: Finding) -> Finding:
    """A symptom has no fix of its own."""
    return replace(symptom, cause=cause.code, fix=cause.fix, reboot=cause.reboot, provision=cause.provision)


def by_provisioning(finding: Finding, vendors: Iterable[str], variables: Mapping[str, str]) -> Finding:
    """For a fix that no single command on the host can make. The controller, which knows the hosts, words it."""
    given = {"opencl_vendors": ",".join(dict.fromkeys(vendors)), **variables}
    settings = " and ".join(f"{name}={value}" for name, value in given.items())
    return replace(
        finding, fix=f"Run the playbook gpuhost.opencl.provision on this host, with {settings}.", provision=given
    )
