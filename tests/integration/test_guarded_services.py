"""The guard and the audit judge a service by what it needs, under a real systemd."""

import pytest

from lab import guard_setups, services, video
from lab.findings import one
from lab.guard_setups import HEALTHY, NO_GPU_RUNTIME, NO_VIDEO, SICK, SLEEP, attempt, restart
from lab.hardware import VENDORS

pytestmark = pytest.mark.thorough

BYPASS = "/run/gpuhost-opencl/bypass"


@pytest.fixture
def host(boot):
    host = boot(video.IMAGE, systemd=True)
    guard_setups.prepare(host)
    return host


def lapses(facts):
    return {each["subject"]: each["severity"] for each in facts["findings"] if each["code"] == "guard_not_active"}


def errors(facts):
    return [each["code"] for each in facts["findings"] if each["severity"] == "error"]


def test_healthy_services_start_and_sick_ones_are_told_the_cause_once(host):
    """`./run bench guard-setups` tries them all."""
    names = ("only-nvidia-open", "decodes", "hardened", "newer-settings", "script-takes-back")
    healthy = {name: HEALTHY[name] for name in names}
    sick = {name: SICK[name] for name in ("no-video-driver", "env", "runuser", "script-with-if")}
    guard_setups.guard(host, {**healthy, **sick})
    for name, set_up in healthy.items():
        started, said = attempt(host, name, set_up)
        assert started, (name, said)
    for name, set_up in sick.items():
        started, said = attempt(host, name, set_up)
        assert (started, set_up.cause in said, said.count("Fix: ")) == (False, True, 1), (name, said)


def test_a_guard_is_tried_first_waits_for_the_driver_and_says_when_it_is_not_in_force(host):
    services.define(host, "blur")
    services.define(host, "other", command=SLEEP)
    services.start(host, "blur")
    host.sh(f"mv {VENDORS}/nvidia.icd /run")
    tried = host.guard(units=["blur"])
    assert (tried["held_back"], "nvidia.icd is missing" in tried["notes"][0]) == (["blur.service"], True), tried
    services.define(host, "tiny", "SystemCallFilter=~getdents64", command=SLEEP)
    host.sh("systemctl start tiny")
    assert "The guard itself cannot run" in host.guard(units=["tiny"], mode="warn")["refusal"]
    host.guard(units=["other"], mode="warn")
    host.sh(f"install -D /dev/null {BYPASS}")
    facts = host.diagnose()
    assert lapses(facts) == {BYPASS: "warning", "blur.service": "warning", "other.service": "info"}
    assert any("systemd was not reloaded" in each["message"] for each in facts["findings"])
    host.sh("systemctl daemon-reload")
    assert restart(host, "other") == (True, f"opencl-guard: bypassed: {BYPASS} exists, so nothing is checked\n")
    host.sh(f"opencl-guard --metrics /run/m || true; rm {BYPASS}")
    assert "opencl_guard_bypassed 1\n" in host.sh("cat /run/m")
    started, said = restart(host, "blur")
    assert (started, "It starts all the same" in said) == (True, True), said

    host.sh(f"cp /run/nvidia.icd {VENDORS}; systemctl stop blur")
    assert host.guard(units=["blur"], wait=600, reload=True)["held_back"] == []
    host.sh(f"rm {VENDORS}/nvidia.icd")
    with host.in_background(restart, host, "blur") as late:
        host.wait_for("journalctl -t opencl-guard | grep -q 'Waiting up to 600 s'")
        host.sh(f"cp /run/nvidia.icd {VENDORS}")
        started, said = late.result()
    assert (started, said.splitlines()[1:]) == (True, ["opencl-guard: passed: Stand-in H100"]), "not on Intel's GPU"


def test_a_script_that_falls_back_for_want_of_a_node_waits_for_it(host):
    chooses = guard_setups.script(f"[ -e /dev/late ] || export {guard_setups.ON_POCL}; exec {SLEEP}")
    services.define(host, "blur", command=chooses)
    host.guard(units=["blur"], wait=600, reload=True)
    with host.in_background(restart, host, "blur") as late:
        host.wait_for("journalctl -t opencl-guard | grep -q 'Waiting up to 600 s'")
        host.sh("touch /dev/late")
        started, said = late.result()
    assert started, said


def test_the_audit_holds_a_declared_service_only_to_what_it_needs(host):
    host.sh(f"rm {VENDORS}/pocl.icd; chgrp gpu /dev/dri/renderD129; chmod 660 /dev/dri/renderD129")
    services.define(host, "blur")
    services.start(host, "blur")
    assert errors(host.diagnose(workloads=["blur"])) == []

    host.sh(f"systemctl stop blur; usermod -aG gpu guest; {NO_GPU_RUNTIME[0]}")
    services.define(host, "jellyfin", command=SLEEP)
    host.sh("systemctl start jellyfin")
    declared = [{"unit": "jellyfin", "on_demand": "yes"}]
    facts = host.diagnose("none", workloads=declared)
    found = [(each["severity"], each["code"], each["subject"]) for each in facts["findings"]]
    assert found == [("warning", "video_driver_missing", "nvidia")], "that card can do nothing, but Intel's decodes"
    assert facts["status"] == "warning"
    ask = "import module_utils.change.services as s; print(s.real(5, 'none').obstacle(s.named('jellyfin')[0]))"
    assert host.sh(f'cd /run; python3 -c "{ask}"') == "None\n", "it may be restarted"
    host.sh(NO_VIDEO[0])
    assert one(host.diagnose("none", workloads=declared), "workload_without_gpu")["cause"] == "video_driver_missing"
