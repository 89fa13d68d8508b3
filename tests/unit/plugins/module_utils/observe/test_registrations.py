import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.module_utils.observe import registrations
from ansible_collections.gpuhost.opencl.plugins.module_utils.observe.linker import Linker

NAME = st.from_regex(r"(/[a-z]{1,5}( [a-z])?/)?lib[a-z-]{1,9}\.so(\.[0-9])?", fullmatch=True)
DAMAGE = ["{}\r\n", "{} \n", " {}\n", "# c\n{}\n", "\n{}\n", "{}\n\n", "\ufeff{}\n", '"{}"\n', "{}\nlibz.so\n"]


@given(NAME, st.sampled_from(["", "\n"]))
def test_one_line_is_clean(name, end):
    assert registrations.parse(f"{name}{end}".encode()) == (name, None)


@given(NAME, st.sampled_from(DAMAGE), st.sampled_from(["utf-8", "utf-16"]))
def test_a_damaged_file_has_a_defect_and_still_tells_its_library(name, damage, encoding):
    entry, defect = registrations.parse(damage.format(name).encode(encoding))
    assert entry == name
    assert defect


@given(st.binary())
def test_only_what_every_loader_reads_alike_is_clean(content):
    entry, defect = registrations.parse(content)
    assert defect or content in (os.fsencode(entry), os.fsencode(entry) + b"\n")


def test_odd_entries_in_the_folder_are_faults_not_hangs(tmp_path):
    os.mkfifo(tmp_path / "fifo.icd")
    (tmp_path / "folder.icd").mkdir()
    (tmp_path / "loop.icd").symlink_to("loop.icd")
    with (tmp_path / "huge.icd").open("wb") as huge:
        huge.truncate(1 << 36)
    (tmp_path / "ignored.ICD").touch()
    found = registrations.observe({}, Linker([], {}, []), str(tmp_path))
    assert [os.path.basename(icd.file) for icd in found] == ["fifo.icd", "folder.icd", "huge.icd", "loop.icd"]
    assert all(icd.fault for icd in found)


def test_a_thousand_files_are_refused_at_the_limit(tmp_path):
    for number in range(1000):
        (tmp_path / f"{number}.icd").touch()
    with pytest.raises(Refusal, match="1000 registrations, and the limit is 64"):
        registrations.observe({}, Linker([], {}, []), str(tmp_path))
