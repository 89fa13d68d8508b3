"""Ubuntu's and the vendors' paths, through real apt against signed stand-in repositories."""

from dataclasses import replace

import pytest

from lab import hardware, images
from lab.findings import codes, devices, one
from lab.hardware import AMD, INTEL, LIB, NVIDIA, VENDORS
from lab.repository import Repository
from lab.ubuntu import KERNEL, Ubuntu

pytestmark = pytest.mark.thorough

V100 = replace(NVIDIA, name="Tesla V100", device_id="1db4", driver="nouveau")
COFFEE_LAKE = replace(INTEL, name="UHD 630", device_id="3e92")
BATTLEMAGE = replace(INTEL, name="Arc B580", device_id="e20b", bus=4)


@pytest.fixture
def ubuntu(boot):
    return lambda release: Ubuntu(boot(images.SYSTEM), release)


def converge(host, vendors="auto", parts="loader runtime purge", **variables):
    """Converge, and check that a dry run foretold the steps and that a second run has none."""
    dry = host.converge(vendors, parts, dry_run=True, **variables)
    real = host.converge(vendors, parts, **variables)
    assert "refusal" not in real, real["refusal"]
    assert dry["steps"] == real["steps"], dry
    assert host.converge(vendors, parts, **variables)["steps"] == []
    return real


def refusal(host, vendors="auto", **variables):
    return host.converge(vendors, dry_run=True, **variables)["refusal"]


def version(host, package):
    return host.sh(f"dpkg-query -W -f '${{Version}}' {package}")


def test_a_v100_pinned_to_one_version_with_cuda_on_20_04(ubuntu):
    lab = ubuntu("20.04")
    host, vendor = lab.host, Repository(lab.server, "nvidia", "NVIDIA")
    hardware.fit(host, V100)
    lab.stock_nvidia(vendor, V100, "535", "535.183.01", "535.230.02")
    lab.stock_cuda(vendor, "12.2")
    vendor.publish()
    lab.archive.publish()
    host.write("/usr/sbin/update-initramfs", '#!/bin/sh\necho "$@" >>/run/initramfs\n', mode="755")
    settings = {
        "runtime_nvidia_repository": "Yes",
        "runtime_nvidia_version": "535.183.01",
        "runtime_nvidia_cuda": "auto",
        "runtime_nvidia_module_options": "NVreg_RestrictProfilingToAdminUsers=0",
        "runtime_repositories": {"nvidia": lab.server.mirror("nvidia")},
    }
    unverified = {"nvidia": {**lab.server.mirror("nvidia"), "fingerprint": "AB" * 20}}
    assert f"and is {lab.server.fingerprint}" in refusal(host, **{**settings, "runtime_repositories": unverified})

    variables = {f"opencl_{name}": value for name, value in settings.items()}
    first = host.play("provision", opencl_vendors="auto", **variables)
    assert first.code == 2, first.output
    assert "Proofs: pending until a reboot, for the new NVIDIA driver" in first.summary
    assert "bound" not in first.summary
    assert version(host, "libnvidia-encode-535") == "535.183.01-0ubuntu1"
    assert "nvidia-dkms-535" in host.sh("apt-mark showhold").split()
    assert host.installed() >= {"pocl-opencl-icd", f"linux-headers-{KERNEL}"}
    assert "blacklist nouveau" in host.sh("cat /etc/modprobe.d/*")
    assert host.sh("cat /run/initramfs") == "-u\n"
    assert "nvidia-persistenced.service" in host.sh("cat /etc/systemd/system/multi-user.target.d/*")
    host.sh(
        "touch /sbin/modprobe; chmod +x /sbin/modprobe; systemd-analyze verify /etc/systemd/system/gpuhost-*.service"
    )

    lab.reboot(V100, "535.183.01")
    second = host.play("provision", opencl_vendors="auto", **variables)
    assert second.code == 0, second.output
    assert "Status: ok" in second.summary
    assert "Proof of the built-in workload: bound on Tesla V100" in second.summary
    assert "pocl-opencl-icd" not in host.installed()
    assert host.sh("bash -lc 'command -v nvcc'") == "/usr/local/cuda-12.2/bin/nvcc\n"
    host.sh("rm -r /srv/*")
    assert host.converge(**settings)["steps"] == [], "a converged host needs no network"


