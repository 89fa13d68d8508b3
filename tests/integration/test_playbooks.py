"""The run around the modules: variables, tags, the output and the verdict."""

import json
import os
import pty
import re
import subprocess

import pytest

from lab import browser, hardware, pipelines
from lab.hardware import NVIDIA, VENDORS
from lab.host import BIN, ROOT, free_port, inventory, run_ansible
from lab.redhat import on_both_back_ends

BRIEF = {"ANSIBLE_STDOUT_CALLBACK": "gpuhost.opencl.brief", "COLUMNS": "80"}


def site(host, *plays, arguments=(), env=None, **variables):
    """A playbook of the user's own."""
    path = host.folder / "site.json"
    path.write_text(
        json.dumps(
            [play if "import_playbook" in play else {"hosts": "all", "gather_facts": False, **play} for play in plays]
        )
    )
    extra = json.dumps({"opencl_report_dir": str(host.report), **variables})
    return run_ansible(BIN / "ansible-playbook", path, *host.login(), "-e", extra, *arguments, env=env)


def on_a_terminal(*argv):
    near, far = pty.openpty()
    with subprocess.Popen(argv, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=far, stderr=far) as process:
        os.close(far)
        output = b""
        while True:
            try:
                output += os.read(near, 4096)
            except OSError:
                os.close(near)
                return process.wait(), output.decode()


@pytest.mark.parametrize(
    ("command", "own", "message"),
    [
        ("audit -e opencl_hosts=transcodrs", {}, "matches no host, so nothing was checked. Did you mean transcoders?"),
        ("audit -e opencl_hosts=transcoders --limit first", {}, "--limit leaves no host"),
        ("audit --tags purge", {}, "The tags leave nothing to do"),
        ("audit -e opencl_baseline=/etc/passwd", {}, "The baseline /etc/passwd is not a whole report.json"),
        ("provision -e opencl_report_dir=/proc/report", {}, "The report cannot be written to /proc/report"),
        ("provision", {"opencl_verify_waivers": [{"code": "pocl", "reason": "x"}]}, "The code in entry 1 of"),
        ("prove", {"opencl_command": []}, "Did you mean opencl_commands?"),
        ("prove", {"opencl_commands": "{{ ['s3cret', nowhere] }}"}, "in opencl_commands fails: 'nowhere' is undefined"),
    ],
)
def test_bad_input_stops_the_run_before_any_host_is_touched(tmp_path, command, own, message):
    """`own` are the variables of the host in the last batch."""
    hosts = inventory(tmp_path, {}, {"first": free_port(), "last": free_port()})
    hosts.write_text(f"{hosts.read_text()}[transcoders]\nlast\n")
    (tmp_path / "host_vars").mkdir()
    (tmp_path / "host_vars/last.json").write_text(json.dumps(own))
    (tmp_path / "report.json").write_text("earlier")
    playbook, *arguments = command.split()
    usual = f"opencl_vendors=mesa opencl_report_dir={tmp_path} opencl_serial=1"
    run = run_ansible(ROOT / "run", playbook, "-i", hosts, "-e", usual, *arguments, "-vvv")
    assert run.code != 0
    assert message in run.text
    assert not re.search("ESTABLISH SSH|Report: |s3cret", run.output)
    assert (tmp_path / "report.json").read_text() == "earlier"


@on_both_back_ends
@pytest.mark.thorough
def test_each_tag_does_its_part_and_the_simulation_has_the_plan_of_the_run(nvidia):
    nvidia.remove_runtimes("mesa")
    nvidia.sh(f"cd {VENDORS}; rm nvidia.icd; echo libpocl.so.2 >pocl.icd")
    plan = {"opencl_vendors": "nvidia", "opencl_verify": "y", "opencl_users": None, "opencl_commands": None}

    verify = nvidia.play("provision", "--tags", "verify", **plan)
    assert (verify.code, verify.changed) == (2, 0), verify.output
    assert "FAILED proof of the built-in workload" in verify.summary
    assert verify.summary.count(f"/dev/stdin {VENDORS}/nvidia.icd") == 1, verify.output
    assert verify.output.count("Fix: echo libnvidia-opencl.so.1") == 1, "nor is it printed outside the summary"

    both = {**plan, "opencl_runtime_vendors": "nvidia,pocl"}
    dry, real = (nvidia.play("provision", "--skip-tags", "verify", *flags, **both) for flags in (["--check"], []))
    assert (dry.code, real.code) == (0, 0), real.output
    assert real.lines("Done: ") == dry.lines("Would: ") != []
    assert "Proof" not in real.summary

    runtime = nvidia.play("provision", "--tags", "loader,runtime", **plan)
    assert (runtime.code, runtime.changed) == (2, 0), runtime.output
    assert "ERROR unplanned_runtime" in runtime.summary
    purge = nvidia.play("provision", "--tags", "purge", **plan)
    assert purge.code == 0, purge.output
    assert not [name for name in nvidia.installed() if "pocl" in name]


