"""With a rolling baseline, a loss stays until it is mended or accepted."""

import json
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible import constants

from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome import traits
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.fleet import Fleet
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.host import HostOutcome
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.report import publishing, reading, writing
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.report.baseline import Baseline
from lab import fleet
from lab.browser import validated

WHOLE, HALF = {}, {"uuids": "a"}


@pytest.fixture
def new_run(tmp_path, monkeypatch):
    return lambda: monkeypatch.setattr(constants, "DEFAULT_LOCAL_TMP", tempfile.mkdtemp(dir=tmp_path))


@pytest.fixture
def audit(tmp_path, new_run):
    """Gives each host's kinds of drift."""

    def run(*, forget=(), folder="report", baseline="report", inventory="ab", **hosts):
        new_run()
        settings = publishing.ReportSettings(str(tmp_path / folder), baseline and str(tmp_path / baseline), "", forget)
        down = {"status": "unreachable", "stopped": "No route"}
        outcomes = [
            HostOutcome(name, **down) if own is None else fleet.outcome(name, **own) for name, own in hosts.items()
        ]
        run.fleet, run.published = publishing.publish(outcomes, inventory, settings, False)
        return {host.name: [each.kind for each in host.drift or ()] for host in run.fleet.hosts}

    return run


@pytest.mark.parametrize("missed", [{"a": WHOLE}, {"a": WHOLE, "b": None}, {"a": WHOLE, "baseline": ""}])
def test_a_host_is_compared_with_its_own_last_result(audit, missed):
    audit(a=WHOLE, b=WHOLE)
    audit(**missed)
    assert audit(a=HALF, b=HALF) == {"a": ["gpu_lost"], "b": ["gpu_lost"]}
    assert [(host.status, host.failures) for host in audit.fleet.hosts] == [("error", ["gpu_lost"])] * 2
    assert [(cause.code, cause.hosts) for cause in audit.fleet.causes] == [("gpu_lost", ["a", "b"])]


@pytest.mark.parametrize(
    ("whole", "lost", "later", "kind"),
    [
        (WHOLE, HALF, HALF, "gpu_lost"),
        (HALF, {**HALF, "width": 8}, {**HALF, "width": 8}, "link_slower"),
        ({"peak": 26}, {"peak": 13}, WHOLE, "link_slower"),
        ({"running": {"x": "on_gpu"}}, {"running": {"x": "on_cpu"}}, {"running": {"x": "on_cpu"}}, "workload_left_gpu"),
    ],
)
def test_a_loss_stays_until_it_is_mended_or_accepted(audit, whole, lost, later, kind):
    audit(a=whole)
    assert audit(a=lost) == {"a": [kind]}
    audit(a=later, baseline="")
    assert audit(a=later) == audit(a=later) == {"a": [kind]}
    assert audit(a=whole) == {"a": []}
    assert audit(a=lost) == {"a": [kind]}
    assert audit(a=lost, forget=["*/drift"]) == audit(a=lost) == {"a": []}


def test_small_losses_add_up(audit):
    assert [audit(a={"peak": peak})["a"] for peak in (26, 24, 23, 21)] == [[], [], [], ["link_slower"]]


def test_any_other_change_shows_once(audit):
    audit(a=HALF)
    moved = {"driver": "590.48.01", "uuids": "cd"}
    assert [audit(a=moved)["a"] for _ in range(2)] == [["gpu_replaced", "driver_moved", "gpu_added"], []]


def test_a_loss_passes_from_one_days_folder_to_the_next(audit):
    audit(a=WHOLE, b=WHOLE, folder="1", baseline="")
    audit(a=HALF, folder="2", baseline="1")
    assert audit(a=HALF, b=HALF, folder="3", baseline="2") == {"a": ["gpu_lost"], "b": ["gpu_lost"]}


def test_hosts_that_came_or_went_are_listed(audit, tmp_path):
    audit(a=WHOLE, b=WHOLE, c=WHOLE, d=WHOLE, inventory="abcd")
    audit(a=None, e=WHOLE, inventory="abde")
    assert validated(tmp_path / "report")["membership"] == {"added": ["e"], "unreachable": ["a"], "removed": ["c"]}
    assert "No longer in the inventory since the baseline: c" in audit.published.notes


def test_the_fact_cache_remembers_where_the_folder_is_discarded(tmp_path, new_run):
    cached, seen, folder = {}, [], str(tmp_path / "gone")
    for own in (WHOLE, HALF, HALF):
        new_run()
        baseline = Baseline.open(folder, folder, ())
        seen.append(before := baseline.of("a", cached))
        cached = baseline.facts_after(before, fleet.outcome(**own))
    assert [each and len(each.gpus) for each in seen] == [None, 2, 2]
    with pytest.raises(Refusal, match="The cached fact opencl_memory is not a whole"):
        baseline.of("b", {"opencl_memory": cached["opencl_memory"][:-9]})


def test_a_damaged_memory_is_refused_by_name_and_kept(audit, tmp_path):
    audit(a=WHOLE)
    path = tmp_path / "report/history.json"
    path.write_text(damaged := json.dumps({**json.loads(path.read_text()), "baselines": {"a": {"gpus": 2}}}))
    shutil.copy(tmp_path / "report/report.json", tmp_path / "old.json")
    for baseline in ("report", "old.json", ""):
        with pytest.raises(Refusal, match=r"history\.json"):
            audit(a=WHOLE, baseline=baseline)
    assert path.read_text() == damaged


def test_runs_that_end_together_lose_no_result(tmp_path):
    hosts = [fleet.outcome(f"h{number}") for number in range(8)]
    stale = {host.name: traits.of(fleet.outcome(uuids="")) for host in hosts}
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda host: writing.write(Fleet.of("audit", [host]), tmp_path, (), stale), hosts))
    kept = reading.read_history(tmp_path)
    assert (len(kept.hosts), [len(each.gpus) for each in kept.baselines.values()]) == (8, [2] * 8)
