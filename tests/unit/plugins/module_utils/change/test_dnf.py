"""The decisions that are particular to systems with dnf."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.config_file import matching_lines, replace_lines
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.snapshot import Machine, System
from ansible_collections.gpuhost.opencl.plugins.module_utils.packages import databases, managers, openpgp, rpm
from ansible_collections.gpuhost.opencl.plugins.module_utils.packages.dnf import exclusion, files
from lab.planning import H100, Archive, MadeUpHost, card, package

ROCKY = System("rocky", "9.6", "redhat", "x86_64", "5.14.0-570.el9.x86_64")
ALMA, AMAZON = (
    replace(ROCKY, distribution="almalinux", release="10.0"),
    replace(ROCKY, distribution="amzn", release="2023"),
)
XE, V100 = card("intel", "9a49", "i915", bus=2), card("nvidia", "1db4", None)
KEY = b"\x99\x00\x03key"
(FINGERPRINT,) = openpgp.keys(KEY)
LOADED = Machine(nvidia_module="580.95.05")


def host(system=ROCKY, **fields):
    return MadeUpHost(system, packages=(package("ocl-icd"),), **fields)


@pytest.mark.parametrize(
    ("distribution", "release", "supported"),
    [
        ("rhel", "9.4", True),
        ("centos", "10", True),
        ("amzn", "2023", True),
        ("fedora", "44", True),
        ("rocky", "8.10", False),
        ("amzn", "2", False),
        ("fedora", "40", False),
        ("ol", "9.4", False),
    ],
)
def test_which_releases_are_provisioned(distribution, release, supported):
    system = replace(ROCKY, distribution=distribution, release=release)
    assert databases.of(system).loader == "ocl-icd"
    if supported:
        assert managers.of(system).name == "dnf"
    else:
        with pytest.raises(Refusal, match="not supported"):
            managers.of(system)


@pytest.mark.parametrize(
    ("system", "gpu", "steps"),
    [
        (ROCKY, replace(H100, kernel_driver=None), ["EPEL", "rhel9/x86_64/cuda-rhel9.repo", ":580-open", "open-dkms"]),
        (ROCKY, V100, ["nvidia-driver:580-dkms", "kmod-nvidia-latest-dkms"]),
        (ALMA, replace(H100, kernel_driver="nouveau"), ["versionlock '*nvidia*580*'", "cuda-rhel10.repo"]),
        (replace(AMAZON, architecture="aarch64"), V100, ["amzn2023/sbsa/cuda-amzn2023.repo"]),
        (replace(ROCKY, image_based=True), V100, ["branch 580 of the kernel driver as its maker's guide"]),
    ],
)
def test_a_missing_driver_gets_its_vendors_steps_and_no_package(system, gpu, steps):
    with pytest.raises(Refusal, match="provisioning does not make") as refusal:
        host(system).fit(gpu).plan()
    assert [step for step in steps if step not in str(refusal.value)] == []
    (finding,) = [each for each in host(system).fit(gpu).facts().findings if each.code == "driver_not_loaded"]
    assert (finding.provision, "playbook" in finding.fix) == (None, False)


def test_under_auto_another_makers_gpu_still_gets_its_runtime():
    planned = host().fit(V100, XE).plan(parts="runtime", archive=Archive("25.18-1"))
    assert planned.installs == ["intel-opencl"]
    assert "Left undone: This needs a change to NVIDIA's kernel driver" in planned.notes[0]


@pytest.mark.parametrize(
    "settings",
    [{"runtime_nvidia_branch": "570"}, {"runtime_nvidia_reinstall": True}, {"runtime_nvidia_module": "proprietary"}],
)
def test_a_setting_that_needs_another_driver_is_refused_and_never_ignored(settings):
    working = host().fit(H100).nvidia(H100).install(package("kmod-nvidia-open-dkms"))
    assert working.plan(parts="runtime").said == []
    with pytest.raises(Refusal, match="NVIDIA's steps"):
        working.plan(parts="runtime", **settings)


def test_other_settings_about_kernel_drivers():
    working = host().fit(H100).nvidia(H100)
    assert "opencl_runtime_nvidia_hold has no effect" in working.plan(runtime_nvidia_hold=True).notes[0]
    with pytest.raises(Refusal, match="removes no kernel driver"):
        working.plan("intel", runtime_nvidia_state="absent")
    with pytest.raises(Refusal, match="sudo dnf install amdgpu-dkms"):
        host().plan("amd", "runtime", runtime_amd_kernel_driver=True)


@pytest.mark.parametrize(
    ("installed", "runtime"),
    [
        ([], "nvidia-driver-cuda-libs"),
        (["nvidia-kmod-common"], "nvidia-driver-cuda"),
        (["xorg-x11-drv-nvidia", "akmod-nvidia"], "xorg-x11-drv-nvidia-cuda-libs"),
        (["xorg-x11-drv-nvidia-580xx-libs"], "xorg-x11-drv-nvidia-580xx-cuda-libs"),
    ],
)
def test_nvidias_runtime_comes_from_the_drivers_source_in_the_drivers_version(installed, runtime):
    step = host(machine=LOADED).fit(H100).install(*map(package, installed)).plan(parts="runtime").steps[0]
    assert (step.request.install, step.request.version) == ([runtime], "580.95.05")


def test_before_the_first_boot_the_runtime_follows_the_installed_kernel_module():
    waiting = host().fit(replace(H100, kernel_driver=None)).install(package("kmod-nvidia-open-dkms", "3:570.86.15-1"))
    assert waiting.plan(parts="runtime").steps[0].request.version == "570.86.15"


def test_a_runtime_of_another_version_than_the_loaded_driver_is_refused():
    with pytest.raises(Refusal, match="does not match the loaded driver"):
        host(machine=LOADED).fit(H100).plan(parts="runtime", archive=Archive("3:590.44.01-1.el9"))


def test_a_key_that_is_known_only_by_its_end_is_not_trusted():
    asked = {"parts": "runtime", "archive": Archive(key=KEY), "runtime_nvidia_repository": True}
    with pytest.raises(Refusal, match=f"known only as CDF6BA43.*What it serves is {FINGERPRINT}"):
        host(ALMA).plan("nvidia", **asked)
    planned = host(ALMA).plan("nvidia", runtime_repositories={"nvidia": {"fingerprint": FINGERPRINT}}, **asked)
    assert openpgp.keys(planned.content("RPM-GPG-KEY").encode()) == {FINGERPRINT: KEY}
    assert "gpgcheck=1" in planned.content(".repo")


def test_no_repository_is_made_up_and_none_is_added_twice():
    with pytest.raises(Refusal, match="No intel repository is known for amzn 2023"):
        host(AMAZON).plan("intel", "runtime", runtime_intel_repository=True)
    assert host(AMAZON).plan("pocl", "runtime", runtime_epel_repository=True).said[0] == "install pocl"
    theirs = (
        b"[epel]\r\nmetalink=https://mirrors.example\r\n[cuda]\r\nenabled = True\r\n"
        b"baseurl=https://developer.download.nvidia.com/compute/cuda/repos/rhel$releasever/${basearch}/\r\n"
    )
    asked = {"runtime_epel_repository": True, "runtime_nvidia_repository": True}
    configured = host().configure(files={"/etc/yum.repos.d/site.repo": theirs})
    assert configured.plan("nvidia", "runtime", **asked).said[0] == "install nvidia-driver-cuda-libs"
    disabled = host().configure(files={"/etc/yum.repos.d/site.repo": theirs.replace(b"True", b"0")})
    with pytest.raises(Refusal, match="The key of the nvidia repository should be 610C"):
        disabled.plan("nvidia", "runtime", **asked)


NAMES = st.lists(st.sampled_from(["kernel*", "pocl-devel", "libpocl", "x"]), max_size=3)
LINES = st.tuples(st.sampled_from(["exclude=", "excludepkgs = "]), st.sampled_from([" ", ",", ", "]), NAMES)
SETTINGS = st.builds(
    lambda lines, ending, after: ending.join(
        ["[main]", "gpgcheck=1", *(k + sep.join(n) for k, sep, n in lines), after]
    ),
    st.lists(LINES, max_size=2, unique_by=lambda line: line[0]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "# exclude=pocl", "[site]\nexcludepkgs=other\n"]),
)


def excluded(content):
    main = files.sections(content).get("main", {})
    return sorted(f"{main.get('exclude', '')} {main.get('excludepkgs', '')}".replace(",", " ").split())


@given(SETTINGS.map(str.encode))
def test_the_ban_keeps_others_exclusions_and_can_be_lifted_and_undone(before):
    ban = exclusion.edit("pocl", True, before)
    banned = ban.applied_to(before)
    assert excluded(banned) == sorted([*excluded(before), "pocl"])
    assert files.sections(banned).get("site") == files.sections(before).get("site")
    assert exclusion.edit("pocl", True, banned).applied_to(banned) == banned
    assert excluded(exclusion.edit("pocl", False, banned).applied_to(banned)) == excluded(before)
    undone = replace_lines(banned, ban.own_lines, matching_lines(before, ban.own_lines))
    assert undone.rstrip() == before.rstrip()


def test_the_ban_where_there_are_no_settings_or_odd_ones():
    assert exclusion.edit("pocl", True, b"").applied_to(None) == b"[main]\nexcludepkgs=pocl\n"
    assert exclusion.edit("pocl", False, b"").applied_to(None) is None
    quoted = '\ufeff[main]\nexcludepkgs = "kernel* x"\n'.encode()
    assert exclusion.edit("pocl", True, quoted).applied_to(quoted).endswith(b"]\nexcludepkgs=kernel* x,pocl\n")
    with pytest.raises(Refusal, match=r"outside \[main\] too"):
        exclusion.edit("pocl", True, b"[main]\nexclude=a\n[site]\nexclude=a\n")


@given(st.binary(max_size=60) | st.text("[]=main\n\r #", max_size=30).map(str.encode))
def test_any_repository_file_can_be_read(content):
    assert all(isinstance(value, str) for section in files.sections(content).values() for value in section.values())


@given(st.text(max_size=40))
def test_rpms_list_is_read_whatever_else_it_prints(noise):
    printed = "pocl\ti686\t3.1-1.el9\tpocl-3.1-1.el9.src.rpm\ngpg-pubkey\t(none)\t1-2\t(none)\n"
    first, *others = rpm.parse_list(printed + noise.replace("\t", ""), "x86_64")
    assert (first.spec, first.source, others) == ("pocl.i686", "pocl", [])


@given(st.binary(min_size=1, max_size=200))
def test_an_armoured_key_is_the_same_key(body):
    key = b"\x99" + len(body).to_bytes(2, "big") + body
    assert list(openpgp.keys(openpgp.armoured(key)).values()) == [key]


def test_the_armours_checksum_is_crc_24():
    assert b"\n=Ic8C\n" in openpgp.armoured(b"123456789"), "0x21CF02, the check value of CRC-24/OPENPGP"