def test_intel_beside_nvidia_then_the_drivers_life(ubuntu):
    lab = ubuntu("24.04")
    host, bare = lab.host, replace(NVIDIA, driver=None)
    for card in (bare, INTEL):
        hardware.fit(host, card)
    lab.stock_nvidia(lab.archive, NVIDIA, "580-server", "580.95.05")
    lab.stock_nvidia(lab.archive, NVIDIA, "570-server", "570.195.03")
    for name in (
        "nvidia-headless-550-server",
        "nvidia-utils-550-server",
        "libnvidia-encode-550-server",
        "libnvidia-decode-550-server",
    ):
        lab.archive.add(name, "570.195.03-0ubuntu1", Depends=name.replace("550", "570"))
    lab.stock_intel(lab.archive, INTEL, "23.43.27642.40-1ubuntu3")
    lab.archive.publish()

    hardware.turn_on_secure_boot(host)
    assert "sudo mokutil --import /var/lib/shim-signed/mok/MOK.der" in refusal(host)
    host.write("/var/lib/shim-signed/mok/MOK.der", "certificate")
    host.write("/sys/firmware/efi/mok-variables/MokListRT", "header certificate")
    assert "would install 570.195.03, not 550" in refusal(host, runtime_nvidia_branch=550)

    assert converge(host, parts="runtime")["reboot"] == ["the new NVIDIA driver"]
    assert host.installed() >= {"nvidia-dkms-580-server-open", "libnvidia-decode-580-server", "intel-opencl-icd"}
    lab.reboot(NVIDIA, "580.95.05")
    converge(host)
    facts = host.diagnose()
    assert (facts["status"], {device["name"] for device in devices(facts)}) == ("ok", {NVIDIA.name, INTEL.name})

    converge(
        host, parts="runtime", runtime_nvidia_branch="570", runtime_nvidia_downgrade=True, runtime_nvidia_hold=True
    )
    assert not [name for name in host.installed() if "-580" in name]
    assert "driver_mismatch" in codes(host.diagnose())

    host.sh(f"echo damage >{LIB}/libnvidia-opencl.so.570.195.03")
    assert "reinstall" in host.converge(parts="runtime", runtime_nvidia_reinstall=True)["steps"][0]
    assert host.sh("dpkg --verify libnvidia-compute-570-server; head -c4 " + f"{LIB}/libnvidia-opencl.so.1").endswith(
        "ELF"
    )

    converge(host, "intel", "runtime", runtime_nvidia_state="absent")
    assert not [name for name in host.installed() if "nvidia" in name]
    assert "nouveau" not in host.sh("ls /etc/modprobe.d")
    assert "hashcat" in host.installed()


def test_a_working_driver_is_kept_and_a_container_gets_only_user_space(ubuntu):
    lab = ubuntu("22.04")
    host, turing = lab.host, replace(NVIDIA, device_id="1eb8")
    hardware.fit(host, turing)
    hardware.load_nvidia_module(host, "470.256.02")
    lab.stock_nvidia(lab.archive, turing, "470", "470.256.02")
    lab.stock_nvidia(lab.archive, turing, "580-server", "580.95.05")
    lab.archive.publish()
    host.sh("touch /.dockerenv")
    before = host.installed()
    converge(host, parts="runtime", runtime_nvidia_branch=580)
    assert host.installed() - before == {"libnvidia-compute-470"}

    host.sh("rm /.dockerenv")
    assert host.converge(parts="runtime")["steps"] == []
    assert "driver_outdated" in codes(host.diagnose())
    host.converge(parts="runtime", runtime_nvidia_branch=580)
    lab.reboot(turing, "580.95.05")
    assert "driver_outdated" not in codes(host.diagnose())


def test_coffee_lake_and_battlemage(ubuntu):
    lab = ubuntu("24.04")
    host, vendor = lab.host, Repository(lab.server, "intel", "Intel", "noble", "unified")
    lab.stock_intel(lab.archive, COFFEE_LAKE, "23.43.27642.40-1ubuntu3")
    lab.stock_intel(vendor, BATTLEMAGE, "25.18.33578.6-1")
    lab.stock_intel(vendor, COFFEE_LAKE, "24.35.30872.36", legacy="-legacy1")
    lab.archive.publish()
    vendor.publish()
    hardware.fit(host, COFFEE_LAKE)
    converge(host)
    assert version(host, "intel-opencl-icd").startswith("23.43")

    hardware.fit(host, BATTLEMAGE)
    assert "Battlemage. Set opencl_runtime_intel_repository=true" in refusal(host)
    converge(host, runtime_intel_repository=True, runtime_repositories={"intel": lab.server.mirror("intel")})
    facts = host.diagnose()
    assert (facts["status"], {device["name"] for device in devices(facts)}) == ("ok", {"UHD 630", "Arc B580"})


def test_on_26_04_coffee_lake_gets_the_legacy_package_and_amd_the_distributions_rocm(ubuntu):
    lab = ubuntu("26.04")
    host = lab.host
    hardware.install_idle_runtime(host, INTEL.library)
    host.install_package("intel-opencl-icd", files=[INTEL.library], Version="26.05.37020.3-1")
    lab.stock_intel(lab.archive, COFFEE_LAKE, "24.35.30872.45-1", legacy="-legacy")
    files = {AMD.library: lab.runtime(AMD), f"{VENDORS}/amdocl64.icd": "libamdocl64.so\n"}
    lab.archive.add("rocm-opencl-icd", "7.1.0-1", files, Provides="opencl-icd")
    lab.archive.add("intel-media-va-driver", "26.1.2-1")
    lab.archive.add("mesa-libgallium", "26.0.3-1", Provides="mesa-va-drivers")
    lab.archive.publish()
    host.sh("dpkg --purge --force-depends mesa-va-drivers")
    for card in (COFFEE_LAKE, AMD):
        hardware.fit(host, card)
    assert "runtime_unsupported_gpu" in codes(host.diagnose())
    assert "The distribution has ROCm 7.1.0, not 6.4" in refusal(host, runtime_amd_version="6.4")
    converge(host, video=True)
    assert "mesa-libgallium" in host.installed()
    facts = host.diagnose()
    assert (facts["status"], {device["name"] for device in devices(facts)}) == ("ok", {"UHD 630", AMD.name})


