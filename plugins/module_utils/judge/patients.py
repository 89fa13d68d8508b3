"""A runtime or a video driver that fails, as the rules about causes see either."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterator, Sequence

from ..model.diagnosis import Diagnosis
from ..model.finding import ERROR, INFO, WARNING, Finding
from ..model.snapshot import Gpu, Runtime, Snapshot
from ..model.video import Video
from ..model.workload import DECODE, ENCODE
from ..vendors import registry
from .rule import Case

SYMPTOMS = ("icd_unloadable", "icd_crashes", "icd_hangs", "kernel_failed", "platform_empty")
_BENEATH_VIDEO = (
    *("driver_mismatch", "gpu_start_failed", "gpu_needs_reset", "gpu_in_mig_mode", "fabric_manager_missing"),
    *("fabric_not_ready", "device_node_missing", "device_node_stale", "device_permission"),
)
_QUOTED_LINES = 4


@dataclass(frozen=True)
class Patient:
    title: str
    library: str | None
    vendor: str
    symptom: str
    diagnosis: Diagnosis
    runtime: Runtime | None = None
    severity: str = ""
    """The rule's, unless it is a video driver."""

    @property
    def printed(self) -> list[str]:
        said = self.runtime.said if self.runtime else self.diagnosis.said
        lines = [line.strip()[:300] for line in said.splitlines() if line.strip()]
        return [f"it printed: {line}" for line in list(dict.fromkeys(lines))[-_QUOTED_LINES:]]

    def cause(self, subject: str, message: str, proof: Sequence[str], fix: str) -> Finding:
        several = ["it has several causes, and works only with all of them mended"] * (len(self.diagnosis.cures) > 1)
        evidence = [self.symptom, *self.printed, *proof, *several]
        return Finding(subject, message, evidence, fix, self.severity, blocks=self.vendor if self.runtime else None)

    def cause_among(self, findings: Sequence[Finding]) -> Finding | None:
        """Its own, or one that keeps it from its GPU. What is wrong with OpenCL's files is nothing to video."""
        causes = [each for each in findings if each.code not in SYMPTOMS]
        own = (each for each in causes if list(each.evidence[:1]) == [self.symptom])
        shared = (each for each in causes if each.fails and each.blocks == self.vendor)
        return next(own, None) or next((each for each in shared if self.runtime or each.code in _BENEATH_VIDEO), None)


def of_runtime(runtime: Runtime) -> Patient:
    title = f"{registry.title(runtime.vendor)}'s runtime" if runtime.vendor in registry.VENDORS else runtime.library
    errors = (device.kernel_error for device in runtime.listing.devices if device.kernel_error)
    symptom = next(errors, f"{runtime.library} gives: {runtime.listing}")
    return Patient(title, runtime.library, runtime.vendor, symptom, runtime.diagnosis, runtime)


def video_gpus(case: Case) -> Iterator[tuple[Gpu, Video]]:
    """Those that the plan needs."""
    planned = {gpu.pci_address: gpu for vendor in case.plan.gpu_vendors for gpu in case.fitted(vendor)}
    return ((planned[each.pci_address], each) for each in case.host.video if each.pci_address in planned)


def video_severity(host: Snapshot, otherwise: str, *stages: str) -> str:
    """An error if an expected stage is left with no GPU, and a warning if another GPU can do it."""
    expected = [stage for stage in stages or (DECODE, ENCODE) if stage in host.video_expected]
    lost = any(not any(each.formats(stage) for each in host.video) for stage in expected)
    return ERROR if lost else WARNING if expected else otherwise


def of_video(host: Snapshot, gpu: Gpu, video: Video) -> Patient:
    return Patient(
        f"The video driver of the GPU at {gpu.pci_address}",
        video.driver,
        gpu.vendor,
        f"video on {gpu.pci_address}: {video.error}",
        host.video_diagnoses.get(gpu.pci_address, Diagnosis()),
        severity=video_severity(host, WARNING if video.fault == "crashed" else INFO),
    )


def runtimes(case: Case) -> Iterator[tuple[Runtime, Patient]]:
    return ((each, of_runtime(each)) for each in case.host.registered if case.plan.opencl and case.plan.wants(each))


def every(case: Case) -> Iterator[Patient]:
    """Of what the plan needs. Those that work have an empty diagnosis."""
    yield from (patient for _runtime, patient in runtimes(case))
    for gpu, video in video_gpus(case):
        if case.host.video_expected or video.fault == "crashed":
            yield of_video(case.host, gpu, video)
