import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.observe import cdi, kernel_modules, machine
from lab.planning import card


@pytest.mark.parametrize(
    ("module", "line", "off"),
    [
        ("nvidia", "blacklist nvidia  # prime-select", True),
        ("nvidia", "alias nvidia off", True),
        ("nvidia", "install nvidia /bin/false", True),
        ("i915", "options i915 enable_guc=3 modeset=0", True),
        ("nvidia", "blacklist nvidiafb", False),
        ("nvidia", "# blacklist nvidia", False),
        ("nvidia", "install nvidia modprobe -i nvidia-current $CMDLINE_OPTS", False),
        ("xe", "blacklist xen", False),
    ],
)
@given(st.lists(st.text("abc #\t\r", max_size=8), max_size=3))
def test_a_setting_that_switches_a_module_off_is_found_on_its_line(module, line, off, before):
    found = kernel_modules.switched_off_in("\n".join([*before, line]), module)
    assert [number for number, _text in found] == [len(before) + 1] * off


def test_boot_options():
    line = "ro nomodeset modprobe.blacklist=nouveau,amdgpu nvidia-drm.modeset=0 rd.driver.blacklist=nvidiafb"
    assert kernel_modules.switched_off_at_boot(line, "nvidia") == []
    assert kernel_modules.switched_off_at_boot(line, "amdgpu") == ["nomodeset", "modprobe.blacklist=nouveau,amdgpu"]


@given(st.integers(1, 511), st.text(max_size=30))
def test_device_numbers_are_read_from_the_kernel_and_from_either_form_of_a_spec(major, noise):
    devices = f"Character devices:\n195 nvidia\n{major:3} nvidia-uvm\n\nBlock devices:\n  8 kfd\n{noise}"
    nodes = [{"path": "/dev/nvidiactl"}, {"major": major, "path": "/dev/nvidia-uvm"}]
    written = f"deviceNodes:\n  - path: /dev/nvidiactl\n  - path: /dev/nvidia-uvm\n    major: {major}\n"
    assert machine.parse_majors(devices) == cdi.majors(json.dumps(nodes)) == cdi.majors(written)
    assert cdi.majors(written) == {"/dev/nvidia-uvm": major}
    assert all(number >= 0 for number in cdi.majors(noise).values())


ALIASES = "alias pci:v00008086d00008A52sv*sd*bc03sc*i* i915\nalias pci:v00008086d00009A49sv*sd*bc*sc*i* snd\n"


@pytest.mark.parametrize(
    ("gpu", "modules"),
    [(card("intel", "8a52", None), {"i915"}), (card("intel", "9a49", None), set()), (card("amd", "744c", None), None)],
)
def test_which_modules_take_a_gpu(gpu, modules):
    assert kernel_modules.claiming(ALIASES, gpu) == modules


@given(st.text())
def test_other_text_is_no_alias(text):
    assert kernel_modules.claiming(f"{ALIASES}#{text!r}", card("intel", "9a49", None)) == set()
