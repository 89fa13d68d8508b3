from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.benchmark import request
from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.modules.opencl_benchmark import ARGUMENTS


def parse(**options):
    return request.parse({**{name: details.get("default") for name, details in ARGUMENTS.items()}, **options})


def test_defaults():
    order = parse().order
    assert order.suites == ["transfer", "zero_copy"]
    assert (order.sizes[0], order.sizes[-1], order.sizes_are_named) == (4096, 256 << 20, False)
    assert (order.frame, order.max_memory) == (12441600, 1 << 30)


def test_the_pipeline_takes_the_largest_frame_named():
    assert parse(sizes=["720p-nv12", "720p-rgba", "64MiB"]).order.frame == 3686400
    assert parse(sizes=["64MiB"]).order.frame == 3110400


@given(st.permutations(["Compute", "ZERO-COPY", "transfer"]), st.sampled_from([",", " ", ", "]))
def test_suites_in_any_order_and_spelling(names, separator):
    assert request.suites([separator.join(names)]) == ["transfer", "zero_copy", "compute"]


@given(st.integers(2, 100), st.sampled_from(["{}", "{}%", " {} % "]))
def test_a_share_as_a_fraction_or_a_percentage(percent, form):
    assert request.share(form.format(percent)) == request.share(percent / 100) == percent / 100


@given(st.integers(1, 9999), st.sampled_from(["{}", "{}.0", "{} GB/s", "{}gb/s"]))
def test_a_rate_with_or_without_its_unit(number, form):
    assert request.rate(form.format(number)) == number


@given(st.text() | st.floats() | st.booleans() | st.lists(st.integers()))
def test_a_floor_is_one_that_can_be_compared_with_or_is_refused(value):
    for parser, most in ((request.rate, 1e9), (request.share, 1)):
        with suppress(Refusal):
            floor = parser(value)
            assert floor is None or 0 < floor <= most


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"suites": ["transfers"]}, "'transfers'.*transfer, zero_copy, pipeline, compute"),
        ({"suites": []}, "suites is empty"),
        ({"suites": ["compute"], "min_gb_per_s": 1}, "Add it to suites"),
        ({"min_gb_per_s": "20 Gb/s"}, "min_gb_per_s"),
        ({"min_link_share": 120}, "min_link_share"),
        ({"max_memory": "lots"}, "max_memory is 'lots'"),
        ({"timeout": float("nan")}, "timeout"),
    ],
)
def test_refusals_name_the_cause(options, message):
    with pytest.raises(Refusal, match=message):
        parse(**options)
