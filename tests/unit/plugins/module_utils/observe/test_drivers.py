import errno
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.observe import drivers
from lab.planning import H100, HEALTHY, MadeUpHost

LOG = r"""6,1,10,-;pci 0000:01:00.0: [10de:2c58] type 00 class 0x030000
 DEVICE=+pci:0000:01:00.0
4,2,20,-;NVRM: The NVIDIA GPU 0000:01:00.0 (PCI ID: 10de:2c58)\x0aNVRM: is unwell.
3,3,30,-;snd_hda_intel 0000:01:00.1: no codecs found
12,4,40,-;a program wrote this about 0000:01:00.0
4,5,50,-;NVRM: Xid (PCI:0000:01:00): 79
4,6,60,-;NVRM: Xid (PCI:0000:02:00): 31
6,7,70,-,caller=T1;i915 0000:01:00.0: use i915.force_probe=56a0
4,8,80,-;NVRM: Xid (PCI:0000:01:00): 79
"""


@given(st.text(st.characters(exclude_characters=":")))
def test_only_the_kernels_complaints_about_that_card_are_kept(chatter):
    assert drivers.complaints(f"{chatter}\n{LOG}", "0000:01:00.0") == [
        "NVRM: The NVIDIA GPU 0000:01:00.0 (PCI ID: 10de:2c58) NVRM: is unwell.",
        "i915 0000:01:00.0: use i915.force_probe=56a0",
        "NVRM: Xid (PCI:0000:01:00): 79",
    ]


def test_kfd_gives_no_address():
    lines = [f"kfd kfd: amdgpu: skipped device 1002:{each}, PCI rejects atomics 700<730" for each in ("67df", "699f")]
    lines.append("kfd kfd: amdgpu: GC IP 0b0004 not supported in kfd")
    log = "".join(f"6,1,1,-;{line}\n" for line in lines)
    assert drivers.complaints(log, "0000:03:00.0", "67df", "amd") == [lines[0], lines[2]]
    assert drivers.complaints(log, "0000:01:00.0", "2330", "nvidia") == []


@pytest.mark.parametrize(("number", "kinds"), [(errno.EIO, ["uvm"]), (errno.EACCES, [])])
def test_a_uvm_module_that_has_failed_and_a_log_that_is_closed(monkeypatch, number, kinds):
    def refuse(path, _flags):
        raise OSError(number if "uvm" in path else errno.EPERM, "")

    with monkeypatch.context() as patch:
        patch.setattr(drivers.nvidia, "call", lambda *_: ([], None))
        patch.setattr(os, "open", refuse)
        machine = drivers.ask(MadeUpHost().fit(H100).nvidia().snapshot, 1).machine
    assert ([state.kind for state in machine.states], machine.kernel_log) == (kinds, {H100.pci_address: []})


def test_a_healthy_host_is_asked_nothing():
    host = HEALTHY.snapshot
    assert drivers.ask(host, 1) is host
