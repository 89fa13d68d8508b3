"""When dnf's work goes wrong: a clear error, a GPU that still works, and a next run that converges."""

from pathlib import PurePath

import pytest

from lab import gate, hardware
from lab.hardware import INTEL, NVIDIA
from lab.redhat import ANY_LOADER, LIB64, ROCKY, RedHat
from lab.rpms import RpmRepository

pytestmark = pytest.mark.thorough

KILL_DNF_ONCE = "test -e /run/killed || { touch /run/killed; kill -9 $PPID; }"


@pytest.fixture
def lab(boot):
    lab = RedHat(boot(ROCKY))
    hardware.fit(lab.host, NVIDIA)
    hardware.install_runtime(lab.host, NVIDIA)
    return lab


def attempt(lab, wait=1, **settings):
    mirrors = {"nvidia": {**lab.mirror("nvidia"), **settings.pop("mirror", {})}}
    wanted = {"runtime_packages": {"nvidia": "extra"}, "runtime_nvidia_repository": True, **settings}
    result = lab.host.converge("nvidia", "runtime", runtime_repositories=mirrors, lock_timeout=wait, **wanted)
    assert NVIDIA.name in lab.host.sh("clinfo -l")
    return result


def test_a_dead_mirror_and_bad_signatures(lab):
    host = lab.host
    assert "could not download" in attempt(lab, mirror={"key_url": f"{lab.url}/none?token=s3cret"})["refusal"]
    assert "s3cret" not in str(attempt(lab, mirror={"key_url": f"{lab.url}/none?token=s3cret"}))
    assert "should be" in attempt(lab, mirror={"key_url": f"{lab.url}/distribution.asc"})["refusal"]
    assert "metadata for repo 'gpuhost-opencl-nvidia'" in attempt(lab)["refusal"]
    assert host.sh("ls /etc/yum.repos.d") == "base.repo\n"

    host.sh("gpg -q --batch --passphrase '' --quick-generate-key stranger rsa2048 sign never")
    for number, signer in enumerate([None, "stranger"]):
        RpmRepository("nvidia", signer).add("extra", f"1.{number}").publish(host)
        assert "bad signature, so nothing was installed. extra-1" in attempt(lab)["refusal"]

    RpmRepository("nvidia", "vendor").add("extra", "2").publish(host)
    host.sh("mv /srv/nvidia/extra-2.rpm /run")
    assert "could not download" in attempt(lab)["refusal"]
    host.sh("mv /run/extra-2.rpm /srv/nvidia")
    assert attempt(lab)["steps"][0] == "install extra"
    host.sh("rm -r /srv/nvidia; dnf -qy --refresh install ffmpeg")
    assert attempt(lab)["steps"] == []


def test_held_locks_and_a_kill_in_the_middle_of_an_upgrade(lab):
    host = lab.host
    vendor = RpmRepository("nvidia", "vendor").add("library", "1", {"/opt/library/1": ""})
    vendor.add("library", "2", {"/opt/library/2": ""}, post=f"{KILL_DNF_ONCE}; touch /run/configured")
    vendor.add("extra", "1", Requires="library = 2").publish(host)
    host.sh("touch /run/killed; rpm --install --nosignature /srv/nvidia/library-1.rpm; rm /run/killed")

    holder = host.hold_lock("/var/lib/rpm/.rpm.lock")
    assert "opencl_lock_timeout" in attempt(lab)["refusal"]
    host.sh(f"printf %s {holder} >/var/lib/dnf/rpmdb_lock.pid; rm /var/lib/rpm/.rpm.lock")
    assert "opencl_lock_timeout" in attempt(lab)["refusal"]
    with host.in_background(attempt, lab, 600) as waiting:
        host.wait_for("pgrep -f 'worker[.]py' >/dev/null")
        host.sh(f"sleep 2; kill {holder}")
    assert "dnf did not end its work" in waiting.result()["refusal"], "it got the lock, and then it was killed"
    assert host.sh("rpm -q library; sleep 0.2; rm -f /run/configured").count("library-") == 2

    assert attempt(lab)["steps"][:2] == ["finish an interrupted package operation", "install extra"]
    assert host.sh("test -e /run/configured; dnf -q check; ls /opt/library") == "2\n"
    assert attempt(lab)["steps"] == []


