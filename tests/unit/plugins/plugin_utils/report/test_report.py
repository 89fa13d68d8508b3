import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome import drift, traits
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.fleet import Fleet
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.host import HostOutcome
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.render import document, page
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.report import reading, writing
from lab import fleet
from lab.browser import validated

STORED = "".join(
    document.render(Fleet.of("audit", [fleet.outcome(peak=26, running={"up": "on_gpu", "down": "no_gpu"})]))
).strip()


def parse(content):
    return reading.parse_report(content, "The baseline old")


def changes(baseline=STORED, **given):
    (before,) = parse(baseline.encode()).hosts
    return [change.kind for change in drift.since(traits.of(before), fleet.outcome(**given))]


@pytest.mark.parametrize(
    ("given", "kinds"),
    [
        ({"peak": 25}, []),
        ({"uuids": ("b", "a")}, []),
        ({"uuids": ("b",)}, ["gpu_lost"]),
        ({"uuids": ("a", "c", "d")}, ["gpu_replaced", "gpu_added"]),
        ({"pocl": True}, ["runtime_added"]),
        ({"driver": "590.48.01"}, ["driver_moved"] * 2),
        ({"width": 8}, ["link_slower"] * 2),
        ({"running": {"up": "idle", "down": "unknown", "new": "on_cpu"}}, []),
        ({"running": {"up": "on_cpu", "down": "on_gpu"}}, ["workload_left_gpu", "workload_reached_gpu"]),
        ({"peak": 13}, ["link_slower"]),
    ],
)
def test_drift(given, kinds):
    assert changes(**given) == kinds


@given(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.sampled_from(["\n", "\r\n"]))
def test_a_baseline_reads_the_same_however_it_was_saved(encoding, line_end):
    assert parse(STORED.replace("\n", line_end).encode(encoding)) == parse(STORED.encode())


@given(st.integers(0, len(STORED) - 1) | st.sampled_from(["[]", '{"format": 1}', STORED.replace('"facts"', '"x"')]))
def test_a_damaged_baseline_is_refused_by_name(damage):
    with pytest.raises(Refusal, match="The baseline old is not a whole report"):
        changes(STORED[:damage] if isinstance(damage, int) else damage)


def test_a_baseline_from_a_newer_release_is_refused():
    with pytest.raises(Refusal, match="version 2"):
        changes(STORED.replace('"version": 1', '"version": 2', 1))


def test_the_odd_ones_out_are_marked_and_causes_are_grouped(tmp_path):
    writing.write(Fleet.of("audit", [*fleet.outcomes(10), HostOutcome("late")]), tmp_path)
    report = validated(tmp_path)
    odd = {host["name"]: [each["kind"] for each in host["outliers"]] for host in report["hosts"] if host["outliers"]}
    assert odd == {"gpu-00003": ["runtime"], "gpu-00007": ["driver"], "gpu-00009": ["bandwidth"]}
    assert report["counts"] == {"error": 1, "unreachable": 0, "not_checked": 1, "warning": 0, "ok": 9}
    causes = [(cause["code"], cause["hosts"]) for cause in report["causes"]]
    assert causes == [("unplanned_runtime", ["gpu-00003"]), ("not_checked", ["late"])]


def test_a_failure_while_writing_keeps_the_earlier_report_whole(tmp_path, monkeypatch):
    writing.write(Fleet.of("audit", fleet.outcomes(1)), tmp_path)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    def full_disk(_report):
        yield "<html>"
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(page, "render", full_disk)
    with pytest.raises(Refusal, match="No space left"):
        writing.write(Fleet.of("audit", fleet.outcomes(2)), tmp_path)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_record_holds_no_secret():
    item = {"name": "job", "cmd": "job --key hunter2", "env": {"KEY": "hunter2"}}
    proof = {
        "item": item,
        "verdict": "broken",
        "passed": False,
        "reason": "It failed.",
        "runs": [{"output": "hunter2"}],
    }
    outcome = fleet.decided(fleet.observed(), [proof], stopped="Failed to fetch http://me:hunter2@proxy/x")
    assert "hunter2" not in json.dumps(document.entry(outcome))


@pytest.mark.parametrize("written", ["1970-01-02T00:00:00Z", "1970-01-02 00:00:00+00:00", "1970-01-02T05:30:00+05:30"])
def test_a_baseline_whose_time_another_program_has_rewritten_opens(written):
    assert parse(json.dumps({**json.loads(STORED), "generated": written}).encode()).time == 86400
