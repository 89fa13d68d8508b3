import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.binding import options
from ansible_collections.gpuhost.opencl.plugins.module_utils.binding.shell_words import split
from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal

WORDS = st.lists(st.text("ab -='\"$*,;|\n#~\\", min_size=1))


@given(WORDS, st.sampled_from([" ", "  ", " \\\n  ", " \\\r\n  "]), st.sampled_from(["", "\n", "\r\n"]))
def test_a_command_splits_as_it_was_typed(words, gap, end):
    assert split(gap.join(map(shlex.quote, ["worker", *words])) + end) == ["worker", *words]


@given(st.text("ab -='\"\\,;$"))
def test_any_text_is_refused_or_split_as_the_standard_library_does(text):
    try:
        words = split(text)
    except Refusal:
        return
    assert words == shlex.split(text) or "\\$" in text  # Within double quotes, shlex keeps that backslash.


@pytest.mark.parametrize(
    "cmd",
    [
        "sh -c 'a | b'",
        'bash -lc "echo $HOME"',
        "ffmpeg -i rtsp://cam/x?a=1&b=2 -filter_complex [0]split[a][b];[a][b]hstack -vf format=nv12|vaapi,hwupload",
        "ffmpeg\n  -i clip.mp4\n-vf scale=trunc(iw/2):-1 out#1.mp4\n",
    ],
)
def test_what_only_looks_like_a_shells_business_is_text(cmd):
    assert split(cmd) == shlex.split(cmd)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({}, "has no command"),
        ({"cmd": None}, "has no command"),
        ({"cmd": " \n"}, "is empty"),
        ({"argv": []}, "is empty"),
        ({"cmd": "selftest s3cret; /opt/absent"}, "';' would not work. Use `sh -c"),
        ({"cmd": "worker --key=s3cret>log"}, "'>' would not work"),
        ({"cmd": "worker s3cret 2>&1"}, "'>' would not work"),
        ({"cmd": "worker s3cret|tee log"}, "'|' would not work"),
        ({"cmd": "a s3cret&&b"}, "'&' would not work"),
        ({"cmd": "a http://s3cret/?a=1&"}, "'&' would not work"),
        ({"cmd": "selftest s3cret\r\n/opt/worker"}, "a second line"),
        ({"cmd": "API_KEY=s3cret /opt/worker"}, "move it to env"),
        ({"cmd": 'worker "$s3cret"'}, "a substitution"),
        ({"cmd": "worker `s3cret`"}, "a substitution"),
        ({"cmd": "worker # s3cret"}, "a comment"),
        ({"cmd": "worker ~/s3cret"}, "write the folder out"),
        ({"cmd": "cd s3cret"}, "a shell's own command"),
        ({"cmd": "worker 's3cret"}, "no closing quotation"),
        ({"cmd": ["worker", "s3cret"]}, "call it argv"),
        ({"argv": "worker --token s3cret"}, "call it cmd"),
        ({"argv": ["worker", {"Authorization": "s3cret"}]}, "Word 2 of argv is not text"),
        ({"argv": ["s3cret"], "cmd": "s3cret"}, "mutually exclusive"),
        ({"cmd": "a", "env": ["KEY=s3cret"]}, "env must be a mapping"),
        ({"cmd": "a", "env": {"KEY=s3cret": None}}, "A name in env"),
        ({"cmd": "a", "duration": 0}, "duration must be more than 0"),
        ({"cmd": "a", "frames": 0}, "frames must be 1 or more"),
        ({"cmd": "a", "stages": ["decoding"]}, "it takes any of auto, decode, compute, encode"),
        ({"cmd": "a", "min_gpu_share": 95}, "a share from 0 to 1"),
        ({"cmd": "a", "min_gpu_share": float("nan")}, "a share from 0 to 1"),
        ({"cmd": "a", "min_kernels": 1, "trace": False}, "Only the tracer can count"),
        ({"cmd": "a", "kernels": ["blur"], "stages": ["decode"]}, "Add it to stages"),
        ({"cmd": "a", "max_round_trips": 0}, "Add `profile: true`"),
        ({"unit": " "}, "unit is empty"),
        ({"unit": "a", "user": "b"}, "Leave out user"),
        ({"unit": "a", "env": {"A-B": "s3cret"}}, "only letters, digits and underscores"),
        ({"unit": "a", "env": {"A": "s3cret\a"}}, "no control character"),
        ({"cmd": "a", "expect": ["bond"]}, "it takes any of bound, mixed"),
    ],
)
def test_a_bad_entry_is_refused_without_being_quoted(entry, message):
    with pytest.raises(Refusal) as refusal:
        options.check_entry(entry)
    assert message in str(refusal.value)
    assert "s3cret" not in str(refusal.value)


def test_what_ansible_would_convert_is_converted():
    assert options.command_words({"argv": "worker,--fast"}) == ["worker", "--fast"]
    assert options.command_words({"argv": ["sleep", 1]}) == ["sleep", "1"]
    assert options.variables({"env": "A=1 B=two"}) == {"A": "1", "B": "two"}
