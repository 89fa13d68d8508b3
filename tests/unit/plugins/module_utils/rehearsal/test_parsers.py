import ipaddress
import shlex
import socket
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.binding.options import isolation
from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.module_utils.rehearsal import engines, sockets
from ansible_collections.gpuhost.opencl.plugins.module_utils.rehearsal.connections import parse_address
from ansible_collections.gpuhost.opencl.plugins.module_utils.rehearsal.service_copy import command_lines
from ansible_collections.gpuhost.opencl.plugins.module_utils.subject.service import Service

seeded = settings(derandomize=True)


@seeded
@given(st.ip_addresses(), st.integers(1, 65535))
def test_a_network_address_reads_back(address, port):
    family, flow = (socket.AF_INET, b"") if address.version == 4 else (socket.AF_INET6, bytes(4))
    raw = struct.pack("H", family) + struct.pack("!H", port) + flow + address.packed
    host, _colon, shown_port = parse_address(raw).rpartition(":")
    assert (ipaddress.ip_address(host.strip("[]")), int(shown_port)) == (address, port)


@seeded
@given(st.sampled_from([socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK]), st.binary(max_size=30))
def test_any_bytes_give_an_address_or_none(family, rest):
    assert parse_address(struct.pack("H", family) + rest) != ""


@seeded
@given(st.dictionaries(st.integers(1, 10**9), st.from_regex(r"[/@][a-z .@/]{1,20}", fullmatch=True)))
def test_the_hosts_sockets_read_back_without_the_nameless(named):
    row = "0000000000000000: 00000002 00000000 00010000 0001 01 {:5}{}\n".format
    rows = (row(inode, f" {address}") + row(inode + 1, "") for inode, address in named.items())
    assert sockets.parse(f"Num RefCount Protocol Flags Type St Inode Path\n{''.join(rows)}".encode()) == named


WORDS = st.lists(st.sampled_from(["-i", "a", "'a ; b'", '"c \\" ; d"', "\\;", "a;", "$X"]), max_size=4)


@seeded
@given(st.lists(st.tuples(st.sampled_from(["", "-", "@", "+-", ":"]), WORDS), min_size=1, max_size=3))
def test_only_a_lone_semicolon_starts_another_command(commands):
    lines = [(prefix, " ".join(["/opt/job", *words])) for prefix, words in commands]
    settings = [("ExecStart", "/opt/old"), ("ExecStart", ""), ("ExecStart", " ; ".join(map("".join, lines)))]
    assert command_lines(Service("job.service", settings)) == lines


@pytest.mark.parametrize(
    "command",
    [
        "/usr/bin/docker run blur",
        "docker-compose up",
        "sudo -u video env A=1 podman --log-level debug exec blur job",
        "sh -c 'cd /srv && docker compose up'",
        "timeout 9 kubectl -n video exec blur -- job",
        "systemctl start blur",
        "curl http://localhost:8080/jobs",
        "ssh gpu2 ffmpeg",
    ],
)
def test_a_client_is_refused(command):
    with pytest.raises(Refusal, match="hands its work"):
        engines.check(shlex.split(command))


@pytest.mark.parametrize(
    "command",
    ["ffmpeg -i /srv/docker out.mp4", "sudo -u docker ffmpeg", "sh -c 'curl a | ffmpeg -i -'", "job --mode docker"],
)
def test_a_command_that_only_mentions_one_is_not(command):
    assert engines.check(shlex.split(command)) is None


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["files"]),
        ({"unit": "blur"}, ["files", "network"]),
        ({"isolate": [" Network", "FILES"]}, ["files", "network"]),
        *(({"unit": "blur", "isolate": nothing}, []) for nothing in ([], ["None"], ["False"], "[]")),
    ],
)
def test_what_is_isolated(options, expected):
    assert isolation(options) == expected


def test_a_misspelt_isolation_is_refused():
    with pytest.raises(Refusal, match="isolate is file; it takes any of files, network"):
        isolation({"isolate": "file"})
