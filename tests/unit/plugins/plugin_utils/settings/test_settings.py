"""Variables as people type them give the result of clean ones, or a refusal that names them."""

import datetime

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.binding import options
from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.module_utils.model import codec
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.waiver import Waiver
from ansible_collections.gpuhost.opencl.plugins.module_utils.parsers import change
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.settings import declared, host
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.settings.variables import Variables
from lab.host import ROOT

ROLE_DEFAULTS = {
    name: value
    for path in ROOT.glob("roles/*/defaults/main.yml")
    for name, value in yaml.safe_load(path.read_text()).items()
}
SECTIONS = ("converge", "verify", "commands", "policy", "restart", "benchmark", "guard", "report")


def settings(text="", **variables):
    """`text` is YAML, as in group_vars."""
    return host.Settings(Variables({**ROLE_DEFAULTS, **(yaml.safe_load(text) or {}), **variables}))


def everything(text="", **variables):
    found = settings(text, **variables)
    return codec.dump({name: getattr(found, name)() for name in SECTIONS})


def test_the_roles_defaults_are_those_of_the_settings():
    bare = host.Settings(Variables({}))
    assert everything() == codec.dump({name: getattr(bare, name)() for name in SECTIONS})
    assert declared.KNOWN - declared.SHARED - set(ROLE_DEFAULTS) == {"opencl_proxy", "opencl_lock_timeout"}
    assert codec.dump(change.read(settings().converge())) == codec.dump(change.read({}))


@pytest.mark.parametrize("name", [name for name, value in ROLE_DEFAULTS.items() if "{{" in str(value)])
def test_a_default_that_is_a_template_follows_one_shared_variable(name):
    assert declared.VARIABLES[name].follows in declared.SHARED


@pytest.mark.parametrize("none", [False, "false", "No", []])
def test_false_names_no_unit(none):
    assert settings(opencl_restart=none).restart()["units"] == []


@pytest.mark.parametrize(
    "typed", ["containerd, container=web", "containerd Container: web", ["containerd", {"container": "/web"}]]
)
def test_a_container_is_named_for_a_restart_as_it_is_declared(typed):
    named = settings(opencl_restart=typed, opencl_guard_units=typed)
    assert named.restart()["units"] == named.guard()["units"] == ["containerd", "container=web"]


@pytest.mark.parametrize("typed", ["container: detector", "Container:detector", ["container : detector"]])
def test_a_workload_in_quotes_is_the_one_that_was_meant(typed):
    assert everything(opencl_workloads=typed) == everything("opencl_workloads: [container: detector]")


@pytest.mark.parametrize("empty", [None, "", " \r\n"])
def test_an_empty_variable_is_one_that_is_not_set(empty):
    assert everything(**dict.fromkeys(declared.KNOWN - {"opencl_report_dir"}, empty)) == everything()
    assert everything(opencl_expect={"model": empty, "gpus": empty}) == everything()


def test_only_an_empty_string_switches_the_report_off():
    assert [settings(opencl_report_dir=value).report()["dir"] for value in (None, "")] == ["opencl-report", ""]


@given(
    st.sampled_from(["y", "Yes", " true\r\n", "ON", "1", "t", 1, True]), st.sampled_from(["n", "NO ", "0", 0, False])
)
def test_the_audit_and_the_purge_agree_on_what_is_true(yes, no):
    for value, meaning in ((yes, True), (no, False)):
        found = settings(opencl_verify=value)
        assert (found.verify()["enabled"], found.converge()["opencl_purge_require_device"]) == (meaning, meaning)


