"""Which runtime an Intel or AMD GPU gets."""

from dataclasses import replace

import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from lab.planning import DEBIAN, UBUNTU, Archive, MadeUpHost, card

JAMMY = replace(UBUNTU, release="22.04")
FROM_AMD = {"runtime_amd_repository": True, "runtime_repositories": {"amd": {"fingerprint": ""}}}


def plan(gpu, system=UBUNTU, vendors="auto", version="23.43.27642.40-1", lacks=(), **settings):
    archive = Archive(version, lacks, key=b"\x99\x00\x01k")
    return MadeUpHost(system).fit(gpu).plan(vendors, "runtime", archive=archive, **settings)


@pytest.mark.parametrize(
    ("device_id", "version", "name"),
    [
        ("9a49", "23.43.1", "intel-opencl-icd"),
        ("3e92", "23.43.1", "intel-opencl-icd"),
        ("3e92", "26.05.1", "intel-opencl-icd-legacy"),
        ("0412", "1.3.2", "beignet-opencl-icd"),
    ],
)
def test_an_intel_gpu_gets_the_package_for_its_generation(device_id, version, name):
    assert plan(card("intel", device_id, "i915"), version=version).installs == [name]


@pytest.mark.parametrize(
    ("gpu", "options", "message"),
    [
        (card("intel", "0152", "i915"), {"lacks": ("beignet-opencl-icd",)}, "Only Beignet drives it"),
        (card("intel", "e20b", "xe"), {}, "Battlemage. Set opencl_runtime_intel_repository=true"),
        (card("amd", "744c", "amdgpu"), {"system": DEBIAN, "vendors": "amd"}, "Debian 12 does not package AMD"),
        (card("amd", "67df", "amdgpu"), FROM_AMD, "gfx803"),
        (
            card("amd", "744c", "amdgpu"),
            {**FROM_AMD, "system": replace(JAMMY, kernel="5.19.0-1-generic")},
            "lists 5.15, 6.8",
        ),
    ],
)
def test_a_runtime_that_would_not_work_is_refused(gpu, options, message):
    with pytest.raises(Refusal, match=message):
        plan(gpu, **options)


def test_a_legacy_package_that_is_there_and_cannot_be_installed_is_refused_with_apts_reason():
    legacy = ("intel-opencl-icd-legacy", "intel-opencl-icd-legacy1")
    host = MadeUpHost().fit(card("intel", "3e92", "i915"))
    with pytest.raises(Refusal, match="needs intel-opencl-icd-legacy1, but apt cannot do this"):
        host.plan(parts="runtime", archive=Archive("26.05.1", legacy, lists=legacy[1:]))
    with pytest.raises(Refusal, match="has no runtime"):
        host.plan(parts="runtime", archive=Archive("26.05.1", legacy))


def test_under_auto_an_amd_gpu_gets_rocm_where_there_is_one_and_mesa_otherwise():
    radeon = card("amd", "744c", "amdgpu")
    assert plan(radeon).installs == ["mesa-opencl-icd"]
    assert plan(radeon, replace(UBUNTU, release="26.04"), version="7.1.0").installs == ["rocm-opencl-icd"]
    assert plan(radeon, **FROM_AMD).installs == ["rocm-opencl-runtime"]
