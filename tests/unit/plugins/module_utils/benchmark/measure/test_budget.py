import re
from dataclasses import replace

import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.benchmark.measure.budget import COPY, MIB, Budget
from ansible_collections.gpuhost.opencl.plugins.module_utils.benchmark.measure.order import Order
from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal

CARD = Budget("card", 1024 * MIB, 50 * MIB, max_allocation=2048 * MIB, global_memory=8192 * MIB, unified=False)
ORDER = Order("", False, ["transfer"], [4096, 600 * MIB], sizes_are_named=True, frame=132710400, max_memory=1024 * MIB)


@pytest.mark.parametrize("unified", [False, True])
@pytest.mark.parametrize("suite", ["transfer", "pipeline"])
def test_the_max_memory_that_a_refusal_asks_for_is_enough(suite, unified):
    budget, order = replace(CARD, unified=unified, max_memory=512 * MIB), replace(ORDER, suites=[suite])
    with pytest.raises(Refusal, match="not 512MiB") as refusal:
        budget.admit(order)
    replace(budget, max_memory=int(re.search(r"max_memory of (\d+)MiB", str(refusal.value))[1]) * MIB).admit(order)


def test_the_devices_limit_is_named_before_max_memory():
    with pytest.raises(Refusal, match="3GiB is over the limit of card, 2147483648 bytes"):
        CARD.admit(replace(ORDER, sizes=[3072 * MIB]))


def test_a_default_size_that_does_not_fit_is_only_left_out():
    CARD.admit(replace(ORDER, sizes_are_named=False))
    assert [bool(CARD.obstacle(size, COPY)) for size in ORDER.sizes] == [False, True]


def test_too_little_for_the_runtime_itself():
    with pytest.raises(Refusal, match="for Python and the runtime"):
        replace(CARD, max_memory=64 * MIB).admit(replace(ORDER, suites=["compute"]))
