"""Which video libraries a plan brings."""

from dataclasses import replace

import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from lab.planning import DEBIAN, H100, HEALTHY, UBUNTU, Archive, MadeUpHost, card, device, package

IRIS, RADEON = card("intel", "9a49", "i915", 2), card("amd", "744c", "amdgpu", 3)
INTEL = MadeUpHost().fit(IRIS).runtime("intel", device(IRIS))
KEPLER = card("nvidia", "102d", "nvidia")
TESLA = MadeUpHost(DEBIAN).fit(KEPLER).nvidia(KEPLER, version="470.1").install(package("nvidia-tesla-470-kernel-dkms"))


def plan(host, vendors="auto", archive=None):
    return host.plan(vendors, "runtime", archive=archive, video=True)


@pytest.mark.parametrize(
    ("host", "vendors", "names"),
    [
        (HEALTHY, "auto", "libnvidia-decode-580 libnvidia-encode-580"),
        (
            HEALTHY.install(package("libnvidia-decode-580"), package("libnvidia-encode-580")),
            "auto,pocl",
            "pocl-opencl-icd",
        ),
        (INTEL, "auto", "libva-drm2 intel-media-va-driver"),
        (INTEL.install(package("intel-media-va-driver-non-free")), "auto", "libva-drm2"),
        (INTEL.fit(RADEON), "mesa", "mesa-opencl-icd libva-drm2 intel-media-va-driver mesa-va-drivers"),
    ],
)
def test_each_planned_vendor_gets_its_own(host, vendors, names):
    assert plan(host, vendors).installs == names.split()


def test_intels_free_build_comes_with_a_note():
    assert "To encode, install intel-media-va-driver-non-free" in plan(INTEL).notes[0]
    assert plan(INTEL.install(package("intel-media-va-driver-non-free"))).notes == []


def test_nvidias_follow_the_driver():
    assert HEALTHY.plan(parts="runtime").installs == []
    assert plan(TESLA, archive=Archive("470.1-1")).installs == [
        "libnvidia-tesla-470-nvcuvid1",
        "libnvidia-tesla-470-encode1",
    ]
    fresh = plan(MadeUpHost().fit(replace(H100, kernel_driver=None))).installs
    assert [name for name in fresh if "decode" in name] == ["libnvidia-decode-580-server"]
    by_installer = plan(MadeUpHost().fit(H100).runtime("nvidia", device(H100)))
    assert (by_installer.installs, "No package owns" in by_installer.notes[0]) == ([], True)


def test_they_are_refused_like_a_runtime():
    with pytest.raises(Refusal, match=r"on offer at 580\.126\.09, and the driver is 580\.95\.05"):
        plan(HEALTHY, archive=Archive("580.126.09-1"))
    with pytest.raises(Refusal, match="would remove kodi"):
        plan(INTEL, archive=Archive(takes=("kodi",)))


def test_mesas_drivers_are_in_its_main_library_from_ubuntu_26_04():
    host = MadeUpHost(replace(UBUNTU, release="26.04")).fit(RADEON).runtime("amd", device(RADEON))
    assert "mesa-libgallium" in host.plan(parts="runtime", video=True).installs
    host = host.install(package("libva-drm2"), package("mesa-libgallium", provides=["mesa-va-drivers"]))
    assert host.plan(parts="runtime", video=True).installs == []
