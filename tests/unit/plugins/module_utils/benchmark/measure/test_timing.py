import itertools

from ansible_collections.gpuhost.opencl.plugins.module_utils.benchmark.measure import timing


def test_a_slow_start_drops_out_of_the_time_but_not_of_the_spread():
    assert timing.Timing.of([9.0, 7.0, 1.0, 1.0, 1.0]) == timing.Timing(1.0, 6.0)


def test_one_lucky_sample_is_no_result():
    assert timing.Timing.of([2.0, 2.0, 0.1, 2.0, 2.0]).seconds == 2.0


def test_times_that_never_settle_end_with_their_spread():
    samples = itertools.cycle([1.0, 2.0, 3.0])
    assert timing.steady(lambda: next(samples), duration=0) == timing.Timing(2.0, 0.5)
