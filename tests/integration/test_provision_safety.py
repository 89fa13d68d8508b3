"""Repairs, undoing them, and runs that are cut short."""

import itertools
import json

import pytest

from lab import hardware, images
from lab.findings import codes
from lab.hardware import INTEL, LIB, NVIDIA, VENDORS
from lab.redhat import LIB64, on_both_back_ends
from lab.ubuntu import Ubuntu

pytestmark = pytest.mark.thorough

CHANGES = "/var/lib/gpuhost-opencl/changes"
SHARED = f"{VENDORS} /etc/apt/preferences.d $(ls /etc/dnf/dnf.conf 2>/dev/null)"
STATE = f"find {SHARED} /etc/ld.so.conf.d /etc/profile.d -printf '%p %y %m %l\\n' | sort"
CONTENT = f"find {SHARED} -type f -exec md5sum {{}} + | sort; ldconfig -p | grep libOpenCL"

LEFTOVERS = "find /etc /usr/local /var/lib/gpuhost-opencl /tmp -name '*gpuhost-opencl*~'"


def damage(host):
    """An Intel host with every fault that the roles repair by changing files."""
    hardware.fit(host, INTEL)
    hardware.install_runtime(host, INTEL)
    hardware.install_cuda_loader(host)
    host.write("/usr/local/cuda/bin/nvcc", "", mode="755")
    host.remove_runtimes("pocl")
    host.sh(
        f"""
        cd {VENDORS}; cp intel.icd twin.icd; printf '%s\\r\\n' {INTEL.library} >crlf.icd; chmod 600 intel.icd
        echo /opt/rocm-5.4.0/lib/libamdocl64.so >rocm.icd; ln -s gone link.icd
        mkdir folder.icd; echo libm.so.6 >libm.icd
        groupadd gpu-people; chgrp gpu-people /dev/dri/renderD129; chmod 660 /dev/dri/renderD129
        """
    )
    if host.has_apt:
        host.install_package("any-runtime", Provides="opencl-icd")


@on_both_back_ends
def test_every_repair_and_the_command_that_undoes_them(boot, image):
    host = boot(image)
    host.forget_apt_lists()
    damage(host)
    before = host.sh(f"{STATE}; {CONTENT}")
    assert codes(host.diagnose(users=["guest"])) >= {
        *("icd_malformed", "icd_dangling", "icd_not_an_icd", "icd_duplicate", "icd_unreadable"),
        *("multiple_loaders", "platform_empty", "device_permission"),
    }
    run = host.play("provision", opencl_vendors="intel", opencl_users="guest")
    assert run.code == 0, run.output
    facts = host.diagnose("intel", users=["guest"])
    assert codes(facts) == {"cuda_not_on_path"}, "only an NVIDIA plan touches CUDA"
    assert [(each["kind"], each["names"]) for each in facts["loaders"]] == [
        ("ocl-icd", ["libOpenCL.so.1", "libOpenCL.so"]),
        ("nvidia", []),
    ]
    assert "/usr/local/lib/gpuhost-opencl" in host.sh("ldd /usr/bin/clinfo")
    assert host.converge("intel", runtime_users=["guest"])["steps"] == []

    host.sh(f'cp -a {CHANGES} /run/kept; sed -i \'s/"version": 1/"version": 2/\' {CHANGES}/000001/record.json')
    assert "of format 2" in host.converge(parts="undo")["refusal"]
    host.sh(f"cp -a /run/kept/000001 {CHANGES}; echo '# edited' >>/etc/ld.so.conf.d/00-gpuhost-opencl.conf")
    assert host.play("undo").code == 0
    assert host.sh(f"{STATE}; {CONTENT}") == before
    assert "# edited" in host.sh(f"cat {CHANGES}/*.undone/replaced 2>/dev/null", check=False)
    assert host.converge(parts="undo")["steps"] == []


@on_both_back_ends
def test_killed_before_each_change_the_gpu_keeps_working_and_the_next_run_converges(nvidia):
    host = nvidia
    host.remove_runtimes("mesa")
    hardware.install_cuda_loader(host)
    host.sh(f"cd {VENDORS}; mv nvidia.icd twin.icd; printf 'libnvidia-opencl.so.1 ' >nvidia.icd")
    host.write(f"{VENDORS}/pocl.icd", "libpocl.so.2")
    # A run finishes and removes what the last kill left, and then a step makes up to three changes. Cycling through
    # those kills a run at each kind of point, and still advances.
    for deaths, point in enumerate(itertools.cycle(range(1, 7))):
        assert deaths < 40
        result = host.converge(die_at=point)
        assert NVIDIA.name in host.sh("clinfo -l")
        if result:
            break
    assert deaths >= 6
    assert "refusal" not in result, result
    assert host.converge()["steps"] == []
    assert host.diagnose()["status"] == "ok"
    assert host.sh(LEFTOVERS) == ""


def test_the_next_run_removes_what_a_kill_left(nvidia):
    nvidia.converge()
    nvidia.sh(f"rm {VENDORS}/nvidia.icd")
    nvidia.converge(die_at=2)
    assert f"{VENDORS}/.gpuhost-opencl-" in nvidia.sh(LEFTOVERS)
    hardware.install_runtime(nvidia, NVIDIA)
    assert nvidia.converge(dry_run=True)["steps"] == nvidia.converge()["steps"] != []
    assert nvidia.sh(LEFTOVERS) == ""


