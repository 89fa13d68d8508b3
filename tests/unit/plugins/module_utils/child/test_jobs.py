import os
import signal
import subprocess
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.child import channel, jobs
from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal


def shell(script, timeout=30, **options):
    return jobs.Job(lambda _channel: os.execvp("sh", ["sh", "-c", script]), timeout, **options)


def running(pattern):
    return subprocess.run(["pgrep", "-f", pattern], capture_output=True, check=False).returncode == 0


def test_answers_survive_chatter_and_a_crash():
    def work(answer):
        os.write(1, b'{"value": "forged"}\n')
        answer.send(value=1)
        os.kill(os.getpid(), signal.SIGKILL)

    outcome = jobs.run(jobs.Job(work, 30))
    assert outcome.all("value") == [1]
    assert outcome.ending.startswith("was killed by signal 9")


def test_a_child_that_ignores_sigterm_and_spawns_a_daemon_is_ended_with_it():
    outcome = jobs.run(shell("trap '' TERM; setsid sleep 4101 & sleep 4102", timeout=0.3, grace=0.1))
    assert outcome.timed_out
    assert not running("^sleep 410[12]")


def test_a_daemon_does_not_hold_up_a_child_that_has_ended():
    outcome = jobs.run(shell("setsid sleep 4103 & exit 3"))
    assert (outcome.code, outcome.timed_out) == (3, False)
    assert not running("^sleep 4103")


def test_endless_output_is_cut_to_its_end():
    outcome = jobs.run(shell("yes", timeout=0.5))
    assert outcome.timed_out
    assert len(outcome.output) == jobs.OUTPUT_TAIL


def test_a_child_that_kills_its_keeper_is_reported_as_lost():
    assert jobs.run(shell("kill -9 $PPID; exec sleep 4104")).ending == "was lost"


def test_the_scratch_folder_goes_with_the_child():
    outcome = jobs.run(
        jobs.Job(lambda answer: answer.send(path=answer.scratch, there=os.path.isdir(answer.scratch)), 30)
    )
    assert outcome.get("there")
    assert not os.path.exists(outcome.get("path"))


def test_jobs_run_side_by_side_and_keep_their_order(tmp_path):
    waits = shell(f"until test -e '{tmp_path}/go'; do sleep 0.01; done; echo first")
    outcomes = jobs.run_all([waits, shell(f"touch '{tmp_path}/go'; echo second")])
    assert [outcome.output for outcome in outcomes] == ["first\n", "second\n"]


def test_a_refusal_in_the_child_reaches_the_caller():
    def work(_channel):
        raise Refusal("no")

    with pytest.raises(Refusal, match="no"):
        jobs.run(jobs.Job(work, 30)).raise_refusal()


@given(st.binary())
def test_garbage_on_the_channel_costs_no_message(garbage):
    assert {"a": 1} in channel.decode(garbage + b'\n{"a": 1}\n' + garbage)


def test_a_batch_starts_at_once_and_the_callers_own_work_is_not_held_against_it(tmp_path):
    def work(channel):
        (tmp_path / "started").touch()
        channel.send(answer="more than a pipe holds" * 10000)

    batch = jobs.Batch([jobs.Job(work, 1)])
    time.sleep(1.2)
    assert (tmp_path / "started").exists()
    batch.add([jobs.Job(lambda channel: channel.send(answer="later"), 30)])
    assert [(each.timed_out, each.get("answer")[:5]) for each in batch.outcomes()] == [
        (False, "more "),
        (False, "later"),
    ]


def test_with_room_for_one_process_a_batch_waits_for_the_caller():
    with jobs.one_at_a_time():
        batch = jobs.Batch([jobs.Job(lambda channel: channel.send(at=time.monotonic()), 30)])
        time.sleep(0.1)
        asked = time.monotonic()
        assert batch.outcomes()[0].get("at") > asked
