"""Start scripts are read, never run. The real dash and bash say what is right."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.subject import wrappers
from ansible_collections.gpuhost.opencl.plugins.module_utils.subject.service import Service

GIVEN = {"PATH": "/usr/bin:/bin", "A": "old"}
SHOW = "/usr/bin/printenv"


def ours(environment):
    return {name: value for name, value in environment.items() if name in "ABCD"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("start")
    (folder / "conf.d").mkdir()
    files = {"env": "export B=sourced", "conf.d/1.sh": "export C=1", "conf.d/2.sh": "C=$C:2; return; C=3"}
    files["crlf"] = "export B=1\r\nexport C=2\r"
    for name, text in {**files, "inner": f"#!/bin/sh\nD=inner exec {SHOW}"}.items():
        (folder / name).write_text(f"{text}\n")
        (folder / name).chmod(0o755)
    return folder


def read(folder, text, shell="sh", environment=GIVEN):
    (folder / "start").write_text(f"#!/bin/{shell}\n{text.replace('HERE', str(folder))}\n")
    (folder / "start").chmod(0o755)
    return wrappers.of(Service("cam.service", [("ExecStart", f"{folder}/start --cpu two")]), environment)


def really(folder):
    printed = subprocess.check_output([folder / "start", "--cpu", "two"], env=GIVEN).decode()
    return ours(dict(line.split("=", 1) for line in printed.split("\n") if "=" in line))


FOR_ANY_SHELL = [
    "if [ -f HERE/env ]; then . HERE/env; fi",
    "export B=bad\nif test -r HERE/env\nthen\n  . HERE/env\nfi",
    "if [ -e /gone ]; then export B=1; elif [ ! -d / ]; then export B=2; else export B=3; fi",
    '[ -e /gone ] || export B=1; [ -z "$C" ] && export C=1; [ "$A" != old -o $# -gt 2 ] && export D=1',
    '[ -f HERE/env ] || exit 1\n[ -n "$A" ] || { echo no >&2; exit 1; }\nexport B=1',
    'for each in HERE/conf.d/*.sh HERE/none/*; do [ -r "$each" ] || continue; . "$each"; done',
    "for each in 1 2 3; do export B=$B$each; [ $each = 2 ] && break; done",
    'case "$A" in\n  new | "o*") export B=1 ;;\n  (o*)\n    export B=2\n    ;;\n  *) export B=3\nesac',
    'while [ $# -gt 0 ]; do case $1 in --cpu) export B="$2"; shift 2;; *) shift;; esac; done',
    'choose() {\n  local A=own\n  export B="$1:$A"\n  return 1\n  export C=1\n}\nchoose x || export D="$1"',
    "cat >/dev/null <<-'END' <<OTHER\n\texport C=1 isn't read\n\tEND\nfi\nOTHER\nexport B=1",
    ': "${B:=usual}" "${A:=usual}"; export B',
    'cd "$(dirname "$0")" && . ./env && exec ./inner',
    "set -o allexport; B=1; set +o allexport; C=1; set -- x y; export D=$2",
    "export B=1 | cat; export C=1 & wait; { export D=1; } >/dev/null 2>&1",
    ". HERE/crlf",
    "until [ -e / ]; do sleep 1; done; ! [ -e /gone ] && export B=1",
]
FOR_BASH = [
    '[[ $A == o* && ! -e /gone ]] && export B=1; [[ $A == "o*" || -z $A ]] && export C=1',
    "list=(a 'b c'); (( n++ )); function set_up { declare -gx B=1; }; set_up; A+=er; source HERE/conf.d/1.sh",
    "exec &>>/dev/stdout; cat <(echo) <<<x; export B=1 C=1; export -n C",
]


@pytest.mark.parametrize(
    ("shell", "text"),
    [*((shell, text) for shell in ("dash", "bash") for text in FOR_ANY_SHELL), *(("bash", text) for text in FOR_BASH)],
)
def test_what_can_be_told_is_as_the_shell_has_it(folder, shell, text):
    found = read(folder, f"{text}\nexec {SHOW}", shell)
    assert (ours(found.environment), found.argv) == (really(folder), [SHOW])


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ("if check; then export B=1; fi", {}),
        ("export B=cpu; if check; then unset B; fi", {}),
        ("check && exec /opt/blur; export B=cpu", {}),
        ("if check; then export B=gpu C=1; else export B=cpu C=1; fi", {"C": "1"}),
        ("export B=/needed; check && B=$B:/more", {"B": "/needed"}),
        ("if check; then A=/a:$A; else A=/b:$A; fi", {}),
        ("M=cpu; check && M=gpu; [ $M = cpu ] && export B=cpu", {}),
        ("M=cpu; M=$(detect); [ $M = cpu ] && export B=cpu", {}),
        ('eval "$(settings)"; [ -z "$M" ] && export B=cpu', {}),
        ("make-nodes; [ -e /dev/gone ] || export B=cpu", {}),
        ("if ! check; then export B=1; exit 1; fi; export C=1", {"C": "1"}),
        ("until check; do sleep 1; done; export C=1", {"C": "1"}),
        ("for d in " + "$(x) " * 60 + '; do [ -d "$d" ] && break; done; export C=1', {"C": "1"}),
        ("while read -r line; do export B=$line; done </etc/x; export C=1", {"C": "1"}),
        (
            "export C=1;" + "".join(f"check && export V{n}=1;" for n in range(40)) + '[ "$V3" ] || export B=1',
            {"C": "1"},
        ),
    ],
)
def test_where_only_running_it_would_tell_what_all_ways_agree_on_counts(folder, text, counts):
    found = read(folder, f"{text}\nexec /opt/blur")
    assert (ours(found.environment), found.argv) == ({"A": "old", **counts}, ["/opt/blur"])


@pytest.mark.parametrize(
    "text",
    [
        "migrate && exec /opt/blur -x",
        "while true; do /opt/blur -x || logger failed; sleep 1; done",
        "if pgrep blur; then exit 0; fi; /opt/blur -x | tee /var/log/blur; rm /run/blur; exit $?",
        "main() { /opt/blur -x & wait; }; main",
        "check && V=-v; exec /opt/blur -x $V",
        '[ -n "$A" ] || exit 1; exec /opt/blur -x $MORE',
    ],
)
@pytest.mark.parametrize("environment", [GIVEN, None], ids=["its variables are known", "they are not"])
def test_the_program_that_it_is_there_for(folder, text, environment):
    assert read(folder, text, environment=environment).argv == ["/opt/blur", "-x"]


def test_a_script_that_chooses_by_a_device_may_choose_anew(folder):
    assert [read(folder, f"[ -e {path} ] || export B=1").misses_device for path in ("/dev/gone", "/gone")] == [1, 0]


@pytest.mark.parametrize(
    "text",
    ["f() { f; f; f; f; f; f; f; f; }; f", ". HERE/start", "(" * 9999, "while :; do B=$B$B.; done", "a && " * 9999],
    ids=["a function", "a file", "brackets", "a loop", "a chain"],
)
def test_a_script_without_end_is_given_up(folder, text):
    assert ours(read(folder, text).environment) == {"A": "old"}


def test_what_follows_a_part_without_end_still_counts(folder):
    assert ours(read(folder, "f() { f; f; f; f; f; f; f; f; }; f; export B=1").environment) == {"A": "old", "B": "1"}


NAMES = st.sampled_from("ABCD")
VALUES = st.sampled_from(["1", "old", "''", '"$A"', '"${B:-none}"', '"${C:+$C:}x"', '"$1"'])
CONDITIONS = st.one_of(
    st.sampled_from(["true", "false", "[ -d / ]", "test -f /gone", "! [ $# -eq 2 ]"]),
    st.builds('[ {} "${}" ]'.format, st.sampled_from(["-n", "-z", "! -z"]), NAMES),
    st.builds('[ "${}" = {} ]'.format, NAMES, VALUES),
)
SCRIPTS = st.recursive(
    st.builds("{}{}={}".format, st.sampled_from(["", "export "]), NAMES, VALUES) | NAMES.map("unset {}".format),
    lambda inner: st.one_of(
        st.builds("{}\n{}".format, inner, inner),
        st.builds("if {}; then {}; elif {}; then {}; fi".format, CONDITIONS, inner, CONDITIONS, inner),
        st.builds("{} && {{ {}; }} || {{ {}; }}".format, CONDITIONS, inner, inner),
        st.builds('case "${}" in 1|o*) {};; "") {};; esac'.format, NAMES, inner, inner),
        st.builds("for D in 1 2; do {}; {} && break; done".format, inner, CONDITIONS),
        st.builds("( {} )".format, inner),
    ),
    max_leaves=8,
)


@given(SCRIPTS)
def test_any_script_of_known_parts(folder, text):
    assert ours(read(folder, f"{text}\n{SHOW}", "dash").environment) == really(folder)


TOKENS = (
    "if then fi case in esac ;; for do done while ( ) { } [ ] [[ ]] ! && | ; \n << . set shift cd exec exit A=1 $A $1"
)


@given(st.lists(st.sampled_from([*TOKENS.split(" "), "${", '"', "function", "`x`"]) | st.text(max_size=3), max_size=14))
def test_no_text_is_an_error_or_leaves_a_mark_in_a_variable(folder, words):
    environment = read(folder, " ".join(words)).environment
    assert "\0" not in "".join([*environment, *environment.values()]).encode().decode()
