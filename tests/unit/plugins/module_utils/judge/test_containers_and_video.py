"""Fixes in the terms of each engine and vendor, CDI specs, and the video rules."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.module_utils.facts import layout
from ansible_collections.gpuhost.opencl.plugins.module_utils.model import snapshot as model
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.video import FORMATS, Video
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.workload import Compose, Owner
from ansible_collections.gpuhost.opencl.plugins.module_utils.parsers import video as settings

AT, RENDER = "0000:03:00.0", "/dev/dri/renderD128"
CARDS = {
    "nvidia": (
        model.Gpu(AT, "nvidia", "10de", "27b8", "nvidia"),
        ["/dev/nvidiactl", "/dev/nvidia0", "/dev/nvidia-uvm"],
    ),
    "amd": (model.Gpu(AT, "amd", "1002", "744c", "amdgpu"), ["/dev/kfd", RENDER]),
    "intel": (model.Gpu(AT, "intel", "8086", "9a49", "i915"), [RENDER]),
}
DOCKER, POD = Owner("container", "web", "docker"), Owner("pod", "video/cam", "kubernetes")
PROXMOX = Owner("container", "101", "proxmox", "101")
COMPOSED = replace(DOCKER, compose=Compose("docker compose", "nvr", "web", "/srv", "/etc/a.yml,/etc/b c.yml", ".e"))


def host(maker, *, runtime=None, images=True, node=(), specs=(), **more):
    gpu, paths = CARDS[maker]
    device = model.Device("GPU", "gpu", pci_address=AT, kernel="passed", images=images)
    listing = model.Listing([model.Platform("platform", devices=[device])])
    nodes = [] if node is None else [model.Node(path, **dict(node)) for path in paths]
    return model.Snapshot(
        model.System("debian", "12", "debian", "x86_64", "6.1.0", container=node is None),
        model.Machine([gpu], nodes, "580.1" if maker == "nvidia" else None, device_specs=specs),
        loaders=[model.Loader("/usr/lib/libOpenCL.so.1", "ocl-icd", ["libOpenCL.so.1"], listing=listing)],
        icds=[model.Icd("own.so", "/etc/OpenCL/vendors/own.icd", None, "/own.so", runtime or maker)],
        runtimes=[model.Runtime("/own.so", "own.so", runtime or maker, listing=listing)],
        **more,
    )


def found(snapshot):
    return {each.code: each for each in layout.describe(snapshot, ["auto"]).findings}


@pytest.mark.parametrize(
    ("maker", "owner", "fix"),
    [
        ("nvidia", DOCKER, "`docker run --gpus all"),
        ("amd", DOCKER, f"`docker run --device=/dev/kfd --device={RENDER}`"),
        ("intel", replace(DOCKER, engine="containerd"), f"`nerdctl run --device={RENDER}`"),
        ("nvidia", COMPOSED, 'In /etc/b c.yml, add `deploy: {"resources": {"reservations": {"devices": [{"driver"'),
        (
            "intel",
            COMPOSED,
            "`sudo docker compose --project-name nvr -f /etc/a.yml -f '/etc/b c.yml' --env-file /srv/.e "
            "--project-directory /srv up -d --no-deps web`",
        ),
        ("amd", PROXMOX, f"`sudo pct set 101 --dev0 /dev/kfd --dev1 {RENDER}`"),
        ("amd", POD, "`amd.com/gpu: 1`"),
        ("intel", POD, "`gpu.intel.com/i915: 1`"),
        ("amd", Owner(engine="flatpak", container_id="org.x.Y"), "sudo flatpak override --device=all org.x.Y"),
        ("intel", Owner("unit", "snap.x.d.service", "snap", "x"), "sudo snap connect x:opengl"),
    ],
)
def test_a_missing_node_is_given_in_the_engines_terms(maker, owner, fix):
    sick = host(maker, node={"access": "absent"}, observer=model.Observer(pid=7, owner=owner))
    assert fix in found(sick)["sandboxed"].fix


def test_an_amd_container_that_audits_itself_is_not_given_nvidias_option():
    fix = found(host("amd", node=None, observer=model.Observer(owner=replace(DOCKER, name=""))))[
        "device_node_missing"
    ].fix
    assert fix == "Create the container again with `docker run --device=/dev/kfd`."


@pytest.mark.parametrize(
    ("owner", "fix"),
    [
        (DOCKER, "--group-add 109"),
        (Owner("container", "web", "podman", uid=1000), "--group-add keep-groups"),
        (POD, "supplementalGroups: [109]"),
    ],
)
def test_a_container_gets_the_group_by_number_whatever_it_is_called_there(owner, fix):
    node = {"access": "denied", "mode": 0o660, "gid": 109, "group": "ssh"}
    assert (
        fix
        in found(host("intel", node=node, observer=model.Observer("app", pid=7, owner=owner)))["device_permission"].fix
    )


@pytest.mark.parametrize(
    ("mounted", "missing", "codes"),
    [
        (["/l/libnvidia-opencl.so.580.1", "/etc/OpenCL/vendors/nvidia.icd"], [], set()),
        (["/l/libnvidia-opencl.so.580.1"], [], {"cdi_spec_without_icd"}),
        (["/l/libcuda.so.580.1", "/usr/bin/gone"], ["/usr/bin/gone"], {"cdi_spec_stale"}),
        (["/l/libcuda.so.550.54.15"], [], {"cdi_spec_stale"}),
    ],
)
def test_cdi_specs(mounted, missing, codes):
    findings = found(
        host("nvidia", specs=[model.DeviceSpec("/etc/cdi/nvidia.yaml", "nvidia.com/gpu", mounted, missing)])
    )
    assert set(findings) == codes
    assert all(
        each.fix.startswith("sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml") for each in findings.values()
    )


WORKING = Video(AT, "vaapi", "/iHD_drv_video.so", decode=["h264", "hevc"], encode=["h264", "hevc"])
FREE = [model.Package("intel-media-va-driver", "23.1", "intel-media-driver", "installed")]


@pytest.mark.parametrize(
    ("video", "code", "severity", "fix"),
    [
        (Video(AT, fault="missing"), "video_driver_missing", "error", "intel-media-va-driver-non-free"),
        (Video(AT, driver="/i965_drv_video.so", fault="refused"), "video_driver_failed", "error", "media-va"),
        (replace(WORKING, encode=["h264"]), "video_engine_missing", "warning", "intel-media-va-driver-non-free"),
        (replace(WORKING, constant_quality_only=True), "video_firmware_missing", "warning", "firmware-misc-nonfree"),
    ],
)
def test_a_fault_of_video_counts_only_where_video_is_expected(video, code, severity, fix):
    sick = host("intel", video=[video], packages=FREE)
    assert found(sick) == {}
    (finding,) = found(replace(sick, video_expected=["decode", "encode"])).values()
    assert (finding.code, finding.severity, fix in finding.fix) == (code, severity, True)


@pytest.mark.parametrize(
    ("driver", "device_id", "other_node", "told"),
    [
        ("570.86.16", "2684", "absent", "only some of the host's GPUs"),
        ("580.65.06", "27b8", "blocked", "only some of the host's GPUs"),
        ("580.65.06", "2330", "absent", "cannot encode video"),
        ("550.54.15", "2684", "absent", "cannot encode video"),
        ("580.65.06", "2684", "granted", "cannot encode video"),
    ],
)
def test_an_encoder_that_the_driver_withholds_is_told_from_none(driver, device_id, other_node, told):
    video = Video(AT, "nvdec", decode=["h264"], encode=[])
    sick = host("nvidia", video=[video], video_expected=["encode"], observer=model.Observer(pid=7, owner=DOCKER))
    gpu = replace(sick.gpus[0], device_id=device_id)
    nodes = [*sick.machine.nodes, model.Node("/dev/nvidia1", access=other_node)]
    machine = model.Machine([gpu, replace(gpu, pci_address="0000:04:00.0")], nodes, driver)
    finding = found(replace(sick, machine=machine))["video_engine_missing"]
    assert (told in finding.message, "--gpus all" in finding.fix) == (True, "only some" in told)


def test_where_nothing_was_loaded_only_the_files_are_judged():
    seen = host("intel", node={"access": "denied"}, files_only=True)
    silent = model.Listing()
    unprobed = replace(
        seen, loaders=[replace(seen.loaders[0], listing=silent)], runtimes=[replace(seen.runtimes[0], listing=silent)]
    )
    assert set(found(unprobed)) == {"device_permission"}


def test_the_free_i965_lacks_the_shaders_to_encode():
    free = [model.Package("i965-va-driver", "2.4", "intel-vaapi-driver", "installed")]
    sick = host("intel", video=[replace(WORKING, driver="/i965_drv_video.so", encode=[])], packages=free)
    assert found(replace(sick, video_expected=["encode"]))["video_engine_missing"].fix.endswith(
        "i965-va-driver-shaders"
    )


@pytest.mark.parametrize(
    ("card", "error", "fix"),
    [
        ({"device_id": "e20b", "largest_bar": 256 << 20}, "init failed", "Resizable BAR"),
        ({"device_id": "0412"}, "init failed", "i965-va-driver"),
        ({}, "/iHD_drv_video.so has no function __vaDriverInit_1_0", "Upgrade libva"),
        ({}, "init failed", "The cause is not known."),
    ],
)
def test_why_intels_video_driver_refuses(card, error, fix):
    sick = host("intel", video=[Video(AT, driver="/iHD_drv_video.so", fault="refused", error=error)])
    machine = replace(sick.machine, gpus=[replace(sick.gpus[0], **card)])
    assert fix in found(replace(sick, machine=machine, video_expected=["decode"]))["video_driver_failed"].fix


def test_a_gpu_without_images_is_a_warning_where_another_runtime_has_them():
    clover = found(host("amd", runtime="mesa", images=False))["no_image_support"]
    assert (clover.severity, "opencl_vendors=amd" in clover.fix, "Rusticl" in clover.fix) == ("warning", True, True)
    assert found(host("amd", images=False))["no_image_support"].severity == "info"


def test_formats_as_people_spell_them():
    typed = "H.264, h265_10bit\r\nHEVC-10-4:4:4 av1-8-bit"
    assert settings.formats(typed, "decode") == ["h264", "hevc-10", "hevc-444-10", "av1"]
    assert settings.formats(FORMATS, "decode") == list(FORMATS)


@given(st.text())
def test_any_other_format_is_refused_with_the_valid_names(text):
    with pytest.raises(Refusal, match=r"decode names the unknown format .*h264-10"):
        settings.formats([text, "h266"], "decode")
