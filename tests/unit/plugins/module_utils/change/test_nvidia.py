"""When NVIDIA's driver changes, and to what."""

from dataclasses import replace

import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.snapshot import Machine, Override
from lab.planning import DEBIAN, H100, HEALTHY, T4, UBUNTU, Archive, MadeUpHost, card, device, package

GT_710 = card("nvidia", "128b", None, 2)


def bare(device_id, system=UBUNTU, driver=None):
    return MadeUpHost(system).fit(card("nvidia", device_id, driver))


def plan(host, offered="580.95.05", **settings):
    own = {f"runtime_nvidia_{name}": value for name, value in settings.items()}
    return host.plan(parts="runtime", archive=Archive(f"{offered}-1"), **own)


@pytest.mark.parametrize(
    ("host", "version", "settings", "name"),
    [
        (bare("2330"), "580.95.05", {}, "nvidia-headless-580-server-open"),
        (bare("1db4"), "580.95.05", {}, "nvidia-headless-580-server"),
        (bare("102d"), "470.256.02", {}, "nvidia-headless-470-server"),
        (bare("1eb8"), "535.1", {"branch": "535", "server": False}, "nvidia-headless-535"),
        (bare("1eb8"), "580.95.05", {"headless": False, "module": "proprietary"}, "nvidia-driver-580-server"),
        (bare("1eb8", DEBIAN), "535.1", {}, "nvidia-kernel-dkms"),
        (bare("102d", DEBIAN), "470.256.02", {}, "nvidia-tesla-470-kernel-dkms"),
        (bare("1eb8").fit(GT_710), "580.95.05", {}, "nvidia-headless-580-server-open"),
    ],
)
def test_the_driver_fits_the_card(host, version, settings, name):
    assert name in plan(host, version, **settings).installs


@pytest.mark.parametrize(
    "host",
    [
        HEALTHY,
        MadeUpHost().fit(T4).nvidia(T4, version="470.256.02"),
        replace(MadeUpHost().fit(T4).nvidia(version="470.256.02"), overrides=[Override("CUDA_VISIBLE_DEVICES", "")]),
        HEALTHY.fit(GT_710),
        HEALTHY.fit(replace(GT_710, kernel_driver="nouveau")),
        HEALTHY.fit(card("nvidia", "2330", "vfio-pci", 2)),
    ],
    ids=["current", "old", "hidden by a variable", "console", "console on nouveau", "passed through"],
)
def test_a_driver_that_works_is_left_alone(host):
    assert plan(host).said == []


@pytest.mark.parametrize(
    ("host", "version", "settings", "message"),
    [
        (bare("1db4"), "580.1", {"module": "open"}, "open kernel module cannot drive"),
        (bare("2b85"), "535.1", {"branch": "535"}, "Branch 535 does not drive"),
        (bare("1eb8"), "570.1", {"branch": "550"}, "would install 570.1, not 550"),
        (bare("1eb8"), "580.1", {"branch": "550", "version": "535.1"}, "is not of the branch"),
        (bare("1eb8"), "535.1", {"branch": "535", "cuda": "13.0"}, "needs driver branch 580"),
        (bare("1eb8", driver="vfio-pci"), "580.1", {}, "reserved for virtual machines"),
        (HEALTHY, "570.1", {"branch": "570"}, "Set opencl_runtime_nvidia_downgrade=true"),
        (MadeUpHost().fit(T4).runtime("nvidia", device(T4), version="535.1"), "580.1", {"branch": "580"}, "uninstall"),
        (replace(bare("1eb8", DEBIAN), machine=Machine(secure_boot=True)), "535.1", {}, "sudo mokutil --import"),
        (replace(bare("1eb8", DEBIAN, "nvidia"), machine=Machine(nvidia_module="570.1")), "535.1", {}, "loaded driver"),
    ],
)
def test_a_driver_that_would_not_work_is_refused(host, version, settings, message):
    with pytest.raises(Refusal, match=message):
        plan(host, version, **settings)


def test_a_change_of_branch_takes_the_old_one_away_and_no_application():
    host = MadeUpHost().fit(T4).nvidia(T4, version="535.1")
    step = next(step for step in plan(host, branch="580").steps if hasattr(step, "request"))
    assert (step.request.purge, step.reboot) == (["libnvidia-compute-535", "nvidia-dkms-535"], "the new NVIDIA driver")
    with pytest.raises(Refusal, match="would remove blender"):
        host.plan(archive=Archive(takes=("libnvidia-gl-535", "blender")), runtime_nvidia_branch="580")


def test_a_container_gets_only_the_library():
    host = replace(bare("1eb8", replace(UBUNTU, container=True), "nvidia"), machine=Machine(nvidia_module="535.1"))
    assert plan(host, "535.1", branch="580").installs == ["libnvidia-compute-535"]


def test_a_hold_spares_the_container_toolkit_and_with_dkms_the_kernel():
    host = HEALTHY.install(package("linux-modules-nvidia-580-generic"), package("libnvidia-container1", "580.95.05"))
    host = host.install(package("linux-image-generic"))
    assert plan(host, hold=True).said == ["hold libnvidia-compute-580, nvidia-dkms-580"]


def test_a_missing_node_gets_a_unit_for_each_boot():
    host = replace(HEALTHY, machine=replace(HEALTHY.machine, nodes=HEALTHY.machine.nodes[:2]))
    assert "mknod" in plan(host).content("nvidia-uvm.service")


def test_removing_the_driver_needs_a_plan_without_it():
    with pytest.raises(Refusal, match="is absent, and nvidia is planned"):
        plan(HEALTHY, state="absent")
    said = MadeUpHost().fit(H100).nvidia(H100).pocl().plan("pocl", "runtime", runtime_nvidia_state="absent").said
    assert said[0] == "purge libnvidia-compute-580, nvidia-dkms-580"
