"""The oldest and the newest Python on the host, each under the ansible-core of its day."""

import subprocess

import pytest

from lab import downloads, hardware, images
from lab.host import run_ansible

pytestmark = pytest.mark.thorough


@pytest.mark.parametrize(
    ("target", "controller", "core"), [("3.8", "3.10", "ansible-core==2.16.*"), ("3.14", "3.14", "ansible-core")]
)
def test_the_main_job(boot, tmp_path, target, controller, core):
    python = downloads.python_layer(controller) / f"opt/python{controller}/bin/python"
    subprocess.run([python, "-m", "venv", tmp_path], check=True)
    subprocess.run([tmp_path / "bin/pip", "install", "--no-compile", core], check=True, capture_output=True)
    host = boot(images.GPU, extra_layers=[downloads.python_layer(target)])
    hardware.fit(host, hardware.NVIDIA)
    hardware.install_runtime(host, hardware.NVIDIA, register=False)
    hardware.unregister(host, "mesa", "rusticl")
    host.sh("rm /usr/bin/python3; echo gone.so >'/etc/OpenCL/vendors/{{ 6 * 7 }}.icd'")
    host.forget_apt_lists()

    variables = f"ansible_python_interpreter=/opt/python{target}/bin/python opencl_vendors=auto opencl_users=guest"
    variables += f" opencl_report_dir={host.report}"
    run = run_ansible(tmp_path / "bin/ansible-playbook", "gpuhost.opencl.provision", *host.login(), "-e", variables)
    assert run.code == 0, run.output
    assert "DEPRECATION" not in run.output
    assert "Status: ok" in run.summary
    assert "{{ 6 * 7 }}.icd" in run.summary
    assert "{{ 6 * 7 }}.icd" in (host.report / "report.html").read_text()
    assert "Proof of the built-in workload: bound" in run.summary
