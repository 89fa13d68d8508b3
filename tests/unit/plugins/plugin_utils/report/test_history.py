"""An alert clears only when its cause is gone."""

import json
import shutil
from dataclasses import replace

import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.fleet import Fleet
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.host import Difference, HostOutcome
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.report import writing
from lab import fleet
from lab.host import ROOT


@pytest.fixture
def run(tmp_path):
    """Write the report of a run at the given time, and return the samples of report.prom."""

    def write(time, *hosts, forget=()):
        write.notes = writing.write(replace(Fleet.of("audit", hosts), time=time), tmp_path, forget)
        lines = (tmp_path / "report.prom").read_text().splitlines()
        return {name: int(value) for line in lines if line[0] != "#" for name, value in [line.rsplit(" ", 1)]}

    return write


def bad(samples):
    firing = ('status="error"}', 'status="unreachable"}')
    return {name.split('"')[1] for name, value in samples.items() if name.endswith(firing) and value}


def test_a_run_on_fewer_hosts_keeps_the_others_with_their_times(run):
    run(1, fleet.outcome("a"), fleet.outcome("b", pocl=True))
    samples = run(2, fleet.outcome("a"), HostOutcome("b"))
    assert bad(samples) == bad(run(3, fleet.outcome("a"))) == {"b"}
    assert [samples[f'opencl_host_check_timestamp_seconds{{host="{name}",check="audit"}}'] for name in "ab"] == [2, 1]
    assert bad(run(4, fleet.outcome("b"))) == set()


def test_a_failed_proof_stays_until_it_is_proved_again(run):
    run(1, fleet.outcome(proofs={"blur": fleet.FALLS_BACK}, peak=20))
    samples = run(2, fleet.outcome())
    assert (bad(samples), samples['opencl_host_proofs_failed{host="a",proof="blur"}']) == ({"a"}, 1)
    assert "a/proof/blur" in run.notes[0]
    assert [name for name in samples if "upload" in name]
    assert [name for name in samples if name.startswith('opencl_host_cause{host="a",code="proof_falls_back"')]
    samples = run(3, fleet.outcome(proofs={"blur": fleet.BOUND}))
    assert (bad(samples), run.notes, [name for name in samples if "cause" in name]) == (set(), [], [])


@pytest.mark.parametrize(
    ("misspelt", "corrected", "check"),
    [
        ({"proofs": {"blr": fleet.FALLS_BACK}}, {"proofs": {"blur": fleet.BOUND}}, "proof/blr"),
        ({"running": {"blr": "on_cpu"}}, {"running": {"blur": "on_gpu"}}, "workload/unit/blr"),
        ({"running": {"blr": "on_cpu"}}, {"root": False}, "workload/unit/blr"),
    ],
)
def test_what_is_no_longer_declared_stops_paging_and_the_run_says_so(run, misspelt, corrected, check):
    assert bad(run(1, fleet.outcome(**misspelt))) == {"a"}
    assert [name for name in run(2, fleet.outcome(**corrected)) if "blr" in name or "cause" in name] == []
    assert run.notes == [f"No longer declared, so no longer failed in the metrics: a/{check}."]


def test_a_host_that_cannot_be_reached_keeps_its_findings_and_its_drift(run):
    run(1, replace(fleet.outcome(pocl=True), drift=[Difference("gpu_lost", "")]))
    samples = run(2, HostOutcome("a", "unreachable", stopped="No route"))
    assert samples['opencl_host_status{host="a",status="unreachable"}'] == 1
    assert [name for name in samples if "unplanned_runtime" in name]
    samples = run(3, fleet.outcome())
    assert (bad(samples), samples['opencl_host_drift_changes{host="a"}']) == ({"a"}, 1)


def test_a_retired_host_or_command_is_forgotten_on_request(run):
    run(1, fleet.outcome("a", proofs={"a/b": fleet.FALLS_BACK}), fleet.outcome("retired", pocl=True))
    samples = run(2, fleet.outcome("a"), forget=["retired", "a/proof/a/b", "typo"])
    assert (bad(samples), [name for name in samples if "retired" in name]) == (set(), [])
    assert run.notes == ["Forgotten: retired", "Forgotten: a/proof/a/b", "Nothing to forget of typo"]


def test_a_folder_of_the_first_release_starts_the_history(run, tmp_path):
    shutil.copy(ROOT / "tests/stored/report-1.json", tmp_path / "report.json")
    assert bad(run(2, fleet.outcome("a"))) == {"localhost"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "of version 2"),
        ({"hosts": []}, "may be deleted"),
        ({"hosts": {"a": {"run": {"time": 1, "status": "OK"}}}}, "no status 'OK'"),
    ],
)
def test_a_history_that_cannot_be_read_is_refused_early_and_not_lost(run, tmp_path, change, message):
    run(1, fleet.outcome())
    path = tmp_path / "history.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), **change}))
    with pytest.raises(Refusal, match=message):
        writing.check_folder(tmp_path)


def test_a_workload_on_the_cpu_stays_until_it_is_seen_elsewhere(run):
    series = 'opencl_workload_on_gpu{host="a",kind="unit",name="blur.service"}'
    run(1, fleet.outcome(running={"blur.service": "on_cpu"}))
    samples = run(2, fleet.outcome(running={"blur.service": "unknown"}, root=False))
    assert (bad(samples), samples[series]) == ({"a"}, 0)
    samples = run(3, fleet.outcome(running={"blur.service": "idle"}))
    assert (bad(samples), samples[series]) == (set(), 1)
    assert series not in run(4, fleet.outcome(running={"blur.service": "unknown"}))
