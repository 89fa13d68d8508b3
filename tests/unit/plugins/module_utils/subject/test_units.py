"""Which processes are a unit's, and how its next start is made out."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.subject import finding, groups, placeholder, startup
from ansible_collections.gpuhost.opencl.plugins.module_utils.subject.service import Service, parse_loaded
from ansible_collections.gpuhost.opencl.plugins.module_utils.system import proc, systemd

GROUP = "/system.slice/jellyfin.service"


def service(*lines, name="blur.service"):
    return Service(name, systemd.parse_service_settings("\n".join(["[Service]", *lines])))


def members(monkeypatch, seen, unit, root="", systemd_root=""):
    """`seen` has each process's lines of /proc/PID/cgroup."""
    monkeypatch.setattr(proc, "pids", lambda: set(seen))
    monkeypatch.setattr(proc, "read", lambda pid, _entry: seen[pid].encode())
    monkeypatch.setattr(groups, "_root", lambda: root)
    monkeypatch.setattr(groups, "_systemd_root", lambda: systemd_root)
    return list(finding.Census().of_service(unit).pids)


def test_a_unit_is_its_own_control_group(monkeypatch):
    others = [f"/lxc/101/ns{GROUP}", f"/machine.slice/box.scope/payload{GROUP}", f"{GROUP}2"]
    others.append("/user.slice/user-1000.slice/user@1000.service/app.slice/jellyfin.service")
    seen = {pid: f"0::{group}\n" for pid, group in enumerate([GROUP, f"{GROUP}/workers", *others], start=1)}
    assert members(monkeypatch, seen, Service("jellyfin.service", control_group=GROUP)) == [1, 2]
    assert members(monkeypatch, seen, Service("jellyfin.service", active_state="failed")) == []


@pytest.mark.parametrize(
    ("lines", "root", "systemd_root"),
    [
        (f"4:devices:/system.slice\n1:name=systemd:{GROUP}\n0::/\n", "", ""),
        (f"0::/docker/abc{GROUP}\n", "/docker/abc", "/docker/abc"),
        (f"0::/box/payload{GROUP}\n", "/box/payload", ""),
        (f"0::/../..{GROUP}\n", "/../..", ""),
        ("0::/../jellyfin.service\n", "/../..", ""),
    ],
    ids=["cgroup v1", "no namespace", "reader outside", "reader in a namespace", "and in the same slice"],
)
def test_the_group_is_found_from_any_namespace(monkeypatch, lines, root, systemd_root):
    unit = Service("jellyfin.service", control_group=systemd_root + GROUP)
    assert members(monkeypatch, {1: lines, 2: f"0::{root}/init.scope\n"}, unit, root, systemd_root) == [1]


def test_specifiers_mean_the_real_service():
    instance = Service(r"video-b\x25r@cam.service")
    assert instance.expand("%N %P %j %i %h 100%%n") == r"video-b\x25r@cam video/b%%r b\x25r %i %h 100%%n"


def test_a_placeholder_has_the_sandbox_and_nothing_that_acts():
    acting = [
        "ExecStartPre=/bin/page",
        "ExecStopPost=/bin/page",
        "StateDirectory=%N",
        "PAMName=login",
        "Restart=always",
    ]
    text = placeholder.unit_file(service("User=cam", "PrivateDevices=yes", *acting), ["ExecStart=/bin/sleep 5"])
    assert dict(systemd.parse_service_settings(text)) == {
        "User": "cam",
        "PrivateDevices": "yes",
        "ReadWritePaths": "-/var/lib/blur",
        "Type": "exec",
        "Slice": "system.slice",
        "ExecStart": "/bin/sleep 5",
    }


def test_mount_points_that_systemd_would_leave_on_the_host():
    binds = "BindPaths=/usr:/no/such /usr:/etc /usr:/srv/new -/gone:/nowhere /usr:/dev/x /usr"
    unit = service(binds, "TemporaryFileSystem=/srv:ro /absent", "PrivateDevices=yes")
    assert placeholder.missing_mount_points(unit) == ["/absent", "/no/such"]


def test_what_systemd_has_loaded_reads_as_settings():
    shown = [
        ("ExecStartPre", "{ path=/bin/a ; argv[]=a 5% ; ignore_errors=yes ; start_time=[n/a] ; pid=0 }"),
        ("EnvironmentFiles", "/etc/default/a (ignore_errors=no)"),
        ("WorkingDirectory", "!/home/a"),
        ("User", ""),
    ]
    expected = {"ExecStartPre": "-/bin/a 5%%", "EnvironmentFile": "/etc/default/a", "WorkingDirectory": "-/home/a"}
    assert dict(parse_loaded(shown)) == expected


def test_programs_that_are_gone():
    commands = ["ExecStartPre=-/gone/a", "ExecStartPre=+/gone/b x", "ExecStartPre=true", "ExecStart=/opt/%i/c"]
    assert list(startup.missing_programs(service(*commands))) == ["/gone/b"]


def test_variables_that_the_command_sets_outlast_a_restart(tmp_path):
    (tmp_path / "settings").write_text("B=1\n")
    (tmp_path / "start").write_text(f"#!/bin/sh\n# OLD=1\nexport A=1\n. {tmp_path}/settings\nexec blur $OLD\n")
    running = dict.fromkeys(["A", "B", "C", "OLD"], "now")
    unit = service(f"ExecStart=/usr/bin/env C=new {tmp_path}/start")
    assert startup.own_variables(unit, running) == {"A": "now", "B": "now", "C": "new"}


@given(st.text(alphabet=st.characters(codec="utf-8", exclude_characters="\0/")))
def test_no_text_in_a_unit_breaks_a_reader(text):
    unit = service(f"ExecStart={text}", f"BindPaths={text}", f"Environment={text}", name=f"{text}.service")
    assert unit.expand(text.replace("%", "%%")) == text.replace("%", "%%")
    assert all(program in text for program in startup.missing_programs(unit))
    assert all(name in text for name in startup.own_variables(unit, {}))
    assert placeholder.missing_mount_points(unit) == []
    assert all("%" not in value.replace("%%", "") for _key, value in parse_loaded([("User", text)]))
