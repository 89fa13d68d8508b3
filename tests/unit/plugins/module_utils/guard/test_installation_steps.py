"""The steps from the guard that a host has to the one that is wanted."""

import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.change import guard_files
from ansible_collections.gpuhost.opencl.plugins.module_utils.change.guard_files import (
    PROGRAM,
    TIMER,
    TIMER_SERVICE,
    GuardState,
    drop_in,
    plan_guard,
)
from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.module_utils.guard import install, policy
from ansible_collections.gpuhost.opencl.plugins.module_utils.guard.install import check_guardable
from ansible_collections.gpuhost.opencl.plugins.module_utils.subject.service import Service
from ansible_collections.gpuhost.opencl.plugins.module_utils.system import systemd

A, B = drop_in("a.service"), drop_in("b.service")
FILES = {A: b"a", B: b"b", TIMER: b"timer", TIMER_SERVICE: b'--metrics "/m/guard.prom"', PROGRAM: b"program"}
RUNNING = GuardState(FILES, has_metrics=True, timer_is_active=True, loaded=["a.service", "b.service"])


def said(state, wanted, reload=True):
    return [step.summary().partition(",")[0] for step in plan_guard(state, wanted, reload)]


def test_the_program_is_written_first_and_removed_last():
    assert said(GuardState(), FILES)[0] == f"write {PROGRAM}"
    assert said(RUNNING, FILES) == []
    removal = said(RUNNING, {})
    assert removal[0] == "stop gpuhost-opencl-guard.timer"
    assert removal[-3:] == ["reload systemd", "remove /m/guard.prom", f"remove {PROGRAM}"]


def test_a_new_program_or_waiver_needs_no_reload():
    assert said(RUNNING, {**FILES, PROGRAM: b"newer", policy.PATH: b"{}"}) == [
        f"write {PROGRAM}",
        f"write {policy.PATH}",
    ]


def test_the_program_stays_while_systemd_remembers_a_drop_in_that_is_gone():
    state = GuardState({PROGRAM: b"program"}, loaded=["a.service"])
    with pytest.raises(Refusal, match=r"from a\.service needs a daemon-reload"):
        said(state, {}, reload=False)
    assert said(state, {}) == ["reload systemd", f"remove {PROGRAM}"]


def test_a_template_stands_for_its_instances():
    files = {drop_in("cam@.service"): b"c", PROGRAM: b"program"}
    assert said(GuardState(files, loaded=["cam@1.service"], loaded_without=["ssh.service"]), files) == []
    assert said(GuardState(files, loaded_without=["cam@1.service"]), files) == ["reload systemd"]


def test_what_goes_is_named_and_a_run_that_only_adds_takes_nothing():
    stored = {**FILES, policy.PATH: policy.Policy(waivers=[policy.waiver({"code": "a", "reason": "r"})]).content()}
    guard = {"waivers": [{"code": "b", "reason": "r"}]}
    assert guard_files.losses(
        GuardState(stored), install.wanted_files(install.Guard(**guard, exclusive=True), stored)
    ) == [
        "the guard of a.service",
        "the guard of b.service",
        "the timer and its metrics",
    ]
    added = install.wanted_files(install.Guard(**guard), stored)
    assert guard_files.losses(GuardState(stored), added) == []
    assert {each.code for each in policy.parse(added[policy.PATH]).waivers} == {"a", "b"}


@pytest.mark.parametrize(
    ("barrier", "way_out"),
    [
        ("RootDirectory=/srv", "RootDirectory="),
        ("RootImage=/a.raw", "RootImage="),
        ("PermissionsStartOnly=True", "PermissionsStartOnly=no"),
        ("InaccessiblePaths=/home -/usr/local/", "InaccessiblePaths=\nInaccessiblePaths=/usr/loc"),
        ("NoExecPaths=/\nExecPaths=/usr/bin", "ExecPaths=/usr/local/bin/opencl-guard"),
        ("TemporaryFileSystem=/usr:ro", "BindReadOnlyPaths=/usr"),
    ],
)
def test_a_service_in_which_the_guard_could_not_be_right_is_refused(barrier, way_out):
    check_guardable(Service("a.service", systemd.parse_service_settings(f"[Service]\n{barrier}\n{way_out}")))
    with pytest.raises(Refusal, match=r"a\.service has"):
        check_guardable(Service("a.service", systemd.parse_service_settings(f"[Service]\n{barrier}")))


def test_a_later_run_leaves_the_settings_of_other_units_alone():
    def run(present, **options):
        return install.wanted_files(install.Guard(**options), present, lacking=lambda _problem: None)

    first = run({}, units=["a", "cam@"], mode="warn", wait=200, expect={"gpus": 2})
    second = run(first, units=["b"])
    stored = policy.parse(second[policy.PATH])
    assert [stored.of(f"{name}.service").mode for name in ("a", "cam@7", "b")] == ["warn", "warn", "enforce"]
    assert [stored.need(f"{name}.service", True).gpus for name in ("a", "b")] == [2, 0]
    assert second[drop_in("cam@.service")].endswith(b"--unit cam@%i.service\nTimeoutStartSec=230\n")
    assert b"Timeout" not in second[B]
    assert run(second, units=["b"]) == second


def test_a_play_takes_back_its_own_waivers_and_workloads_and_no_others():
    def run(present, units, *names):
        waivers = [{"code": name, "reason": "r"} for name in names]
        guard = install.Guard(units=units, waivers=waivers, workloads=list(names))
        return install.wanted_files(guard, present, lacking=lambda _problem: None)

    def kept(files):
        stored = policy.parse(files[policy.PATH])
        assert [each.name for each in stored.workloads] == [f"{each.code}.service" for each in stored.waivers]
        return [each.code for each in stored.waivers]

    both = run(run({}, ["a"], "misspelt", "shared"), ["b"], "own", "shared")
    assert run(run(both, ["a"], "misspelt", "shared"), ["b"], "own", "shared") == both
    assert kept(run(both, ["a"], "right")) == ["right", "own", "shared"]
    assert kept(run(both, ["b", "c"])) == ["misspelt", "shared"]
    assert kept(run(both, [])) == ["misspelt", "shared", "own"]
