"""Made-up hosts whose driver or compiler tells why a GPU fails, and healthy ones on which nothing may be reported."""

from dataclasses import replace

import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.facts.layout import describe
from ansible_collections.gpuhost.opencl.plugins.module_utils.model import snapshot as model
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.diagnosis import Refused, Upgrade
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.video import Video
from lab.planning import CPU, DEBIAN, H100, T4, UBUNTU, MadeUpHost, card, device

AT = H100.pci_address
ARC, IRIS, RADEON = card("intel", "56a0", "i915"), card("intel", "46a6", "i915"), card("amd", "73df", "amdgpu")
EIGHT = [card("nvidia", "2330", "nvidia", bus) for bus in range(1, 9)]
NODES = [model.Node("/dev/kfd"), model.Node("/dev/dri/renderD128")]
FERMI = card("nvidia", "0dc4", "nouveau")
CURING = Upgrade("libx", "2026-01-02", "1", "2", ["/var/cache/libx.deb"], cures=True)
WEDGED = [f"i915 {AT}: GuC firmware i915/adlp_guc_70.bin: fetch failed with error -2", f"{AT}: declaring it wedged!"]
NO_BUILT_INS = "build log: fatal error: cannot open file '/usr/lib/clc/gfx1031-amdgcn-mesa-mesa3d.bc'"


def fitted(*gpus):
    return MadeUpHost(DEBIAN, machine=model.Machine(nodes=NODES)).fit(*gpus)


def machine(host, **fields):
    return replace(host, machine=replace(host.machine, **fields))


def logged(host, *lines):
    return machine(host, kernel_log={AT: lines})


def in_state(host, kind):
    return machine(host, states=[model.GpuState(AT, kind, "as NVML says")])


def its_runtime(host, **fields):
    return replace(host, runtimes=[replace(host.runtimes[0], **fields)])


def failed(gpu, error):
    return device(gpu, kernel="failed", kernel_error=error)


def causes(host, vendors="auto"):
    return [each for each in host.facts(vendors).findings if each.fails and not each.cause]


SILENT, UNBOUND = fitted(H100).nvidia(), fitted(replace(H100, kernel_driver=None)).nvidia()
CRASHING = its_runtime(fitted(IRIS).runtime("intel"), listing=model.Listing(failure=model.Failure("crashed", "Abort")))
NOT_IN_KFD = fitted(replace(RADEON, in_kfd=False)).runtime("amd")
SICK = {
    "no firmware for an Iris": (logged(CRASHING, *WEDGED), "gpu_start_failed", "firmware-misc-nonfree"),
    "no firmware for a Radeon": (
        logged(
            fitted(replace(RADEON, kernel_driver=None)).runtime("amd"),
            f"amdgpu {AT}: Direct firmware load for amdgpu/navy_flounder_sos.bin failed with error -2",
            f"amdgpu {AT}: Fatal error during GPU init",
        ),
        "gpu_start_failed",
        "firmware-amd-graphics",
    ),
    "no addresses": (logged(UNBOUND, f"NVRM: BAR1 is 0M @ 0x0 (PCI:{AT})"), "gpu_start_failed", "Above 4G Decoding"),
    "the wrong module": (
        logged(SILENT, f"{AT} requires use of the NVIDIA open kernel modules."),
        "gpu_start_failed",
        "opencl_runtime_nvidia_module=open",
    ),
    "an old kernel": (
        logged(fitted(replace(ARC, kernel_driver=None)).runtime("intel"), f"i915 {AT}: use i915.force_probe=56a0"),
        "gpu_start_failed",
        "Boot a newer kernel",
    ),
    "a Radeon that is newer than amdgpu": (
        logged(
            fitted(replace(RADEON, kernel_driver=None)).runtime("amd"),
            f"amdgpu {AT}: amdgpu: Failed to add psp ip block(MP0_HWIP:0xe0003)",
        ),
        "gpu_start_failed",
        "Boot a newer kernel",
    ),
    "no atomics": (logged(NOT_IN_KFD, "skipped device 1002:73df, PCI rejects atomics"), "runtime_declines_gpu", "slot"),
    "newer than KFD": (
        logged(NOT_IN_KFD, "GC IP 0b0004  not supported in kfd"),
        "runtime_declines_gpu",
        "newer kernel",
    ),
    "older than KFD": (logged(NOT_IN_KFD, "amdgpu: OLAND  not supported in kfd"), "runtime_declines_gpu", "Plan mesa"),
    "left out of KFD, with the log closed": (NOT_IN_KFD, "runtime_declines_gpu", "The cause is not known"),
    "after a suspend": (in_state(SILENT, "uvm"), "gpu_needs_reset", "rmmod nvidia_uvm"),
    "one of eight is lost": (in_state(fitted(*EIGHT).nvidia(*EIGHT[1:]), "lost"), "gpu_needs_reset", "sudo reboot"),
    "a fabric with no manager": (
        in_state(machine(SILENT, nvswitches=["0000:09:00.0"]), "fabric"),
        "fabric_manager_missing",
        "Install NVIDIA's fabric manager",
    ),
    "full, and wrong for another reason": (
        in_state(its_runtime(SILENT, listing=model.Listing([model.Platform("", devices=[failed(H100, "x")])])), "full"),
        "kernel_failed",
        "The cause is not known. Look first at the kernel's log",
    ),
    "an Arc on xe": (fitted(replace(ARC, kernel_driver="xe")).runtime("intel"), "runtime_declines_gpu", "force_probe"),
    "an old amdgpu": (
        its_runtime(fitted(RADEON).runtime("amd"), said="HSA Error:  Incompatible kernel and userspace"),
        "runtime_declines_gpu",
        "AMD's kernel driver",
    ),
    "Clover on a Fermi": (
        fitted(FERMI).runtime("mesa", failed(FERMI, "clBuildProgram returned -11"), platform="Clover"),
        "kernel_failed",
        "NVIDIA's legacy driver, of branch 390",
    ),
    "the old libraries work, since the old module is loaded": (
        its_runtime(machine(SILENT, nvidia_module="570.1"), diagnosis=model.Diagnosis(upgrades=[CURING])),
        "driver_mismatch",
        "sudo reboot",
    ),
    "an upgrade": (
        its_runtime(SILENT, diagnosis=model.Diagnosis(upgrades=[CURING])),
        "upgrade_breaks_runtime",
        "--allow-downgrades /var/cache/libx.deb",
    ),
    "an upgrade that was tried, and is not it": (
        its_runtime(SILENT, diagnosis=model.Diagnosis(upgrades=[CURING._replace(cures=False)])),
        "no_gpu_device",
        "The cause is not known. Look first at the kernel's log",
    ),
    "a refusal that explains nothing": (
        its_runtime(SILENT, diagnosis=model.Diagnosis(refused=[Refused("ioctl", "/dev/nvidia0", "EIO")])),
        "no_gpu_device",
        "Look first at why it was refused `ioctl /dev/nvidia0: EIO`",
    ),
    "a folder in a node's place": (
        machine(fitted(IRIS).runtime("intel"), nodes=[model.Node("/dev/dri/renderD128", type="folder")]),
        "device_node_stale",
        "sudo rmdir /dev/dri/renderD128",
    ),
    "a mode that allows it": (
        machine(fitted(IRIS).runtime("intel"), nodes=[replace(NODES[1], access="denied", denied_by="policy")]),
        "device_permission",
        "No change of group or mode would help",
    ),
    "Clover on RDNA": (fitted(RADEON).runtime("mesa", failed(RADEON, NO_BUILT_INS)), "kernel_failed", "Rusticl"),
}


