"""Audit, provision, prove and measure, with real playbooks over SSH."""

import subprocess

import pytest

from lab import demo, hardware, images, pipelines
from lab.host import BIN
from lab.redhat import on_both_back_ends

APPLICATIONS = {"ffmpeg", "hashcat", "python3-pyopencl"}


def test_a_host_with_only_pocl_is_found_out_repaired_and_proven(boot):
    host = boot(images.APPS)
    hardware.enable_llvmpipe(host)
    plan = {"opencl_vendors": "Mesa", "opencl_commands": [{"name": "FFmpeg", "cmd": pipelines.STRICT}]}
    packages, files = host.installed(), host.fingerprint()

    audit = host.play("audit", "-e", "opencl_vendors=mesa")
    assert audit.code == 2
    assert "ERROR unplanned_runtime: PoCL" in audit.summary
    assert "Fix: sudo apt-get purge" in audit.summary

    dry = host.play("provision", "--check", "--diff", **plan)
    assert dry.code == 0, dry.output
    assert "+ mesa-opencl-icd" in dry.output
    assert "- pocl-opencl-icd" in dry.output
    assert host.fingerprint() == files

    first = host.play("provision", **plan)
    assert first.code == 0, first.output
    assert first.lines("Done: ") == dry.lines("Would: ")
    assert "Proof of the built-in workload: bound" in first.summary
    assert "Proof of FFmpeg: bound" in first.summary
    assert packages - host.installed() == {"pocl-opencl-icd", "libpocl2", "libpocl2-common"}
    assert host.installed() >= APPLICATIONS | {"clinfo", "ocl-icd-libopencl1"}

    files = host.fingerprint()
    second = host.play("provision", opencl_vendors=["mesa"])
    assert (second.code, second.changed) == (0, 0), second.output
    assert host.fingerprint() == files
    assert host.play("audit", "-e", "opencl_vendors=mesa").code == 0


@pytest.mark.thorough
def test_the_demo_takes_a_service_from_pocl_to_the_gpu(boot):
    host = boot(images.SYSTEM, systemd=True)
    demo.tell(host)
    assert [(each["name"], each["state"]) for each in host.diagnose()["workloads"]] == [("blur.service", "on_gpu")]


def test_a_cuda_container_is_repaired_with_no_network(boot):
    """clinfo shows the GPU only through a variable that CUDA's loader obeys; apt knows no runtime but PoCL."""
    host = boot(images.GPU)
    hardware.fit(host, hardware.NVIDIA)
    hardware.install_runtime(host, hardware.NVIDIA, register=False)
    hardware.install_cuda_loader(host)
    host.sh(
        "dpkg --purge mesa-opencl-icd; echo OCL_ICD_FILENAMES=libpocl.so.2:libnvidia-opencl.so.1 >>/etc/environment"
    )
    host.unplug()
    assert hardware.NVIDIA.name in host.sh("clinfo -l")
    assert "python3-apt" not in host.installed()

    audit = host.play("audit")
    assert audit.code == 2
    for code in ("icd_missing", "unplanned_runtime", "loaders_disagree", "cpu_first"):
        assert f"ERROR {code}" in audit.summary
    assert "WARNING multiple_loaders" in audit.summary
    assert "OCL_ICD_FILENAMES is set in /etc/environment:1" in audit.summary

    first = host.play("provision", "-e", "opencl_vendors=auto")
    assert first.code == 0, first.output
    assert f"Proof of the built-in workload: bound on {hardware.NVIDIA.name}" in first.summary
    assert host.sh(f"cat {hardware.VENDORS}/*") == "libnvidia-opencl.so.1\n"
    assert host.installed() >= APPLICATIONS
    host.sh("apt-get check")


@on_both_back_ends
@pytest.mark.thorough
def test_the_benchmark_makes_its_environment_once_and_prints_verified_figures(nvidia, tmp_path):
    download = [BIN / "pip", "download", "-q", "--only-binary=:all:", "--python-version=3.11", "-d", tmp_path]
    subprocess.run([*download, "pyopencl", "numpy"], check=True, capture_output=True)
    for wheel in tmp_path.iterdir():
        nvidia.write(f"/opt/wheels/{wheel.name}", wheel.read_bytes())
    options = {"opencl_benchmark_wheels": "/opt/wheels", "opencl_benchmark_sizes": ["720p-nv12"]}
    nvidia.write(
        "/opt/stray/pyopencl-2099.1.dist-info/METADATA", "Metadata-Version: 2.1\nName: pyopencl\nVersion: 2099.1\n"
    )
    nvidia.sh("echo PYTHONPATH=/opt/stray >>/etc/environment")
    packages, files = nvidia.installed(), nvidia.fingerprint()

    dry = nvidia.play("benchmark", "--check", "--diff", **options)
    assert (dry.code, dry.changed) == (0, 1), dry.output
    assert nvidia.fingerprint() == files

    first = nvidia.play("benchmark", **options)
    assert first.code == 0, first.output
    assert "The data behind every figure was verified." in first.summary
    assert nvidia.installed() == packages
    second = nvidia.play("benchmark", **options)
    assert (second.code, second.changed) == (0, 0), second.output


def test_a_host_with_no_opencl_planned_gets_nothing_installed_for_a_benchmark(empty):
    run = empty.play("benchmark", opencl_vendors="None")
    assert (run.code, run.changed) == (0, 0), run.output
    assert "Nothing was measured, because no OpenCL is planned." in run.summary


def test_a_bad_host_is_not_benchmarked(empty):
    run = empty.play("benchmark", opencl_vendors="nvidia")
    assert (run.code, run.changed) == (2, 0)
    assert "ERROR runtime_missing" in run.summary
