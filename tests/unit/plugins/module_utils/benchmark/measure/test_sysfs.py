from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.benchmark.measure import sysfs

ALLOWED = set(range(0, 64, 2))


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 9))))
def test_a_cpu_list_as_the_kernel_writes_it(spans):
    text = ",".join(f"{first}-{first + more}" if more else str(first) for first, more in spans)
    assert sysfs.among(text, ALLOWED) == ALLOWED & {first + step for first, more in spans for step in range(more + 1)}


@given(st.text() | st.text("0123456789,-"))
def test_no_text_leads_outside_the_allowed_cpus(text):
    assert sysfs.among(text, ALLOWED) <= ALLOWED
