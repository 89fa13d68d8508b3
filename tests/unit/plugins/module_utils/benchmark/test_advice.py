import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.benchmark import advice


def advised(rates, spread=0.01):
    every = {"pageable": 100, **rates}.items()
    return advice.for_pipeline(
        [{"variant": name, "frames_per_s": rate, "spread": spread, "verified": True} for name, rate in every]
    )


@pytest.mark.parametrize(
    ("rates", "words"),
    [
        ({"pinned": 500, "overlapped": 1000, "resident": 9000}, "several frames in flight (10.0 times)"),
        ({"pinned": 500, "overlapped": 520, "resident": 9000}, "through pinned memory (5.0 times)"),
        ({"pinned": 100, "overlapped": 130, "zero_copy": 290, "resident": 300}, "map shared buffers"),
        ({"pinned": 100, "overlapped": 110, "zero_copy": 20, "resident": 300}, "no other way"),
        ({"pinned": 100, "overlapped": 104, "resident": 105}, "tune the kernels"),
    ],
)
def test_the_easiest_remedy_that_is_about_as_good_as_the_best(rates, words):
    assert words in advised(rates)


@pytest.mark.parametrize(
    ("rates", "spread", "words"),
    [
        ({"pinned": 54, "overlapped": 130, "resident": 300}, 0.01, "contradict each other"),
        ({"pinned": 100, "overlapped": 300, "resident": 150}, 0.01, "contradict each other"),
        ({"pinned": 110, "overlapped": 130, "resident": 150}, 0.4, "varied by up to 40%"),
        ({"pinned": 100, "overlapped": 104, "resident": 105}, 0.4, "varied by up to 40%"),
        ({"pinned": 150, "overlapped": 160, "resident": 900}, 0.4, "pageable copies). The times varied"),
    ],
)
def test_a_difference_that_noise_could_explain_gives_no_advice(rates, spread, words):
    assert words in advised(rates, spread)
