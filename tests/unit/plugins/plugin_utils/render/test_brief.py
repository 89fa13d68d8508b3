import shlex
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.fleet import Fleet
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.render import brief, wrapping
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.report.publishing import Published
from lab import fleet


def shown(hosts, width=80):
    blocks = brief.render(Fleet.of("audit", hosts), Published("/r/report.html", []), width)
    return [line for _tone, lines in blocks for line in lines]


def test_a_healthy_host_is_named_with_its_gpu():
    assert shown([fleet.outcome(proofs={"blur": fleet.BOUND})]) == [
        "GPU: 2 x NVIDIA L4, driver 580.95.05",
        "Proved bound on NVIDIA L4: blur",
        "a: ok. Report: /r/report.html",
    ]


def test_a_cause_comes_once_with_its_hosts_its_effects_and_its_fix():
    text = " ".join(" ".join(shown(fleet.three_causes(200))).split())
    assert "2 x NVIDIA L4, not working (on gpu-001, gpu-011, gpu-021 and 17 more)" in text
    assert "ERROR icd_missing on gpu-001, gpu-011, gpu-021 and 17 more: " in text
    assert "programs get no working GPU (no_gpu_device). Fix: run provision, or this: echo " in text
    assert "Fix (by hand, then reboot): Reseat the card" in text
    assert text.count("Fix") == 3
    assert "200 hosts: 40 error, 20 warning, 140 ok; 40 FAILED." in text


@pytest.mark.parametrize("width", [50, 80, 132])
def test_it_fits_the_terminal(width):
    assert max(map(len, shown(fleet.three_causes(20), width))) <= width


def test_hosts_that_each_need_another_fix_do_not_fill_the_screen():
    lines = shown([fleet.outcome(f"h{number}", stray=f"/v/{number}.icd") for number in range(99)])
    assert len(lines) < 10
    assert "Other fixes are needed on h1, h10, h11 and 95 more" in " ".join(lines)


def test_text_from_a_host_cannot_forge_a_line_or_a_colour():
    hostile = "x\nb: ok.\x1b[2J"
    lines = shown([fleet.outcome(hostile, name=hostile, stray=hostile, proofs={hostile: fleet.FALLS_BACK})])
    assert all(line.isprintable() and not line.startswith("b: ok") for line in lines)


@given(st.lists(st.text("ab #'\"$\\\\", min_size=1, max_size=25), min_size=1), st.integers(20, 100))
def test_a_wrapped_command_means_the_same_to_a_shell(words, width):
    command, comment = wrapping.split_comment(f"printf '%s\\n' {shlex.join(words)}  # it's a remark")
    script = "\n".join(wrapping.command(command, width, "    "))
    assert subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=True).stdout.splitlines() == words
    assert comment == "it's a remark"
