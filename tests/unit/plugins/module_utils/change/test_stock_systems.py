"""Provisioning on systems as they are installed, and on hardware that is newer or older than usual."""

import subprocess
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.snapshot import Machine
from ansible_collections.gpuhost.opencl.plugins.module_utils.packages.apt import components
from lab.planning import DEBIAN, HEALTHY, UBUNTU, Archive, MadeUpHost, card, package

T4 = card("nvidia", "1eb8", None)
TRIXIE = replace(DEBIAN, release="13", codename="trixie", kernel="6.12.43+deb13-amd64")
KEY = b"\x99\x00\x01k"
FROM_NVIDIA = {"runtime_nvidia_repository": True, "runtime_repositories": {"nvidia": {"fingerprint": ""}}}
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
INSTALLED = {
    "/etc/apt/sources.list": b"""deb cdrom:[Debian 12]/ bookworm main
deb http://deb.debian.org/debian/ bookworm main non-free-firmware
deb-src http://deb.debian.org/debian/ bookworm main non-free-firmware
deb http://security.debian.org/debian-security bookworm-security main non-free-firmware
deb [signed-by=/etc/apt/keyrings/other.gpg] https://other.example/debian bookworm main contrib non-free
"""
}
CLOUD = {
    "/etc/apt/sources.list.d/debian.sources": f"""Types: deb deb-src
URIs: mirror+file:///etc/apt/mirrors/debian.list
Suites: bookworm bookworm-updates bookworm-backports
Components: main
Signed-By: {KEYRING}
""".encode()
}


def plan(host, archive=None, **settings):
    return host.plan(parts="runtime", archive=archive or Archive(key=KEY), **settings)


def test_a_stock_debian_is_told_which_components_it_lacks_and_gets_them_when_asked():
    host = MadeUpHost(DEBIAN).fit(T4).configure(files=INSTALLED)
    with pytest.raises(Refusal, match=r"needs contrib and non-free, .* opencl_runtime_nvidia_components=true"):
        plan(host, Archive(lacks=("nvidia-opencl-icd",)))
    assert "nvidia-opencl-icd" in plan(host).installs, "a mirror that has the driver anyway"
    added = plan(host, runtime_nvidia_components=True).content("components")
    assert (added.count("Components: contrib non-free\n"), "other.example" in added) == (2, False)
    cloud = plan(host.configure(files=CLOUD), runtime_nvidia_components=True).content("components")
    assert cloud.count(f"Components: contrib non-free non-free-firmware\nSigned-By: {KEYRING}\n") == 2
    again = {**INSTALLED, "/etc/apt/sources.list.d/gpuhost-opencl-components.sources": added.encode()}
    assert "components" not in str(plan(host.configure(files=again), runtime_nvidia_components=True).said)


@given(st.sampled_from([" ", "\t", "  "]), st.sampled_from(["", "\r"]), st.lists(st.sampled_from(["main", "contrib"])))
def test_a_line_and_a_paragraph_of_sources_read_alike(gap, end, names):
    fields = {"architectures": "amd64 i386", "uris": "http://m/d", "suites": "stable", "components": " ".join(names)}
    line = gap.join(["deb", "[ arch=amd64,i386 ]", "http://m/d", "stable", fields["components"]]) + end
    paragraph = "".join(f"{name.upper()}:{gap}{value}{end}\n" for name, value in fields.items())
    assert components.parse_entry(line) == components.parse_entry(paragraph) == fields


@pytest.mark.parametrize(
    ("system", "image", "headers"),
    [
        (DEBIAN, "linux-image-6.1.0-30-cloud-amd64", "linux-headers-cloud-amd64"),
        (TRIXIE, "linux-image-amd64", "linux-headers-amd64"),
        (replace(UBUNTU, kernel="6.8.0-1015-aws"), "linux-image-unsigned-6.8.0-1015-aws", "linux-headers-aws"),
        (UBUNTU, "linux-image-generic-hwe-24.04", "linux-headers-generic-hwe-24.04"),
    ],
)
@pytest.mark.parametrize("has_own", [True, False])
def test_the_next_kernel_gets_its_headers_too(system, image, headers, has_own):
    host = MadeUpHost(system).fit(T4).install(package(image)).configure(has_kernel_headers=has_own)
    own = [] if has_own else [f"linux-headers-{system.kernel}"]
    assert [name for name in plan(host).installs if "headers" in name] == [*own, headers]


def test_a_driver_of_ours_gets_those_headers_afterwards_and_a_strangers_does_not():
    host = HEALTHY.install(package("linux-image-aws"))
    assert plan(host).installs == []
    ours = host.configure(files={**host.configuration.files, "/etc/apt/preferences.d/gpuhost-opencl-nvidia": b""})
    assert plan(ours).installs == ["linux-headers-aws"]


@pytest.mark.parametrize("device_id", ["1140", "06d1", "0de1", "1200", "0a65"])
def test_a_fermi_keeps_nouveau(device_id):
    with pytest.raises(Refusal, match="Fermi or older, whose last driver is of branch 390"):
        plan(MadeUpHost().fit(card("nvidia", device_id, "nouveau")))


@pytest.mark.parametrize("device_id", ["2342", "2348"])
def test_grace_hopper_gets_the_open_module(device_id):
    host = MadeUpHost().fit(card("nvidia", device_id, None))
    assert "nvidia-headless-535-server-open" in plan(host, Archive("535.1"), runtime_nvidia_branch="535").installs


