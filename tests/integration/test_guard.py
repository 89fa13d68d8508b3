"""The guard under a real systemd."""

import pytest

from lab import browser, hardware, images
from lab.hardware import NVIDIA, VENDORS

METRICS = "/var/lib/metrics/opencl_guard.prom"
UNITS = "/etc/systemd/system"
FILES = "find /etc/systemd /etc/gpuhost* /usr/local/bin /var/lib/metrics 2>/dev/null | sort"


@pytest.fixture
def host(boot):
    host = boot(images.SYSTEM, systemd=True)
    hardware.unregister(host, "mesa", "rusticl", "pocl")
    hardware.fit(host, NVIDIA)
    hardware.install_runtime(host, NVIDIA)
    host.add_lone_account("lone")
    service = "[Unit]\nStartLimitIntervalSec=0\n[Service]\nUser=lone\nPrivateTmp=yes\nExecStart=sleep 600\n"
    host.write(f"{UNITS}/blur.service", f"{service}EnvironmentFile=-/etc/default/blur\nLimitNPROC=16\n")
    host.write(f"{UNITS}/cam@.service", service)
    host.sh("mkdir /var/lib/metrics; systemctl start blur cam@1")
    return host


def restart(host, unit="blur"):
    """Whether it started, and what the guard said."""
    earlier = int(host.sh(f"journalctl --sync; journalctl -qo cat -u {unit} -t opencl-guard | wc -l"))
    started = host.sh(f"systemctl restart {unit} 2>/dev/null && echo yes", check=False) == "yes\n"
    said = f"journalctl -qo cat -u {unit} -t opencl-guard | tail -n +{earlier + 1}"
    host.wait_for(f"{said} | grep -qE 'passed|FAILED'")
    return started, host.sh(said)


def test_a_service_starts_only_with_a_gpu_that_its_own_account_can_use(host, boot):
    before = host.sh(FILES)
    guard = {"opencl_guard_wait": "0", "opencl_guard_units": "blur", "opencl_guard_metrics_dir": "/var/lib/metrics"}
    assert "There is no unit 'blru.service'" in host.guard(units=["blru"])["refusal"]
    assert "guest cannot write to" in host.guard(metrics_dir="/var/lib/metrics", user="guest")["refusal"]
    run = host.role("opencl_guard", "--diff", **guard)
    assert "blur.service is not guarded until systemd is reloaded" in run.text
    assert "+ExecStartPre=/usr/local/bin/opencl-guard" in run.output
    assert host.role("opencl_guard", **guard, opencl_guard_reload=True).changed == 1
    assert host.guard(units=["blur"], metrics_dir="/var/lib/metrics", wait=0, reload=True)["steps"] == []

    host.wait_for(f"test -e {METRICS}")
    metrics = host.sh(f"cat {METRICS}")
    assert "opencl_guard_passed 1\n" in metrics
    boot(browser.IMAGE).sh("promtool check metrics", stdin=metrics.encode())

    host.sh(f"echo gone.so >{VENDORS}/stray.icd; ! opencl-guard --strict")
    started, said = restart(host)
    assert started, said
    host.write("/etc/default/blur", "OPENCV_OPENCL_DEVICE=disabled\n")
    started, said = restart(host)
    assert (started, "environment_override: With OPENCV_OPENCL_DEVICE=disabled" in said) == (False, True)
    host.guard(waivers=[{"code": "environment_override", "reason": "It has no OpenCV."}])
    assert restart(host)[0], "a waiver needs no reload"
    host.sh(f"chmod 600 {VENDORS}/nvidia.icd; opencl-guard")
    started, said = restart(host)
    assert (started, "opencl-guard: icd_unreadable" in said) == (False, True)

    assert "needs a daemon-reload" in host.guard(state="absent")["refusal"]
    assert host.role("opencl_guard", opencl_guard_state="Absent", opencl_guard_reload=True).code == 0
    assert host.sh(FILES) == before
    host.sh("systemctl restart blur; ! systemctl is-active gpuhost-opencl-guard.timer")


@pytest.mark.thorough
def test_a_guard_is_added_to_narrowed_and_undone_and_no_service_is_ever_broken(host):
    before = host.sh(FILES)
    host.guard(units=["blur"], metrics_dir="/var/lib/metrics", reload=True)
    assert host.guard(units=["cam@"], reload=True)["removed"] == []
    assert host.guard(units=["cam@"], reload=True)["steps"] == []
    assert restart(host, "cam@1")[0]
    assert host.guard(units=["cam@"], exclusive=True, dry_run=True)["removed"] == [
        "the guard of blur.service",
        "the timer and its metrics",
    ]

    host.write(f"{UNITS}/blur.service.d/override.conf", "[Service]\nExecStartPre=\n")
    host.sh("systemctl daemon-reload")
    assert "a later drop-in empties" in host.guard(units=["blur"], reload=True)["refusal"]
    # The timer's probes are processes of the same account, and would leave no room for the guard itself.
    host.wait_for(f"test -e {METRICS}")
    host.sh("systemctl stop gpuhost-opencl-guard.timer gpuhost-opencl-guard.service")
    host.wait_for("test $(pgrep -cu lone) = 2")
    host.write(f"{UNITS}/blur.service.d/override.conf", "[Service]\nLimitNPROC=2\n")
    host.sh("systemctl daemon-reload")
    started, said = restart(host)
    assert (started, "LimitNPROC=2" in said, ".icd" in said) == (False, True, False), said
    host.sh(f"rm {UNITS}/blur.service.d/override.conf; systemctl start gpuhost-opencl-guard.timer")

    assert "systemd still has the guard loaded for" in host.converge(parts="undo")["notes"][-1]
    assert restart(host, "cam@1")[0]
    host.sh("systemctl daemon-reload")
    assert host.converge(parts="undo")["steps"] == ["remove /usr/local/bin/opencl-guard"]
    assert host.sh(FILES) == before
    host.sh("systemctl restart blur cam@1; ! systemctl is-active gpuhost-opencl-guard.timer")
