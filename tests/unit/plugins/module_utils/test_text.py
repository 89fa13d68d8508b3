"""How a URL is shown."""

import re
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.system.commands import CommandFailed
from ansible_collections.gpuhost.opencl.plugins.module_utils.text import with_urls_masked
from lab.host import ROOT

SECRETS = st.from_regex(r"[QXZ][QXZ@/:%!#?&='\"\\(),;é]{0,9}[QXZ]", fullmatch=True)
URLS = ["{0}://ops:{1}@host/x", "{0}://{1}:x@host", "{0}://host:8/{1}/x", "{0}://host?k={1}", "{0}://[::1]/#{1}"]
AROUND = ["{}", "Failed to fetch {}  404", "'{}': refused", '{{"url":"{}"}}', "(see <{}>).", "a,http://b,{}"]


@settings(derandomize=True, max_examples=500)
@given(
    SECRETS,
    st.sampled_from(URLS),
    st.sampled_from(["rtsp", "HTTPS", "mirror+https", "s3"]),
    st.sampled_from(AROUND),
    st.sampled_from([str, lambda url: quote(url, safe=""), lambda url: url.replace("/", "\\/")]),
)
def test_no_part_of_a_login_a_path_or_a_query_is_shown(secret, url, scheme, around, spelt):
    shown = with_urls_masked(around.format(spelt(url.format(scheme, secret))))
    assert not set(shown) & set("QXZ")
    assert with_urls_masked(shown) == shown


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("rtsp://admin:p@ss@cam:554/h264: Connection refused", "rtsp://***@cam:554/***: Connection refused"),
        ("open 'rtsp://admin:two words@cam/x' failed", "open 'rtsp://***@cam/***' failed"),
        ("tcp://cam:554 refused ops@example", "tcp://cam:554 refused ops@example"),
        ("cut at rtsp://admin:hunt", "cut at rtsp://***"),
        ("https://repo.radeon.com/rocm?token=x", "https://repo.radeon.com/***"),
        ("https://repo.radeon.com.example/x", "https://repo.radeon.com.example/***"),
    ],
)
def test_the_host_and_the_sentence_around_it_stay(text, shown):
    assert with_urls_masked(text) == shown


def test_the_addresses_that_the_collection_itself_gives_stay_whole():
    sources = " ".join(path.read_text() for path in (ROOT / "plugins/module_utils").rglob("*.py"))
    own = re.findall(r"https://\w[\w.]+/[\w./-]*", sources)
    assert own
    assert list(map(with_urls_masked, own)) == own


def test_a_failed_program_is_masked_before_its_output_is_cut():
    failure = CommandFailed(["get", "http://host/QXZ"], f"http://host/{'QXZ' * 900} is not there")
    assert str(failure) == "`get 'http://host/***'` failed: http://host/*** is not there"