def test_a_kill_between_installing_the_loader_and_removing_its_rival(lab):
    host, files = lab.host, {f"{LIB64}/libOpenCL.so.1": PurePath("/opt/stock/libOpenCL.so.1")}
    host.sh("dnf -qy --allowerasing install OpenCL-ICD-Loader")
    lab.archive.add("ocl-icd", "2.3", files, post=KILL_DNF_ONCE, Provides=ANY_LOADER).publish(host)
    assert "dnf did not end its work" in host.converge(parts="loader")["refusal"]
    assert NVIDIA.name in host.sh("clinfo -l")
    assert host.converge(parts="loader")["steps"] == ["finish an interrupted package operation"]
    assert host.installed() & {"ocl-icd", "OpenCL-ICD-Loader", "pocl"} == {"ocl-icd", "pocl"}
    assert NVIDIA.name in host.sh("dnf -q check; clinfo -l")


def test_a_loader_that_its_package_keeps_elsewhere(lab):
    host, folder = lab.host, f"{LIB64}/ocl-icd"
    files = {f"{folder}/libOpenCL.so.1": PurePath("/opt/stock/libOpenCL.so.1"), "/etc/ld.so.conf.d/ocl.conf": folder}
    lab.archive.add("ocl-icd", "2.3", files, Provides=ANY_LOADER).publish(host)
    host.sh("dnf -qy --refresh upgrade ocl-icd")
    hardware.install_cuda_loader(host)
    assert host.converge(parts="loader")["steps"]
    assert host.converge(parts="loader")["steps"] == []
    assert host.diagnose()["loaders"][0]["path"].startswith(folder)


def test_a_package_that_refuses_to_install_is_an_error_and_blocks_no_later_run(lab):
    RpmRepository("nvidia", "vendor").add("extra", "1", post="\n%pre\nexit 1").publish(lab.host)
    assert "Could not install extra: rpm left out extra" in attempt(lab)["refusal"]
    assert "extra" in lab.host.sh("cat /var/log/dnf.rpm.log")
    later = attempt(lab, runtime_packages={})
    assert (later["steps"], later.get("refusal")) == ([], None)


def test_passwords_of_a_mirror_and_a_proxy_reach_them_and_nothing_else(boot):
    lab = RedHat(boot(ROCKY))
    host, vendor = lab.host, RpmRepository("intel", "vendor")
    hardware.fit(host, INTEL)
    vendor.add("intel-opencl", "25.18", post="{ env; cat /proc/[0-9]*/cmdline; } >/var/log/seen || true").publish(host)
    host.sh("cp /srv/vendor.asc /srv/intel")
    address = gate.open_on(host)
    mirror = {**lab.mirror("intel"), "url": f"{address}/intel", "key_url": "{url}/vendor.asc"}
    settings = {"proxy": address, "runtime_intel_repository": True, "runtime_repositories": {"intel": mirror}}
    refused = host.converge("intel", "runtime", **{**settings, "proxy": address.replace("@127", "x@127")})
    assert "407" in refused["refusal"]
    variables = {f"opencl_{name}": value for name, value in settings.items()}
    done = host.role("opencl_runtime", "--diff", "-vvv", opencl_vendors="intel", **variables).output
    assert "intel-opencl" in host.installed(), done
    source = "/etc/yum.repos.d/gpuhost-opencl-intel-login.repo"
    search = "grep -rlsF s3c /etc /var/lib/gpuhost-opencl /var/lib/dnf /var/cache/dnf /var/log /tmp || true"
    assert (host.sh(search).split(), host.sh(f"stat -c %a {source}")) == ([source], "600\n")
    undone = host.converge(parts="undo")
    assert host.sh(search) == ""
    assert "s3c" not in f"{refused} {done} {undone}"