@pytest.mark.parametrize(("host", "code", "fix"), SICK.values(), ids=SICK)
def test_there_is_one_cause(host, code, fix):
    (found,) = causes(host)
    assert (found.code, fix in found.fix) == (code, True), found


@pytest.mark.parametrize("vendors", ["auto", "none"])
def test_video_is_expected_and_no_gpu_is_on_the_bus(vendors):
    host = MadeUpHost(more={"video_expected": ["decode"]})
    assert [each.code for each in causes(host, vendors)] == ["no_gpu_fitted"]
    wsl = replace(host, system=replace(UBUNTU, kernel="5.15.153.1-microsoft-standard-WSL2"))
    assert causes(wsl, vendors) == causes(machine(host, nodes=NODES), vendors) == []


def only_video(host, *working):
    """Without an OpenCL runtime."""
    good = {"api": "nvdec", "driver": "/usr/lib/libnvcuvid.so.580.95.05", "decode": ["h264"]}
    videos = [Video(gpu.pci_address, **(good if gpu in working else {"fault": "unreachable"})) for gpu in host.gpus]
    return replace(host, runtimes=(), icds=(), more={"video_expected": ["decode"], "video": videos})


def test_a_host_that_only_decodes_is_held_to_the_gpus_that_it_was_given():
    host = in_state(only_video(fitted(*EIGHT).nvidia(), *EIGHT[1:]), "lost")
    assert [(each.code, each.subject) for each in causes(host, "none")] == [("gpu_needs_reset", AT)]
    assert causes(replace(host, system=replace(DEBIAN, container=True)), "none") == []


def test_a_guest_that_decodes_needs_no_fabric_manager():
    assert causes(only_video(machine(SILENT, nvswitches=["0000:09:00.0"]), H100), "none") == []


def test_a_gpu_that_decodes_is_not_held_to_a_runtime_that_is_not_meant():
    host = in_state(replace(SILENT, more=only_video(SILENT, H100).more), "reset")
    assert (causes(host, "none"), [each.code for each in causes(host)]) == ([], ["gpu_needs_reset"])