def test_a_module_that_linux_7_lacks_is_in_a_package_that_exists(ubuntu):
    lab, kernel = ubuntu("26.04"), "7.0.0-14-generic"
    host, listed = lab.host, f"/usr/lib/modules/{kernel}/modules.dep"
    hardware.pretend_to_be(host, "ubuntu", "26.04", lab.codename, kernel)
    hardware.fit(host, replace(AMD, driver=None))
    host.write(listed, "kernel/fs/xfs/xfs.ko.zst:\n")
    lab.archive.add(f"linux-modules-{kernel}", "7.0.0-14.14", {listed: "kernel/amdgpu/amdgpu.ko.zst:\n"})
    lab.archive.publish()
    host.sh("apt-get update")
    install, load = one(host.diagnose("amd"), "driver_not_loaded")["fix"].split(" && ")
    host.sh(install)
    assert one(host.diagnose("amd"), "driver_not_loaded")["fix"].startswith(load)


def test_haswell_gets_beignet_where_the_release_has_it(ubuntu):
    lab = ubuntu("20.04")
    haswell = replace(INTEL, device_id="0412", platform="Intel Gen OCL Driver", library=f"{LIB}/beignet/libcl.so")
    files = {haswell.library: lab.runtime(haswell), f"{VENDORS}/intel-beignet.icd": haswell.library}
    lab.archive.add("beignet-opencl-icd", "1.3.2-8", files, Provides="opencl-icd")
    lab.archive.publish()
    hardware.fit(lab.host, haswell)
    converge(lab.host)
    assert lab.host.diagnose()["status"] == "ok"


def test_a_vega_apu_with_clover_rocm_and_a_planned_pocl(ubuntu):
    lab = ubuntu("22.04")
    host, vega = lab.host, replace(AMD, name="gfx90c", device_id="1638")
    hardware.fit(host, vega)
    hardware.install_runtime(host, hardware.CLOVER)
    host.write(f"{VENDORS}/amdocl64_50400_72.icd", "libamdocl64.so\n")
    vendor, driver = (Repository(lab.server, name, "repo.radeon.com", "jammy") for name in ("amd", "amdgpu"))
    lab.stock_rocm(vendor, vega, "6.4.3")
    driver.add("amdgpu-dkms", "6.12.12-1")
    for repository in (lab.archive, vendor, driver):
        repository.publish()
    settings = {
        "runtime_amd_repository": True,
        "runtime_amd_version": "6.4.3",
        "runtime_repositories": {name: lab.server.mirror(name) for name in ("amd", "amdgpu")},
    }

    converge(host, "auto,pocl", **settings)
    facts = host.diagnose("auto,pocl")
    assert facts["status"] == "ok", facts["findings"]
    assert [icd["vendor"] for icd in facts["icds"]] == ["amd", "pocl"]
    assert "amdgpu-dkms" not in host.installed()

    converge(host, **settings, runtime_amd_kernel_driver=True)
    assert host.installed() >= {"amdgpu-dkms", "hashcat", "gpuhost-opencl-icd"}
    assert "pocl-opencl-icd" not in host.installed()


def test_under_auto_mesa_takes_an_amd_gpu_where_there_is_no_rocm(ubuntu):
    lab = ubuntu("24.04")
    host = lab.host
    hardware.fit(host, AMD)
    rusticl = replace(AMD, platform="rusticl", library=f"{LIB}/libRusticlOpenCL.so.1")
    files = {rusticl.library: lab.runtime(rusticl), f"{VENDORS}/rusticl.icd": "libRusticlOpenCL.so.1\n"}
    lab.archive.add("mesa-opencl-icd", "25.0.7-0ubuntu1", files, Provides="opencl-icd")
    lab.archive.publish()
    host.write("/etc/environment", 'TOKEN=hunter2\nPATH="/usr/bin:/bin"', mode="600")
    result = host.converge()
    assert "refusal" not in result, result
    assert "hunter2" not in str(result["diff"])
    assert host.sh("cat /etc/environment") == 'TOKEN=hunter2\nPATH="/usr/bin:/bin"\nRUSTICL_ENABLE=radeonsi\n'
    assert host.sh("stat -c %a /etc/environment") == "600\n"
    assert "DefaultEnvironment=RUSTICL_ENABLE=radeonsi" in host.sh("cat /etc/systemd/system.conf.d/*")
    assert host.converge()["steps"] == []
    facts = host.diagnose()
    assert (facts["status"], facts["plan"]["vendors"]) == ("ok", ["mesa"])
