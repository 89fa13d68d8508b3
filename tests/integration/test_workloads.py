"""Real processes under a real systemd, on real PoCL and on the stand-in GPU."""

import json

import pytest

from lab import hardware, images, services
from lab.findings import every, one
from lab.hardware import AMD, INTEL, NVIDIA, VENDORS
from lab.services import by_name

pytestmark = pytest.mark.thorough


def host_with(boot, *cards, image=images.SYSTEM):
    host = boot(image, systemd=image is images.SYSTEM)
    hardware.unregister(host, "mesa", "rusticl")
    for card in cards:
        hardware.fit(host, card)
    hardware.install_runtime(host, cards[0])
    services.install(host)
    return host


def states(facts):
    return {name: workload["state"] for name, workload in by_name(facts).items()}


def subjects(facts, code):
    return {finding["subject"]: finding for finding in every(facts, code)}


def test_a_repair_is_not_finished_until_the_services_have_restarted(boot):
    host = host_with(boot, NVIDIA)
    host.sh(f"mv {VENDORS}/nvidia.icd /run")
    services.define(host, "blur", command=f"{services.WORKER} --token=s3cret", API_KEY="s3cret")
    services.define(host, "sharpen")
    services.define(host, "lister", does="list")
    blur, _sharpen, _lister = services.start(host, "blur", "sharpen", "lister")

    facts = host.facts()
    assert states(facts) == {"blur.service": "on_cpu", "sharpen.service": "on_cpu", "lister.service": "no_gpu"}
    assert (
        by_name(facts)["blur.service"].items() >= {"pids": [blur], "user": "guest", "program": services.WORKER}.items()
    )
    on_cpu = subjects(facts, "workload_on_cpu")
    assert set(on_cpu) == {"blur.service", "sharpen.service"}
    assert on_cpu["blur.service"]["cause"] == "icd_missing"
    assert on_cpu["blur.service"]["provision"] == {"opencl_restart": "blur.service"}
    assert "s3cret" not in json.dumps(facts)

    host.sh(f"mv /run/nvidia.icd {VENDORS}; dpkg --purge --force-depends pocl-opencl-icd libpocl2")
    alone = host.diagnose(unit="lister")
    assert (list(states(alone)), one(alone, "workload_without_gpu")["subject"]) == (
        ["lister.service"],
        "lister.service",
    )
    assert {each["name"] for each in host.diagnose(pid=blur)["workloads"] if blur not in each["pids"]} == set()
    facts = host.diagnose()
    stale = subjects(facts, "workload_stale")
    assert {name: each["severity"] for name, each in stale.items()} == {
        "blur.service": "error",
        "sharpen.service": "error",
        "lister.service": "warning",
    }
    assert subjects(facts, "workload_on_cpu")["blur.service"]["cause"] == "workload_stale"

    host.sh(stale["blur.service"]["fix"])
    services.ready(host, int(host.sh("systemctl show --value -p MainPID blur")))
    host.sh("systemctl stop sharpen")
    assert host.diagnose()["status"] == "warning", "the bystander is still stale"
    services.start(host, "lister")
    facts = host.diagnose(workloads="blur")
    assert (facts["status"], facts["findings"]) == ("ok", [])
    assert states(facts) == {"blur.service": "on_gpu", "lister.service": "no_gpu"}
    load = {"compute": 40, "decode": 0, "encode": 0}
    assert by_name(facts)["blur.service"].items() >= {"gpus": [NVIDIA.address], "load": load, "declared": True}.items()

    for fault, reason in (("hang", "time limit"), ("lost", "the GPU is lost")):
        services.break_nvml(host, fault)
        facts = host.diagnose(workloads="blur", timeout=3 if fault == "hang" else 30)
        assert states(facts)["blur.service"] == "unknown"
        assert facts["status"] != "ok"
        assert reason in next(each["reason"] for each in facts["unchecked"] if each["subject"] == "blur.service")
    services.break_nvml(host, "")

    facts = host.diagnose(workloads="blur", login="ops")
    assert (states(facts), facts["status"]) == ({"blur.service": "unknown"}, "warning")
    assert [each["subject"] for each in facts["unchecked"]] == ["blur.service", "running workloads"]
    host.sh("mount -o remount,hidepid=2 /proc")
    facts = host.diagnose(workloads=["blur", {"process": "blur"}], login="ops")
    assert (set(states(facts).values()), facts["status"]) == ({"unknown"}, "warning")


