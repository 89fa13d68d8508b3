"""A device that calls itself a GPU and runs on the CPU is none."""

from datetime import date

import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.guard.decision import decide
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.snapshot import Device
from lab.planning import MadeUpHost


def severities(facts):
    return {each.code: each.severity for each in facts.findings}


@pytest.mark.parametrize(
    ("vendor", "name"),
    [
        ("mesa", "llvmpipe (LLVM 15.0.6, 256 bits)"),
        ("mesa", "zink Vulkan 1.3(llvmpipe (LLVM 19.1.7, 256 bits))"),
        ("mesa", "virgl (LLVMPIPE (LLVM 15.0.7, 256 bits))"),
        ("mesa", "D3D12 (Microsoft Basic Render Driver)"),
        ("pocl", "cpu-znver3-AMD EPYC 7763"),
        ("unknown", "SwiftShader Device (Subzero)"),
        ("unknown", "Oclgrind Simulator"),
    ],
)
@pytest.mark.parametrize("plan", ["auto", "mesa"])
def test_alone_it_is_an_error_and_the_guard_stops(vendor, name, plan):
    host = MadeUpHost().runtime(vendor, Device(name, "gpu", kernel="passed"), platform="made up")
    facts = host.facts(plan)
    assert (facts.status, severities(facts)["software_gpu"], facts.working_gpus) == ("error", "error", [])
    assert not decide(facts, [], date.today(), strict=False).passed


@pytest.mark.parametrize(
    "name", ["NVIDIA L4", "AMD Ryzen 9 7950X 16-Core Processor (radeonsi, LLVM 19.1.7)", "Mali-G610"]
)
def test_a_real_gpu_is_not_taken_for_one(name):
    assert not Device(name, "gpu").is_software
