"""Which runtimes and video drivers fail, and their diagnosis. A healthy host compiles none of this package."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import replace
from typing import Mapping, Sequence

from ...child import jobs
from ...model.diagnosis import Diagnosis, Explanation
from ...model.snapshot import Gpu, Listing, Node, Runtime, Snapshot
from ...model.video import Video
from ...probe import nvidia_video, nvml, tasks, vaapi
from ...probe.launch import probe
from ...system import proc
from ...vendors import intel_video, mesa
from .. import probing, video
from ..live import nvidia
from . import provenance
from .experiments import Bench, Patient

_SWITCHES = {
    "amd": {"ROC_ENABLE_PRE_VEGA": "1"},
    "intel": {"NEOReadDebugKeys": "1", "OverrideGpuAddressSpace": "48"},
}
"""What makes a vendor's runtime take a GPU that it would decline."""
_WORKAROUNDS = {"amd": ({"HSA_SCRATCH_SINGLE_LIMIT": "0"}, {"HSA_ENABLE_SDMA": "0"})}
"""What gets a vendor's runtime past a fault of its own on a GPU that it lists."""


def of_runtime(runtime: Runtime, host: Snapshot, timeout: float) -> Patient:
    def job(variables: Mapping[str, str], writable: Sequence[str], library: str | None) -> jobs.Job:
        path = library or runtime.library
        return jobs.Job(probe(tasks.probe_runtime, variables, writable, path=path, compute=True), timeout)

    settings: list[tuple[str, Mapping[str, str]]] = []
    drivers = ",".join(mesa.rusticl_drivers(host.gpus))
    if runtime.listing.devices:
        settings = [("workaround", each) for each in _WORKAROUNDS.get(runtime.vendor, ())]
    elif runtime.vendor in _SWITCHES:
        settings = [("switch", _SWITCHES[runtime.vendor])]
    elif drivers and any(platform.name == "rusticl" for platform in runtime.listing.platforms):
        settings = [("enabled", {"RUSTICL_ENABLE": drivers})]
    return Patient(
        runtime.library, runtime.library, job, lambda outcome: probing.listing(outcome, True).works, settings
    )


def _of_video(gpu: Gpu, seen: Video, inquiry: video.Inquiry) -> Patient:
    """An old libva does not know to take iHD for xe, and none goes on to i965 once iHD has crashed."""

    def job(variables: Mapping[str, str], writable: Sequence[str], library: str | None) -> jobs.Job:
        elsewhere = {video.FOLDERS: os.path.dirname(library)} if library else {}
        return inquiry.job(gpu, {**variables, **elsewhere}, writable)

    settings = [("named", {video.NAME: "iHD"})] if gpu.kernel_driver == "xe" else []
    if gpu.vendor == "intel" and seen.fault == "crashed" and intel_video.i965_serves(gpu.device_id):
        settings = [("workaround", {video.NAME: "i965"})]
    if gpu.kernel_driver == "nvidia":
        first, steering = nvidia_video.CUDA, ["CUDA_VISIBLE_DEVICES"]
    else:
        first, steering = vaapi.LIBRARIES[0], [] if video.distrusts_usual_drivers() else [video.NAME, video.FOLDERS]
    return Patient(seen.driver, first, job, lambda outcome: inquiry.is_cured(gpu, outcome), settings, steering)


def _diagnosed(patient: Patient, host: Snapshot, environment: Mapping[str, str], complaint: str) -> Diagnosis:
    bench = Bench(patient, environment)
    diagnosis, search = bench.diagnose()
    return diagnosis if diagnosis.cures else provenance.added(diagnosis, search, bench, host, complaint)


