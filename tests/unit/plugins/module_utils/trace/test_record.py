import json
from ctypes import sizeof

from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.binding.runs import Run
from ansible_collections.gpuhost.opencl.plugins.module_utils.model import codec
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.profile import Profile
from ansible_collections.gpuhost.opencl.plugins.module_utils.profile.profiler import lay_out
from ansible_collections.gpuhost.opencl.plugins.module_utils.trace import layout, record

WORD = st.sampled_from([0, 1, 1, 2, 4, 4096, 2**63, 2**64 - 1]).map(lambda number: number.to_bytes(8, "little"))
TABLES = {
    "devices": layout.Device,
    "kernels": layout.Kernel,
    "boundaries": layout.Boundary,
    "spans": layout.Span,
    "libraries": layout.Library,
}


@st.composite
def scribbled(draw):
    """A record whose header and first rows hold numbers that point at each other, or nowhere."""
    data = bytearray(layout.SIZE)
    areas = [(0, layout.Record.devices.offset)]
    areas += [(getattr(layout.Record, name).offset, 3 * sizeof(row)) for name, row in TABLES.items()]
    for start, size in areas:
        data[start : start + size] = (b"".join(draw(st.lists(WORD, min_size=1, max_size=23))) * size)[:size]
    return bytes(data)


@settings(max_examples=60)
@given(scribbled())
def test_whatever_a_command_writes_into_the_record_gives_plain_figures(data):
    result = lay_out(Run("profile", trace=record.read(data)), {"frames": 3, "timeline": True, "max_round_trips": 0})
    assert json.dumps(codec.dump(result), allow_nan=False)
    assert codec.load(Profile, codec.dump(result)).boundaries == result.boundaries
    assert all(0 <= each.h2d.bytes < 2**63 for each in result.boundaries)


@given(st.binary())
def test_a_truncated_record_is_one_that_saw_no_process(data):
    assert record.read(data).processes == 0
