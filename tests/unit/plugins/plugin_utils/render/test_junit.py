from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.fleet import Fleet
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.host import HostOutcome
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.render import junit
from lab import fleet


def suites(*hosts):
    return {
        each.get("name"): each for each in ElementTree.fromstring("".join(junit.render(Fleet.of("x", hosts))).encode())
    }


def test_a_suite_fails_exactly_if_its_host_does():
    waiver = {"opencl_waivers": {"code": "unplanned_runtime", "reason": "a trial"}}
    found = suites(
        fleet.outcome("good", proofs={"blur": fleet.BOUND}, width=8),
        fleet.outcome("bad", proofs={"blur": fleet.FALLS_BACK}, pocl=True),
        fleet.outcome("waived", pocl=True, variables=waiver),
        HostOutcome("down", "unreachable", ["unreachable"], "No route"),
        HostOutcome("late"),
    )
    counts = {
        name: [int(each.get(key)) for key in ("tests", "failures", "errors", "skipped")] for name, each in found.items()
    }
    assert counts == {
        "good": [4, 0, 0, 0],
        "bad": [3, 3, 0, 0],
        "waived": [2, 0, 0, 1],
        "down": [1, 0, 1, 0],
        "late": [1, 0, 0, 1],
    }
    assert "Fix: " in found["bad"].find("testcase[@name='error unplanned_runtime: pocl']/failure").text


@given(st.text(st.sampled_from("<>&\"']\0\x1b\n\ufffe\ud800a"), min_size=1))
def test_text_from_a_host_stays_text(text):
    (suite,) = suites(fleet.outcome(text, name=text, stray=text, proofs={text: fleet.FALLS_BACK})).values()
    assert {element.tag for element in suite.iter()} == {"testsuite", "testcase", "failure"}