def test_declared_and_guarded_units_are_audited_through_their_own_eyes(boot):
    host = host_with(boot, NVIDIA)
    hardware.unregister(host, "pocl")
    host.sh("groupadd gpu; usermod -aG gpu guest; chgrp gpu /dev/nvidiactl; chmod 660 /dev/nvidiactl")
    host.sh(f"mv {VENDORS}/nvidia.icd /run")
    services.define(host, "early")
    services.start(host, "early")
    host.sh(f"mv /run/nvidia.icd {VENDORS}")
    services.define(host, "resting", does="rest")
    services.define(host, "player")
    dropping = f"setpriv --reuid guest --regid guest --clear-groups {services.WORKER}"
    services.define(host, "daemon", user="root", command=dropping)
    services.define(host, "private", "PrivateDevices=yes", "ExecStartPre=test -e /dev/nvidiactl")
    host.write("/etc/systemd/system/private.service.d/gpuhost-opencl-guard.conf", "[Service]\n")
    services.start(host, "resting", "player", "daemon")
    host.sh("! systemctl start private")

    both = ["decode", "compute"]
    declared = ["early", "daemon", "restng", {"unit": "resting", "stages": both}, {"unit": "play*", "stages": both}]
    facts = host.diagnose(workloads=declared)
    assert states(facts) == {
        "early.service": "no_gpu",
        "daemon.service": "on_gpu",
        "restng.service": "not_running",
        "resting.service": "idle",
        "player.service": "on_gpu",
        "private.service": "not_running",
    }
    early = one(facts, "workload_without_gpu")
    assert early["fix"].startswith("sudo systemctl restart early.service  # and order it after the driver")
    stage = one(facts, "workload_stage_on_cpu")
    assert "player.service holds a GPU, and does not decode on it." in stage["message"]
    assert stage["cause"] == "video_driver_missing"
    down = subjects(facts, "workload_not_running")
    assert "Did you mean resting.service?" in down["restng.service"]["message"]
    assert (down["private.service"]["cause"], down["private.service"]["severity"]) == ("sandboxed", "error")
    assert one(facts, "sandboxed")["subject"] == "private.service"
    assert "User=guest SupplementaryGroups=gpu" in one(facts, "device_permission")["fix"]
    assert [each["subject"] for each in facts["unchecked"]] == ["seccomp of private.service"]


def test_a_service_that_holds_its_gpu_and_works_on_the_cpu(boot):
    host = host_with(boot, NVIDIA)
    services.define(host, "burner", does="rest spin")
    services.define(host, "accepted", does="rest spin")
    services.define(host, "tester", does="both")
    services.start(host, "burner", "accepted", "tester")
    facts = host.diagnose("nvidia,pocl", workloads=["burner", "tester", {"unit": "accepted", "max_cpu_cores": 1.5}])
    assert states(facts) == {"burner.service": "on_cpu", "accepted.service": "idle", "tester.service": "on_gpu"}
    assert "computes on the CPU, and its GPU is idle" in one(facts, "workload_on_cpu")["message"]
    assert by_name(facts)["burner.service"]["cpu"]["summary"].endswith("in blur")
    assert host.module("opencl_restart", {"units": "burner"})["units"][0]["outcome"] == "not_needed"


def test_a_containers_service_does_not_stand_for_the_hosts_of_that_name(boot):
    host = host_with(boot, NVIDIA)
    services.define(host, "jellyfin", command="/bin/false")
    host.sh("systemctl start jellyfin")
    services.spawn(host, group="lxc/101/ns/system.slice/jellyfin.service")
    facts = host.diagnose(workloads="jellyfin")
    assert states(facts) == {"jellyfin.service": "not_running", "101": "on_gpu"}
    assert states(host.diagnose(workloads=[{"container": 101}])) == {"101": "on_gpu"}
    assert one(facts, "workload_not_running")["severity"] == "error"


def test_the_sandboxes_of_applications(boot):
    host = host_with(boot, NVIDIA)
    hardware.unregister(host, "pocl")
    host.write("/opt/enter", '#!/bin/sh -e\neval "$1"; shift; exec "$@"\n', mode="755")
    bare = f"unshare -m /opt/enter 'mount -t tmpfs none {VENDORS}; mount --bind /dev/null /usr/bin/python3'"
    no_nodes = "unshare -m /opt/enter 'mount -t tmpfs none /dev; mknod -m 666 /dev/null c 1 3'"
    snap = services.spawn(host, wrapper=bare, SNAP_NAME="darktable")
    assert one(host.diagnose(pid=snap), "icd_missing")["fix"].startswith("sudo snap refresh darktable")
    host.sh("touch /.flatpak-info; printf '[Application]\\nname=org.kde.kdenlive\\n' >/run/info")
    flatpak = services.spawn(host, "list", wrapper=f"{no_nodes} /opt/enter 'mount --bind /run/info /.flatpak-info'")
    assert "flatpak override --device=dri org.kde.kdenlive" in one(host.diagnose(pid=flatpak), "sandboxed")["fix"]


