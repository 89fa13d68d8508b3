import pytest

from lab import fleet

ICD = {"file": "/v/nvidia.icd", "variable": None, "entry": "n.so", "library": "/l/n.so", "vendor": "nvidia"}
FACTS = {
    "status": "ok",
    "plan": {"vendors": ["nvidia"]},
    "icds": [ICD],
    "platforms": [{"library": "/l/n.so", "devices": []}],
    "findings": [],
    "unchecked": [],
}
PROOF = {
    "item": {"name": "job"},
    "passed": True,
    "verdict": "bound",
    "device": {"name": "H100"},
    "selection": "strict",
    "logs_device": True,
}


def finding(code, subject):
    return {"code": code, "subject": subject, "severity": "error", "message": "", "fix": "", "reboot": False}


@pytest.mark.parametrize(
    ("facts", "proof", "not_passed"),
    [
        ({}, {}, {}),
        ({"findings": [finding("unplanned_runtime", "pocl")]}, {}, {"planned_platforms": "fail"}),
        ({"findings": [finding("icd_malformed", ICD["file"])]}, {}, {"icd_loads": "fail"}),
        ({"icds": [{**ICD, "file": None, "variable": "OCL_ICD_FILENAMES"}]}, {}, {"icd_loads": "fail"}),
        ({"plan": {"vendors": ["nvidia", "amd"]}}, {}, {"icd_loads": "fail"}),
        ({"platforms": []}, {}, {"planned_platforms": "not checked", "icd_loads": "fail"}),
        (
            {"platforms": [], "unchecked": [{"subject": ICD["library"], "reason": "insecure"}]},
            {},
            {"planned_platforms": "not checked", "icd_loads": "not checked"},
        ),
        ({}, {"logs_device": False, "selection": "loose"}, {"logs_device": "fail", "strict_selection": "fail"}),
        ({}, {"logs_device": None}, {"logs_device": "not checked"}),
        ({}, {"verdict": "falls_back"}, {"fails_without_gpu": "fail"}),
        ({}, {"verdict": "inconclusive"}, {"fails_without_gpu": "not checked"}),
    ],
)
def test_each_point_has_its_own_cause(facts, proof, not_passed):
    outcome = fleet.decided({**FACTS, **facts}, [{**PROOF, **proof}])
    (points,) = outcome.points
    assert len(points) == 1 + 5
    assert {point: result for point, result in points.items() if result != "pass"} == {"name": "job", **not_passed}
    assert (outcome.status == "ok") == (not not_passed)


@pytest.mark.parametrize("selection", ["loose", "unknown"])
def test_a_point_that_warns_fails_once_it_is_required(selection):
    proofs = [{**PROOF, "selection": selection}]
    assert fleet.decided(FACTS, proofs).failures == []
    required = {"opencl_require": "Strict-Selection, logs_device"}
    assert fleet.decided(FACTS, proofs, variables=required).failures == ["strict_selection for job"]


def test_a_loose_decoder_is_not_told_to_ask_for_a_device_type():
    stages = {"decode": {"selection": "loose", "required": True}, "compute": {"selection": "strict", "required": True}}
    proof = {**fleet.FALLS_BACK, "selection": "loose", "stages": stages, "fix": "Add -hwaccel_output_format."}
    answer = fleet.outcome(proofs={"job": proof}).proofs[0].points["strict_selection"]
    assert (answer.detail, answer.fix) == ("without a GPU it would decode in software", proof["fix"])
