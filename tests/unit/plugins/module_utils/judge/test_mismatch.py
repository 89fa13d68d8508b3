"""A reboot is the fix only if it would bring NVIDIA's modules and library together."""

from dataclasses import replace

import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.model.snapshot import ModuleFile, NextKernel
from ansible_collections.gpuhost.opencl.plugins.module_utils.observe.nvidia_modules import name_of
from lab.planning import H100, UBUNTU, MadeUpHost

OLD, NEW, NEXT = "570.1", "580.95.05", "6.8.0-51-generic"


def file(version, name="nvidia", kernel=UBUNTU.kernel, **fields):
    return ModuleFile(name, kernel, f"/{version}/{name}.ko", version, **fields)


def fix(*files, loaded=OLD, system=UBUNTU, **fields):
    host = MadeUpHost(system).fit(H100).nvidia()
    host = replace(host, machine=replace(host.machine, nvidia_module=loaded, nvidia_files=files, **fields))
    return next((each.fix for each in host.facts().findings if each.code == "driver_mismatch"), None)


def test_after_an_upgrade():
    assert fix() == fix(file(NEW, changed_since_boot=True)) == "sudo reboot"
    assert fix(file(OLD), file(NEW, kernel=NEXT), next_kernel=NextKernel(NEXT, True)) == "sudo reboot"
    assert fix(file(OLD), file(NEW, changed_since_boot=True)) == "sudo reboot", "Debian's drivers stand side by side"


def test_the_boot_passed_over_the_right_module():
    assert fix(file(NEW)) == f"sudo update-initramfs -u -k {UBUNTU.kernel} && sudo reboot"
    assert fix(file(NEW), system=replace(UBUNTU, distribution="rocky", family="redhat")).startswith("sudo dracut ")


def test_only_a_stray_file_over_the_right_one_is_moved():
    beneath = file(NEW, taken=False)
    assert fix(file(OLD), beneath).startswith(f"sudo mv /{OLD}/nvidia.ko ")
    for files in ([file(OLD)], [file(OLD, package="kmod"), beneath], [file(OLD), file(OLD, "nvidia-uvm"), beneath]):
        assert fix(*files).startswith("Install NVIDIA's modules for Linux ")


def test_the_loaded_uvm_counts_before_its_file():
    files = file(NEW), file(OLD, "nvidia-uvm")
    assert (bool(fix(*files, loaded=NEW)), fix(*files, loaded=NEW, nvidia_uvm=NEW)) == (True, None)


@pytest.mark.parametrize("variant", ["", "-current", "-current-open", "-tesla-470"])
def test_the_names_that_distributions_give(variant):
    names = [name_of(f"nvidia{variant}{part}.ko.zst") for part in ("", "-uvm", "-drm", "-modeset", "-peermem")]
    assert names == ["nvidia", "nvidia-uvm", None, None, None]
    assert name_of(f"nvidia{variant}.ko.disabled") is name_of("nvidia-wmi-ec-backlight.ko") is None
