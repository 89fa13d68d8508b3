from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.model.affected import Affected
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome import building, traits
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.fleet import Fleet
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.invocation import (
    PLAYBOOKS,
    Invocation,
    is_provision_command,
)
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.results import Changes, NamedProfile, Results
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.render import summary
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.settings.host import Policy
from lab import fleet


@given(
    st.booleans(),
    st.sampled_from([None, "It broke."]),
    st.sampled_from([{}, {"job": fleet.BOUND}, {"job": fleet.FALLS_BACK}, {"job": {"msg": "It died."}}]),
    st.booleans(),
    st.sampled_from([None, "audit", "provision", "prove", "benchmark", "undo"]),
    st.lists(st.sampled_from(["error", "warning", "drift"])),
)
def test_only_a_host_that_was_seen_to_be_whole_is_ok(pocl, stopped, proofs, seen, playbook, fail_on):
    found = fleet.results(pocl=pocl, proofs=proofs)
    results = replace(found, stopped=stopped, facts=found.facts if seen else None)
    outcome = building.build("a", results, Policy(fail_on=fail_on), playbook)
    failed_proof = any(not each.get("passed") for each in proofs.values())
    unproved = playbook == "prove" and not proofs
    assert (outcome.status == "ok") == (seen and not (pocl or stopped or failed_proof or unproved))
    if stopped or failed_proof or unproved or (pocl and seen and playbook != "undo"):
        assert outcome.failures
    severities = {cause.severity for cause in Fleet.of("audit", [outcome]).causes}
    assert ("error" in severities) == (outcome.status == "error")
    assert bool(severities) == (outcome.status != "ok")


@pytest.mark.parametrize(
    ("fail_on", "failures"), [("error", []), ("warning", ["pcie_degraded", "link_slower"]), ("drift", ["link_slower"])]
)
def test_what_fails_a_host_is_chosen_and_its_status_is_not(fail_on, failures):
    before = traits.of(fleet.outcome())
    outcome = building.build("a", fleet.results(width=8), Policy(fail_on=[fail_on]), baseline=before)
    assert (outcome.status, outcome.failures) == ("warning", failures)


def test_an_undo_fails_only_if_it_leaves_no_gpu():
    restored, bare = (
        building.build("a", fleet.results(**t), Policy(), "undo") for t in ({"pocl": True}, {"registered": False})
    )
    assert (restored.status, restored.failures) == ("error", [])
    assert "no_gpu_device" in bare.failures


@pytest.mark.parametrize(("has_budget", "status"), [(False, "warning"), (True, "error")])
def test_a_profile_that_went_wrong_is_no_pass(has_budget, status):
    results = replace(fleet.results(), profiles=[NamedProfile.of("job", {"msg": "Too many copies."}, has_budget)])
    assert building.build("a", results, Policy()).status == status


def test_proofs_outlive_a_fresh_audit_only_under_the_same_plan():
    earlier, same = fleet.outcome(proofs={"job": fleet.FALLS_BACK}), fleet.results()
    other = Results(facts=replace(same.facts, plan=replace(same.facts.plan, requested=["mesa"])))
    assert [len(building.build("a", each, Policy(), earlier=earlier).proofs) for each in (same, other)] == [1, 0]


def test_the_summary_prints_each_fix_once_and_a_failed_point_has_one():
    loose = {**fleet.BOUND, "selection": "loose", "programs": ["ffmpeg"]}
    lines = summary.lines(fleet.outcome(registered=False, pocl=True, proofs={"a": loose, "b": loose}))
    fixes = [line.strip() for line in lines if line.strip().startswith("Fix")]
    assert len(fixes) == len(set(fixes)) == 3
    assert "device_type=gpu" in fixes[-1]
    assert "    It follows from icd_missing." in lines


def test_a_cause_has_its_symptoms_and_exactly_the_hosts_that_need_its_fix():
    waiver = {"opencl_waivers": {"code": "icd_missing", "reason": "x"}}
    hosts = [
        *(fleet.outcome(name, registered=False) for name in "ab"),
        fleet.outcome("waived", registered=False, variables=waiver),
        fleet.outcome("x8", width=8, uuids="a"),
        fleet.outcome("x4", width=4, uuids="a"),
    ]
    causes = Fleet.of("audit", hosts).causes
    assert [(each.code, each.hosts, each.leads_to, each.fixes[0].provision) for each in causes] == [
        ("icd_missing", ["a", "b"], ["no_platform", "no_gpu_device"], True),
        ("pcie_degraded", ["x4", "x8"], [], False),
    ]
    assert causes[-1].message.startswith("For example, on x4: ")


@pytest.mark.parametrize(
    ("invocation", "start"),
    [
        (Invocation("./run", ["/my hosts"]), "./run provision -i '/my hosts' --limit a,b -b"),
        (Invocation("./run", [str(PLAYBOOKS / "localhost.ini")]), "./run provision -b"),
        (
            Invocation(None, ["/h"], ["--user=ops"]),
            "ansible-playbook gpuhost.opencl.provision -i /h --limit a,b --user=ops -b",
        ),
    ],
)
def test_a_fix_that_is_to_provision_names_the_hosts_and_suits_the_installation(invocation, start):
    hosts = [building.build(name, fleet.results(module="470.256.02"), Policy(), invocation=invocation) for name in "ab"]
    fixes = (fix for cause in Fleet.of("audit", hosts, invocation).causes for fix in cause.fixes)
    (cause,) = [each for each in fixes if "opencl_vendors" in each.variables]
    assert is_provision_command(cause.fix)
    assert cause.fix.startswith(f"{start} -e opencl_vendors=nvidia -e opencl_runtime_nvidia_branch=580")
    assert cause.fix.replace("a,b", "a") in [finding.fix for finding in hosts[0].findings]


@pytest.mark.parametrize(("pid", "status", "waiting"), [(7, "warning", ["blur"]), (6, "ok", [])])
def test_a_host_is_not_ok_while_a_process_that_a_change_affected_still_runs(pid, status, waiting):
    affected = Affected("unit", "blur", "blur", "has a library loaded, which this run replaces", "on_gpu", [pid])
    results = replace(fleet.results(running={"blur": "on_gpu"}), changes=[Changes(affected=[affected])] * 2)
    outcome = building.build("a", results, Policy())
    assert (outcome.status, [each.name for each in outcome.to_restart]) == (status, waiting)
