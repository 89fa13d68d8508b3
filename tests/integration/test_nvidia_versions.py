"""NVIDIA's parts at odds with each other. The modules are empty files of the right form, under real kmod."""

from dataclasses import replace

import pytest

from lab import hardware, images
from lab.findings import cause
from lab.hardware import LIB, NVIDIA
from lab.ubuntu import KERNEL, Ubuntu

pytestmark = pytest.mark.thorough

OLD, NEW = "570.195.03", "580.95.05"
FOLDER = f"/usr/lib/modules/{KERNEL}"
IMAGE = images.Image(
    "kmod",
    images.SYSTEM,
    """
    cd /tmp; apt-get download kmod; dpkg-deb -x kmod_*.deb .
    for name in depmod modinfo; do cp bin/kmod /usr/sbin/$name; done; rm -r /tmp/*
    """,
)
"""Without modprobe and insmod, since the kernel is this machine's."""


def put_module(host, path, version):
    source = f'const char info[] __attribute__((section(".modinfo"))) = "version={version}";'
    host.sh(f"mkdir -p $(dirname {FOLDER}/{path}); gcc -c -xc - -o {FOLDER}/{path}", stdin=source.encode())
    host.sh(f"depmod {KERNEL}")


def reboot(host):
    """The runtime works if the modules that kmod would load are of its version."""
    module, uvm = (host.sh(f"modinfo -k {KERNEL} -F version {name}").strip() for name in ("nvidia", "nvidia-uvm"))
    hardware.load_nvidia_module(host, module)
    host.sh("touch /run/matched" if module == uvm == NEW else "rm -f /run/matched")


def test_modules_that_another_install_has_left(boot):
    host = boot(IMAGE)
    hardware.unregister(host, "mesa", "rusticl", "pocl")
    hardware.pretend_to_be(host, "ubuntu", "24.04", kernel=KERNEL)
    hardware.fit(host, NVIDIA)
    library = f"{LIB}/libnvidia-opencl.so.{NEW}"
    hardware.install_runtime(host, replace(NVIDIA, library=library), '-DNEEDS="/run/matched"')
    host.write("/usr/sbin/update-initramfs", '#!/bin/sh\necho "$@" >/run/initramfs\n', mode="755")

    def mend(said):
        found = cause(host.diagnose(), "driver_mismatch")
        assert said in found["message"]
        host.sh(found["fix"])
        reboot(host)
        assert host.diagnose()["status"] == "ok"

    for name in ("nvidia", "nvidia-uvm"):
        put_module(host, f"updates/{name}.ko", OLD)
    reboot(host)
    assert cause(host.diagnose(), "driver_mismatch")["fix"].startswith(f"Install NVIDIA's modules for Linux {KERNEL}")
    for name in ("nvidia", "nvidia-uvm"):
        put_module(host, f"kernel/nvidia-580/{name}.ko", NEW)
    mend(f"module is {OLD}, and the library is {NEW}. A reboot alone would not help.")
    assert host.sh("cat /run/initramfs") == f"-u -k {KERNEL}\n"

    put_module(host, "updates/nvidia-uvm.ko", OLD)
    reboot(host)
    mend(f"nvidia-uvm is {OLD}")

    hardware.load_nvidia_module(host, OLD)
    host.sh("rm /run/matched")
    assert cause(host.diagnose(), "driver_mismatch")["fix"] == "sudo reboot"


def test_nvswitches_get_a_fabric_manager_that_suits_their_driver(boot):
    lab = Ubuntu(boot(images.SYSTEM), "24.04")
    host, b200 = lab.host, replace(NVIDIA, device_id="2901")
    hardware.fit(host, replace(b200, driver=None))
    hardware.fit(host, replace(NVIDIA, device_id="22a3", driver=None, bus=9), **{"class": "0x068000"})
    common, full = "nvidia-kernel-common-580-server", f"{NEW}-0ubuntu1"
    lab.stock_nvidia(lab.archive, b200, "580", NEW)
    lab.stock_nvidia(lab.archive, b200, "580-server", NEW, common=common)
    lab.archive.add(common, full)
    lab.archive.add("nvidia-fabricmanager-580", full, Depends=f"{common} (>= {NEW})")
    lab.archive.add("nvlsm", "2025.06-1")
    lab.archive.add("infiniband-diags", "50.0-2")
    lab.archive.publish()

    assert "refusal" not in host.converge(parts="runtime", runtime_nvidia_server=False)
    assert host.installed() >= {"libnvidia-compute-580-server", "nvidia-fabricmanager-580", "nvlsm"}
    lab.reboot(b200, NEW)
    assert host.converge(parts="runtime", runtime_nvidia_server=False)["steps"] == []
