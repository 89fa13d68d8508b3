import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.benchmark.measure import pattern

SEEDS = st.integers(0, 2**32 - 1)


def filled(size, seed):
    data = np.zeros(size, np.uint8)
    pattern.fill(data, seed)
    return data


@given(st.integers(1, 600_000), SEEDS, st.integers(0), st.integers(0, 7))
def test_any_flipped_bit_shows(size, seed, place, bit):
    data = filled(size, seed)
    assert pattern.matches(data, seed)
    data[-1 - place % size] ^= 1 << bit
    assert not pattern.matches(data, seed)


@given(SEEDS, st.sampled_from([4, 4096, 1 << 18, 1 << 19]))
def test_misplaced_data_shows(seed, distance):
    assert not pattern.matches(np.roll(filled(1 << 20, seed), distance), seed)


@given(st.integers(1, 100_000), SEEDS)
def test_the_sum_in_closed_form(words, seed):
    assert pattern.word_sum(words, seed) == filled(4 * words, seed).view(np.uint32).sum(dtype=np.uint32)