@given(st.sampled_from([535, "535", " 535\r\n"]), st.sampled_from([str.upper, str.title, " {} ".format]))
def test_letter_case_spaces_and_a_string_for_a_list_change_nothing(branch, spell):
    clean = """
        opencl_vendors: [nvidia, pocl]
        opencl_users: [a, b]
        opencl_programs: [ffmpeg, /opt/my app]
        opencl_fail_on: [error, warning]
        opencl_require: [logs_device]
        opencl_runtime_nvidia_branch: "535"
        opencl_runtime_nvidia_module: open
        opencl_guard_state: absent
        opencl_expect: {gpus: 2}
        opencl_waivers: [{code: cpu_first, reason: x}]
        opencl_commands: [{name: job, cmd: work, profile: true}]
    """
    typed = {
        "opencl_vendors": spell("nvidia, pocl"),
        "opencl_users": "a b",
        "opencl_programs": "ffmpeg, /opt/my app",
        "opencl_fail_on": spell("error,warning"),
        "opencl_require": spell("logs-device"),
        "opencl_runtime_nvidia_branch": branch,
        "opencl_runtime_nvidia_module": spell("open"),
        "opencl_guard_state": spell("absent"),
        "opencl_expect": '{"gpus": " 2"}',
        "opencl_waivers": {spell("code"): spell("cpu_first"), "reason": "x"},
        "opencl_commands": '[{"name": "job", "cmd": "work", "profile": "y", "user": null}]',
    }
    assert everything(**typed) == everything(clean)


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("opencl_command", "opencl_commands"),
        ("opencl_expected", "opencl_expect"),
        ("opencl_expectations", "opencl_expect"),
        ("opencl_expects", "opencl_expect"),
        ("opencl_verify_comands", "opencl_verify_commands"),
        ("opencl_report_baselin", "opencl_report_baseline"),
        ("opencl_guard_unit", "opencl_guard_units"),
        ("opencl_runtime_nvidia_brnach", "opencl_runtime_nvidia_branch"),
        ("opencl_verfiy", "opencl_verify"),
        ("OPENCL_VENDORS", "opencl_vendors"),
        ("opnecl_waivers", "opencl_waivers"),
    ],
)
def test_a_misspelt_name_is_refused_unless_the_right_one_is_set_too(name, meant):
    with pytest.raises(Refusal, match=f"no variable {name}. Did you mean {meant}"):
        settings(**{name: "x"})
    assert list(settings(**{name: "x", meant: "y"}).warnings()) == []


@given(st.sampled_from(sorted(declared.KNOWN)), st.integers(7, 40))
def test_any_name_with_a_letter_lost_is_noticed(name, position):
    slip = name[:position] + name[position + 1 :]
    if slip not in declared.KNOWN:
        with pytest.raises(Refusal, match="Did you mean"):
            settings(**{slip: "x"})


@pytest.mark.parametrize(
    ("name", "value", "warning"),
    [
        ("opencl_runtime_result", {"changed": False, "rc": 0}, None),
        ("opencl_reports", {"changed": False}, None),
        ("opencl_version", "3.0", None),
        ("opencl_benchmark_results", [], "gpuhost.opencl ignores opencl_benchmark_results."),
        ("opencl_runtime_notes", "x", "gpuhost.opencl ignores opencl_runtime_notes."),
        ("opencl_nvidia_branch", 535, "Did you mean opencl_runtime_nvidia_branch?"),
    ],
)
def test_a_variable_of_the_users_own_gets_at_most_a_warning(name, value, warning):
    assert [warning in each for each in settings(**{name: value}).warnings()] == ([True] if warning else [])


@pytest.mark.parametrize(
    "text",
    [
        "opencl_expect: {min_driver_version: 22.10}",
        "opencl_expect: {min_driver_version: 550.120}",
        "opencl_runtime_nvidia_version: 550.120",
        "opencl_runtime_amd_version: 7.10",
        "opencl_runtime_nvidia_cuda: 13.10",
        "opencl_waivers: [{code: pcie_degraded, subject: 0000:41:00.0, reason: x}]",
    ],
)
def test_a_number_that_may_have_lost_a_zero_is_refused(text):
    with pytest.raises(Refusal, match=r"opencl_.*Quote it"):
        everything(text)


def test_a_whole_number_in_env_needs_no_quotes():
    everything("opencl_commands: [{name: a, cmd: b, env: {PORT: 18080, THREADS: 16, SIZE: 256, MODE: 2}}]")
    assert options.variables({"env": {"PORT": 18080, "THREADS": 16}}) == {"PORT": "18080", "THREADS": "16"}