def test_a_card_that_is_too_old_for_the_driver_does_no_video_either():
    host = fitted(card("nvidia", "1004", None)).nvidia()
    assert causes(replace(host, more=only_video(host).more), "none")[0].code == "runtime_unsupported_gpu"


def test_a_pocl_that_cannot_link():
    cpu = replace(CPU, kernel="failed", kernel_error="ld.lld: error: unable to find library -lc")
    assert causes(fitted().runtime("pocl", cpu), "pocl")[0].fix.endswith("gcc libc6-dev")


@pytest.mark.parametrize(("version", "blamed"), [("23.22", True), ("24.39", False)])
def test_an_arc_beside_a_haswell(version, blamed):
    found = causes(fitted(ARC, card("intel", "0412", "i915", 0)).runtime("intel", version=version))
    assert any(each.subject == AT and "turn off the older GPU" in each.fix for each in found) == blamed


@pytest.mark.parametrize(
    ("host", "lines", "code"),
    [
        (UNBOUND, [f"{AT}: a new reason"], "driver_not_loaded"),
        (fitted(IRIS).runtime("intel"), WEDGED[:1], "no_gpu_device"),
        (fitted(IRIS).runtime("intel"), [WEDGED[0].replace("guc_70", "dmc"), WEDGED[1]], "no_gpu_device"),
    ],
)
def test_lines_that_prove_nothing_are_only_quoted(host, lines, code):
    (found,) = causes(logged(host, *lines))
    assert (found.code, found.evidence[-1]) == (code, f"the kernel logged: {lines[-1]}")


def link(gpu, lanes, most, **fields):
    return replace(gpu, link_speed=2.5, max_link_speed=16.0, link_width=lanes, max_link_width=most, **fields)


ASLEEP = link(card("nvidia", "28a0", "nvidia", 2), 1, 8, suspended=True)
LAPTOP = fitted(IRIS, ASLEEP).nvidia(ASLEEP).runtime("intel", device(IRIS))
HEALTHY = {
    "a Radeon behind its switch": fitted(link(RADEON, 16, 16, link_at="0000:00:01.0", in_kfd=True)).runtime(
        "amd", device(RADEON)
    ),
    "an Arc": fitted(link(ARC, 16, 16, link_at="0000:00:01.0")).runtime("intel", device(ARC)),
    "an Arc that works on xe": fitted(replace(ARC, kernel_driver="xe")).runtime("intel", device(ARC)),
    "eight GPUs and their NVSwitches": machine(
        fitted(*EIGHT).nvidia(*EIGHT), nvswitches=["0000:09:00.0"], fabric_manager_runs=True
    ),
    "a guest whose host runs the fabric": machine(fitted(*EIGHT).nvidia(*EIGHT), nvswitches=["0000:09:00.0"]),
    "a cloud T4": fitted(T4).nvidia(T4),
    "a laptop": machine(LAPTOP, nodes=[*LAPTOP.machine.nodes, *NODES]),
}


@pytest.mark.parametrize("host", HEALTHY.values(), ids=HEALTHY)
def test_a_healthy_machine_is_not_held_to_old_complaints(host):
    assert host.snapshot.failing_gpus == []
    assert in_state(logged(host, *WEDGED), "mig").facts().findings == []


def test_a_container_that_was_given_one_gpu_of_eight_has_none_that_fails():
    host = in_state(fitted(*EIGHT).nvidia(EIGHT[3]), "mig").snapshot
    contained = replace(host, system=replace(DEBIAN, container=True))
    assert (len(host.failing_gpus), contained.failing_gpus) == (7, [])
    assert describe(contained, ["auto"]).status == "warning"


@pytest.mark.parametrize(("kernel", "name"), [("6.8.0-50-aws", "modules-extra"), ("7.0.0-14-generic", "modules")])
def test_a_module_that_the_kernel_lacks_is_in_a_package_that_exists(kernel, name):
    absent = model.Machine(hindrances=[model.Hindrance("amdgpu", "absent", "/lib/modules")])
    host = MadeUpHost(replace(UBUNTU, kernel=kernel), machine=absent).fit(replace(RADEON, kernel_driver=None))
    assert f" linux-{name}-{kernel} " in causes(host.runtime("amd"))[0].fix


def test_a_runtime_that_is_to_go_asks_nothing_of_the_loader():
    snapshot = fitted(H100).nvidia(H100).runtime("unknown", CPU, name="intelocl").snapshot
    newer = model.Listing([replace(snapshot.runtimes[1].listing.platforms[0], version="OpenCL 3.0 LINUX")])
    snapshot = replace(
        snapshot,
        runtimes=[snapshot.runtimes[0], replace(snapshot.runtimes[1], listing=newer)],
        loaders=[replace(snapshot.loaders[0], api=(2, 2))],
    )
    assert [each.code for each in describe(snapshot, ["auto"]).findings] == ["unplanned_runtime"]
