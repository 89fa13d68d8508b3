import os
import signal
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.judge.rulebook import judge_workload
from ansible_collections.gpuhost.opencl.plugins.module_utils.judge.workloads import Running
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.workload import Owner, Workload
from ansible_collections.gpuhost.opencl.plugins.module_utils.observe.live import steadiness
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
