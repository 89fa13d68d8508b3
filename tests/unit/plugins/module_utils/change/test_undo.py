"""Undo takes back our own changes, and no one else's."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.change import guard_files, journal
from ansible_collections.gpuhost.opencl.plugins.module_utils.change.guard_files import PROGRAM, GuardState
from ansible_collections.gpuhost.opencl.plugins.module_utils.change.journal import Entry, Lines
from ansible_collections.gpuhost.opencl.plugins.module_utils.change.undo import plan_undo
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.config_file import replace_lines

ICD, OURS, SHARED = "/etc/OpenCL/vendors/a.icd", "/etc/ld.so.conf.d/00-gpuhost-opencl.conf", "/etc/environment"
DROP_IN = guard_files.drop_in("blur.service")
OTHER_LINES = st.lists(st.from_regex(rb"[A-Z#][a-z =\r\x0c\xff]{0,6}\n", fullmatch=True), max_size=4).map(b"".join)


def change(path, left, existed=True, number=1, **fields):
    return Entry(f"/{number}", path, existed, None, None, journal.digest(left), **fields)


@pytest.mark.parametrize(
    ("path", "left", "now", "after"),
    [
        (ICD, b"ours", b"ours", b"first"),
        (ICD, None, None, b"first"),
        (ICD, b"ours", b"first", b"first"),
        (ICD, b"ours", b"an upgrade's", b"an upgrade's"),
        (ICD, None, b"a new package's", b"a new package's"),
        (ICD, b"ours", None, None),
        (OURS, b"ours", b"edited", b"first"),
    ],
)
def test_a_file_is_put_back_unless_someone_else_has_had_the_last_word(path, left, now, after):
    plan = plan_undo([change(path, left)], {"/1/original": b"first", **({path: now} if now else {})}, GuardState())
    assert plan.files[path] == after
    assert bool(plan.notes) == (after != b"first")


def test_a_later_edit_also_outlasts_the_changes_before_the_last():
    entries = [change(ICD, b"second", number=2), change(ICD, b"theirs", existed=False)]
    plan = plan_undo(entries, {ICD: b"theirs", "/2/original": b"first"}, GuardState())
    assert [step.summary().split()[0] for step in plan.steps] == ["leave", "leave"]


@given(OTHER_LINES, OTHER_LINES, OTHER_LINES, st.sampled_from([[], ["V=old"]]))
def test_only_our_line_of_a_shared_file_is_taken_back(head, tail, later, old):
    original = head + "".join(f"{line}\n" for line in old).encode() + tail
    now = replace_lines(original, "V=(old|new)", ["V=new"]) + later
    entry = Entry("/1", SHARED, True, None, None, lines=Lines("V=(old|new)", old, ["V=new"]))
    assert plan_undo([entry], {SHARED: now}, GuardState()).files[SHARED] == original + later


def test_our_line_stays_once_someone_has_made_it_theirs():
    entry = Entry("/1", SHARED, True, None, None, lines=Lines("V=", [], ["V=new"]))
    assert plan_undo([entry], {SHARED: b"V=new,more\n"}, GuardState()).files[SHARED] == b"V=new,more\n"


@pytest.mark.parametrize("loaded", [[], ["blur.service"]])
def test_the_guards_program_outlasts_the_last_service_that_systemd_would_run_it_for(loaded):
    files = {DROP_IN: b"drop-in", PROGRAM: b"program"}
    entries = [change(path, content, existed=False) for path, content in files.items()]
    plan = plan_undo(entries, files, GuardState(files, loaded=loaded))
    assert [step.summary() for step in plan.steps] == [f"remove {path}" for path in files][: 1 if loaded else 2]
    assert "The guard is taken off blur.service" in plan.notes[0]
    assert ("daemon-reload" in plan.notes[-1]) == bool(loaded)
