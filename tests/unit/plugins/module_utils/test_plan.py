import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.module_utils.vendors import planning

NAMES = st.lists(st.sampled_from(["nvidia", "intel", "amd", "mesa", "pocl", "auto"]), min_size=1, unique=True)


@given(NAMES, st.sampled_from([",", ", ", " ", " ,\r\n"]), st.sampled_from([str.lower, str.upper, str.title]))
def test_any_way_of_typing_a_plan_gives_the_same(names, separator, case):
    typed = [case(name) for name in names]
    for value in (typed, separator.join(typed), str(typed), [separator.join(typed)]):
        assert planning.parse(value) == names


@given(st.text())
def test_anything_else_is_refused_with_the_valid_names(text):
    with pytest.raises(Refusal, match="nvidia, intel, amd, mesa, pocl"):
        planning.parse(f"{text} x")


@pytest.mark.parametrize("nothing", [None, "", [], [""], " , "])
def test_an_empty_plan_is_refused(nothing):
    with pytest.raises(Refusal, match="No vendor is planned"):
        planning.parse(nothing)
