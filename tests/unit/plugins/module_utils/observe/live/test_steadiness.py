import os
import signal
import subprocess
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.judge.rulebook import judge_workload
from ansible_collections.gpuhost.opencl.plugins.module_utils.judge.workloads import Running
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.workload import Owner, Workload
from ansible_collections.gpuhost.opencl.plugins.module_utils.observe.live import steadiness, supervisord
from ansible_collections.gpuhost.opencl.plugins.module_utils.observe.live.steadiness import Restarts
from ansible_collections.gpuhost.opencl.plugins.module_utils.subject import inspection, owners

DAY = 86400


@pytest.mark.parametrize(
    ("restarts", "go_on"),
    [
        (Restarts(2, 4, [4, 10]), True),
        (Restarts(90, 170, [170, 350, 530, 710]), True),
        (Restarts(1, 1, [1]), False),
        (Restarts(3, 1, [1, 9 * DAY, 30 * DAY]), False),
        (Restarts(5, 20, [20, 21, 22, 23, 24]), False),
        (Restarts(9, 4), True),
        (Restarts(1, 4), False),
        (Restarts(9, DAY), False),
    ],
)
def test_a_loop_is_told_from_a_mishap_and_from_a_burst_that_is_over(restarts, go_on):
    assert restarts.go_on == go_on


@given(st.text() | st.sampled_from(["[]", "[1]", "[{}]", '[{"RestartCount": null}]', '[{"RestartCount": 1e999}]']))
def test_an_engine_s_odd_answer_counts_no_restart(printed):
    assert inspection.parse(printed) == []


def test_a_pod_s_restarts_are_in_the_names_of_its_logs(tmp_path, monkeypatch):
    monkeypatch.setattr(owners, "POD_LOGS", str(tmp_path / "pods"))
    monkeypatch.setattr(owners, "CONTAINER_LOGS", str(tmp_path))
    (tmp_path / f"tracker_video_main-{'f' * 64}.log").touch()
    for log in ("main/11.log", "main/12.log", "main/12.log.20260101.gz", "sidecar/40.log"):
        (tmp_path / "pods/video_tracker_0a1b" / log).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "pods/video_tracker_0a1b" / log).touch()
    assert [owners.restarts(Owner("pod", "0a1b", "kubernetes", each * 64)) for each in "fe"] == [12, 0]


def test_what_the_real_supervisord_restarts(tmp_path):
    """Each program ends three times and then stays, behind a shell. The log is in another time zone."""
    codes = {"crashes": 1, "jobs": 0}
    (tmp_path / "run").write_text(
        "echo >>$1.runs; test $(wc -l <$1.runs) -gt 3 || exit $2; sleep 600 & echo $! >$1.new; mv $1.new $1.pid; wait"
    )
    settings = "autorestart=true\nstartsecs=0\nstopasgroup=true\n"
    programs = (f"[program:{name}]\ncommand=sh run {name} {code}\n{settings}" for name, code in codes.items())
    (tmp_path / "conf").write_text(f"[supervisord]\nnodaemon=true\nchildlogdir={tmp_path}\n{''.join(programs)}")
    argv = [sys.executable, "-m", "supervisor.supervisord", "-c", "conf"]
    with subprocess.Popen(argv, cwd=tmp_path, env={**os.environ, "TZ": "FAR-9"}) as process:
        try:
            while process.poll() is None and not all((tmp_path / f"{name}.pid").exists() for name in codes):
                time.sleep(0.05)
            pids = {name: int((tmp_path / f"{name}.pid").read_text()) for name in codes}
            deaths = dict(zip(pids, supervisord.deaths([*pids.values()] * 2, 600), strict=True))  # Each is told once.
        finally:
            process.terminate()
    assert ([0 < each < 600 for each in deaths["crashes"]], deaths["jobs"]) == ([True] * 3, [])


DIED, SPAWNED = "exited: cam (terminated by SIGKILL; not expected)", "spawned: 'cam' with pid 7"


def logged(*messages):
    return "".join(f"2026-01-01 00:00:{second:02},500 INFO {each}\n" for second, each in enumerate(messages))


@pytest.mark.parametrize(
    ("log", "deaths"),
    [
        (logged(DIED, SPAWNED, DIED, SPAWNED), [1, 3]),
        (logged(DIED, SPAWNED, DIED, SPAWNED, "stopped: cam (exit status 0)", SPAWNED), []),
        (logged(DIED, SPAWNED, DIED, "supervisord started with pid 1", SPAWNED), []),
        (logged(DIED.replace("cam", "cam2"), SPAWNED), []),
    ],
    ids=["twice", "restarted by hand since", "under an earlier supervisord", "another program"],
)
def test_supervisord_s_log(log, deaths):
    assert supervisord.parse_deaths(log, "cam") == deaths


@given(st.lists(st.sampled_from([DIED, SPAWNED]) | st.text(), max_size=70))
def test_no_log_has_more_deaths_than_it_tells_of(messages):
    assert len(supervisord.parse_deaths(logged(*messages), "cam")) <= messages.count(DIED)


def test_a_loop_under_supervisord_is_the_finding(monkeypatch):
    monkeypatch.setattr(supervisord, "deaths", lambda _pids, _within: [[4, 10, 16]])
    workload = Workload("process", "a", "idle", [os.getpid()], declared=True, declared_by="workloads")
    (finding,) = judge_workload(Running(steadiness.added(workload, ()), ["nvidia"], True, audited=True))
    assert (finding.code, "supervisorctl tail" in finding.fix) == ("workload_unstable", True)


def test_a_stopped_process():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        workload = Workload("process", "cat", "idle", [process.pid])
        assert steadiness.added(workload, ()).unstable is None
        process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, process.pid, os.WSTOPPED)
        found = steadiness.added(workload, ()).unstable
        process.kill()
    assert found == "stopped"


@pytest.mark.parametrize(
    ("owner", "state", "how", "fix"),
    [
        (Owner("unit", "a.service"), "not_running", "restarting", "sudo journalctl -e -u a.service"),
        (Owner("container", "a", "docker"), "idle", "frozen", "sudo docker unpause a"),
        (Owner("process"), "idle", "stopped", "Let it go on"),
    ],
)
def test_it_is_the_one_finding(owner, state, how, fix):
    workload = Workload(owner.kind, "a", state, declared=True, declared_by="workloads", owner=owner, unstable=how)
    (finding,) = judge_workload(Running(workload, ["nvidia"], True, audited=True))
    assert (finding.code, finding.severity, finding.fix[: len(fix)]) == ("workload_unstable", "error", fix)
