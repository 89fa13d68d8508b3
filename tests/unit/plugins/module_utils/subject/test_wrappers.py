"""What a service's wrappers make of its account and its variables. Real programs say what is right."""

import math
import shlex
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.subject import unit_files, wrappers
from ansible_collections.gpuhost.opencl.plugins.module_utils.subject.service import Service
from ansible_collections.gpuhost.opencl.plugins.module_utils.subject.shell.text import UNKNOWN
from ansible_collections.gpuhost.opencl.plugins.module_utils.system import systemd

GIVEN = {"PATH": "/usr/bin:/bin", "A": "old", "OPTS": "B=1 C=2"}
SHOW = "/usr/bin/printenv"


def launch(command, name="cam@3.service"):
    return wrappers.of(Service(name, [("ExecStart", command)]), GIVEN)


def ours(environment):
    return {name: value for name, value in environment.items() if name in "ABCD"}


@pytest.mark.parametrize(
    "text",
    [
        f"env B=1 'C=a b' {SHOW}",
        f"env -u A --unset=OPTS -- B=1 {SHOW}",
        f"env -i B=1 nice -n 5 timeout -k 1 5 env C=2 {SHOW}",
        f"env -S 'B=1 C=2' {SHOW}",
        f"B=1; export C=$B/x:${{A}}; D=2 exec {SHOW} 2>&1",
        f"export B=\"${{D:-none}}\" C='$A'${{A:+:$A}}; unset A; {SHOW}",
        f"set -ea\nB=1 # C=2\nset +a\nD=3\ncd / && exec \\\n  {SHOW}",
        f"if false; then export B=1; fi; f() {{ export C=1; }}; [ -n '' ] && export D=1; {SHOW}",
        f"case $A in new) export B=1;; esac\nfor x in; do export C=1; done\nA=new\nexec env $OPTS {SHOW}",
        f"true || export B=1; (export C=1); echo export D=1 >/dev/null; sh -ec 'A=new {SHOW}'",
        f"(cd /; export C=1; true); {SHOW}",
    ],
)
def test_the_variables_are_those_that_the_real_programs_leave(text, tmp_path):
    script = tmp_path / "start"
    script.write_text(f"#!/bin/sh\n{text}\n")
    script.chmod(0o755)
    printed = subprocess.run([script], env=GIVEN, capture_output=True, text=True, check=True).stdout
    found = launch(str(script))
    assert (ours(found.environment), found.argv) == (ours(dict(x.split("=", 1) for x in printed.splitlines())), [SHOW])


def test_systemd_fills_in_the_command():
    found = launch("-@/usr/bin/env own-name $OPTS A=${A}-%i-%p D=%H /opt/blur $$x")
    assert (ours(found.environment), found.argv) == ({"A": "old-3-cam", "B": "1", "C": "2"}, ["/opt/blur", "$x"])
    assert ours(launch("/bin/sh -c 'export A=$$(date) B=`date`; /opt/blur'").environment) == {"A": "old"}


@pytest.mark.parametrize(
    ("command", "own_groups", "keeps_variables"),
    [
        ("runuser -u nobody -- /opt/blur -u x", False, True),
        ("runuser -l nobody -c /opt/blur", False, False),
        ("su -s /bin/sh -c 'exec /opt/blur' nobody", False, True),
        ("sudo -Hu nobody /opt/blur", False, False),
        ("sudo -E --user=nobody /opt/blur", False, True),
        ("setpriv --reuid=nobody --regid 65534 --clear-groups /opt/blur", True, True),
        ("setpriv --reuid 65534 --regid 65534 --init-groups /opt/blur", False, True),
        ("gosu nobody:65534 /opt/blur", True, True),
        ("chpst -u nobody /opt/blur", True, True),
        ("start-stop-daemon --start --chuid nobody --exec /opt/blur -- -c x", False, True),
    ],
)
def test_a_change_of_account(command, own_groups, keeps_variables):
    found = launch(command)
    assert (found.account.name, found.argv[0]) == ("nobody", "/opt/blur")
    assert (found.sets_own_groups, "A" in found.environment) == (own_groups, keeps_variables)


WORDS = [*wrappers._WRAPPERS, "nice", "-c", "-u", "--", "-", "nobody", "9" * 30, "A=1", "$A", "${", "'", "%", ";", "\\"]


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=5), max_size=8), st.booleans())
def test_no_command_is_an_error(words, quoted):
    found = launch(shlex.join(words) if quoted else " ".join(words))
    assert not any(UNKNOWN in name + value for name, value in found.environment.items())


def test_drop_ins_count_in_systemds_order(tmp_path, monkeypatch):
    texts = {
        "lib/my-cam@.service": "ExecStart=/a\nTimeoutSec=5",
        "lib/my-cam@.service.d/1.conf": "ExecStart=\nExecStart=/hidden",
        "etc/my-cam@.service.d/1.conf": "User=first",
        "etc/my-.service.d/2.conf": "User=second",
        "etc/my-cam@1.service.d/3.conf": "TimeoutStartSec=1min 30.5s",
    }
    for path, text in texts.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(f"[Service]\n{text}\n")
    monkeypatch.setattr(systemd, "UNIT_PATH", [tmp_path / "etc", tmp_path / "lib"])
    service = unit_files.read("my-cam@1.service")
    assert (service.values("ExecStart"), service.values("User")) == (["/a"], ["first", "second"])
    assert unit_files.start_timeout(service) == 90.5
    assert unit_files.start_timeout(unit_files.read(service.name, without=["3.conf"])) == 5
    assert list(map(unit_files.parse_seconds, ("0", "infinity", "soon", "500ms"))) == [math.inf, math.inf, None, 0.5]
