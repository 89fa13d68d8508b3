import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.cpu import events, ffmpeg
from ansible_collections.gpuhost.opencl.plugins.module_utils.cpu.addresses import Code
from ansible_collections.gpuhost.opencl.plugins.module_utils.cpu.events import Event

seeded = settings(derandomize=True)
NUMBERS, NAMES = st.integers(1, 2**31), st.from_regex(r"/[a-z ().]{0,12}[a-z]", fullmatch=True)


def record(event):
    """As linux/perf_event.h lays it out."""
    text = event.text.encode().ljust(len(event.text) // 8 * 8 + 8, b"\0")
    ids, when = struct.pack("II", event.pid, event.tid), struct.pack("Q", event.ns)
    body = {
        events.SAMPLE: struct.pack("Q", event.first) + ids + when,
        events.MAPPED: ids + struct.pack("QQQ", event.first, event.second, 0) + text + ids + when,
        events.NAMED: ids + text + ids + when,
        events.FORKED: struct.pack("IIII", event.pid, event.first, event.tid, event.second) + when + ids + when,
    }[event.kind]
    return struct.pack("IHH", event.kind, 1 << 13 | 2, len(body) + 8) + body


EVENTS = st.one_of(
    st.builds(Event, NUMBERS, st.just(kind), NUMBERS, NUMBERS, *more)
    for kind, more in (
        (events.SAMPLE, (NUMBERS, st.just(0), st.just(""))),
        (events.MAPPED, (NUMBERS, NUMBERS, NAMES)),
        (events.NAMED, (st.just(1), st.just(0), NAMES)),
        (events.FORKED, (NUMBERS, NUMBERS, st.just(""))),
    )
)


@seeded
@given(st.lists(EVENTS))
def test_records_read_back_among_those_of_other_kinds(happened):
    lost = struct.pack("IHH32x", 2, 0, 40)
    assert list(events.parse(lost.join(map(record, happened)))) == happened


@seeded
@given(st.lists(st.one_of(NAMES, st.sampled_from(["", "[heap]", "/memfd:jit (deleted)"])), min_size=1, max_size=5))
def test_an_address_leads_to_its_library(names):
    lines = [f"{n << 12:x}-{n + 1 << 12:x} r-xp 00000000 fe:00 7    {name}\n" for n, name in enumerate(names, start=1)]
    code = Code.parse(["".join(lines).encode()])
    files = [name if name.startswith("/") and "memfd" not in name else "generated code" for name in names]
    assert [code.at(n << 12 | 9) for n in range(1, len(names) + 1)] == files
    assert code.at(0) == "kernel"


@seeded
@given(
    st.lists(st.sampled_from(["scale", "nlmeans", "overlay_opencl"]), min_size=1),
    st.sampled_from(["", "=1:2", "='a,b;c'", "=a\\,b", "@mine=3"]),
    st.sampled_from([",", " , ", "[a];[a][1:v]"]),
)
def test_the_filters_of_a_graph_are_found(names, options, joint):
    assert ffmpeg.filters(joint.join(name + options for name in names)) == names


@pytest.mark.parametrize(
    ("command", "stages"),
    [
        ("/opt/ffmpeg -hwaccel:v:0 vaapi -i a -c:v libx264 b", {"decode"}),
        ("ffmpeg -c:v h264_cuvid -i a -vcodec h264_vulkan b", {"decode", "encode"}),
        ("ffmpeg -hwaccel none -hwaccel_device 0 -i a b", set()),
        ("sh -c ffmpeg -hwaccel cuda", set()),
    ],
)
def test_what_ffmpeg_was_told_to_do_on_a_gpu(command, stages):
    assert ffmpeg.asks_for(command.split()) == stages