def test_a_pin_that_matches_nothing_is_refused():
    with pytest.raises(Refusal, match=r"has no branch 580 for this release, and would install 590\.48\.01"):
        plan(MadeUpHost(TRIXIE).fit(T4), Archive("590.48.01-1", key=KEY), **FROM_NVIDIA)


@pytest.mark.parametrize(
    ("driver", "offered", "chosen"),
    [
        ("550.1", "12-2 12-4 12-6 13-0", "12-4"),
        ("535.1", "12-5 12-6 13-0", "12-5"),
        ("580.1", "13-3", "13-3"),
        ("595.1", "12-9 13-0 13-2 13-10 14-0 13-2-config-common", "13-10"),
    ],
)
def test_the_toolkit_is_chosen_from_those_on_offer(driver, offered, chosen):
    gpu = replace(T4, kernel_driver="nvidia")
    host, archive = MadeUpHost().fit(gpu).nvidia(gpu, version=driver), Archive()
    archive.lists = [f"cuda-toolkit-{each}" for each in offered.split()]
    assert plan(host, archive, runtime_nvidia_cuda="auto").installs == [f"cuda-toolkit-{chosen}"]
    assert plan(host.install(package("cuda-toolkit-12-1")), archive, runtime_nvidia_cuda="auto").installs == []


@pytest.mark.parametrize(("account", "option"), [("nvpd:x:1", " --user nvpd"), ("", "")])
def test_the_persistence_daemon_keeps_its_account(account, option):
    unit = plan(MadeUpHost().fit(T4)).content("nvidia-persistenced.service.d")
    script = unit.split("'")[1].replace("$$", "$").replace("exec /usr/bin/", "echo ")
    said = subprocess.check_output(["sh", "-c", f"getent() {{ echo {account}; }}; {script}"], text=True)
    assert said == f"nvidia-persistenced --persistence-mode --verbose{option}\n"


def test_secure_boot_on_debian_12_gets_steps_that_its_dkms_has():
    for system, command in ((DEBIAN, "openssl req"), (TRIXIE, "dkms generate_mok")):
        with pytest.raises(Refusal, match=command):
            plan(replace(MadeUpHost(system).fit(T4), machine=Machine(secure_boot=True)))


@pytest.mark.parametrize(
    ("device_id", "too_old"),
    [("46d1", "22.14"), ("a7a0", "22.14"), ("46d4", "23.43"), ("7d51", "23.43"), ("e211", "25.13")],
)
def test_an_intel_runtime_that_is_older_than_the_gpu_is_not_installed(device_id, too_old):
    with pytest.raises(Refusal, match="Set opencl_runtime_intel_repository=true"):
        plan(MadeUpHost().fit(card("intel", device_id, "i915")), Archive(too_old))


@pytest.mark.parametrize("device_id", ["9a49", "ffff"])
def test_an_intel_gpu_that_is_not_offered_gets_a_newer_runtime_whatever_the_table_says(device_id):
    host = MadeUpHost().fit(card("intel", device_id, "i915")).install(package("intel-opencl-icd", "23.43"))
    host = host.runtime("intel", owner="intel-opencl-icd", version="23.43")
    assert plan(host, Archive("25.18-1")).installs == ["intel-opencl-icd"]
    assert plan(host, Archive("23.43-2")).installs == []


@pytest.mark.parametrize("device_id", ["9a49", "ffff"])
def test_an_intel_gpu_without_a_runtime_does_not_hold_up_the_other(device_id):
    lacks = ("intel-opencl-icd", "intel-opencl-icd-legacy", "intel-opencl-icd-legacy1")
    alone = MadeUpHost(TRIXIE).fit(card("intel", device_id, "i915", 2))
    planned = plan(alone.fit(T4), Archive(lacks=lacks))
    assert "nvidia-opencl-icd" in planned.installs
    assert planned.notes[0].startswith("Left undone: ")
    assert "intel_repository" not in planned.notes[0]
    with pytest.raises(Refusal, match="Plan mesa"):
        plan(alone, Archive(lacks=lacks))


def test_a_kernel_that_is_newer_than_amds_list_is_only_noted():
    host = MadeUpHost(replace(UBUNTU, kernel="6.17.0-1-generic")).fit(card("amd", "744c", "amdgpu"))
    planned = plan(host, runtime_amd_repository=True, runtime_repositories={"amd": {"fingerprint": ""}})
    assert (planned.installs, "is newer than those" in planned.notes[0]) == (["rocm-opencl-runtime"], True)
    assert "openmp-extras-*" in planned.content("preferences.d")


def test_an_apu_that_is_newer_than_the_releases_rocm_gets_mesa():
    halo = MadeUpHost(TRIXIE).fit(card("amd", "1586", "amdgpu"))
    installs = [plan(halo, Archive(rocm)).installs for rocm in ("5.7.1", "6.0.2", "6.1.0")]
    assert installs == [["mesa-opencl-icd"], ["mesa-opencl-icd"], ["rocm-opencl-icd"]]
    assert plan(MadeUpHost(TRIXIE).fit(card("amd", "744c", "amdgpu")), Archive("5.7.1")).installs == ["rocm-opencl-icd"]


def test_a_rusticl_without_radeonsi_is_not_blamed_on_the_variable():
    def fix(version):
        host = MadeUpHost(DEBIAN).fit(card("amd", "744c", "amdgpu")).runtime("mesa", name="rusticl", version=version)
        return next(each.fix for each in host.facts("mesa").findings if each.code == "platform_empty")

    assert fix("22.3.6") == "Use a release with Mesa 23.1 or newer, or plan amd."
    assert "RUSTICL_ENABLE=radeonsi" in fix("25.0.7")
