"""With no baseline named, a card that has left the bus still fails its host, and nothing else does."""

import tempfile
from dataclasses import replace

import pytest
from ansible import constants

from ansible_collections.gpuhost.opencl.plugins.module_utils.model.snapshot import Unchecked
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome import building
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.results import Results
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.report import publishing, reading
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.report.baseline import Baseline
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.settings.host import Policy
from lab.planning import H100, MadeUpHost, card, device

FIRST, SECOND, THIRD = (card("nvidia", H100.device_id, "nvidia", bus) for bus in (1, 2, 3))


def host(*fitted, working=None, uuids="ab", machine="one", **more):
    """As if the host's own rules had found nothing."""
    cards = fitted if working is None else working
    devices = [device(gpu, uuid=uuid) for gpu, uuid in zip(cards, uuids, strict=False)]
    made_up = MadeUpHost().fit(*fitted)
    facts = (made_up.runtime("nvidia", *devices) if devices else made_up).facts()
    return replace(facts, status="ok", findings=[], machine=machine, **more)


BOTH = host(FIRST, SECOND)


@pytest.fixture(params=[True, False], ids=["the folder is shared", "only the report knows its folder"])
def audit(request, tmp_path, monkeypatch):
    """Gives the addresses of the cards that are missed."""
    folder = tmp_path / "report"

    def run(facts, forget=()):
        monkeypatch.setattr(constants, "DEFAULT_LOCAL_TMP", tempfile.mkdtemp(dir=tmp_path))
        history = Baseline.of_history(str(folder), forget) if request.param else None
        outcome = building.build("a", Results(facts=facts), Policy(), last=history and history.of("a", {}))
        fleet, _ = publishing.publish([outcome], "a", publishing.ReportSettings(str(folder), "", "", forget), False)
        (outcome,) = fleet.hosts
        run.statuses = outcome.status, reading.read_history(folder).hosts["a"].status
        return [each.subject for each in outcome.findings if each.code == "gpu_lost" and each.code in outcome.failures]

    return run


@pytest.mark.parametrize(
    ("after", "missed"),
    [(host(FIRST), [SECOND]), (host(), [FIRST, SECOND]), (host(FIRST, uuids="b"), [FIRST])],
    ids=["one of two", "all", "the other takes its address"],
)
def test_it_fails_until_it_is_back_or_accepted(audit, after, missed):
    missed = [gpu.pci_address for gpu in missed]
    assert [audit(BOTH), audit(after), audit(after)] == [[], missed, missed]
    assert audit.statuses == ("error", "error")
    assert audit(BOTH) == []
    assert audit.statuses == ("ok", "ok")
    assert [audit(after), audit(after, ["a/drift"]), audit(after)] == [missed, [], []]
    assert audit.statuses == ("ok", "ok")


def test_a_card_that_first_stops_working_is_not_forgotten(audit):
    runs = BOTH, host(FIRST, SECOND, working=[FIRST]), host(FIRST)
    assert [audit(each) for each in runs] == [[], [], [SECOND.pci_address]]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        pytest.param(BOTH, host(FIRST, machine="other"), id="another machine of that name"),
        pytest.param(host(FIRST, SECOND, machine=""), host(FIRST), id="a result of an earlier release"),
        pytest.param(BOTH, host(FIRST, THIRD), id="moved to another slot"),
        pytest.param(BOTH, host(SECOND, THIRD, uuids="cd"), id="given other cards"),
        pytest.param(BOTH, host(FIRST, SECOND, working=[]), id="still fitted, which the rules judge"),
        pytest.param(host(FIRST, working=[FIRST, FIRST]), host(FIRST, uuids="b"), id="fewer tiles of one card"),
        pytest.param(BOTH, host(unchecked=[Unchecked("PCI bus", "denied")]), id="the bus cannot be read"),
        pytest.param(host(FIRST, SECOND, working=[FIRST]), host(FIRST), id="it never worked"),
        pytest.param(host(working=[FIRST]), host(), id="the bus never listed it"),
        pytest.param(host(FIRST, replace(SECOND, function_of=FIRST.pci_address)), host(FIRST), id="a virtual function"),
    ],
)
def test_no_false_alarm(audit, before, after):
    assert [audit(before), audit(after), audit(after)] == [[], [], []]
