"""From what tasks have registered to a verdict, and how long that holds."""

import pytest

from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome import record
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.render import summary
from lab import fleet

HEALTHY, SICK = fleet.observed(), fleet.observed(pocl=True)
DONE = {"changed": True, "steps": ["install x"]}
FAILED = {**DONE, "failed": True, "msg": "It broke."}


def test_text_from_a_host_cannot_forge_a_line():
    lines = summary.lines(fleet.decided(fleet.observed(stray="/v/a\nStatus: ok\x1b[2J")))
    assert r"/v/a\nStatus: ok\x1b[2J" in "".join(lines)


@pytest.mark.parametrize(("check_mode", "forgive"), [(False, False), (False, True), (True, False), (True, True)])
def test_errors_fail_a_host_except_where_changes_are_only_planned(check_mode, forgive):
    outcome = fleet.decided(SICK, check_mode=check_mode, forgive_in_check_mode=forgive, changes=[DONE])
    assert bool(outcome.failures) != (check_mode and forgive)
    assert bool(outcome.steps) == (forgive or not check_mode), "what was only planned is never called done"


def test_a_proof_whose_module_died_is_not_a_pass():
    died = {"item": {"name": "x"}, "failed": True, "module_stdout": "", "module_stderr": "sudo: a password is required"}
    outcome = fleet.decided(HEALTHY, [died])
    assert (outcome.status, outcome.failures) == ("error", ["the proof of x"])
    assert "could not become root" in outcome.proofs[0].reason


def test_a_loop_that_never_began_is_not_a_pass():
    assert fleet.decided(HEALTHY, profiles={"failed": True, "msg": "A template fails."}).status == "error"


def test_a_host_that_is_lost_during_a_proof_is_unreachable():
    assert fleet.decided(HEALTHY, [{"item": {"name": "x"}, "unreachable": True}]).status == "unreachable"


def test_a_change_that_failed_stops_a_playbook_and_is_the_users_to_rescue():
    ours, theirs = (fleet.decided(HEALTHY, changes=[FAILED], playbook=name) for name in ("provision", None))
    assert (ours.stopped, ours.steps, theirs.status) == ("It broke.", ["install x"], "ok")


def test_check_mode_foresees_the_restart_that_a_change_would_call_for():
    affected = {"kind": "unit", "name": "a", "label": "a", "reason": "", "state": "on_gpu", "pids": [1], "unit": "a"}
    options = {
        "simulation": {**DONE, "affected": [affected]},
        "changes": [{"restarted": [], "units": [{"unit": "a"}, {"unit": "b"}]}],
        "forgive_in_check_mode": True,
    }
    planned = ["install x", "restart a, and see it back on the GPU"]
    assert [fleet.decided(HEALTHY, check_mode=mode, **options).steps for mode in (True, False)] == [planned, []]


@pytest.mark.parametrize(
    ("later", "holds"),
    [
        ({}, True),
        ({"opencl_loader_result": {"changed": False}}, True),
        ({"opencl_loader_result": {**DONE, "steps": ["install y"]}}, False),
        ({"opencl_purge_result": DONE}, False),
        ({"opencl_restart_result": {"failed": True}}, False),
    ],
)
def test_a_verdict_holds_until_a_role_does_something(later, holds):
    variables = {"opencl_loader_result": DONE}
    kept = record.Record("play", fleet.outcome(), [], record.events(variables))
    assert bool(record.current({**variables, "opencl_verify_result": {"record": kept.text()}, **later})) == holds
