import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.workload import KINDS, STAGES, Declaration
from ansible_collections.gpuhost.opencl.plugins.module_utils.parsers.workloads import parse

BLUR, WEB = Declaration("unit", "blur.service", []), Declaration("container", "web", [])


@pytest.mark.parametrize(
    "typed",
    [
        ["blur", {"container": "web"}],
        " blur.service ,\r\n container=web",
        '["blur", {"container": "/web", "stages": "Auto", "max_cpu_cores": " 0 "}]',
        [{" Unit": " blur ", "stages": None, "pod": None}, None, "", "blur", "container=web"],
    ],
)
def test_input_as_people_type_it(typed):
    assert parse(typed) == [BLUR, WEB]


@pytest.mark.parametrize("bad", ["many", -1, "inf", [2], True])
def test_the_accepted_cores_are_a_number(bad):
    assert parse([{"unit": "blur", "max_cpu_cores": "1.5"}])[0].entry["max_cpu_cores"] == 1.5
    with pytest.raises(Refusal, match="max_cpu_cores as a number"):
        parse([{"unit": "blur", "max_cpu_cores": bad}])


def test_on_demand_is_a_flag_and_survives_the_way_to_the_host():
    for typed in ([{"unit": "blur", "On_Demand": " Yes"}, "blur"], '[{"unit": "blur", "on_demand": true}]'):
        assert parse([parse(typed)[0].entry])[0].on_demand
    assert parse([{"unit": "blur", "on_demand": False}]) == [BLUR]
    with pytest.raises(Refusal, match="on_demand as true or false"):
        parse([{"unit": "blur", "on_demand": "sometimes"}])


@pytest.mark.parametrize("nothing", [None, "", " ", [], {}, "[]"])
def test_nothing_declares_nothing(nothing):
    assert parse(nothing) == []


def test_stages_are_merged_and_a_template_means_its_instances():
    declared = parse([{"unit": "cam@", "stages": "encode, decode"}, "cam@.service"])
    assert declared == [Declaration("unit", "cam@*.service", ["decode", "compute", "encode"])]


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ([{"units": "blur"}], "Entry 1 of workloads has an unknown key 'units' (did you mean unit?)"),
        (["a", {"unit": "b", "pod": "c"}], "Entry 2 of workloads names a unit and a pod"),
        ([{"stages": "decode"}], "names nothing"),
        ({"unit": "a", "stages": "decoding"}, "(did you mean decode?). The stages are decode, compute, encode."),
        ({"container": 123456789012}, "Quote"),
        ({"unit": ["a", "b"]}, "must give one unit"),
        ({"unit": "--all"}, "not the name of one unit"),
        ("blur.timer", "is not a service"),
        ({"process": "ffmpeg -i rtsp://cam:s3cret@host"}, "without arguments"),
        ("API_KEY_1=s3cret", "unknown key."),
        ("{unit: s3cret}", "not valid JSON"),
        (True, "neither a name nor a mapping"),
        ([f"cam@{number}" for number in range(65)], "the limit is 64"),
    ],
)
def test_a_refusal_names_the_option_and_the_cause_and_no_secret(typed, said):
    with pytest.raises(Refusal, match="workloads") as refusal:
        parse(typed, "workloads")
    assert said in str(refusal.value)
    assert "s3cret" not in str(refusal.value)


WORDS = st.sampled_from([*KINDS, *STAGES, "stages", "blur", "a/b"]) | st.text(max_size=8)


@given(st.recursive(WORDS | st.none() | st.integers(), lambda own: st.lists(own) | st.dictionaries(WORDS, own)))
def test_anything_is_refused_or_survives_being_written_down(typed):
    try:
        declared = parse(typed)
    except Refusal:
        return
    assert parse(json.dumps([each.entry for each in declared], ensure_ascii=False)) == declared
