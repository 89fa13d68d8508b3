"""Vendors' repositories and their mirrors, whose passwords go into one file and nowhere else."""

from dataclasses import replace
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.module_utils.packages import credentials
from lab.planning import DEBIAN, UBUNTU, Archive, MadeUpHost, card, device

KEY = b"\x99\x00\x01k"
SOURCE = "/etc/apt/sources.list.d/gpuhost-opencl-intel.sources"
IRIS = card("intel", "9a49", "i915")
HOST = MadeUpHost().fit(IRIS).runtime("intel", device(IRIS))
PASSWORDS = st.from_regex(r"s3cret[a-z@/:#?&=+]{0,6}", fullmatch=True)


def plan(host=HOST, archive=None, **mirror):
    settings = {"runtime_intel_repository": True, "runtime_repositories": {"intel": mirror}}
    return host.plan(parts="runtime", archive=archive or Archive(key=KEY), **settings)


@given(PASSWORDS, st.sampled_from([str, lambda text: quote(text, safe="")]))
def test_a_mirrors_password_is_only_in_the_file_for_logins(password, spell):
    url, archive = f"https://ops:{spell(password)}@mirror.example:8443/intel/", Archive(key=KEY)
    host = HOST.configure(files={SOURCE: f"URIs: {url}\n".encode()})  # As the first release wrote it.
    planned = plan(host, archive, url=url, key_url="{url}/key")
    assert f"machine https://mirror.example:8443/intel login ops password {password}\n" in planned.content(
        "auth.conf.d"
    )
    assert [step.file.mode for step in planned.steps if step.file.secret] == [0o600]
    assert "URIs: https://mirror.example:8443/intel\n" in planned.content(".sources")
    assert archive.fetched[0][1].password == password
    assert "s3cret" not in f"{planned} {planned.said} {[step.diff() for step in planned.steps]} {archive.fetched}"


def test_a_mirrors_login_is_not_sent_to_the_vendor():
    archive = Archive(key=KEY)
    plan(archive=archive, url="https://ops:s3cret@mirror.example/intel")
    assert archive.fetched == [("https://repositories.intel.com/gpu/intel-graphics.key", None)]


@pytest.mark.parametrize("url", ["https://mirror.example/snap@2027/intel", "http://proxy.example:3128", ""])
def test_a_url_without_a_login_stays_as_it_is(url):
    assert credentials.split(url, "variable") == (url, None)
    assert credentials.without_logins(url.encode()) == url.encode()


@pytest.mark.parametrize("url", ["https://ops:123/s3cret@mirror.example", "https://ops:s3cret%20x@mirror.example"])
def test_a_login_that_cannot_be_used_is_refused_without_being_quoted(url):
    with pytest.raises(Refusal, match="opencl_runtime_repositories") as refused:
        plan(url=url)
    assert "s3cret" not in str(refused.value)


def test_a_key_with_another_fingerprint_is_refused():
    with pytest.raises(Refusal, match="should be ABAB"):
        plan(fingerprint="AB" * 20)
    with pytest.raises(Refusal, match="has nothing for debian 12"):
        plan(replace(HOST, system=DEBIAN))


@pytest.mark.parametrize(
    ("name", "text", "counts"),
    [
        ("a.list", "deb [arch=amd64] {} noble unified", True),
        ("a.list", "# deb {} noble unified", False),
        ("a.list", "deb-src {} noble unified", False),
        ("a.list", "deb {} jammy unified\ndeb http://archive.example noble main", False),
        ("a.sources", "Types: deb\n# A comment.\nURIs: {}/\nSuites: noble", True),
        ("a.sources", "Enabled: no\nTypes: deb\nURIs: {}\nSuites: noble", False),
    ],
)
def test_a_repository_that_the_host_has_switched_on_is_used_as_it_is(name, text, counts):
    content = text.format("https://repositories.intel.com/gpu/ubuntu").encode()
    assert (plan(HOST.configure(files={f"/etc/apt/sources.list.d/{name}": content})).said == []) == counts


@pytest.mark.parametrize(("version", "rocm", "driver"), [("6.4.0", "6.4", "6.4"), ("7.1.1", "7.1.1", "30.20")])
def test_amds_folders(version, rocm, driver):
    mirror = {"fingerprint": ""}
    planned = (
        MadeUpHost(UBUNTU)
        .fit(card("amd", "744c", "amdgpu"))
        .plan(
            parts="runtime",
            archive=Archive(key=KEY),
            runtime_amd_repository=True,
            runtime_amd_kernel_driver=True,
            runtime_amd_version=version,
            runtime_repositories={"amd": mirror, "amdgpu": mirror},
        )
    )
    assert f"/rocm/apt/{rocm}\n" in planned.content("amd.sources")
    assert f"/amdgpu/{driver}/ubuntu\n" in planned.content("amdgpu.sources")


def test_a_mirrors_path_is_in_no_diff_and_a_vendors_is():
    host = HOST.configure(files={SOURCE: b"URIs: https://mirror.example/0ld-s3cret\n"})
    moved, back = plan(host, url="https://mirror.example/s3cret/intel"), plan(host)
    assert "URIs: https://mirror.example/s3cret/intel\n" in moved.content(".sources")
    assert "s3cret" not in str([step.diff() for step in (*moved.steps, *back.steps)])
    assert "URIs: https://repositories.intel.com/gpu/ubuntu\n" in back.steps[-1].diff()["after"]


def test_a_url_with_no_scheme_is_refused_without_being_quoted():
    with pytest.raises(Refusal, match="does not start with its scheme") as refused:
        plan(url="mirror.example/s3cret")
    assert "s3cret" not in str(refused.value)
