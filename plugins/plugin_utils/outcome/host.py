"""HostOutcome: all that is to be said about one host. The verdict, the report and the terminal read nothing else.

It is also a host's entry in report.json, so a field that is added needs a default, and none may hold what a command
printed.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Mapping, Sequence

from ...module_utils.model.affected import Affected
from ...module_utils.model.benchmark import Measured
from ...module_utils.model.cpu import Cpu
from ...module_utils.model.facts import DeviceFacts, Facts
from ...module_utils.model.finding import Finding
from ...module_utils.model.profile import Boundary, Crossing
from ...module_utils.model.proof import COMPUTE, STAGES, Remark, Stage
from ...module_utils.model.snapshot import Gpu
from ...module_utils.model.workload import Workload
from ...module_utils.vendors import registry

STATUSES = ERROR, UNREACHABLE, NOT_CHECKED, WARNING, OK = "error", "unreachable", "not_checked", "warning", "ok"
"""Worst first."""
PASS, FAIL, UNANSWERED, WAIVED = "pass", "fail", "not checked", "waived"
OF_HOST = ("planned_platforms", "icd_loads")
"""The two of the five points that are about the host, and not about a command."""


@dataclass(frozen=True)
class Answer:
    """To one of the five points."""

    result: str
    detail: str = ""
    fix: str = ""
    required: bool = False


@dataclass(frozen=True)
class ProofOutcome:
    name: str
    verdict: str
    passed: bool
    reason: str
    device: str | None
    points: Mapping[str, Answer]
    fix: str = ""
    gpu_share: float | None = None
    stages: Mapping[str, Stage] = field(default_factory=dict)
    remarks: Sequence[Remark] = ()
    scope: str = ""
    cpu: Cpu | None = None

    @property
    def chain(self) -> str:
        """Each stage's verdict, for a command that does video."""
        names = [name for name in STAGES if name in self.stages] if set(self.stages) - {COMPUTE} else []
        return ", ".join(f"{name} {self.stages[name].verdict}" for name in names)

    @property
    def unmet(self) -> list[str]:
        """A required point that was not checked has not passed."""
        return [point for point, answer in self.points.items() if answer.required and answer.result != PASS]

    @property
    def has_own_flaw(self) -> bool:
        """Apart from what is wrong with its host."""
        open_points = (point for point, answer in self.points.items() if answer.result != PASS)
        return not self.passed or bool(self.remarks) or any(point not in OF_HOST for point in open_points)

    @property
    def is_flawless(self) -> bool:
        return not self.has_own_flaw and all(self.points[point].result in (PASS, WAIVED) for point in OF_HOST)


@dataclass(frozen=True)
class ProfileOutcome:
    name: str
    error: str | None
    advice: Sequence[str]
    boundaries: Sequence[Boundary]
    way: str = ""
    frames: int | None = None
    crossings: Sequence[Crossing] = ()
    copies_per_frame: float | None = None
    failed: bool = False
    """It has a budget, and was not seen to keep within it."""


@dataclass(frozen=True)
class Difference:
    """From the baseline, or from the host's peers."""

    kind: str
    message: str


def card_name(card: Gpu) -> str:
    return card.name or f"{registry.title(card.vendor)} {card.vendor_id}:{card.device_id}"


def _as_device(card: Gpu, facts: Facts) -> DeviceFacts:
    return DeviceFacts(
        card_name(card),
        "gpu",
        vendor_id=card.vendor_id,
        pci_address=card.pci_address,
        driver_version=(facts.nvidia.driver if card.vendor == "nvidia" else card.kernel_driver) or "",
        link_width=card.link_width,
        max_link_speed=card.max_link_speed,
    )


@dataclass(frozen=True)
class HostOutcome:
    name: str
    status: str = NOT_CHECKED
    failures: Sequence[str] = ()
    """Why the host fails; empty if it passes."""
    stopped: str | None = None
    dry_run: bool = False
    steps: Sequence[str] = ()
    repairs: Sequence[str] = ()
    notes: Sequence[str] = ()
    to_restart: Sequence[Affected] = ()
    """What the changes affected, and still runs as it did. In check mode, all that they would affect."""
    facts: Facts | None = None
    """With the expectations and the waivers applied."""
    proofs: Sequence[ProofOutcome] = ()
    profiles: Sequence[ProfileOutcome] = ()
    benchmark: Sequence[Measured] = ()
    outliers: Sequence[Difference] = ()
    drift: Sequence[Difference] | None = None
    """None where there was nothing to compare."""

    @property
    def findings(self) -> Sequence[Finding]:
        return self.facts.findings if self.facts else ()

    @property
    def workloads(self) -> Sequence[Workload]:
        return self.facts.workloads if self.facts else ()

    @property
    def misplaced_cores(self) -> float | None:
        """Those that its workloads spend on work which was meant for a GPU. None if no workload was measured.

        A proof's do not count, since it has ended. Processes that were declared in two ways count once.
        """
        measured = [(each.cpu.misplaced, each.pids) for each in self.workloads if each.cpu]
        counted: set[int] = set()
        total = 0.0
        for cores, pids in sorted(measured, key=lambda each: -each[0]):
            total += cores if counted.isdisjoint(pids) else 0
            counted.update(pids)
        return round(total, 2) if measured else None

    @property
    def gpus(self) -> list[DeviceFacts]:
        """Those that work. Where no OpenCL is meant, a card that decodes or runs CUDA stands for its device."""
        if not self.facts:
            return []
        devices = self.facts.working_gpus
        cards = [] if self.facts.means_opencl else self.facts.working_without_opencl
        return [*devices, *(_as_device(card, self.facts) for card in cards if not any(map(card.could_be, devices)))]

    @property
    def points(self) -> list[dict[str, str]]:
        """As in opencl_verify_points."""
        return [
            {"name": proof.name, **{point: answer.result for point, answer in proof.points.items()}}
            for proof in self.proofs
        ]
