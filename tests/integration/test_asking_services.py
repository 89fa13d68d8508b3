"""A purge or a restart asks the service itself, under a real systemd."""

import json

import pytest

from lab import browser, hardware, images, services
from lab.hardware import NVIDIA, VENDORS
from lab.host import BIN, ROOT, inventory, run_ansible

pytestmark = pytest.mark.thorough

UNITS = "/etc/systemd/system"


def on_pocl(boot, **units):
    """A host whose GPU came after these services had started. Each is given as the arguments of `define`."""
    host = boot(images.SYSTEM, systemd=True)
    host.forget_apt_lists()
    hardware.unregister(host, "mesa", "rusticl")
    hardware.fit(host, NVIDIA)
    hardware.install_runtime(host, NVIDIA)
    services.install(host)
    host.sh(f"mv {VENDORS}/nvidia.icd /run")
    for name, (settings, options) in units.items():
        services.define(host, name, *settings, **options)
    services.start(host, *units)
    host.sh(f"mv /run/nvidia.icd {VENDORS}")
    return host


def pid(host, unit="blur"):
    return int(host.sh(f"systemctl show --value -p MainPID {unit}"))


def restart(host, units="blur", *arguments):
    return host.module("opencl_restart", {"units": units, "timeout": 60}, *arguments)


def test_a_sandboxed_service_keeps_running_and_keeps_its_runtime_until_it_is_offered_a_gpu(boot):
    host = on_pocl(boot, blur=(["PrivateDevices=yes"], {}))
    host.guard(units=["blur"], reload=True)
    host.write(f"{UNITS}/page.service", "[Service]\nExecStart=touch /run/paged\n")
    for_all = "[Unit]\nOnFailure=page.service\n[Service]\nExecStopPost=+touch /run/stopped-%n\n"
    host.write(f"{UNITS}/service.d/10-all.conf", for_all)
    host.sh("systemctl daemon-reload")
    before = pid(host)

    assert "blur.service runs, and would get no GPU" in host.converge(dry_run=True)["notes"][-1]
    run = host.play("provision", opencl_vendors="auto", opencl_restart="blur")
    assert (run.code, "PrivateDevices=no" in run.text) == (2, True), run.output
    assert "was kept" in host.converge(purge_method="unregister", purge_require_device=False)["refusal"]
    host.sh(f"sed -i /PrivateDevices/d {UNITS}/blur.service")
    refused = restart(host)
    assert (refused["changed"], "daemon-reload" in refused["msg"]) == (False, True), refused
    host.sh(f"echo Environment=OPENCV_OPENCL_DEVICE=disabled >>{UNITS}/blur.service; systemctl daemon-reload")
    assert "Its guard would stop it" in restart(host)["msg"]
    assert (pid(host), "libpocl2" in host.installed()) == (before, True)
    assert host.sh("ls /run /run/systemd/system | grep -E 'paged|gpuhost' || true") == ""

    host.sh(f"sed -i /OPENCV/d {UNITS}/blur.service; systemctl daemon-reload")
    assert "refusal" not in host.converge()
    assert restart(host)["restarted"] == ["blur.service"]
    assert "libpocl2" not in host.installed()


def test_a_dispatcher_is_restarted_once_and_then_left_at_rest(boot):
    host = on_pocl(boot, dispatcher=([], {"does": "list"}))
    host.converge()
    host.guard(units=["dispatcher"], reload=True)
    assert "It is back at rest" in restart(host, "dispatcher")["units"][0]["reason"]
    before = pid(host, "dispatcher")
    run = host.play("provision", opencl_vendors="auto", opencl_restart="dispatcher", opencl_restart_timeout=5)
    assert (run.code, run.changed, pid(host, "dispatcher")) == (0, 0, before), run.output


def test_each_way_of_being_kept_from_the_gpu(boot):
    worker = services.WORKER
    kept = {
        "policy": (["DevicePolicy=strict", "DeviceAllow=/dev/null rw", "DeviceAllow=/dev/urandom r"], {}),
        "wrapped": ([], {"command": f"/usr/bin/env OCL_ICD_VENDORS=pocl.icd {worker}"}),
        "dropping": ([], {"user": "root", "command": f"setpriv --reuid guest --regid guest --clear-groups {worker}"}),
        "filtered": (["MemoryDenyWriteExecute=yes"], {}),
        "edited": ([], {}),
    }
    others = ("joined", "conditional", "required", "needy")
    host = on_pocl(boot, **kept, **dict.fromkeys(others, ([], {})))
    host.sh("groupadd gpu; usermod -aG gpu guest; chgrp gpu /dev/nvidiactl; chmod 660 /dev/nvidiactl")
    host.write(f"{UNITS}/conditional.service.d/a.conf", "[Unit]\nConditionPathExists=/gone\n")
    host.write(f"{UNITS}/needy.service.d/a.conf", "[Unit]\nRequires=required.service\n[Service]\nExecStartPre=/gone\n")
    host.write(f"{UNITS}/joined.service.d/a.conf", "[Service]\nSystemCallFilter=@system-service\n")
    host.sh("systemctl daemon-reload")
    host.write(f"{UNITS}/edited.service.d/a.conf", "[Service]\nPrivateDevices=yes\n")
    for name in (*kept, "conditional", "required"):
        assert [each["outcome"] for each in restart(host, name)["units"]] == ["refused"], name
    assert restart(host, "joined")["restarted"] == ["joined.service"]

    host.sh(f"systemctl stop {' '.join([*kept, *others])}")
    outsider = services.spawn(host, user="ops")
    assert f"blur (pid {outsider}) runs" in host.converge()["refusal"]
    host.sh("usermod -aG gpu ops")
    services.define(host, "spawner", "PrivateDevices=yes", command="/bin/sleep 600")
    host.sh("systemctl start spawner")
    assert "spawner.service runs" in host.role("opencl_purge", opencl_vendors="auto", opencl_workloads="spawner").text
    assert "refusal" not in host.converge()


def test_hosts_take_turns_and_the_first_failure_ends_that(boot, tmp_path):
    hosts = {"a": on_pocl(boot, blur=([], {"does": "cpu"})), "b": on_pocl(boot, blur=([], {}))}
    variables = {"opencl_vendors": "auto,pocl", "opencl_restart": "blur", "opencl_report_dir": str(tmp_path)}
    login = ["-i", inventory(tmp_path, hosts), "-u", "root", "-e", json.dumps(variables)]
    roles = ["gpuhost.opencl.opencl_restart", "gpuhost.opencl.opencl_report"]
    (tmp_path / "site.json").write_text(json.dumps([{"hosts": "all", "gather_facts": False, "roles": roles}]))
    before = pid(hosts["b"])
    for command in ([ROOT / "run", "provision", "--tags=restart"], [BIN / "ansible-playbook", tmp_path / "site.json"]):
        run = run_ansible(*command, *login)
        a, b = browser.validated(tmp_path)["hosts"]
        assert (run.code, pid(hosts["b"])) == (2, before), run.output
        assert "blur.service is not back on the GPU" in json.dumps(a)
        assert "the restarts ended with a failure on a" in json.dumps(b)
