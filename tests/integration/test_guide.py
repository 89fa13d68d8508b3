"""docs/guide.md, with its own files and commands. The host's address, and how Docker gives a GPU, are the lab's."""

import re

import pytest

from lab import browser, docker, hardware, images, services
from lab.host import ROOT, run_ansible

pytestmark = pytest.mark.thorough

METRICS = "/var/lib/prometheus/node-exporter"
IN_THE_LAB = f"devices: {docker.nodes(hardware.NVIDIA)}\n    network_mode: none"
OF_A_SERVICE, OF_A_CONTAINER = (ROOT / "docs/guide.md").read_text().split("## The same for a container")


def follow(text, host, folder):
    """Write each file, and run each command. A Compose file is brought up."""
    for name in ("run", ".venv"):
        (folder / name).symlink_to(ROOT / name)
    address = f"ansible_ssh_common_args='-F {host.ssh_config}' ansible_control_path_dir={host.folder}/guide"
    for kind, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        name = block.partition("\n")[0].split()[-1]
        if kind == "sh":
            yield from (run_ansible("sh", "-c", line, cwd=folder) for line in block.splitlines())
        elif block.startswith("# on the host"):
            host.write(name, re.sub("deploy: .*", IN_THE_LAB, block))
            host.sh(f"docker-compose -f {name} up -d")
            docker.ready(host, docker.pid(host, "blur"))
        else:
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(block.replace("ansible_host=192.0.2.11", address))


def test_the_guide_ends_with_a_guarded_and_monitored_service(boot, tmp_path):
    host = boot(images.SYSTEM, systemd=True)
    host.forget_apt_lists()
    hardware.fit(host, hardware.NVIDIA)
    hardware.install_runtime(host, hardware.NVIDIA)
    host.sh(f"dpkg --purge mesa-opencl-icd; mkdir -p {METRICS}")
    services.install(host)
    services.define(host, "blur", does="strict")
    (first_pid,) = services.start(host, "blur")

    runs = list(follow(OF_A_SERVICE, host, tmp_path))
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


def test_the_second_path_ends_with_a_proved_and_watched_container(boot, tmp_path):
    host = boot(docker.IMAGE, systemd=True)
    docker.set_up(host, hardware.NVIDIA)
    host.sh(f"mkdir -p {METRICS}; docker create --name base blur; docker commit -c 'ENV WORKER=strict' base blur")

    runs = list(follow(OF_A_SERVICE.partition("## 2.")[0] + OF_A_CONTAINER, host, tmp_path))
    _audit, proof, watch = runs
    assert [run.code for run in runs] == [0, 0, 0], [run.output for run in runs if run.code]
    assert "Proof of blur: bound" in proof.summary
    assert "Nothing stops it from starting without its GPU" in watch.text
    on_gpu = 'opencl_workload_on_gpu{kind="container",name="blur"}'
    host.wait_for(f"grep -qsF '{on_gpu} 1' {METRICS}/*.prom")
    host.sh("docker stop -t 0 blur; systemctl start gpuhost-opencl-guard.service || true")
    host.wait_for(f"grep -qsF '{on_gpu} 0' {METRICS}/*.prom")
