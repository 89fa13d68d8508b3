"""A held NVIDIA driver through updates of the kernel, with real apt on Ubuntu's relations."""

import pytest

from lab import images
from lab.findings import codes, one
from lab.hardware import NVIDIA
from lab.ubuntu import Ubuntu

pytestmark = pytest.mark.thorough

OLD, NEW, NEWEST = "580.65.06", "580.95.05", "580.126.09"
MODULES = "linux-modules-nvidia-580-server"
DRIVER = "libnvidia-compute-580-server nvidia-kernel-common-580-server nvidia-headless-580-server"


@pytest.fixture
def lab(boot):
    """It runs kernel 50 with its signed module."""
    lab = Ubuntu(boot(images.SYSTEM), "24.04")
    lab.stock_signed(NVIDIA, 50, OLD)
    lab.host.sh("apt-mark manual $(apt-mark showauto)")  # The stand-in runtime needs what Mesa brought.
    lab.host.sh(f"apt-get install -y linux-generic {MODULES}-generic nvidia-headless-580-server")
    lab.reboot(NVIDIA, OLD)
    return lab


def provision(host, vendors="nvidia", **settings):
    own = {f"runtime_nvidia_{name}": value for name, value in settings.items()}
    dry, real = (host.converge(vendors, "runtime", dry_run=dry_run, **own) for dry_run in (True, False))
    assert "refusal" not in real, real["refusal"]
    assert (dry["steps"], host.converge(vendors, "runtime", **own)["steps"]) == (real["steps"], [])
    return real


def upgrade(host):
    """Returns the newest kernel's number, once it is known to be whole."""
    host.sh("apt upgrade -y; apt full-upgrade -y; apt autoremove -y")
    kernel = host.sh("ls /boot/vmlinuz-*").split()[-1].partition("-")[2]
    assert host.installed() >= {f"{MODULES}-{kernel}", f"linux-modules-extra-{kernel}", "linux-generic"}
    return int(kernel.split("-")[1])


def test_the_kernel_waits_for_a_held_driver_and_moves_on_with_it(lab):
    host = lab.host
    assert "not even for security" in provision(host, hold=True)["notes"][0]
    lab.stock_signed(NVIDIA, 51, NEW)
    assert upgrade(host) == 50
    assert "kernel_waits_for_driver" in codes(host.diagnose("nvidia"), "info")

    provision(host, version=NEW)
    lab.reboot(NVIDIA, NEW)
    lab.stock_signed(NVIDIA, 52, NEWEST)
    assert (upgrade(host), "nvidia-dkms-580-server" in host.installed()) == (51, False)
    host.sh(one(host.diagnose("nvidia"), "kernel_waits_for_driver")["fix"].split("`")[1])
    provision(host)
    assert (host.sh("apt-mark showhold"), upgrade(host)) == ("", 52)


def test_a_driver_that_was_held_alone(lab):
    host = lab.host
    host.sh(f"apt-mark hold {DRIVER}")
    lab.stock_signed(NVIDIA, 51, NEW)
    assert codes(host.diagnose("nvidia"), "warning") - {"unplanned_runtime"} == {"driver_held_alone"}
    host.sh("apt upgrade -y")
    provision(host)
    lab.stock_signed(NVIDIA, 52, NEWEST)
    host.sh("apt upgrade -y; apt full-upgrade -y; test ! -e /boot/vmlinuz-6.8.0-52-generic")

    found = one(host.diagnose("nvidia"), "next_kernel_without_driver")
    assert "6.8.0-51-generic" in found["message"]
    host.sh(f"echo 'APT::Get::Assume-Yes true;' >/etc/apt/apt.conf.d/yes; {found['fix']}")
    assert "next_kernel_without_driver" not in codes(host.diagnose("nvidia"))
    assert upgrade(host) == 52


def test_a_change_to_dkms_lets_the_kernel_go(lab):
    host = lab.host
    provision(host, hold=True)
    lab.stock_signed(NVIDIA, 51, NEW)
    provision(host, version=NEW, module="open")
    assert "nvidia-dkms-580-server-open" in host.sh("apt-mark showhold")
    assert "linux-" not in host.sh("apt-mark showhold")
    host.sh("apt full-upgrade -y")
    assert host.installed() >= {"linux-modules-extra-6.8.0-51-generic", "linux-headers-6.8.0-51-generic"}


def test_undo_leaves_both_held_and_removal_lifts_only_our_holds(lab):
    host = lab.host
    host.sh("apt-mark hold linux-headers-generic")
    provision(host, version=OLD)
    host.converge(parts="undo")
    lab.stock_signed(NVIDIA, 51, NEW)
    assert upgrade(host) == 50
    provision(host, "pocl", state="absent")
    assert host.sh("apt-mark showhold") == "linux-headers-generic\n"


def test_a_next_kernel_for_which_dkms_has_built_nothing(boot):
    lab = Ubuntu(boot(images.SYSTEM), "24.04")
    host = lab.host
    lab.stock_signed(NVIDIA, 51, NEW)
    host.sh("apt-get install -y linux-image-generic nvidia-dkms-580-server libnvidia-compute-580-server")
    lab.reboot(NVIDIA, NEW)
    build = "cd /lib/modules/$3 && test -d build && install -D /dev/null updates/dkms/nvidia.ko.xz"
    host.write("/usr/sbin/dkms", f"#!/bin/sh\n{build}\n", mode="755")
    fix = one(host.diagnose("nvidia"), "next_kernel_without_driver")["fix"]
    host.sh(f"echo 'APT::Get::Assume-Yes true;' >/etc/apt/apt.conf.d/yes; {fix}")
    assert "next_kernel_without_driver" not in codes(host.diagnose("nvidia"))
