"""The host as an account, a process, a container and a systemd service see it."""

import json

import pytest

from lab import hardware, images
from lab.findings import cause, codes, devices, one
from lab.hardware import INTEL, VENDORS

NODE = "/dev/dri/renderD129"


def with_guarded_gpu(host):
    hardware.unregister(host, "mesa", "rusticl", "pocl")
    hardware.fit(host, INTEL)
    hardware.install_runtime(host, INTEL)
    host.sh(f"groupadd gpu-people; chgrp gpu-people {NODE}; chmod 660 {NODE}")
    return host


@pytest.fixture
def host(boot):
    return with_guarded_gpu(boot(images.GPU))


def start(host, command):
    """Leave a sleeping process behind, and return its pid."""
    host.sh(f"cd /; setsid {command} sleep 600 >/dev/null 2>&1 </dev/null &")
    host.wait_for("pgrep -x sleep >/dev/null")
    return int(host.sh("pgrep -x sleep"))


def test_roots_success_proves_nothing_for_an_account(host):
    host.sh(f"chmod 600 {VENDORS}/intel.icd")
    assert host.diagnose()["status"] == "ok"
    facts = host.module("opencl_facts", {"user": "guest"})["ansible_facts"]["opencl"]
    assert codes(facts) == {"device_permission", "icd_unreadable", "no_gpu_device"}
    assert "usermod -aG gpu-people guest" in one(facts, "device_permission")["fix"]
    several = host.diagnose(users=["root, guest"])
    assert several["status"] == "error"
    assert one(several, "icd_unreadable")["message"].startswith("As guest: ")
    for code in ("device_permission", "icd_unreadable"):
        host.sh(one(facts, code)["fix"])
    assert host.diagnose(user="guest")["status"] == "ok"


def test_a_process_has_the_groups_and_variables_that_it_started_with(host):
    pid = start(host, "env PASSWORD=hunter2 CUDA_VISIBLE_DEVICES= setpriv --reuid guest --regid guest --clear-groups")
    host.sh("usermod -aG gpu-people guest")
    facts = host.module("opencl_facts", {"pid": pid})["ansible_facts"]["opencl"]
    assert "joined gpu-people after it was started" in one(facts, "device_permission")["fix"]
    assert one(facts, "environment_override")["subject"] == "CUDA_VISIBLE_DEVICES"
    assert "hunter2" not in json.dumps(facts)


@pytest.mark.parametrize("rootless", [False, True])
def test_a_container_with_no_device_node_and_no_python(host, rootless):
    host.sh(f"chmod 666 {NODE}")
    hardware.install_idle_runtime(host, "/opt/spy.so", prelude='system("grep CapEff /proc/self/status >/tmp/caps");')
    host.write(
        "/opt/container",
        "#!/bin/sh\nmount -t tmpfs none /dev/dri; mount --bind /dev/null /usr/bin/python3\n"
        'exec setpriv --bounding-set=-all,+kill "$@"\n',
        mode="755",
    )
    account = "setpriv --reuid guest --regid guest --init-groups env HOME=/home/guest" if rootless else ""
    pid = start(host, f"{account} unshare {'-Urm' if rootless else '-mpf --mount-proc'} /opt/container")
    facts = host.diagnose(pid=pid)
    assert one(facts, "sandboxed")["evidence"] == [f"{NODE} is not in its /dev"]
    assert "C library and LD_LIBRARY_PATH" in [each["subject"] for each in facts["unchecked"]]
    assert [(device["kernel"], device["kernel_error"]) for device in devices(facts)] == [("passed", None)]
    assert host.sh("cat /tmp/caps").split()[1] == "0000000000000020", "only CAP_KILL, as in the container"


def test_wrong_names_are_refused_by_name(empty):
    assert "no user 'vidoe'" in empty.module("opencl_facts", {"user": "vidoe"})["msg"]
    assert "pid 99999" in empty.diagnose(pid=99999)["refusal"]
    assert "'blur.service': systemd is not running" in empty.diagnose(unit="blur")["refusal"]
    assert "user 'ops' needs root" in empty.diagnose(user="ops", login="guest")["refusal"]


def test_services_under_a_real_systemd(boot):
    host = with_guarded_gpu(boot(images.SYSTEM, systemd=True))
    member = "SupplementaryGroups=gpu-people"
    services = {
        "good": [member],
        "outsider": ["Environment=OCL_ICD_PLATFORM_SORT=none"],
        "unmapped": ["PrivateUsers=true"],
        "private": [member, "PrivateDevices=yes"],
        "policy": [member, "DevicePolicy=strict", "DeviceAllow=/dev/null rw", "DeviceAllow=/dev/urandom r"],
        "stopped@": [member, "ProtectSystem=strict", "ProtectHome=yes", "ExecStartPre=touch /run/started-%i"],
    }
    for name, settings in services.items():
        lines = ["[Service]", "User=guest", "ExecStart=sleep 600", *settings, ""]
        host.write(f"/etc/systemd/system/{name}.service", "\n".join(lines))
    host.sh("systemctl start good outsider unmapped private policy")

    good = host.module("opencl_facts", {"unit": "good"})["ansible_facts"]["opencl"]
    assert (good["status"], good["observer"]["user"]) == ("ok", "guest")
    outsider = host.diagnose(unit="outsider.service")
    assert one(outsider, "device_permission")["fix"].endswith("systemctl restart outsider.service")
    assert "/etc/systemd/system/outsider.service:4" in one(outsider, "environment_override")["message"]
    assert "is not in its /dev" in one(host.diagnose(unit="private"), "sandboxed")["evidence"][0]
    assert "control group" in one(host.diagnose(unit="policy"), "sandboxed")["evidence"][0]

    stopped = one(host.diagnose(unit="stopped@one"), "sandboxed")
    assert (stopped["severity"], stopped["subject"]) == ("error", "stopped@one.service")
    assert "no writable temporary or cache folder" in stopped["message"]
    assert "started" not in host.sh("ls /run")
    assert "gpuhost" not in host.sh("systemctl list-units --all")
    assert "no usable unit 'blur.service'" in host.diagnose(unit="blur")["refusal"]

    fix = one(host.diagnose(unit="unmapped", discover=False), "device_permission")["fix"]
    assert fix == "sudo usermod -aG gpu-people guest && sudo systemctl restart unmapped.service"
    host.sh(fix)
    assert codes(host.diagnose(unit="unmapped", discover=False), "error") == set()

    # As in a system container that audits itself. The node is really /dev/zero.
    host.sh(f"chmod 666 {NODE}; echo lxc >/run/systemd/container")
    ruled = "systemd-run -q --scope -p DevicePolicy=strict -p DeviceAllow=/dev/null -p DeviceAllow=/dev/urandom"
    facts = host.diagnose(env=ruled, discover=False)
    assert facts["nodes"][0].items() >= {"numbers": "1:5", "error": "EPERM", "access": "blocked"}.items()
    assert "`lxc.cgroup2.devices.allow: c 1:5 rw`" in cause(facts, "sandboxed")["fix"]
    assert host.diagnose(env=f"{ruled} -p 'DeviceAllow=/dev/char/1:5 rw'", discover=False)["status"] == "ok"
