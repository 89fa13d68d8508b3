"""What is particular to dnf, on hosts that pose as RPM systems. The other provisioning tests run on them too."""

from dataclasses import replace

import pytest

from lab import hardware, pipelines
from lab.findings import codes
from lab.hardware import AMD, INTEL, NVIDIA, VENDORS
from lab.redhat import ROCKY, RedHat
from lab.rpms import RpmRepository

pytestmark = pytest.mark.thorough

DRIVER = "580.65.06"


def repositories(lab, *names):
    """The settings that ask for these repositories, and lead to their stand-ins."""
    switches = {f"runtime_{name}_repository": True for name in names}
    return {**switches, "runtime_repositories": {name: lab.mirror(name) for name in names}}


def test_a_host_with_only_pocl_is_found_out_repaired_proven_and_put_back(boot):
    host = RedHat(boot(ROCKY)).host
    hardware.enable_llvmpipe(host)
    host.sh("dnf -qy install ffmpeg; echo 'exclude=kernel*' >>/etc/dnf/dnf.conf")
    settings, packages, files = host.sh("cat /etc/dnf/dnf.conf"), host.installed(), host.fingerprint()
    plan = {"opencl_vendors": "mesa", "opencl_commands": [{"name": "FFmpeg", "cmd": pipelines.STRICT}]}
    assert "Fix: sudo dnf remove --noautoremove pocl" in host.play("audit", **plan).summary

    misspelt = host.converge("mesa", runtime_packages={"mesa": "mesa-libopencl"})
    assert "is spelt mesa-libOpenCL" in misspelt["refusal"]

    dry = host.play("provision", "--check", "--diff", **plan)
    assert dry.code == 0, dry.output
    assert all(line in dry.output for line in ("+ mesa-libOpenCL 22.3.6-1", "- pocl", "+exclude=kernel*,pocl"))
    assert host.fingerprint() == files

    first = host.play("provision", **plan)
    assert first.code == 0, first.output
    assert first.lines("Done: ") == dry.lines("Would: ")
    assert "Proof of FFmpeg: bound" in first.summary
    assert host.installed() ^ packages == {"pocl", "mesa-libOpenCL"}
    assert "purge pocl" in host.sh("dnf history info last")
    host.sh("dnf -qy remove --noautoremove ffmpeg; dnf -qy install ffmpeg; ! dnf -qy install pocl")
    assert "pocl" not in host.installed()

    host.sh("mv /srv/baseos /srv/away; cp /usr/bin/dnf /run/dnf")
    host.sh("sed -i '1s|.*|#!/no/python3|' $(readlink -f /usr/bin/dnf)")
    assert host.converge("mesa")["steps"] == [], "a converged host does not even start dnf"
    host.sh("mv /srv/away /srv/baseos; cp /run/dnf /usr/bin/dnf")

    assert "install pocl" in host.converge("mesa,pocl", dry_run=True)["steps"]
    assert "install pocl" in host.converge("mesa,pocl")["steps"]
    assert codes(host.diagnose("mesa,pocl"), "error") == set()
    assert "refusal" not in host.converge(parts="undo")
    assert host.sh("cat /etc/dnf/dnf.conf") == settings


def test_a_removal_takes_neither_an_application_nor_the_loader_and_no_exclusion_hides_from_it(boot):
    lab = RedHat(boot(ROCKY))
    host = lab.host
    hardware.fit(host, NVIDIA)
    hardware.install_runtime(host, NVIDIA)
    lab.archive.add("needs-pocl", "1", Requires="pocl").add("needs-khronos", "1", Requires="OpenCL-ICD-Loader")
    lab.archive.publish(host)
    host.sh("dnf -qy --refresh install needs-pocl")
    assert "Purging pocl would also remove needs-pocl" in host.converge()["refusal"]
    host.sh("rpm --erase needs-pocl; echo excludepkgs=pocl >>/etc/dnf/dnf.conf")
    assert host.converge()["steps"] == ["purge pocl"]
    assert host.installed() & {"pocl", "ocl-icd", "opencl-filesystem"} == {"ocl-icd", "opencl-filesystem"}

    host.sh("dnf -qy --allowerasing install needs-khronos ffmpeg")
    assert "To install ocl-icd would remove needs-khronos" in host.converge()["refusal"]
    host.sh("rpm --erase needs-khronos")
    assert host.converge()["steps"] == ["install ocl-icd"]
    assert host.installed() & {"ffmpeg", "OpenCL-ICD-Loader"} == {"ffmpeg"}