def _held_by_another(runtime: Runtime, timeout: float) -> Runtime | None:
    """In exclusive mode an NVIDIA GPU gives a context to one process, and a probe that gets none proves nothing."""
    failed = [each for each in runtime.listing.devices if each.kernel == "failed"]
    if runtime.vendor != "nvidia" or not any("clCreateContext" in (each.kernel_error or "") for each in failed):
        return None
    gpus = {gpu["address"]: gpu for gpu in nvidia.ask(0, timeout).gpus}
    own = [gpus.get(each.pci_address, {}) for each in failed]
    if any(gpu.get("mode") == nvml.PROHIBITED for gpu in own):
        return replace(
            runtime, diagnosis=Diagnosis([Explanation("prohibited", [each.pci_address or "" for each in failed])])
        )
    if not all(gpu.get("mode") in nvml.EXCLUSIVE and gpu["pids"] for gpu in own):
        return None
    busy = {each.identity: replace(each, kernel="unchecked") for each in failed}
    platforms = [
        replace(platform, devices=[busy.get(each.identity, each) for each in platform.devices])
        for platform in runtime.listing.platforms
    ]
    holders = [", ".join(map(_process, gpu["pids"])) for gpu in own]
    explanation = Explanation("exclusive", [gpu["address"] for gpu in own], holders)
    return replace(runtime, listing=Listing(platforms), diagnosis=Diagnosis([explanation]))


def _process(pid: int) -> str:
    with suppress(OSError):
        return f"{proc.name(pid)} (pid {pid})"
    return f"pid {pid}"


def _with_diagnosis(runtime: Runtime, host: Snapshot, probes: probing.Probes) -> Runtime:
    held = _held_by_another(runtime, probes.timeout)
    if held:
        return held
    diagnosis = _diagnosed(of_runtime(runtime, host, probes.timeout), host, probes.environment, runtime.listing.symptom)
    return replace(runtime, diagnosis=diagnosis._replace(said=runtime.said))


def _with_variables(seen: Video, diagnosis: Diagnosis | None) -> Video:
    cures = diagnosis.cures if diagnosis else ()
    variables: dict[str, str | None] = {
        name: None for each in cures if each.kind == "variable" for name in each.subjects
    }
    settings = (setting for each in cures if each.kind in ("named", "workaround") for setting in each.subjects)
    variables.update(setting.partition("=")[::2] for setting in settings)
    return replace(seen, works_with=variables or None)


def _as_opened(node: Node, diagnoses: Sequence[Diagnosis]) -> Node:
    """Only a probe may open a node that lets it."""
    refused = (each for own in diagnoses for each in own.refused if (each.call, each.path) == ("open", node.path))
    error = node.error or next((each.error for each in refused), None)
    if node.access == "granted" and error in ("EACCES", "EPERM"):
        return replace(node, access="denied" if error == "EACCES" else "blocked", error=error, denied_by="policy")
    return replace(node, error=error)


def diagnosed(host: Snapshot, probes: probing.Probes, runtimes: Sequence[Runtime], gpus: Sequence[Gpu]) -> Snapshot:
    """`gpus` are those whose video fails. One probe asks all of NVIDIA's, so they share a diagnosis."""
    examined = [_with_diagnosis(each, host, probes) if each in runtimes else each for each in host.runtimes]
    videos, inquiry = {each.pci_address: each for each in host.video}, probes.inquiry
    by_probe: dict[str, Diagnosis] = {}
    for gpu in gpus:
        seen = videos[gpu.pci_address]
        if inquiry.key(gpu) not in by_probe:
            diagnosis = _diagnosed(_of_video(gpu, seen, inquiry), host, probes.environment, seen.error or "")
            by_probe[inquiry.key(gpu)] = diagnosis._replace(said=inquiry.said(gpu))
    found = {gpu.pci_address: by_probe[inquiry.key(gpu)] for gpu in gpus}
    every = [*(each.diagnosis for each in examined), *by_probe.values()]
    return replace(
        host,
        runtimes=examined,
        video=[_with_variables(each, found.get(each.pci_address)) for each in host.video],
        video_diagnoses=found,
        machine=replace(host.machine, nodes=[_as_opened(node, every) for node in host.machine.nodes]),
    )