def test_drm_counters_rocm_queues_and_a_planned_pocl(boot):
    host = host_with(boot, INTEL, AMD, image=images.GPU)
    node = {"WORKER_OPEN": "/dev/dri/renderD129"}
    odd = b"/opt/caf\xe9 (x) \n".decode(errors="surrogateescape")
    host.sh("python3 -", stdin=f"import shutil; shutil.copy({services.WORKER!r}, {odd!r})".encode())
    pids = {
        "busy": services.spawn(host, "list", **node),
        "paused": services.spawn(host, "list", **node),
        "untold": services.spawn(host, "list", **node),
        "rocm": services.spawn(host, "list", WORKER_OPEN="/dev/kfd"),
        "rocm lister": services.spawn(host, "list", WORKER_OPEN="/dev/kfd", OCL_ICD_VENDORS="pocl.icd"),
        "pocl": services.spawn(host, "cpu", command="/opt/caf*", POCL_KERNEL_CACHE="0"),
    }
    services.drm_client(host, pids["busy"], INTEL, busy=["render"], used=["video"])
    services.drm_client(host, pids["paused"], INTEL, used=["render"])
    services.drm_client(host, pids["untold"], INTEL)
    services.rocm_queue(host, pids["rocm"], AMD)
    services.rocm_queue(host, pids["rocm lister"], AMD, queue=False)

    facts = host.diagnose("intel,pocl")
    found = {name: next(each for each in facts["workloads"] if each["pids"] == [pid]) for name, pid in pids.items()}
    assert {name: (each["state"], each["gpus"]) for name, each in found.items()} == {
        "busy": ("on_gpu", [INTEL.address]),
        "paused": ("idle", [INTEL.address]),
        "untold": ("unknown", []),
        "rocm": ("idle", [AMD.address]),
        "rocm lister": ("no_gpu", []),
        "pocl": ("on_cpu", []),
    }
    assert len(facts["workloads"]) == len(pids), "no probe is taken for a workload"
    assert found["busy"]["load"]["compute"] > 0 == found["busy"]["load"]["decode"]
    assert found["rocm"]["load"] == {"compute": None, "decode": None, "encode": None}
    assert (facts["status"], facts["findings"]) == ("ok", [])
    assert one(host.facts(vendors="intel"), "workload_on_cpu")["cause"] == "unplanned_runtime"


def test_a_workload_that_does_not_keep_running(boot):
    host = host_with(boot, NVIDIA)
    names = ["looping", "once", "by-hand", "stopped"]
    for name in names:
        services.define(host, name, "Restart=always")
    services.start(host, *names)

    def kill(name):
        before = host.sh(f"systemctl show --value -p MainPID {name}").strip()
        host.sh(f"systemctl kill -s KILL {name}")
        host.wait_for(f"! systemctl show --value -p MainPID {name} | grep -qxE '0|{before}'")

    for name in ("once", "by-hand", "by-hand", "by-hand"):
        kill(name)
    services.start(host, "by-hand")
    host.sh("systemctl kill -s STOP stopped")
    host.sh(
        "setsid sh -c 'while systemctl kill -s KILL looping || true; do sleep 3; done' >/dev/null 2>&1 </dev/null &"
    )
    host.wait_for("test $(systemctl show --value -p NRestarts looping) -ge 2")
    facts = host.diagnose(workloads=names)
    unstable = {name: each["unstable"] for name, each in by_name(facts).items() if each["unstable"]}
    assert unstable == {"looping.service": "restarting", "stopped.service": "stopped"}
    assert set(subjects(facts, "workload_unstable")) == set(unstable)

    host.sh(subjects(facts, "workload_unstable")["stopped.service"]["fix"])
    assert by_name(host.diagnose(workloads="stopped"))["stopped.service"]["unstable"] is None


def test_a_unit_that_an_account_s_own_systemd_keeps_restarting(boot):
    host = host_with(boot, NVIDIA)
    uid = host.sh("id -u guest").strip()
    for name, command in (("looping", "timeout 2 sleep 9"), ("steady", "sleep 999")):
        host.write(f"/etc/systemd/user/{name}.service", f"[Service]\nExecStart={command}\nRestart=always\n")
    host.write("/etc/systemd/user/default.target.d/lab.conf", "[Unit]\nWants=looping.service steady.service\n")
    folder = "[Service]\nRuntimeDirectory=user/%i\nEnvironment=XDG_RUNTIME_DIR=/run/user/%i\n"  # The lab has no logind.
    host.write("/etc/systemd/system/user@.service.d/lab.conf", folder)
    host.sh(f"systemctl daemon-reload; systemctl start --job-mode=ignore-dependencies user@{uid}")
    host.wait_for("test $(journalctl USER_UNIT=looping.service | grep -c 'Scheduled restart') -ge 2")
    names = [f"user@{uid}.service/{name}.service" for name in ("looping", "steady")]
    assert list(subjects(host.diagnose(workloads=names), "workload_unstable")) == names[:1]
