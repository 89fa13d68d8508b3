"""Point each symptom at its cause. Where none is known, say so, with what was seen and what to look at next."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Sequence

from ..model.diagnosis import Diagnosis, Refused
from ..model.finding import ERROR, Finding
from ..model.snapshot import Runtime, Snapshot
from . import causes, declining, drivers, fixes, patients
from .patients import SYMPTOMS, Patient
from .rule import EVERY_VENDOR, Case, Rule, following

_CAUSES = {each.code for own in (causes, declining, drivers) for each in vars(own).values() if isinstance(each, Rule)}
_SHOWN = 4
_KERNELS_LOG = "`sudo dmesg | grep -iE 'nvrm|amdgpu|i915|xe |drm'`"
_WAYS = {
    "folder": "folders that can be written",
    "shadowed": "no LD_LIBRARY_PATH",
    "variable": "none of the vendors' variables",
    "cached": "the system's own libraries",
    "unlisted": "the libraries that installers have left",
    "enabled": "RUSTICL_ENABLE set for its GPU",
}


def _denials(diagnosis: Diagnosis) -> list[Refused]:
    """A working runtime too looks for many files that are not there. It tries each number of a render node, too."""
    telling = (each for each in diagnosis.refused if each.error != "ENOENT" or re.match("/dev/(?!dri/)", each.path))
    return sorted(telling, key=lambda each: (each.error == "ENOENT", not each.path.startswith("/dev/")))


def _crash(diagnosis: Diagnosis) -> str:
    package = diagnosis.owners.get(diagnosis.crashed_in or "")
    return f"{diagnosis.crashed_in}, {f'of the package {package}' if package else 'which no package owns'}"


def observations(patient: Patient) -> list[str]:
    diagnosis = patient.diagnosis
    absent = [each.path for each in diagnosis.refused if each not in _denials(diagnosis)]
    tried = [_WAYS[kind] for kind in diagnosis.tried if kind in _WAYS and not diagnosis.cures]
    vain = {False: ", and it fails with the old version too", True: "", None: ""}
    return [
        *patient.printed,
        *([f"it crashes in {_crash(diagnosis)}"] if diagnosis.crashed_in else []),
        *(f"it was refused: {each}" for each in _denials(diagnosis)[:_SHOWN]),
        *([f"the last files that it did not find: {', '.join(absent[-_SHOWN:])}"] if absent else []),
        *(f"it loaded {path} in the place of {usual}" for path, usual in list(diagnosis.hidden.items())[:_SHOWN]),
        *(f"{each}{vain[each.cures]}" for each in diagnosis.upgrades[:_SHOWN]),
        *([f"it also fails with {', and with '.join(tried)}"] if tried else []),
        *([f"it looked in vain for {', '.join(diagnosis.missed)}"] if diagnosis.missed else []),
    ]


def next_step(patient: Patient) -> str:
    diagnosis = patient.diagnosis
    denied = [each for each in _denials(diagnosis) if each.error != "ENOENT"]
    upgrades = [each for each in diagnosis.upgrades if each.cures is None]
    leads = [
        *([f"the crash in {_crash(diagnosis)}: try another version of it"] if diagnosis.crashed_in else []),
        *(f"why it was refused `{each}`" for each in denied[:1]),
        *(f"what changed: {each}" for each in upgrades[:1]),
        *(["what it printed"] if patient.printed else []),
        *([f"whether it needs {diagnosis.missed[-1]}"] if diagnosis.missed else []),
        f"the kernel's log, {_KERNELS_LOG}",
    ]
    return f"{fixes.NOT_KNOWN} Look first at {'. Then at '.join(leads[:2])}."


def with_observations(finding: Finding, examined: Sequence[Patient], logged: Sequence[str]) -> Finding:
    known = " ".join(finding.evidence)
    seen = [
        line
        for each in examined
        for line in observations(each)
        if line.partition(": ")[2] not in known or ": " not in line
    ]
    unknown = fixes.NOT_KNOWN in finding.fix and "Look first at" not in finding.fix and examined
    fix = finding.fix.replace(fixes.NOT_KNOWN, next_step(examined[0]), 1) if unknown else finding.fix
    return replace(finding, evidence=list(dict.fromkeys([*finding.evidence, *seen, *logged])), fix=fix)


def _runtimes(host: Snapshot, finding: Finding) -> tuple[str | None, list[Runtime]]:
    """Whose runtime the finding is about, and which. One that crashes blocks every vendor, and its file tells."""
    for each in host.registered:
        labels = [icd.label for icd in host.registrations(each)]
        labels += [device.label for device in each.listing.devices if device.kernel == "failed"]
        if finding.code in SYMPTOMS and finding.subject in labels:
            return each.vendor if finding.blocks else None, [each]
    vendor = finding.blocks
    if finding.code == "no_gpu_device":
        vendor = next((gpu.vendor for gpu in host.gpus if gpu.pci_address == finding.subject), finding.subject)
    return vendor, host.runtimes_of(vendor or "")


def _logged(case: Case, finding: Finding, vendor: str | None) -> list[str]:
    """The kernel's lines about the finding's GPU, or else about each GPU of its vendor."""
    named = [gpu for gpu in case.host.gpus if finding.subject.endswith(gpu.pci_address)]
    gpus = named or (case.fitted(vendor) if vendor else [])
    return [line for gpu in gpus for line in drivers.quoted(case.host, gpu.pci_address)]


def connect(case: Case) -> list[Finding]:
    """The findings so far, with each symptom of a runtime pointed at its cause, or else given what was seen."""
    by_vendor = {each.blocks: each for each in reversed(case.earlier) if each.code in _CAUSES and each.blocks}
    findings = []
    for finding in case.earlier:
        vendor, runtimes = _runtimes(case.host, finding)
        cause = by_vendor.get(vendor or "")
        if finding.code == "no_gpu_device" and finding.cause == declining.gpu_compute_mode.code:
            findings += [finding] if any(each.code == finding.cause and each.fails for each in case.earlier) else []
        elif finding.code in SYMPTOMS and cause and cause.severity == ERROR:
            blocks = EVERY_VENDOR if finding.blocks == EVERY_VENDOR else None
            findings.append(replace(following(cause, finding), blocks=blocks))
        elif finding.code == "driver_not_loaded":
            findings.append(with_observations(finding, (), _logged(case, finding, vendor)))
        elif finding.code in (*SYMPTOMS, "no_gpu_device") and not finding.cause:
            examined = list(map(patients.of_runtime, runtimes))
            findings.append(with_observations(finding, examined, _logged(case, finding, vendor)))
        else:
            findings.append(finding)
    return findings