@pytest.mark.parametrize(("distribution", "kernel_module"), [("rhel", True), ("amzn", False)])
def test_nvidias_runtime_is_that_of_the_loaded_driver_and_no_driver_is_installed(boot, distribution, kernel_module):
    lab = RedHat(boot(ROCKY), distribution)
    host, vendor = lab.host, RpmRepository("nvidia", "vendor")
    lab.stock_nvidia(vendor, NVIDIA, DRIVER, "590.44.01")
    vendor.add("cuda-toolkit-12-8", "12.8.1").publish(host)
    settings = {**repositories(lab, "nvidia"), "video": True, "runtime_nvidia_cuda": "auto"}

    hardware.fit(host, replace(NVIDIA, driver=None))
    refused = host.converge(**settings)
    assert (refused["steps"], "module enable nvidia-driver:580-open" in refused["refusal"]) == ([], True)
    (finding,) = [each for each in host.diagnose()["findings"] if each["code"] == "driver_not_loaded"]
    assert finding["fix"] in refused["refusal"]

    hardware.fit(host, NVIDIA)
    hardware.load_nvidia_module(host, DRIVER)
    if kernel_module:
        host.sh(f"rpm --install --nosignature /srv/nvidia/{{kmod-nvidia-open-dkms,nvidia-kmod-common}}-{DRIVER}.rpm")
    assert "set opencl_runtime_nvidia_repository=true" in host.converge()["refusal"]
    dry, real = host.converge(dry_run=True, **settings), host.converge(**settings)
    assert (dry["steps"], "refusal" in real) == (real["steps"], False), real
    assert host.diagnose()["status"] == "ok"
    assert ("kmod-nvidia-open-dkms" in host.installed()) == kernel_module
    assert "cuda-toolkit-12-8" in host.installed()
    host.sh("dnf -qy upgrade")
    assert host.sh("rpm -qa --qf '%{VERSION}\n' '*nvidia*' | sort -u") == f"{DRIVER}\n"
    assert host.converge(**settings)["steps"] == []


def test_intel_and_amd_come_from_their_repositories_and_epel_only_when_asked_for(boot):
    lab = RedHat(boot(ROCKY), "almalinux")
    host = lab.host
    intel, amd, epel = (RpmRepository(name, "vendor") for name in ("intel", "amd", "epel"))
    lab.stock_intel(intel, INTEL, "25.18.33578.15")
    lab.stock_rocm(amd, AMD, "7.1.0")
    epel.add("perl-File-BaseDir", "0.08").add("rocm-opencl", "5.4.3").add("mesa-va-drivers", "24.2")
    for repository in (intel, amd, epel):
        repository.publish(host)
    hardware.fit(host, INTEL)
    hardware.fit(host, AMD)
    host.write("/usr/sbin/restorecon", '#!/bin/sh\necho "$3" >>/run/labelled\n', mode="755")

    assert "opencl_runtime_intel_repository=true" in host.converge("intel")["refusal"]
    lacking = host.converge("intel,amd", **repositories(lab, "intel", "amd"))
    assert "opencl_runtime_epel_repository=true" in lacking["refusal"]
    assert host.sh("ls /etc/yum.repos.d") == "base.repo\n"

    settings = {**repositories(lab, "intel", "amd", "epel"), "video": True}
    assert "refusal" not in host.converge("intel,amd", **settings)
    assert codes(host.diagnose("intel,amd"), "error") == set()
    assert host.installed() >= {"intel-opencl", "intel-media", "rocm-opencl-runtime", "mesa-va-drivers"}
    assert host.converge("intel,amd", **settings)["steps"] == []
    assert {"/etc/pki", "/etc/yum.repos.d/gpuhost-opencl-amd.repo"} <= set(host.sh("cat /run/labelled").split())

    lab.stock_rocm(older := RpmRepository("older", "vendor"), AMD, "6.4.3")
    older.publish(host)
    settings["runtime_repositories"]["amd"] = lab.mirror("older")
    assert "refusal" not in host.converge("intel,amd", runtime_amd_version="6.4.3", **settings)
    assert host.sh("rpm -q --qf '%{VERSION}' rocm-opencl") == "2.0.0.6.4.3"
    assert "refusal" not in host.converge(parts="undo")
    assert host.sh("ls /etc/yum.repos.d /etc/pki/rpm-gpg | grep -c gpuhost || true") == "0\n"


@pytest.mark.parametrize(
    ("pose", "install", "remove"),
    [
        ("rm /usr/bin/dnf; ln -s true /usr/bin/dnf", "sudo dnf install", "sudo dnf remove --noautoremove pocl"),
        ("touch /run/ostree-booted", "sudo rpm-ostree install", "sudo rpm-ostree uninstall pocl"),
    ],
    ids=["dnf5", "image"],
)
def test_where_packages_cannot_be_changed_the_rest_is_repaired_and_the_commands_are_given(boot, pose, install, remove):
    host = RedHat(boot(ROCKY), "fedora").host
    hardware.fit(host, INTEL)
    hardware.install_runtime(host, INTEL, register=False)
    host.sh(f"{pose}; echo gone.so >{VENDORS}/gone.icd")
    packages = host.installed()
    run = host.play("provision", opencl_vendors="intel", opencl_loader_development=True)
    assert run.code == 0, run.output
    assert f"{install} ocl-icd-devel" in run.text
    assert remove in run.text
    assert (host.sh(f"ls {VENDORS}"), host.installed()) == ("intel.icd\n", packages)
    assert host.converge("intel", loader_development=True)["steps"] == []
