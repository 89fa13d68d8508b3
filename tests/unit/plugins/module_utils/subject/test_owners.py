import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.model.workload import KINDS, Owner
from ansible_collections.gpuhost.opencl.plugins.module_utils.observe import cdi
from ansible_collections.gpuhost.opencl.plugins.module_utils.observe.live import scan
from ansible_collections.gpuhost.opencl.plugins.module_utils.subject import owners
from ansible_collections.gpuhost.opencl.plugins.module_utils.system import proc

ID, UID = "ab" * 32, "0a1b2c3d-0000-4000-8000-123456789abc"
SLICE, USER = UID.replace("-", "_"), "/user.slice/user-1000.slice/user@1000.service"
POD = Owner("pod", UID, "kubernetes", ID)


@pytest.mark.parametrize(
    ("group", "owner"),
    [
        ("/system.slice/blur.service/workers", Owner("unit", "blur.service")),
        ("/system.slice/system-cam.slice/cam@door.service", Owner("unit", "cam@door.service")),
        (f"{USER}/app.slice/blur.service", Owner("unit", "user@1000.service/blur.service", uid=1000)),
        ("/system.slice/snap.frigate.daemon.service", Owner("unit", "snap.frigate.daemon.service", "snap", "frigate")),
        (f"/system.slice/docker-{ID}.scope/system.slice/inner.service", Owner("container", ID[:12], "docker", ID)),
        (f"/docker/{ID}", Owner("container", ID[:12], "docker", ID)),
        (f"{USER}/user.slice/libpod-{ID}.scope/container", Owner("container", ID[:12], "podman", ID, 1000)),
        (f"/system.slice/web.service/libpod-payload-{ID}", Owner("container", ID[:12], "podman", ID)),
        (f"/system.slice/nerdctl-{ID}.scope", Owner("container", ID[:12], "containerd", ID)),
        ("/default/web", Owner("container", "web", "containerd", "web")),
        ("/lxc.payload.media/system.slice/plex.service", Owner("container", "media", "lxc", "media")),
        (f"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod{SLICE}.slice/crio-{ID}.scope", POD),
        (f"/kubepods/besteffort/pod{UID}/{ID}", POD),
        (f"/system.slice/containerd.service/kubepods-pod{SLICE}.slice:cri-containerd:{ID}", POD),
        (
            f"{USER}/app.slice/app-flatpak-org.kde.kdenlive-42.scope",
            Owner("process", "", "flatpak", "org.kde.kdenlive", 1000),
        ),
        (f"{USER}/app.slice/app-org.kde.konsole@1f.service", Owner(uid=1000)),
        (f"/machine.slice/libpod-conmon-{ID}.scope", Owner()),
        ("/user.slice/user-1000.slice/session-3.scope", Owner()),
        ("/lxc/101/ns/system.slice/jellyfin.service", Owner("container", "101", "proxmox", "101")),
        (f"/lxc/101/ns/system.slice/docker-{ID}.scope", Owner("container", "101", "proxmox", "101")),
        ("/lxc.monitor/101", Owner()),
        (f"/machine.slice/box.scope{USER}/app.slice/blur.service", Owner(uid=1000)),
        ("/system.slice/runner.service/box/system.slice/blur.service", Owner("unit", "runner.service")),
        ("/system.slice/_cpu.service", Owner("unit", "cpu.service")),
        ("/../blur.service", Owner("unit", "blur.service")),
        ("/system.slice/cron.service", Owner()),
        ("/system.slice/ssh.service", Owner()),
    ],
)
def test_the_owner_of_a_control_group(group, owner):
    assert owners.of(group) == owner


def test_the_container_that_the_audit_runs_in_is_its_host():
    own = f"/system.slice/docker-{ID}.scope"
    assert owners.of(own, own) == Owner()
    assert owners.of(f"{own}/system.slice/blur.service", f"{own}/init.scope") == Owner("unit", "blur.service")


@given(st.text(), st.binary())
def test_no_text_from_a_host_breaks_a_parser(text, content):
    assert owners.of(text, text[::-1]).kind in KINDS
    assert all(path.startswith("/") for path, _gone in proc.parse_mapped_files(content))
    assert all(value in text for value in cdi.values(f"hostPath: {text}", "hostPath"))


def test_the_libraries_in_a_memory_map():
    names = [
        b"/usr/lib/libOpenCL.so.1.0.0",
        b"/opt/caf\xe9 x/libpocl.so.2.10.0 (deleted)",
        b"/usr/lib/libnvidia-opencl.so.580.1",
        b"/usr/lib/libgallium-25.0.7.so",
        b"/usr/lib/libmali.so.1.9",
        b"/home/x/libpocl.so.2/notes.txt",
    ]
    mapped = proc.parse_mapped_files(b"".join(b"7f00-7f01 r-xp 00000000 08:01 12    %s\n" % name for name in names))
    found = scan.libraries(mapped, {"libmali.so"})
    assert [(each.vendor, each.role, each.stale) for each in found] == [
        ("pocl", "cpu", True),
        ("unknown", "gpu", False),
        ("nvidia", "gpu", False),
    ]
    assert [each.role for each in scan.libraries({*mapped, ("/usr/lib/libva.so.2", False)}, ())].count("video") == 1


def test_cdi_specs_in_both_formats_and_the_later_folder_wins(tmp_path):
    early, late = tmp_path / "etc", tmp_path / "run"
    early.mkdir()
    late.mkdir()
    mounts = (
        f"  - hostPath: /gone/libcuda.so.550.1\n  - hostPath: '{tmp_path}'\n  # - hostPath: /old\n  - hostPath: /dev/x"
    )
    (early / "nvidia.yaml").write_text(f"kind: nvidia.com/gpu\ncontainerEdits:\n  mounts:\n{mounts}\n")
    (early / "net.yaml").write_text(f"kind: example.com/net\n{mounts}\n")
    assert [(each.kind, each.missing) for each in cdi.observe([early, late])] == [
        ("nvidia.com/gpu", ["/gone/libcuda.so.550.1"])
    ]
    (late / "nvidia.json").write_text(json.dumps({"kind": "nvidia.com/gpu", "mounts": [{"hostPath": str(tmp_path)}]}))
    assert [(each.mounted, each.missing) for each in cdi.observe([early, late])] == [([str(tmp_path)], [])]
