"""A host with NVSwitches, whose GPUs need a fabric manager of the driver's version."""

from dataclasses import replace

import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.snapshot import GpuState
from ansible_collections.gpuhost.opencl.plugins.module_utils.observe import pci
from lab.planning import H100, HEALTHY, Archive, MadeUpHost, package

MANAGER = package("nvidia-fabricmanager-580", "580.95.05-1")


def switched(host):
    return replace(host, machine=replace(host.machine, nvswitches=["0000:05:00.0"]))


SERVER = package("nvidia-kernel-common-580-server", "580.95.05-1")
DEAD = switched(MadeUpHost().fit(H100).nvidia()).install(SERVER)
B200 = replace(H100, device_id="2901")


@pytest.mark.parametrize(
    ("host", "message"),
    [(DEAD, "is not installed"), (DEAD.install(package("nvidia-fabricmanager-570", "570.1")), "is of version 570.1")],
)
def test_one_that_is_missing_or_of_another_version_is_the_cause_and_is_installed(host, message):
    cause = next(each for each in host.facts().findings if each.code == "fabric_manager_missing")
    assert (cause.provision, message in cause.message) == ({}, True)
    planned = host.plan(parts="runtime")
    assert planned.installs == [MANAGER.name]
    assert "Wants=nvidia-fabricmanager.service" in planned.content("fabricmanager.conf")


def test_a_host_that_works_or_has_the_right_one_is_left_alone():
    assert (switched(HEALTHY).facts().status, switched(HEALTHY).plan(parts="runtime").said) == ("ok", [])
    assert DEAD.install(MANAGER).plan(parts="runtime").said == []


def test_it_is_held_and_replaced_with_the_driver():
    assert MANAGER.name in HEALTHY.install(MANAGER).plan(parts="runtime", runtime_nvidia_hold=True).said[0]
    planned = HEALTHY.install(MANAGER).plan(parts="runtime", archive=Archive("590.1"), runtime_nvidia_branch="590")
    request = next(step.request for step in planned.steps if hasattr(step, "request"))
    assert ("nvidia-fabricmanager-590" in request.install, MANAGER.name in request.purge) == (True, True)
    assert MANAGER.name in switched(MadeUpHost().fit(replace(H100, kernel_driver=None))).plan().installs


def test_one_that_could_not_run_is_refused():
    with pytest.raises(Refusal, match=r"on offer at 580\.126\.09"):
        DEAD.plan(archive=Archive("580.126.09-1"))
    with pytest.raises(Refusal, match="need NVIDIA's fabric manager"):
        DEAD.plan(archive=Archive(lacks=(MANAGER.name, "nvidia-fabricmanager")))


def test_ubuntus_comes_only_with_the_server_driver():
    fresh = switched(MadeUpHost().fit(replace(H100, kernel_driver=None)))
    planned = fresh.plan(runtime_nvidia_server=False)
    assert {"nvidia-headless-580-server-open", MANAGER.name} <= set(planned.installs)
    assert any("in spite of opencl_runtime_nvidia_server=false" in note for note in planned.notes)
    assert switched(MadeUpHost().fit(H100).nvidia()).plan(parts="runtime").installs == ["nvidia-fabricmanager"]


def test_nvlink_5_needs_the_subnet_manager_too():
    host = replace(DEAD, gpus=(B200,))
    planned = host.plan(parts="runtime")
    assert planned.installs == [MANAGER.name, "nvlsm", "infiniband-diags"]
    assert planned.content("modules-load.d").endswith("ib_umad\n")
    assert host.install(MANAGER).plan(parts="runtime").installs == ["nvlsm", "infiniband-diags"]
    (cause,) = (each for each in host.install(MANAGER).facts().findings if not each.cause)
    assert ("lacks nvlsm" in cause.message, "modprobe ib_umad" in cause.fix) == (True, True)


def test_one_that_is_not_installed_is_not_to_be_restarted():
    host = MadeUpHost().fit(B200).nvidia()
    host = replace(host, machine=replace(host.machine, states=[GpuState(B200.pci_address, "fabric", "not started")]))
    (cause,) = (each for each in host.facts().findings if not each.cause)
    assert cause.fix.startswith("Install NVIDIA's fabric manager in version 580.95.05, with nvlsm")


def test_the_switches_of_nvlink_5_are_found_by_their_bridge(tmp_path):
    for name, mark in {"bridge": b"SMDL=SW_MNG", "network": b"MCX75310AAS"}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "vendor").write_text("0x15b3\n")
        (tmp_path / name / "vpd").write_bytes(b"\x82\x00ConnectX-7 VA" + mark)
    assert pci.nvlink_bridges(str(tmp_path)) == ["bridge"]


def test_only_the_hosts_own_switches_count(tmp_path):
    bus = {
        "switch": ("068000", "22a3"),
        "passed": ("068000", "1af1"),
        "chipset": ("068000", "03ef"),
        "gpu": ("030200", "2330"),
    }
    for name, (kind, device) in bus.items():
        (tmp_path / name).mkdir()
        for file, value in (("class", kind), ("vendor", "10de"), ("device", device)):
            (tmp_path / name / file).write_text(f"0x{value}\n")
    (tmp_path / "passed/driver").symlink_to("../../drivers/vfio-pci")
    assert pci.nvswitches(str(tmp_path)) == ["switch"]