def test_prove_changes_nothing_and_a_later_audit_leaves_its_failure_in_the_metrics(nvidia):
    nvidia.sh(f"echo libpocl.so.2 >{VENDORS}/pocl.icd")
    variables = {
        "opencl_commands": [{"name": "loose", "cmd": pipelines.FIRST_DEVICE}],
        "opencl_waivers": [{"code": "unplanned_runtime", "reason": "a trial", "expires": "2999-01-01"}],
        "opencl_programs": "ffmpeg",
        "opencl_baseline": str(nvidia.report),
    }
    packages = nvidia.installed()
    run = nvidia.play("prove", env=BRIEF, **variables)
    assert run.code == 2
    assert f"Proved bound on {NVIDIA.name}: the built-in workload" in run.text
    assert "ERROR proof_falls_back: loose: " in run.text
    assert "There is no baseline yet" in run.text
    assert nvidia.installed() == packages
    assert browser.validated(nvidia.report)["hosts"][0]["facts"]["programs"][0]["name"] == "ffmpeg"

    hardware.unregister(nvidia, "pocl")
    run = nvidia.play("audit", opencl_fail_on="drift", **variables)
    assert run.code == 2
    assert "Status: ok" in run.summary
    assert "INFO waiver_unused" in run.summary
    assert "Failed: runtime_removed" in run.text
    assert 'opencl_host_status{host="lab",status="error"} 1' in (nvidia.report / "report.prom").read_text()


def test_on_a_terminal_the_output_is_short_and_what_is_not_ours_still_shows(nvidia):
    healthy = nvidia.play("audit", env=BRIEF)
    assert (healthy.code, len(healthy.output.splitlines())) in [(0, 3), (0, 4)], healthy.output

    hardware.unregister(nvidia, "nvidia")
    code, output = on_a_terminal(ROOT / "run", "audit", *nvidia.login(), "-e", "opencl_report_dir=")
    assert code == 2
    assert "Auditing: 0 done, 1 running" in output
    assert f"GPU: {NVIDIA.name}, not working" in output
    assert "\x1b[0;31mERROR icd_missing" in output
    assert not re.search("TASK|PLAY|fatal|Origin", output)

    stopped = nvidia.play("provision", "--tags=restart", env=BRIEF, opencl_vendors="nvidia", opencl_restart="blur")
    assert (stopped.code, "systemd" in stopped.text, "fatal" in stopped.text) == (2, True, False), stopped.output

    refused = nvidia.play("audit", env=BRIEF, opencl_expected={"gpus": 1})
    assert refused.text.startswith("ERROR for lab: There is no variable opencl_expected.")
    assert "PLAY" not in refused.output

    tasks = [{"debug": {"msg": "a message"}}, {"name": "Mine", "command": "false"}]
    run = site(nvidia, {"roles": ["gpuhost.opencl.opencl_loader"], "tasks": tasks}, env=BRIEF, opencl_loader_x=1)
    assert run.code == 2
    for shown in ("[WARNING]: gpuhost.opencl ignores opencl_loader_x", "a message", "TASK [Mine]", "failed=1"):
        assert shown in run.output


def test_in_a_playbook_of_the_users_own(nvidia):
    audit = {"include_role": {"name": "gpuhost.opencl.opencl_verify", "tasks_from": "audit"}}
    facts = {"assert": {"that": "ansible_facts.opencl.status == 'ok' and opencl_verify_points == []"}}
    second = {"vars": {"opencl_vendors": "amd"}, "roles": ["gpuhost.opencl.opencl_report"]}
    run = site(nvidia, {"import_playbook": "gpuhost.opencl.audit"}, {"tasks": [audit, facts]}, second)
    assert run.code == 0, run.output
    (host,) = browser.validated(nvidia.report)["hosts"]
    assert (host["status"], host["facts"]["plan"]["vendors"]) == ("error", ["amd"])

    web = {"tasks": [{"debug": {"msg": "the web servers"}, "tags": "web"}]}
    run = site(nvidia, {"import_playbook": "gpuhost.opencl.provision"}, web, arguments=["--tags", "web"])
    assert (run.code, run.summary) == (0, ""), run.output
    assert "the web servers" in run.output

    nvidia.write("/opt/shims/python3", "#!/bin/sh\necho 'pyenv: python3: command not found' >&2; exit 127", mode="755")
    run = nvidia.play("audit", ansible_python_interpreter="/opt/shims/python3")
    (stopped,) = run.lines("Stopped: ")
    assert run.code == 2
    assert re.search(
        '/opt/shims/python3, .* "pyenv: python3: command not found". Set ansible_python_interpreter', stopped
    )
