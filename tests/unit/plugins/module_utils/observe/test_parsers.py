"""The small parsers of what the host's tools print and its files say."""

import re
import struct
import subprocess

from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.model import versions
from ansible_collections.gpuhost.opencl.plugins.module_utils.observe import (
    distribution,
    linker,
    overrides,
    pci,
)
from ansible_collections.gpuhost.opencl.plugins.module_utils.system import proc, systemd

WORD = st.from_regex(r"[a-z0-9][a-z0-9+.-]{1,9}", fullmatch=True)
PATH = st.from_regex(r"(/[a-zA-Z0-9][a-zA-Z0-9 .,=>()-]{0,6}){1,3}", fullmatch=True)


def test_the_linker_cache_is_read_as_ldconfig_lists_it():
    listed = subprocess.check_output(["/sbin/ldconfig", "-p"], text=True)
    cache = linker.Linker.of({}).cache
    assert [(name, path) for name in cache for path in cache[name]] == re.findall(r"\t(\S+) .* => (.*)", listed)


@given(st.lists(st.tuples(WORD, PATH)), st.sampled_from([b"", b"ld.so-1.7.0" + bytes(5)]), st.integers(0, 300))
def test_the_linker_cache_keeps_its_order(entries, older, cut):
    strings, table, start = b"", b"", 48 + 24 * len(entries)
    for name, path in entries:
        table += struct.pack("=iIIIQ", 0x303, start + len(strings), start + len(strings) + len(name) + 1, 0, 0)
        strings += f"{name}\0{path}\0".encode()
    content = older + struct.pack("=20sI24x", b"glibc-ld.so.cache1.1", len(entries)) + table + strings
    cache = linker.parse_cache(content)
    assert linker.parse_cache(content[:cut]).keys() <= cache.keys()
    assert cache == {name: [path for other, path in entries if other == name] for name, _path in entries}


@given(WORD, st.sampled_from(["", '"', "'"]), st.sampled_from(["\n", "\r\n", " \n"]))
def test_os_release(value, quote, end):
    assert distribution.parse_os_release(f"# x{end}ID={quote}{value}{quote}{end}") == {"ID": value}


@given(
    st.sampled_from(overrides.VARIABLES),
    st.sampled_from(["{}=1", " export {}=1", 'DefaultEnvironment="A=1" "{}=1"', "{} DEFAULT=1", "true;{}=1\r"]),
    st.integers(0, 5),
)
def test_an_assignment_is_found_with_its_line_unless_it_is_a_comment(name, form, blank):
    line = form.format(name)
    assert overrides.assignments("\n" * blank + f"{line}\n# {line}\nMY_{name}=1") == [(name, blank + 1)]


@given(st.integers(0, 999), st.sampled_from(["", " GT/s", ".0 GT/s PCIe"]))
def test_link_figures(number, unit):
    assert pci.leading_number(f"{number}{unit}") == number
    assert pci.leading_number(f"-{number}") is None


def test_only_gpus_are_taken_from_the_bus(tmp_path):
    bus = {
        "h100": ("030200", "10de"),
        "its audio": ("040300", "10de"),
        "aspeed": ("030000", "1a03"),
        "mi300": ("120000", "1002"),
        "npu": ("120000", "8086"),
        "strange": ("030000", "1ed5"),
    }
    for name, (kind, vendor) in bus.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "class").write_text(f"0x{kind}\n")
        (tmp_path / name / "vendor").write_text(f"0x{vendor}\n")
    found = {gpu.pci_address: gpu.vendor for gpu in pci.gpus(str(tmp_path))}
    assert found == {"h100": "nvidia", "mi300": "amd", "strange": "unknown"}


@given(st.dictionaries(st.from_regex(r"[A-Z_]{1,9}", fullmatch=True), st.text("ab =\n", max_size=9)))
def test_a_process_environment(variables):
    content = "".join(f"{name}={value}\0" for name, value in variables.items()).encode()
    assert proc.parse_environment(content + b"retitled\0\0") == variables


@given(st.lists(st.integers(0, 2**32)))
def test_a_process_status(groups):
    status = proc.parse_status(f"Name:\ta: b\nGroups:\t{' '.join(map(str, groups))} \n".encode())
    assert list(map(int, status["Groups"])) == groups


@given(WORD, WORD, st.sampled_from(["=", " = "]), st.sampled_from(["\n", "\r\n"]))
def test_only_the_service_section_of_a_unit_counts(user, path, equals, end):
    lines = [
        "[Unit]",
        "User=x",
        "[Service]",
        "# User=y",
        f"User{equals}{user}",
        "BindPaths=a\\",
        f" {path}",
        "[Install]",
    ]
    assert systemd.parse_service_settings(end.join([*lines, "User=z"])) == [("User", user), ("BindPaths", f"a {path}")]


@given(st.lists(st.integers(0, 99999), min_size=1, max_size=4), st.sampled_from(["", "-1ubuntu2", "+dfsg-3", "~rc1"]))
def test_versions(numbers, packaging):
    text = versions.show(tuple(numbers))
    assert versions.upstream(f"1:{text}{packaging}") == text
    assert versions.parse(f"OpenCL {text} CUDA 9") == tuple(numbers)
