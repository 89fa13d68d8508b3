from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.benchmark.measure.devices import Identity, choose
from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal

CARD = Identity("NVIDIA H100", "gpu", "NVIDIA CUDA", 0, "0000:1b:00.0", "dd5f0ec0-1c6e-d1ee-c359-84a95de8d429")
TWIN = replace(CARD, index=1, pci_address="0000:43:00.0", uuid=None)
CPU = Identity("EPYC", "cpu", "Portable Computing Language", 0)


@pytest.mark.parametrize(
    "wanted", ["0000:1b:00.0", "1B:00.0", "00000000:1B:00.0", f"GPU-{CARD.uuid}", CARD.uuid.upper()]
)
def test_one_card_as_each_tool_names_it(wanted):
    assert choose([TWIN, CARD, CPU], wanted, allow_cpu=True) == [CARD]


def test_a_card_under_two_runtimes_is_measured_once_and_either_can_be_chosen():
    mesa = replace(CARD, platform="rusticl", name="NV180", uuid=None)
    assert choose([CARD, TWIN, mesa, CARD, CPU], "", allow_cpu=False) == [CARD, TWIN]
    assert choose([CARD, TWIN, mesa], "Rusticl", allow_cpu=False) == [mesa]


def test_cards_that_give_no_address_and_partitions_of_one_card_are_all_measured():
    nameless = [Identity("Mali", "gpu", "ARM", index) for index in range(2)]
    partitions = [CARD, replace(CARD, index=1, uuid="another")]
    assert choose([*nameless, *partitions], "", allow_cpu=False) == [*nameless, *partitions]


@given(st.text())
def test_an_unknown_device_lists_the_valid_ones(text):
    with pytest.raises(Refusal, match=r"NVIDIA H100 \(gpu, NVIDIA CUDA, 0000:1b:00.0.*EPYC"):
        choose([CARD, CPU], f"{text}?", allow_cpu=True)
