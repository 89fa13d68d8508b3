import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.benchmark import checks, link, runner
from ansible_collections.gpuhost.opencl.plugins.module_utils.benchmark.request import Floors
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.snapshot import Gpu

GEN4 = Gpu("0000:01:00.0", "nvidia", "10de", "2330", max_link_speed=16.0, max_link_width=16)


def measured(up=25.0, down=25.0, gpu=GEN4, width="16", **changes):
    row = {"memory": "pinned", "size": "64MiB", "bytes": 64 << 20, "spread": 0.01, "verified": True, **changes}
    rates = {"h2d": up, "d2h": down, "d2d": 900.0}
    (device,) = runner.collect(
        [
            {"device": {"name": "card", "pci_address": GEN4.pci_address}},
            *({"table": "transfers", "row": {**row, "direction": way, "gb_per_s": rates[way]}} for way in rates),
            {"values": {"complete": True, "link": {"speed": "16.0 GT/s PCIe", "width": width}}},
        ]
    )
    link.describe(device, gpu)
    return device


@pytest.mark.parametrize(
    ("speed", "width", "limit"), [(2.5, 1, 0.25), (5, 16, 8), (8, 4, 3.94), (32, 16, 63.02), (None, 16, None)]
)
def test_the_limit_of_each_generation(speed, width, limit):
    assert link.limit(speed, width) == limit


def test_a_healthy_card_passes_in_silence():
    device = measured()
    assert [row["link_share"] for row in device["transfers"]] == [0.7934, 0.7934, None]
    assert [*checks.problems(device, Floors(20, 0.7)), *checks.warnings(device, ())] == []


@pytest.mark.parametrize("floors", [Floors(gb_per_s=20), Floors(link_share=0.7)])
def test_one_slow_direction_fails(floors):
    (problem,) = checks.problems(measured(down=12.0), floors)
    assert "from the device reach 12.00 GB/s" in problem


def test_a_card_that_fills_a_narrowed_link_is_still_slow():
    device = measured(6.5, 6.5, width="4")
    assert len(list(checks.problems(device, Floors(link_share=0.7)))) == 2
    assert "ran at 16 GT/s x4" in next(checks.warnings(device, ()))


@pytest.mark.parametrize("device", [measured(gpu=None), measured(up=80.0)], ids=["unknown", "outrun"])
def test_a_share_of_no_real_link_never_passes(device):
    assert "cannot be checked" in next(checks.problems(device, Floors(link_share=0.1)))


def test_a_large_spread_is_a_warning():
    device = measured(spread=0.3)
    assert "varied by 30%" in next(checks.warnings(device, ()))
    assert not list(checks.problems(device, Floors()))
