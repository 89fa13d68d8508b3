"""The five-point proof: two points about a host, and three about each command."""

from __future__ import annotations

from typing import Iterable, Sequence

from ...module_utils.apis import programs
from ...module_utils.model.facts import Facts, IcdFacts
from ...module_utils.model.finding import ERROR, Finding
from ...module_utils.model.proof import BOUND, COMPUTE, FALLS_BACK, MIXED, NOT_ON_GPU, NOTHING, Proof
from .host import FAIL, OF_HOST, PASS, UNANSWERED, WAIVED, Answer

CLAIMS = {
    "planned_platforms": "Only the planned platforms are listed",
    "icd_loads": "The vendor's ICD file exists and loads",
    "logs_device": "It logs its device",
    "strict_selection": "It selects by GPU type",
    "fails_without_gpu": "It fails without the GPU runtime",
}

_LOG_IT = "Have it print the name of its device when it starts."
_SELECT_BY_TYPE = "Have it ask for a device of the type GPU and stop if there is none, as docs/how-to/strict.md shows."
_PROVISION = "Provision the host, which installs and registers the planned runtime."


def of_host(facts: Facts | None) -> dict[str, Answer]:
    if not facts:
        return dict.fromkeys(OF_HOST, Answer(UNANSWERED, "the host was not audited"))
    return {"planned_platforms": _planned_platforms(facts), "icd_loads": _icd_loads(facts)}


def of_command(proof: Proof) -> dict[str, Answer]:
    return {
        "logs_device": _logs_device(proof),
        "strict_selection": _strict_selection(proof),
        "fails_without_gpu": _fails_without_gpu(proof),
    }


def _names(icds: Iterable[IcdFacts]) -> set[str | None]:
    return {name for icd in icds for name in (icd.file, icd.library, icd.entry) if name}


def _not_looked_at(facts: Facts, icds: Iterable[IcdFacts]) -> str | None:
    names = _names(icds)
    return next((each.reason for each in facts.unchecked if each.subject in names), None)


def _failing(detail: str, causes: Sequence[Finding]) -> Answer:
    standing = [each for each in causes if not each.waived]
    if causes and not standing:
        return Answer(WAIVED, f"{detail}; {causes[0].waiver}")
    return Answer(FAIL, detail, standing[0].fix if standing else _PROVISION)


def _planned_platforms(facts: Facts) -> Answer:
    unplanned = [each for each in facts.findings if each.code == "unplanned_runtime"]
    if unplanned:
        return _failing(f"not in the plan: {', '.join(each.subject for each in unplanned)}", unplanned)
    obstacle = _not_looked_at(facts, facts.icds) or (None if facts.platforms else "none is listed")
    return Answer(UNANSWERED, obstacle) if obstacle else Answer(PASS)


def _icd_loads(facts: Facts) -> Answer:
    answers = [_vendors_icd(facts, vendor) for vendor in facts.plan.vendors]
    if not answers:
        return Answer(UNANSWERED, "no vendor is planned")
    return min(answers, key=lambda answer: (FAIL, UNANSWERED, WAIVED, PASS).index(answer.result))


def _vendors_icd(facts: Facts, vendor: str) -> Answer:
    """A registration by a variable does not count: a service would not have it."""
    icds = [icd for icd in facts.icds if icd.vendor == vendor and icd.file and not icd.variable]
    causes = [each for each in facts.findings if vendor in (each.blocks, each.subject)]
    if not icds:
        return _failing(f"{vendor} has no file in the vendors folder", causes)
    for finding in facts.findings:
        if finding.severity == ERROR and finding.code.startswith("icd_") and finding.subject in _names(icds):
            return _failing(f"{finding.code} for {finding.subject}", [finding])
    if any(platform.library in _names(icds) for platform in facts.platforms):
        return Answer(PASS)
    obstacle = _not_looked_at(facts, icds)
    return Answer(UNANSWERED, obstacle) if obstacle else _failing(f"{icds[0].file} gives no platform", causes)


def _api(proof: Proof) -> str | None:
    return proof.stages[COMPUTE].api if COMPUTE in proof.stages else None


def _logs_device(proof: Proof) -> Answer:
    if proof.logs_device is None or not proof.device:
        return Answer(UNANSWERED, "too much output" if proof.device else "its device is not known")
    fix = f"{_LOG_IT} {programs.log_device(proof.programs, _api(proof))}".strip()
    return Answer(PASS) if proof.logs_device else Answer(FAIL, f"its output never names {proof.device.name}", fix)


def _strict_selection(proof: Proof) -> Answer:
    loose = [name for name, stage in proof.stages.items() if stage.required and stage.selection == "loose"]
    if loose and COMPUTE not in loose:
        how = "nothing, and report no error" if proof.fallback == NOTHING else "in software"
        return Answer(FAIL, f"without a GPU it would {' and '.join(loose)} {how}", proof.fix)
    if proof.selection == "loose":
        fix = f"{_SELECT_BY_TYPE} {programs.be_strict(COMPUTE, proof.programs, _api(proof))}".strip()
        return Answer(FAIL, "without a GPU it takes a CPU device, or carries on", fix)
    return Answer(PASS) if proof.selection == "strict" else Answer(UNANSWERED, "its choice of device was not seen")


def _fails_without_gpu(proof: Proof) -> Answer:
    if proof.verdict == BOUND:
        return Answer(PASS, "by exit codes alone" if proof.evidence == "exit_codes" else "")
    return Answer(FAIL if proof.verdict in (MIXED, FALLS_BACK, NOT_ON_GPU) else UNANSWERED, proof.verdict, proof.fix)
