"""What earlier releases stored opens whole. The files are their own work, and must never be regenerated."""

import json
import shutil

import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.change import followups, journal
from ansible_collections.gpuhost.opencl.plugins.module_utils.guard import policy
from ansible_collections.gpuhost.opencl.plugins.module_utils.model import codec
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.settings import ChangeSettings
from ansible_collections.gpuhost.opencl.plugins.module_utils.packages.dnf import transactions
from ansible_collections.gpuhost.opencl.plugins.module_utils.system import atomic, files
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome import drift, traits
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.fleet import Fleet
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.report import reading, writing
from lab.browser import validated
from lab.host import ROOT

STORED = ROOT / "tests/stored"
OWED = "/var/lib/gpuhost-opencl/owed"


def on_host(release):
    found = json.loads((STORED / f"host-{release}.json").read_text())
    return {path: file["text"].encode() for path, file in found.items() if "text" in file}


def contains(whole, part):
    """Every key and value of `part`, at any depth."""
    if isinstance(part, dict):
        return all(key in whole and contains(whole[key], value) for key, value in part.items())
    return len(whole) == len(part) and all(map(contains, whole, part)) if isinstance(part, list) else whole == part


@pytest.mark.parametrize("path", sorted(STORED.glob("report-*.json")), ids=lambda path: path.name)
def test_a_report_and_the_facts_in_it(path, tmp_path):
    stored = reading.parse_report(path.read_bytes(), path.name)
    writing.write(Fleet.of(stored.playbook, stored.hosts), tmp_path)
    assert contains(validated(tmp_path)["hosts"], json.loads(path.read_bytes())["hosts"])
    assert drift.since(traits.of(stored.hosts[0]), stored.hosts[0]) == []


def test_a_history(tmp_path):
    stored = shutil.copy(STORED / "history-0.2.0.json", tmp_path / "history.json")
    assert contains(codec.dump(reading.read_history(tmp_path).hosts), json.loads(stored.read_text())["hosts"])


def test_the_guards_policy():
    stored = on_host("0.2.0")[policy.PATH]
    assert contains(codec.dump(policy.parse(stored)), json.loads(stored))


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_the_records_of_changed_files(release):
    records = [content for path, content in on_host(release).items() if path.endswith("/record.json")]
    assert len(records) >= 5
    for content in records:
        entry, stored = journal.parse_record("folder", content), json.loads(content)
        read = {**vars(entry), "mode": entry.mode and f"{entry.mode:04o}", "version": 1, "time": stored["time"]}
        assert contains(read, stored)


def test_what_a_killed_run_left_unfinished(monkeypatch):
    stored, asked = on_host("0.2.0"), {}
    monkeypatch.setattr(files, "read_bytes", stored.get)
    monkeypatch.setattr(atomic, "remove", stored.pop)
    monkeypatch.setattr(transactions.DnfInstaller, "_ask", lambda _self, _action, **job: asked.update(job))
    assert followups.UNDER_WAY.read() == json.loads(stored[f"{OWED}/packages.json"])["packages"]
    transaction = json.loads(stored[f"{OWED}/transaction.json"])
    transactions.DnfInstaller(ChangeSettings(), None).finish([])
    assert contains({**asked, "version": 1}, transaction)
