"""Which GPUs count as working: for the expectations, the report and the comparison with the last result."""

from dataclasses import replace

import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.facts import expectations, policy
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.video import Video
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome import drift, traits
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.host import HostOutcome
from lab.planning import H100, MadeUpHost, card, device

BOTH = FIRST, SECOND = H100, card("nvidia", H100.device_id, "nvidia", 2)


def decoding(*gpus, busy=()):
    videos = [Video(gpu.pci_address, "nvdec", decode=["h264"]) for gpu in gpus]
    videos += [Video(gpu.pci_address, fault="untried") for gpu in busy]
    return MadeUpHost(more={"video": videos}).fit(*gpus, *busy).facts("none")


def with_cuda(*gpus):
    return MadeUpHost(more={"cuda_gpus": [gpu.pci_address for gpu in gpus]}).fit(*BOTH).facts("none")


def computing(*gpus, busy=()):
    devices = [*map(device, gpus), *(device(gpu, kernel="unchecked") for gpu in busy)]
    return MadeUpHost().fit(*BOTH).runtime("nvidia", *devices).facts()


def changes(before, after):
    return [each.kind for each in drift.since(traits.of(HostOutcome("a", facts=before)), HostOutcome("a", facts=after))]


def has_two(facts):
    expected = policy.read_expectations("expect", {"gpus": 2})
    return not expectations.apply(replace(facts, findings=[]), expected, [], None).findings


@pytest.mark.parametrize("host", [decoding, with_cuda, computing])
def test_a_gpu_counts_whatever_its_work(host):
    assert (len(HostOutcome("a", facts=host(*BOTH)).gpus), has_two(host(*BOTH))) == (2, True)
    assert (changes(host(*BOTH), host(FIRST)), has_two(host(FIRST))) == (["gpu_lost"], False)


@pytest.mark.parametrize("host", [decoding, computing])
def test_one_that_another_process_has_to_itself_is_not_lost(host):
    assert (changes(host(*BOTH), host(FIRST, busy=[SECOND])), has_two(host(FIRST, busy=[SECOND]))) == ([], True)
    assert (changes(host(*BOTH), host(busy=[SECOND])), has_two(host(busy=[SECOND]))) == (["gpu_lost"], False)
