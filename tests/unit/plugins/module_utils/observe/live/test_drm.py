from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.observe import pci
from ansible_collections.gpuhost.opencl.plugins.module_utils.observe.live import drm, scan


def client(driver, **counters):
    lines = [f"drm-{name.replace('_', '-')}:\t{value}" for name, value in counters.items()]
    return drm.parse(
        "\n".join(["pos:\t0", f"drm-driver:\t{driver}", "drm-pdev:\t0000:03:00.0", "drm-client-id:\t7", *lines])
    )


def use(before, after):
    return drm.use("key", before, after, 0.5)


def test_nanoseconds_count_against_the_time_and_the_number_of_engines():
    before = client("i915", engine_render="100 ns", engine_video="0 ns", engine_capacity_video=2)
    found = use(
        before, client("i915", engine_render="250000100 ns", engine_video="100000000 ns", engine_capacity_video=2)
    )
    assert (found.load, found.gpu, found.one_video_engine) == (
        {"compute": 50, "decode": 10, "encode": 10},
        "0000:03:00.0",
        True,
    )


def test_cycles_count_against_the_gpus_own_clock():
    found = use(client("xe", cycles_ccs=10, total_cycles_ccs=1000), client("xe", cycles_ccs=260, total_cycles_ccs=2000))
    assert found.load == {"compute": 25, "decode": 0, "encode": 0}


def test_a_counter_that_dips_is_no_work_and_copying_is_no_stage():
    assert not use(client("i915", engine_render="9 ns"), client("i915", engine_render="8 ns")).worked
    copying = use(client("amdgpu", engine_dma="1 ns"), client("amdgpu", engine_dma="9 ns"))
    assert (copying.worked, copying.ever) == (True, set())


@pytest.mark.parametrize(
    ("device", "vcn", "stages"),
    [
        ("73bf", "3", {"encode"}),
        ("164e", "3", {"encode"}),
        ("67df", None, {"encode"}),
        ("744c", None, {"decode", "encode"}),
        ("1999", "5", {"decode", "encode"}),
    ],
)
def test_amds_encoder_is_its_decoder_too_only_from_vcn_4(tmp_path, monkeypatch, device, vcn, stages):
    monkeypatch.setattr(pci, "DEVICES", str(tmp_path))
    block = tmp_path / "0000:03:00.0/ip_discovery/die/0/UVD/0"
    block.mkdir(parents=True)
    (tmp_path / "0000:03:00.0/device").write_text(f"0x{device}\n")
    if vcn:
        (block / "major").write_text(f"{vcn}\n")
    found = use(client("amdgpu"), client("amdgpu", engine_enc="5 ns"))
    assert (found.ever, {stage for stage, load in found.load.items() if load}) == (stages, stages)
    assert not use(client("amdgpu"), client("amdgpu", engine_enc="5 ns", engine_dec="5 ns")).one_video_engine


def test_a_client_that_was_opened_during_the_sample_has_its_true_load(monkeypatch):
    """The clock has 19.2 MHz, and the engine worked for half of a second."""
    first = replace(client("xe", cycles_ccs=9_120_000, total_cycles_ccs=7_000_000_000), read_at=10.0)
    later = replace(client("xe", cycles_ccs=9_600_000, total_cycles_ccs=7_000_960_000), read_at=10.05)
    readings = iter([{"key": first}, {"key": later}])
    monkeypatch.setattr(drm, "clients", lambda _process: next(readings))
    (found,) = drm.uses(scan.Process(1), {}, 0.95)
    assert found.load["compute"] == pytest.approx(50)


@pytest.mark.parametrize(
    ("after", "why"),
    [
        (client("i915"), "keeps no counters"),
        (client("i915", engine_render="0 ns"), "no work"),
        (client("amdgpu"), "no work"),
    ],
)
def test_an_open_node_alone_proves_nothing(after, why):
    assert why in use(after, after).doubt


KEYS = st.sampled_from([f"drm-{kind}-rcs" for kind in ("engine", "engine-capacity", "cycles", "total-cycles")])
TEXTS = st.lists(st.tuples(KEYS | st.text(), st.integers().map(str) | st.text()).map(":\t".join)).map("\n".join)


@given(TEXTS, TEXTS)
def test_any_two_texts_give_a_doubt_or_loads_that_are_not_negative(before, after):
    found = use(drm.parse(before), drm.parse(after))
    assert found.doubt or min(found.load.values()) >= 0
