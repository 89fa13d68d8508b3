"""docs/guide.md, with its own files and commands. Only the host's address is the lab's."""

import re

import pytest

from lab import browser, hardware, images, services
from lab.host import ROOT, run_ansible

METRICS = "/var/lib/prometheus/node-exporter"


@pytest.mark.thorough
def test_the_guide_ends_with_a_guarded_and_monitored_service(boot, tmp_path):
    host = boot(images.SYSTEM, systemd=True)
    host.forget_apt_lists()
    hardware.fit(host, hardware.NVIDIA)
    hardware.install_runtime(host, hardware.NVIDIA)
    host.sh(f"dpkg --purge mesa-opencl-icd; mkdir -p {METRICS}")
    services.install(host)
    services.define(host, "blur", does="strict")
    (first_pid,) = services.start(host, "blur")
    for name in ("run", ".venv"):
        (tmp_path / name).symlink_to(ROOT / name)
    address = f"ansible_ssh_common_args='-F {host.ssh_config}' ansible_control_path_dir={host.folder}/guide"

    runs = []
    for kind, text in re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/guide.md").read_text(), re.DOTALL):
        if kind == "sh":
            runs += [run_ansible("sh", "-c", line, cwd=tmp_path) for line in text.splitlines()]
        else:
            path = tmp_path / text.split()[1]
            path.parent.mkdir(exist_ok=True)
            path.write_text(text.replace("ansible_host=192.0.2.11", address))

    audit, _check, provision, proof, _guard, scheduled = runs
    assert [run.code for run in runs] == [2, 0, 0, 0, 0, 0], [run.output for run in runs if run.code][1:]
    assert "ERROR unplanned_runtime" in audit.summary
    assert "restart blur.service" in provision.summary
    assert "Proof of blur: bound" in proof.summary
    assert ["no baseline yet" in run.text for run in (audit, scheduled)] == [True, False]
    assert 'proofs_failed{host="gpu1",proof="blur"} 0' in (tmp_path / "fleet/report/report.prom").read_text()
    assert browser.validated(tmp_path / "fleet/report")["hosts"][0]["status"] == "ok"
    host.sh(f"test ! -e /proc/{first_pid}")
    host.wait_for(f"""grep -qsF 'opencl_workload_on_gpu{{kind="unit",name="blur.service"}} 1' {METRICS}/*.prom""")
    hardware.unregister(host, "nvidia")
    host.sh("! systemctl restart blur")
    host.wait_for("journalctl -u blur | grep -q 'opencl-guard: .*icd_missing'")
