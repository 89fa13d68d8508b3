import base64
import hashlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.change import journal
from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.module_utils.packages import openpgp
from ansible_collections.gpuhost.opencl.plugins.module_utils.system import login

BODIES = st.lists(st.binary(min_size=1, max_size=400), min_size=1, max_size=3, unique=True)


def old_packet(tag, body):
    return bytes([0x81 | tag << 2]) + len(body).to_bytes(2, "big") + body


def new_packet(tag, body):
    extra = len(body) - 192
    return bytes([0xC0 | tag, *([len(body)] if extra < 0 else [192 + (extra >> 8), extra & 255])]) + body


@given(BODIES, st.sampled_from([old_packet, new_packet]), st.sampled_from([None, b"\n", b"\r\n"]))
def test_keys_are_told_apart_in_any_packing(bodies, packet, line_end):
    keys = {
        hashlib.sha1(old_packet(6, body)).hexdigest().upper(): packet(6, body) + packet(13, b"id") for body in bodies
    }
    data = b"".join(keys.values())
    if line_end:
        lines = [
            b"-----BEGIN PGP PUBLIC KEY BLOCK-----",
            b"Version: 1",
            b"",
            *base64.encodebytes(data).split(),
            b"=abcd",
        ]
        data = line_end.join([*lines, b"-----END PGP PUBLIC KEY BLOCK-----"])
    assert openpgp.keys(data) == keys


@given(st.binary())
def test_whatever_a_server_answers_only_whole_packets_are_kept(data):
    assert all(key in data for key in openpgp.keys(data).values())
    assert openpgp.keys(b"<html>" + data) == {}


def test_a_record_of_version_1_is_read():
    record = {
        "version": 1,
        "path": "/etc/x",
        "existed": True,
        "mode": "0600",
        "then": None,
        "time": "2026-12-25T12:00:00Z",
    }
    for encoding in ("utf-8", "utf-8-sig"):
        assert journal.parse_record("f", json.dumps(record).encode(encoding)) == journal.Entry(
            "f", "/etc/x", True, 0o600, None
        )


@given(st.binary() | st.sampled_from([b"[]", b'{"version": 1}', b'{"version": 1, "path": "x", "existed": true}']))
def test_a_damaged_record_is_refused_by_name(content):
    with pytest.raises(Refusal, match="000007"):
        journal.parse_record("000007", content)


@given(
    st.sampled_from(["{}={}", "export {}={}", ' {}="{}"\r', "{}='{}' # why"]), st.from_regex(r"[a-z,]*", fullmatch=True)
)
def test_etc_environment(form, value):
    assert login.parse(f"# A=no\n{form.format('A', value)}\n") == {"A": value}