def test_a_held_lock_a_dead_mirror_a_full_disk_and_a_killed_dpkg(boot):
    lab = Ubuntu(boot(images.SYSTEM), "24.04")
    host = lab.host
    hardware.fit(host, NVIDIA)
    hardware.install_runtime(host, NVIDIA)
    once = "test -e /run/killed || { touch /run/killed; kill -9 $PPID; }"
    lab.archive.add("extra-runtime", "1", {"/opt/padding": "x" * 100_000}, postinst=once)
    lab.archive.publish()
    host.sh("apt-get update")

    def attempt(wait=1):
        result = host.converge("nvidia", "runtime", runtime_packages={"nvidia": "extra-runtime"}, lock_timeout=wait)
        assert NVIDIA.name in host.sh("clinfo -l")
        return result

    holder = host.hold_lock("/var/lib/dpkg/lock-frontend")
    assert "lock-frontend" in attempt()["refusal"]
    host.sh(f"kill {holder}")

    host.write("/run/mailer/DEBIAN/postinst", "#!/bin/sh\necho >>/run/mailer-ran; exit 1\n", mode="755")
    host.write("/run/mailer/DEBIAN/control", "Package: mailer\nVersion: 1\nArchitecture: all\n")
    host.sh("dpkg-deb --build /run/mailer; dpkg --unpack /run/mailer.deb")
    assert "refusal" not in host.converge("nvidia", "runtime")
    assert "must install extra-runtime, but another operation left mailer unfinished" in attempt()["refusal"]
    host.sh("test ! -e /run/mailer-ran; dpkg --purge mailer")

    host.sh("mv /srv/ubuntu /srv/away")
    assert "404" in attempt()["refusal"]
    host.sh("mv /srv/away /srv/ubuntu")

    host.sh("mount -t tmpfs -o size=16k full /var/cache/apt/archives")
    assert "enough free space" in attempt()["refusal"]
    host.sh("umount /var/cache/apt/archives")

    holder = host.hold_lock("/var/cache/apt/archives/lock")
    assert "opencl_lock_timeout" in attempt()["refusal"]
    with host.in_background(attempt, 600) as waiting:
        host.wait_for("pgrep -f 'download[-]only' >/dev/null")
        host.wait_for("! pgrep -f 'download[-]only' >/dev/null")
        host.sh(f"kill {holder}")
    assert "dpkg exited unexpectedly" in waiting.result()["refusal"], "it got the lock, and then dpkg was killed"
    assert attempt()["steps"] == ["finish an interrupted package operation"]
    assert host.sh("dpkg --audit") == ""

    host.sh(f"mkdir -p {CHANGES}; mount -t tmpfs -o size=4k full {CHANGES}; head -c 4096 /dev/zero >{CHANGES}/x")
    host.sh(f"echo gone.so >{VENDORS}/gone.icd")
    assert "No space left" in attempt()["refusal"]
    assert "gone.icd" in host.sh(f"ls {VENDORS}")
    host.sh(f"umount {CHANGES}")
    assert len(attempt()["steps"]) == 1
    assert attempt()["steps"] == []


def test_pocl_stays_out_and_comes_back_when_it_is_planned(nvidia):
    nvidia.sh("apt-get update; dpkg --purge hashcat python3-pyopencl mesa-opencl-icd")
    assert "refusal" not in nvidia.converge()
    assert "Inst pocl" not in nvidia.sh("apt-get install --simulate hashcat python3-pyopencl")
    assert "opencl-icd" not in nvidia.sh("apt-get install --simulate hashcat | grep ^Inst")
    nvidia.sh("! apt-get install --simulate pocl-opencl-icd")
    assert "refusal" not in nvidia.converge("auto,pocl", "runtime")
    assert nvidia.diagnose("auto,pocl")["status"] == "ok"


@on_both_back_ends
def test_a_loader_that_an_installer_overwrote_is_reinstalled(empty):
    folder, loader = (LIB, "ocl-icd-libopencl1") if empty.has_apt else (LIB64, "ocl-icd")
    assert "refusal" not in empty.converge(parts="loader", loader_development=True)
    empty.sh(f"cp /opt/nvidia-loader{LIB}/libOpenCL.so.1.0.0 {folder}/libOpenCL.so.1")
    assert empty.converge(parts="loader", loader_development=True)["steps"] == [f"reinstall {loader}"]
    assert [loader["kind"] for loader in empty.diagnose()["loaders"]] == ["ocl-icd"]


def test_a_misspelt_variable_is_refused_and_a_proxy_is_used(boot):
    host = boot(images.BARE)
    run = host.role("opencl_runtime", opencl_vendors="nvidia", opencl_runtime_nvidia_brnach=535)
    assert "Did you mean opencl_runtime_nvidia_branch?" in run.text
    host.unplug()
    result = host.converge(parts="loader", proxy="http://127.0.0.1:9")
    assert "127.0.0.1:9" in json.dumps(result["refusal"])