def test_a_number_that_cannot_have_lost_one_is_taken():
    found = settings(
        "opencl_expect: {min_driver_version: 570.86, min_opencl_version: 3.0}\nopencl_runtime_nvidia_cuda: 12.2"
    )
    expected = found["opencl_verify_expect"]
    assert (expected["min_driver_version"], expected["min_opencl_version"]) == ("570.86", "3.0")
    assert found["opencl_runtime_nvidia_cuda"] == "12.2"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("opencl_restart: true", "opencl_restart must be a list of names"),
        *((f"opencl_commands: [{{name: a, cmd: b, env: {{X: {x}}}}}]", "quote it") for x in ("0755", "off", "1.10")),
        ("opencl_commands: [{name: a, cmd: b, env: {umask: 022}}]", "quote it"),
        ("opencl_commands: [{name: a, argv: [b, --gpu, off]}]", "Word 3 of argv was read as true or false"),
        ("opencl_verify: maybe", "opencl_verify must be true or false"),
        ("opencl_vendors: nvida", "In opencl_vendors: Unknown vendor 'nvida' (did you mean nvidia?)"),
        ("opencl_verify_timeout: 0", "opencl_verify_timeout must be more than 0"),
        ("opencl_fail_on: warnings", "opencl_fail_on must be error, warning or drift"),
        ("opencl_fail_on: drift", "Set opencl_baseline"),
        ("opencl_require: strict", "opencl_require must be logs_device or strict_selection"),
        ("opencl_expect: {gpu: 1}", "Did you mean gpus?"),
        ("opencl_expect: {gpus: two}", "gpus in opencl_expect must be a whole number"),
        ("opencl_expect: [1]", "opencl_expect must be a mapping"),
        ("opencl_verify_waivers: [{code: icd_mising, reason: x}]", "Did you mean icd_missing?"),
        ("opencl_waivers: [{code: icd_missing}]", "entry 1 of opencl_waivers needs a reason"),
        ("opencl_waivers: [icd_missing]", "entry 1 of opencl_waivers must be a mapping"),
        ("opencl_waivers: [{code: cpu_first, reason: x, expires: 01/02/2027}]", "a date with its year first"),
        ("opencl_commands: [{cmd: work}]", "missing required arguments: name"),
        ("opencl_commands: [{name: job, cmd: ''}]", "opencl_commands, job: It has no command"),
        ("opencl_commands: [{name: job, cmd: work, timout: 1}]", "Did you mean timeout?"),
        ("opencl_runtime_nvidia_version: '535'", "opencl_runtime_nvidia_version must be a version"),
        ('opencl_runtime_nvidia_module_options: "a=1\\ninstall x"', "opencl_runtime_nvidia_module_options must be"),
        ("opencl_runtime_packages: {mesa: bash-}", "in opencl_runtime_packages is not a package name"),
        ("opencl_runtime_repositories: {nvidia: {uri: x}}", "Did you mean url?"),
        ("opencl_benchmark_sizes: huge", "opencl_benchmark_"),
    ],
)
def test_a_bad_value_is_refused_by_name(text, message):
    with pytest.raises(Refusal) as refusal:
        everything(text)
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    "text",
    [
        "opencl_commands: [work --key s3cret]",
        "opencl_commands: [{name: a, cmd: work, 'work --key s3cret': }]",
        "opencl_commands: [{name: a, cmd: work, timeout: s3cret}]",
        "opencl_commands: [{name: a, argv: work --key s3cret}]",
        "opencl_commands: [{name: a, cmd: work, env: s3cret}]",
        "opencl_runtime_repositories: http://me:s3cret@mirror",
        "opencl_runtime_repositories: {nvidia: 'http://me:s3cret@mirror'}",
        "opencl_runtime_repositories: {nvidia: {url: 'http://me:s3cret@mirror/a b'}}",
        "opencl_proxy: ['http://me:s3cret@proxy']",
    ],
)
def test_a_refusal_does_not_quote_what_may_hold_a_secret(text):
    with pytest.raises(Refusal) as refusal:
        everything(text)
    assert "s3cret" not in str(refusal.value)


@given(
    st.sampled_from(sorted(declared.KNOWN)),
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
        lambda inner: (
            st.lists(inner) | st.dictionaries(st.sampled_from(["name", "cmd", "code", "gpus", "nvidia", "x"]), inner)
        ),
        max_leaves=4,
    ),
)
def test_any_value_is_read_or_refused(name, value):
    try:
        assert everything(**{name: value})
    except Refusal as refusal:
        assert "opencl_" in str(refusal)  # noqa: PT017


@pytest.mark.parametrize(
    "day", [datetime.date(2027, 3, 1), datetime.datetime(2027, 3, 1, 9), "2027-3-1", " 2027/03/01 "]
)
def test_a_date_as_yaml_or_a_person_writes_it(day):
    found = settings(opencl_waivers=[{"code": "cpu_first", "reason": "x", "expires": day}])
    assert found["opencl_verify_waivers"] == [Waiver("cpu_first", "x", "*", "2027-03-01")]


def test_what_is_installed_is_kept_and_verified():
    found = settings(opencl_vendors="mesa", opencl_runtime_vendors="mesa,pocl")
    assert [role()["vendors"] for role in (found.runtime, found.purge, found.verify)] == [["mesa", "pocl"]] * 3
    assert settings().verify()["vendors"] == ["auto"]
    with pytest.raises(Refusal, match="pocl is to be installed, and opencl_purge_vendors"):
        settings(opencl_vendors="mesa,pocl", opencl_purge_vendors="mesa").provision()


def test_the_module_reads_back_what_the_controller_sends():
    found = settings(
        opencl_vendors="auto",
        opencl_users="a",
        opencl_runtime_nvidia_version="550.120",
        opencl_runtime_repositories={"NVIDIA": {"URL": "http://m", "fingerprint": "0xab cd", "suite": None}},
    )
    assert found["opencl_runtime_repositories"] == {"nvidia": {"url": "http://m", "fingerprint": "ABCD"}}
    sent = codec.dump(found.converge())
    assert {f"opencl_{name}": value for name, value in codec.dump(change.read(sent)).items()} == sent
