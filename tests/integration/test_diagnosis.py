"""A failure is watched and traced to its cause, and the fix that is printed is run."""

from dataclasses import replace
from pathlib import PurePath

import pytest

from lab import clients, hardware, video
from lab.findings import cause, codes, one
from lab.hardware import AMD, INTEL, LIB, NVIDIA
from lab.repository import Repository, Server
from lab.tasks import run_tasks

pytestmark = pytest.mark.thorough

HELPER = f"{LIB}/libhelper.so.1"
FFMPEG = "ffmpeg -v error -f lavfi -i testsrc2=size=320x240:duration=0.2"


@pytest.fixture
def host(boot):
    """Its only source of packages is `host.archive`."""
    host = boot(video.IMAGE)
    hardware.unregister(host, "mesa", "rusticl", "pocl")
    host.sh(f"rm -f {LIB}/dri/*_drv_video.so; echo 'APT::Get::Assume-Yes true;' >/etc/apt/apt.conf.d/yes")
    host.forget_apt_lists()
    server = Server(host)
    host.archive = Repository(server, "archive", "lab")
    host.write("/etc/apt/sources.list", f"deb {server.url}/archive ./\n")
    return host


def look(host, **view):
    return host.diagnose(discover=False, **view)


def mend(host, code, **view):
    found = cause(look(host, **view), code)
    host.sh(found["fix"])
    assert look(host, **view)["status"] == "ok"
    return found


def test_a_runtime_fails_for_another_packages_sake(host):
    hardware.fit(host, AMD)
    host.write("/opt/reported.c", clients.source("reported.c"))
    hardware.install_runtime(host, AMD, '-DEXTENSION="/opt/reported.c"')
    for version, body in {"1": "return 0;", "2": "abort();"}.items():
        source = f"#include <stdlib.h>\nint help(void) {{ {body} }}"
        hardware.compile_library(host, f"/opt/{version}/libhelper.so.1", source)
        host.archive.add("libhelper1", version, {HELPER: PurePath(f"/opt/{version}/libhelper.so.1")})
    host.archive.publish()
    host.sh("apt-get update; dpkg -i /srv/archive/libhelper1_2.deb")
    view = {"env": "REPORTED=helper"}

    unknown = cause(look(host, **view), "icd_crashes")["fix"]
    assert unknown.startswith(f"The cause is not known. Look first at the crash in {HELPER}, of the package libhelper1")
    host.sh("dpkg -i /srv/archive/libhelper1_1.deb; dpkg -i /srv/archive/libhelper1_2.deb")
    before = host.fingerprint()
    found = cause(look(host, **view), "upgrade_breaks_runtime")
    assert f"crashes in {HELPER}, and libhelper1 went from 1 to 2 on " in found["message"]
    assert found["fix"].startswith("sudo apt-get install --allow-downgrades libhelper1=1  #")
    assert host.fingerprint() == before
    host.sh("cp /srv/archive/libhelper1_1.deb /var/cache/apt/archives/libhelper1_1_amd64.deb")
    assert "it was tried with the libraries of 1, and works" in mend(host, "upgrade_breaks_runtime", **view)["evidence"]

    both = look(host, env="REPORTED=helper LD_LIBRARY_PATH=/opt/2 HSA_OVERRIDE_GFX_VERSION=9 AMD_LOG_LEVEL=0")
    assert one(both, "library_shadowed")["subject"] == "/opt/2/libhelper.so.1"
    assert one(both, "variable_breaks_runtime")["fix"].startswith("unset HSA_OVERRIDE_GFX_VERSION  #")

    host.sh(f"chmod 600 {HELPER}")
    assert mend(host, "file_unreadable", login="guest", **view)["fix"] == f"sudo chmod a+rX {HELPER}"
    host.sh(f"rm /srv/archive/libhelper1_2.deb; : >{HELPER}")
    host.archive.publish()
    host.sh("apt-get update")
    assert mend(host, "package_damaged", **view)["subject"].endswith("/libhelper.so.1")


