"""Nothing that works now may be lost at a later boot."""

from dataclasses import replace

import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.snapshot import NextKernel
from lab.planning import H100, HEALTHY, UBUNTU, Archive, MadeUpHost, card, device, package

NEXT = "6.8.0-51-generic"
SIGNED = replace(HEALTHY, packages=HEALTHY.packages[:-1]).install(
    package("linux-modules-nvidia-580-open-generic-hwe-24.04"),
    package(f"linux-modules-nvidia-580-open-{UBUNTU.kernel}"),
    *(package(f"linux-{part}generic-hwe-24.04") for part in ("", "image-", "headers-", "modules-iwlwifi-")),
    package(f"linux-image-{UBUNTU.kernel}"),
    package("linux-firmware"),
)
KERNEL = sorted(each.name for each in SIGNED.packages if each.name.endswith("hwe-24.04"))
CHOICE = "/etc/apt/preferences.d/gpuhost-opencl-nvidia"


def holding(host, *names):
    return replace(host, packages=[replace(each, held=each.name in names) for each in host.packages])


def awaiting(host, **fields):
    return replace(host, machine=replace(host.machine, next_kernel=NextKernel(NEXT, **fields)))


def said(host, vendors="auto", **settings):
    return host.plan(vendors, "runtime", **settings).said


def codes(host):
    return [each.code for each in host.facts().findings]


@pytest.mark.parametrize(
    ("host", "settings"),
    [
        (SIGNED, {"runtime_nvidia_hold": True}),
        (SIGNED, {"runtime_nvidia_version": "580.95.05"}),
        (holding(SIGNED, "libnvidia-compute-580"), {}),
    ],
)
def test_all_that_brings_a_kernel_waits_for_a_held_driver_with_signed_modules(host, settings):
    assert said(host, **settings)[0].startswith(f"hold {', '.join(KERNEL)}, so that")


def test_a_free_driver_holds_nothing_and_a_held_one_is_told_at_every_audit():
    both = holding(SIGNED, "libnvidia-compute-580", *KERNEL)
    assert (said(SIGNED), codes(SIGNED)) == ([], [])
    assert (said(both), codes(both), both.facts().status) == ([], ["kernel_waits_for_driver"], "ok")
    assert codes(holding(SIGNED, "libnvidia-compute-580")) == ["driver_held_alone"]


def test_the_kernel_is_released_when_its_reason_is_gone_unless_the_operator_held_it():
    release = f"release {', '.join(KERNEL)}, so that the kernel is updated again"
    freed = holding(SIGNED, *KERNEL)
    on_dkms = holding(SIGNED, "libnvidia-compute-580", *KERNEL).install(package("nvidia-dkms-580-open"))
    assert said(freed) == []
    assert said(freed.configure(held_kernel=KERNEL)) == said(on_dkms.configure(held_kernel=KERNEL)) == [release]
    assert said(MadeUpHost().pocl().configure(held_kernel=KERNEL), "pocl") == [release]


def test_the_fabric_manager_does_not_move_on_without_a_held_driver():
    host = holding(HEALTHY, "libnvidia-compute-580")
    assert said(host.install(package("nvidia-fabricmanager-580", "580.95.05-1"))) == ["hold nvidia-fabricmanager-580"]
    host = replace(host, machine=replace(host.machine, fabric_manager_runs=True))
    assert codes(host.install(package("nvidia-fabricmanager-580", "580.95.05-1"))) == []
    assert codes(host.install(package("nvidia-fabricmanager-580", "580.126.09-1"))) == ["fabric_manager_will_not_start"]


def test_a_next_kernel_without_the_module_is_told_only_where_the_host_loads_it():
    assert codes(awaiting(HEALTHY)) == ["next_kernel_without_driver"]
    for host in (
        awaiting(HEALTHY, has_nvidia=True),
        awaiting(replace(HEALTHY, system=replace(UBUNTU, container=True))),
        awaiting(MadeUpHost().fit(replace(H100, kernel_driver="nouveau"))),
        awaiting(replace(MadeUpHost(), machine=HEALTHY.machine).fit(H100)),
    ):
        assert "next_kernel_without_driver" not in codes(host)


def test_the_next_kernel_gets_its_module_or_its_headers_if_the_driver_can_stay():
    assert awaiting(SIGNED).plan(parts="runtime").installs == [f"linux-modules-nvidia-580-open-{NEXT}"]
    assert said(awaiting(SIGNED), archive=Archive(brings={"libnvidia-compute-580": "580.126.09"})) == []
    assert f"linux-headers-{NEXT}" in awaiting(HEALTHY).configure(files={CHOICE: b""}).plan(parts="runtime").installs
    assert f"linux-headers-{NEXT}" in awaiting(MadeUpHost().fit(replace(H100, kernel_driver=None))).plan().installs


def test_amds_module_gets_the_headers_of_later_kernels():
    gpu = card("amd", "744c", "amdgpu")
    host = MadeUpHost().fit(gpu).runtime("amd", device(gpu)).install(package("amdgpu-dkms"))
    wanted = {"runtime_amd_kernel_driver": True, "runtime_amd_repository": True}
    assert "install linux-headers-aws" in said(host.install(package("linux-image-aws")), "amd", **wanted)


def test_a_kernel_whose_flavour_is_nvidia_is_no_part_of_the_driver():
    with pytest.raises(Refusal, match="would remove linux-image-nvidia"):
        HEALTHY.plan(archive=Archive("590.1", takes=("linux-image-nvidia",)), runtime_nvidia_branch="590")


def test_a_new_driver_overrides_no_hold_of_the_operators():
    brings = {"libnvidia-compute-580": "580.126.09", f"linux-image-{NEXT}": "1"}
    newer = {"archive": Archive("580.126.09", brings=brings), "runtime_nvidia_version": "580.126.09"}
    assert set(holding(SIGNED, *KERNEL).configure(held_kernel=KERNEL).plan(**newer).installs) > set(KERNEL)
    with pytest.raises(Refusal, match="needs a newer kernel, and someone has held linux-generic"):
        holding(SIGNED, *KERNEL).plan(**newer)
    with pytest.raises(Refusal, match="would change clinfo, which someone has held"):
        holding(HEALTHY, "clinfo").plan(archive=Archive("590.1", brings={"clinfo": "2"}), runtime_nvidia_branch="590")
