"""A broken command is held against the host only for what a GPU's API has refused it."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.binding import refusals
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.video import Video
from lab.planning import H100, HEALTHY, MadeUpHost, card

PASCAL = card("nvidia", "1b80", "nvidia")
UNREGISTERED = MadeUpHost().fit(H100).runtime("nvidia", registered=False)
NVENC = "Driver does not support the required nvenc API version. Required: {} Found: 12.2"


@pytest.mark.parametrize(
    ("output", "host", "fix"),
    [
        (NVENC.format("13.0"), HEALTHY, "Install driver 570.0 or newer"),
        (NVENC.format("13.1"), MadeUpHost().fit(PASCAL).nvidia(PASCAL), "the card's last branch is 580"),
        (NVENC.format("99.0"), HEALTHY, "a driver that has NVENC 99.0"),
        ("Failed to get number of OpenCL platforms: -1001.", UNREGISTERED, "nvidia.icd"),
        ("CUDA driver version is insufficient", MadeUpHost().fit(H100).nvidia(H100, version="550.1"), "CUDA 12 or"),
    ],
)
def test_the_fix_is_that_of_the_cause(output, host, fix):
    assert fix in refusals.explain(output, ["ffmpeg"], host.facts()).fix


def test_a_fault_of_the_host_is_not_blamed_for_another_failure():
    assert refusals.stages("in.mp4: No such file or directory", ["ffmpeg", "-vf", "hwmap=derive_device=opencl"]) == []
    assert refusals.explain("No CUDA GPUs are available", ["python"], UNREGISTERED.facts()) is None


def test_what_the_audit_gets_and_the_command_does_not_lies_with_the_program():
    facts = replace(HEALTHY.facts(), video=[Video(H100.pci_address, "vaapi")])
    for output in ("No matching devices found.", "vaInitialize failed with error code -1"):
        assert "lies with the program" in refusals.explain(output, ["ffmpeg"], facts).reason
    assert "(580.95.05) took the stream" in refusals.explain("Failed locking bitstream buffer", [], facts).reason


def test_an_ffmpeg_that_was_built_without():
    assert "NVENC 10" in refusals.of_the_build('[h264_nvenc @ 0x91ff40] Unable to parse option value "p4"').reason
    assert "vaapi" in refusals.of_the_build("Unknown encoder 'h264_vaapi'").reason
    assert refusals.of_the_build("Unknown encoder 'secret'") is None


def test_a_runtime_that_shares_surfaces_is_not_said_not_to():
    told = "Failed to created derived device context: -19.", ["hwmap=derive_device=opencl"]
    for shares in (True, False):
        facts = replace(HEALTHY.facts(), video=[Video(H100.pci_address, "vaapi", zero_copy=shares)])
        assert (refusals.explain(*told, facts) is None) == shares


@given(st.text())
def test_nothing_else_that_was_printed_reaches_the_answer(text):
    plain, facts = NVENC.format("13.0"), HEALTHY.facts()
    assert refusals.explain(f"{text}\n{plain}\n{text}", [text], facts) == refusals.explain(plain, [], facts)
