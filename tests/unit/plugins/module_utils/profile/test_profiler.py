from dataclasses import replace

import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.binding.runs import Blindness, Run
from ansible_collections.gpuhost.opencl.plugins.module_utils.profile.profiler import lay_out
from ansible_collections.gpuhost.opencl.plugins.module_utils.trace.layout import ACTIVITIES, BlindSpot
from ansible_collections.gpuhost.opencl.plugins.module_utils.trace.record import (
    Device,
    Engine,
    Misaligned,
    Tally,
    Trace,
)

ON_THE_GPU = Trace(1, engines=[Engine("decode", "nvdec", frames=10), Engine("encode", "nvenc", frames=10)])


def test_a_chain_without_a_copy_meets_any_budget_and_gets_the_all_clear():
    result = lay_out(Run("profile", trace=ON_THE_GPU), {"max_round_trips": 0, "max_copies_per_frame": 0})
    assert (result.problem, result.way) == (None, "Each frame: decode (NVDEC) -[no copy]-> encode (NVENC)")
    assert "No round trip" in result.advice[-1]


@pytest.mark.parametrize(
    "run",
    [
        Run("profile", trace=ON_THE_GPU, blind=Blindness("it was shy")),
        Run("profile", trace=replace(ON_THE_GPU, blind_spots=BlindSpot.CUDA_UNSEEN_COPIES)),
        Run(
            "profile",
            trace=replace(ON_THE_GPU, engines=[*ON_THE_GPU.engines, Engine("encode", "vaapi", copied=Tally(1, 9))]),
        ),
        Run("profile", trace=Trace(1)),
        Run("profile", trace=replace(ON_THE_GPU, blind_spots=BlindSpot.VA_UNSEEN_COPIES)),
        Run("profile", trace=replace(ON_THE_GPU, apis=["vulkan"])),
    ],
)
def test_what_was_not_seen_meets_no_budget_and_gets_no_all_clear(run):
    result = lay_out(run, {"max_round_trips": 5})
    assert "max_round_trips cannot be checked" in result.problem
    assert not any("No round trip" in line for line in result.advice)


@pytest.mark.parametrize(("up_ms", "down_ms", "blamed"), [(6, 1, False), (600, 100, True), (200, 100, False)])
def test_alignment_is_not_blamed_for_a_moment_of_waiting(up_ms, down_ms, blamed):
    moved = {"h2d": Tally(5, 2**20, up_ms * 10**6), "d2h": Tally(5, 2**20, down_ms * 10**6)}
    nothing = dict.fromkeys(ACTIVITIES, Tally())
    misaligned = dict.fromkeys(moved, Misaligned(2**20, 32))
    gpu = Device("GPU", "gpu", launches=5, moved={**nothing, **moved}, timed=nothing, misaligned=misaligned)
    advice = lay_out(Run("profile", trace=Trace(1, devices=[gpu])), {}).advice
    assert ("aligned to only 32 bytes" in advice[-1], "No round trip" in advice[-1]) == (blamed, not blamed)