def test_a_video_driver_that_does_not_suit_its_gpu(host):
    ihd, i965, decode = f"{LIB}/dri/iHD_drv_video.so", f"{LIB}/dri/i965_drv_video.so", {"video": ["decode"]}
    hardware.fit(host, replace(INTEL, device_id="8a52"))
    hardware.install_runtime(host, INTEL)
    host.sh("dpkg --purge --force-depends intel-media-va-driver")
    for place, flags in ((i965, ['-DFAULT="refuse"']), ("/opt/working.so", [])):
        host.sh(f"mv {video.install_va_driver(host, INTEL, *flags)} {place}")
    host.archive.add("other", "1")
    host.archive.publish()
    host.sh("apt-get update")
    found = cause(look(host, **decode), "video_driver_failed")
    assert "Ice Lake (8a52) is newer than i965, and needs iHD" in found["message"]
    assert found["fix"].startswith("No package source of this host has intel-media-va-driver. ")
    host.archive.add("intel-media-va-driver", "21.1.1-1", {ihd: PurePath("/opt/working.so")})
    host.archive.publish()
    host.sh("apt-get update")
    mend(host, "video_driver_failed", **decode)

    host.archive.add("intel-media-va-driver", "21.1.1-2", {ihd: PurePath(i965)})
    host.archive.publish()
    host.sh("apt-get update; apt-get install intel-media-va-driver; : >/var/log/dpkg.log")
    hardware.fit(host, replace(INTEL, device_id="46a6"))
    found = cause(look(host, **decode), "video_driver_failed")
    assert "needs iHD 21.3.5 or newer, and this is 21.1.1" in found["message"]
    assert found["fix"].startswith("Get intel-media-va-driver 21.3.5 or newer, which no package source here has")
    host.archive.add("intel-media-va-driver", "23.1.1-1", {ihd: PurePath("/opt/working.so")})
    host.archive.publish()
    host.forget_apt_lists()
    mend(host, "video_driver_failed", **decode)

    wrong = "LIBVA_DRIVER_NAME=radeonsi LIBVA_DRIVERS_PATH=/opt"
    fix = cause(look(host, env=wrong, **decode), "video_driver_name")["fix"]
    assert look(host, env=f"export {wrong}; {fix}\n", **decode)["status"] == "ok"
    crash = cause(look(host, env="STANDIN_FAULT=crash", **decode), "video_driver_failed")
    assert f"Look first at the crash in {ihd}, of the package intel-media-va-driver" in crash["fix"]


def test_what_a_broken_command_was_refused(host):
    hardware.fit(host, AMD)
    hardware.install_runtime(host, AMD)
    driver = video.install_va_driver(host, AMD)
    host.archive.add("mesa-va-drivers", "25", {driver: PurePath(driver)})
    host.archive.publish()
    host.sh("apt-get update; dpkg --purge --force-depends mesa-va-drivers")
    video.install_va_driver(host, AMD, "-DDECODE=VAProfileVP9Profile0,VAProfileAV1Profile0")
    found = mend(host, "video_engine_missing", video=["decode"])
    assert "cannot decode H.264 or HEVC: its driver was built without them" in found["message"]
    hardware.fit(host, NVIDIA)
    hardware.install_runtime(host, NVIDIA)
    video.install_nvidia_libraries(host)

    facts = look(host, env="STANDIN_FAULT=old_api", video=["encode"], programs=["ffmpeg"])
    assert "ffmpeg needs NVENC 11.1, and the driver has 11.0" in cause(facts, "video_driver_too_old")["message"]
    facts = look(host, env="STANDIN_FAULT=yuv422", video=["decode", "encode"])
    assert (codes(facts), {"h264-422", "hevc-422-10"} <= set(facts["video"][0]["encode"])) == (set(), True)

    on_amd = f"{FFMPEG} -init_hw_device vaapi=va:/dev/dri/renderD132 -filter_hw_device va -vf format=nv12,hwupload"
    commands = {
        "old": {"cmd": f"{FFMPEG} -c:v h264_nvenc -f null -", "env": {"STANDIN_FAULT": "old_api"}},
        "derived": {"cmd": f"{on_amd},hwmap=derive_device=opencl,avgblur_opencl,hwdownload -f null -"},
        "profile": {"cmd": f"{on_amd} -c:v hevc_vaapi -f null -"},
        "several": {"cmd": f"{FFMPEG} -init_hw_device opencl=o:,device_type=gpu -f null -"},
        "steered": {"cmd": f"{on_amd} -c:v h264_vaapi -f null -", "env": {"LIBVA_DRIVER_NAME": "iHD"}},
    }
    proofs = run_tasks(host.login(), "opencl_binding_test", commands)
    assert {each["verdict"] for each in proofs.values()} == {"broken"}
    assert proofs["old"]["fix"].startswith("Install driver 470.57.02 or newer")
    assert "this runtime cannot share the decoder's surfaces" in proofs["derived"]["reason"]
    assert f"The GPU at {AMD.address} can encode h264 " in proofs["profile"]["reason"]
    assert proofs["steered"]["fix"].startswith("unset LIBVA_DRIVER_NAME")
    host.sh(f"{FFMPEG} {proofs['several']['fix'].split('`')[3]} -vf format=nv12,hwupload,avgblur_opencl -f null -")

    copy, device = proofs["derived"]["fix"].split("`")[1::2]
    video.make_clips(host)
    decoded = (
        f"-hwaccel vaapi -hwaccel_device /dev/dri/renderD132 -hwaccel_output_format vaapi -i {video.CLIPS['h264']}"
    )
    host.sh(f"ffmpeg -v error {device} {decoded} -vf {copy},avgblur_opencl -f null -")
