"""One list of causes, in which nothing is offered to a host that must not get it."""

import json
from dataclasses import replace
from datetime import date

import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.facts import expectations, policy
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.finding import Finding
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.snapshot import Unchecked
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.waiver import Waiver
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome import building
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.fleet import Fleet
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.results import Results
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.render import brief, document, junit, page
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.settings.host import Policy
from lab import fleet

TRIAL = Waiver("unplanned_runtime", "a trial", expires="2099-01-31")


def host(name, *findings, waivers=(), unchecked=(), **traits):
    found = fleet.results(**traits)
    facts = replace(found.facts, findings=[*found.facts.findings, *findings], unchecked=unchecked)
    facts = expectations.apply(facts, policy.Expectations(), waivers, date.today())
    return building.build(name, replace(found, facts=facts), Policy())


def on_pocl(name):
    (cause,) = fleet.outcome(pocl=True).findings
    return Finding(name, f"{name} computes on the CPU.", (), cause.fix, "error", "workload_on_cpu", cause=cause.code)


def everywhere(hosts, playbook="audit"):
    report = Fleet.of(playbook, hosts)
    terminal = " ".join(" ".join(line for _tone, lines in brief.render(report, None, 80) for line in lines).split())
    return terminal, *("".join(form.render(report)) for form in (page, junit))


def test_a_waiver_covers_what_follows_from_it():
    testing = host("test", on_pocl("pytest"), pocl=True, waivers=[TRIAL], proofs={"blur": fleet.BOUND})
    assert (testing.status, Fleet.of("audit", [testing]).causes) == ("ok", [])
    assert [each.waiver for each in testing.findings] == ["a trial, until 2099-01-31"] * 2
    point = testing.proofs[0].points["planned_platforms"]
    assert (point.result, point.fix, "until 2099-01-31" in point.detail) == ("waived", "", True)
    assert [form for form in everywhere([testing]) if "pocl.icd.disabled" in form] == []
    assert all("pocl.icd.disabled" in form for form in everywhere([host("a", pocl=True)]))


def test_it_does_not_cover_a_declared_workload_which_gets_no_fix_that_undoes_it():
    declared = host("a", on_pocl("blur"), pocl=True, waivers=[TRIAL], running={"blur": "idle"})
    (cause,) = Fleet.of("audit", [declared]).causes
    assert (declared.status, cause.code) == ("error", "workload_on_cpu")
    assert cause.fixes[0].fix.startswith("Its cause, unplanned_runtime, is waived.")


def test_a_waiver_of_one_subject_does_not_cover_what_follows_from_another():
    other = Finding("intel-cpu", "It is registered.", (), "sudo mv x y", "error", "unplanned_runtime")
    symptom = replace(on_pocl("job"), fix=other.fix)
    found = host("a", other, symptom, pocl=True, waivers=[replace(TRIAL, subject="pocl")])
    assert {each.subject: bool(each.waived) for each in found.findings} == {
        "pocl": True,
        "intel-cpu": False,
        "job": False,
    }


def test_a_cause_is_what_is_wrong_and_each_fix_keeps_to_its_hosts():
    stale = [Finding("ffmpeg", f"pid {pid}", (), f"Restart pid {pid}.", "error", "workload_stale") for pid in range(30)]
    report = Fleet.of("audit", [host(f"h{number}", each) for number, each in enumerate(stale)])
    (cause,) = json.loads("".join(document.render(report)))["causes"]
    assert (len(cause["hosts"]), cause["fix"]) == (30, "")
    assert {each["fix"]: each["hosts"] for each in cause["fixes"]} == {
        f"Restart pid {n}.": [f"h{n}"] for n in range(30)
    }


def test_a_restart_is_asked_only_of_the_hosts_that_need_it():
    hosts = [host("a", on_pocl("blur"), pocl=True), host("b", pocl=True)]
    assert "Then restart blur on a." in everywhere(hosts)[0]
    (cause,) = json.loads("".join(document.render(Fleet.of("audit", hosts))))["causes"]
    assert (cause["hosts"], cause["restarts"], cause["fixes"][0]["restarts"]) == (["a", "b"], [], {"blur": ["a"]})


def test_what_was_not_checked_is_a_cause():
    unseen = [[Unchecked("workloads", f"{count} processes are hidden. Add --become.")] for count in range(2, 42)]
    hosts = [host(f"h{number}", unchecked=own) for number, own in enumerate(unseen)]
    assert [(each.code, len(each.hosts)) for each in Fleet.of("audit", hosts).causes] == [("not_checked", 40)]
    assert all("2 processes are hidden. Add --become." in form for form in everywhere(hosts))
    assert "40 hosts only partly checked" in everywhere(hosts)[1]


def test_a_run_that_proves_nothing_has_that_as_its_cause():
    unproved = building.build("a", Results(facts=fleet.results().facts), Policy(), "prove")
    terminal, *others = everywhere([unproved], "prove")
    assert ("ERROR nothing_proved: Nothing was proved, because" in terminal, "Note" in terminal) == (True, False)
    assert all("nothing_proved" in form for form in others)


def test_a_host_with_half_its_peers_gpus_is_listed():
    hosts = [host("a"), host("b"), host("c", uuids="a")]
    assert "1 working, where 2 peers have 2 working (on c)" in everywhere(hosts)[0]


@pytest.mark.parametrize("name", ["gpu1.example.com", "192.0.2.7"])
def test_jenkins_takes_no_part_of_a_hosts_name_for_a_class(name):
    assert f'classname="{name.replace(".", "_")}"' in everywhere([host(name)])[2]
