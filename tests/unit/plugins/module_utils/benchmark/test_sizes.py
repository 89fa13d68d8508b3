import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.benchmark import sizes
from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal


@given(st.integers(1, 4096), st.sampled_from(["MiB", "mib", " MIB", " MiB "]))
def test_units_in_any_case(count, unit):
    assert sizes.parse(f"{count}{unit}") == count * 2**20


def test_frames():
    assert [sizes.parse(name) for name in ("1080p-nv12", "4K-NV12", "720p rgba")] == [3110400, 12441600, 3686400]


@given(st.text())
def test_anything_else_lists_the_valid_forms(text):
    with pytest.raises(Refusal, match="720p, 1080p, 4k, 8k"):
        sizes.parse(f"{text}?")


@given(st.integers(1, 2**40) | st.sampled_from(sorted(sizes.FRAMES.values())))
def test_a_name_reads_back(count):
    assert sizes.parse(sizes.name(count)) == count


@given(st.sampled_from([",", ", ", " ", "; ", "', '"]), st.sampled_from(["{}", "[{}]", "['{}']"]))
def test_a_list_in_one_string(separator, brackets):
    text = brackets.format(separator.join(["4K NV12", "64 MiB", "4096", "4kib"]))
    assert sizes.parse_all([text]) == [4096, 12441600, 64 << 20]


@pytest.mark.parametrize("text", ["4,096", "0", "-1", "4k", "1e9", "0.1"])
def test_what_is_not_clearly_a_size_is_refused(text):
    with pytest.raises(Refusal, match="Unknown size"):
        sizes.parse_all([text])
