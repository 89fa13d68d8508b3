"""The roles in a user's play: docs/how-to/roles.md, and the habits of someone who knows Ansible."""

import json
import re
import subprocess

import pytest
import yaml

from lab import browser, hardware, images, pipelines
from lab.host import BIN, ROOT, inventory, run_ansible

pytestmark = pytest.mark.thorough

SITE, WAIT = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/how-to/roles.md").read_text(), re.DOTALL)


def role(name, **keywords):
    return {"import_role": {"name": f"gpuhost.opencl.opencl_{name}", **keywords.pop("how", {})}, **keywords}


def holds(*conditions):
    return {"assert": {"that": list(conditions)}}


def test_the_manuals_plays(boot):
    host = boot(images.SYSTEM, systemd=True)
    host.forget_apt_lists()
    hardware.unregister(host, "mesa", "rusticl", "pocl")
    hardware.fit(host, hardware.NVIDIA)
    hardware.install_runtime(host, hardware.NVIDIA, register=False)

    def play(text, *arguments, **variables):
        (host.folder / "site.yml").write_text(text)
        extra = json.dumps({"opencl_report_dir": str(host.report), **variables})
        run = run_ansible(BIN / "ansible-playbook", host.folder / "site.yml", *host.login(), "-e", extra, *arguments)
        assert run.code == 0, run.output
        return run

    dry = play(SITE, "--check")
    assert "There is no unit 'blur.service' on this host. A real run fails here, unless" in dry.text
    assert dry.lines("Would: write /etc/OpenCL/vendors/nvidia.icd")
    assert host.sh(f"ls {hardware.VENDORS}") == ""

    real = play(SITE, opencl_expect={"gpus": 2})
    assert "Changed: write /etc/OpenCL/vendors/nvidia.icd" in real.text
    assert "Draining, for expectation_unmet" in real.text
    (reported,) = browser.validated(host.report)["hosts"]
    assert [each["name"] for each in reported["facts"]["programs"]] == ["ffmpeg"]
    assert (reported["status"], len(reported["proofs"])) == ("error", 1)
    play(WAIT)


def test_a_veterans_habits(nvidia, tmp_path):
    hardware.unregister(nvidia, "nvidia")
    command = {"name": "job", "cmd": pipelines.STRICT}
    install = {"parts": ["runtime"], "vendors": "nvidia", "settings": "{{ lookup('gpuhost.opencl.settings') }}"}
    usual = {"hosts": "all", "gather_facts": False, "become": True}
    plays = [
        {
            "hosts": "a",
            "module_defaults": {"group/gpuhost.opencl.all": {"vendors": "amd"}},
            "tasks": [
                {"gpuhost.opencl.opencl_converge": install, "async": 300, "poll": 1, "register": "installed"},
                holds("installed is changed", "installed.ansible_job_id is defined"),
                {"gpuhost.opencl.opencl_facts": {}},
                holds("ansible_facts.opencl.plan.vendors == ['amd']"),
            ],
        },
        {
            "strategy": "free",
            "tasks": [
                role("verify", no_log=True, how={"tasks_from": "prove"}),
                holds("opencl_verify_result.status == ansible_facts.opencl.status == status"),
            ],
        },
        {"tasks": [role("report"), role("verify", how={"tasks_from": "verdict"})]},
    ]
    (tmp_path / "site.json").write_text(json.dumps([usual | each for each in plays]))
    variables = {
        "opencl_vendors": "NVIDIA",
        "status": "{{ 'ok' if inventory_hostname == 'a' else 'error' }}",
        "opencl_expect": {"gpus": "{{ 1 if status == 'ok' else 2 }}"},
        "opencl_commands": "{{ [] if inventory_hostname == 'a' else [command] }}",
        "command": command,
        "opencl_report_dir": str(tmp_path),
    }
    login = ["-i", inventory(tmp_path, {"a": nvidia, "b": nvidia}), "-u", "ops", "-e", json.dumps(variables)]
    run = run_ansible(BIN / "ansible-playbook", tmp_path / "site.json", *login)
    assert "Failed: expectation_unmet" in run.text, run.output
    found = [(each["name"], each["status"], len(each["proofs"])) for each in browser.validated(tmp_path)["hosts"]]
    assert (run.code, found) == (2, [("b", "error", 2), ("a", "ok", 1)])


def test_a_step_that_fails_in_a_playbook_is_a_failed_task_to_ansible_runner(nvidia, tmp_path):
    variables = {"opencl_vendors": "nvidia", "opencl_restart": "blur", "opencl_report_dir": str(tmp_path / "report")}
    (tmp_path / "env").mkdir()
    (tmp_path / "env/extravars").write_text(json.dumps(variables))
    (tmp_path / "project").mkdir()
    (tmp_path / "project/site.yml").write_text("- import_playbook: gpuhost.opencl.provision\n")
    options = ["-p", "site.yml", "--inventory", nvidia.inventory, "--cmdline", "-u ops -b", "--json"]
    run = run_ansible(BIN / "ansible-runner", "run", tmp_path, *options)
    events = [json.loads(line) for line in run.output.splitlines() if line.startswith("{")]
    failed = [each["event_data"]["task_action"] for each in events if each["event"] == "runner_on_failed"]
    assert (run.code, failed) == (2, ["gpuhost.opencl.opencl_restart", "ansible.builtin.fail"]), run.output
    summary = events[-1]["event_data"]["artifact_data"]["opencl"]
    assert (summary["failed_hosts"], summary["counts"]["error"]) == (["lab"], 1)


def test_ansible_pull(nvidia, tmp_path):
    """It runs the play for localhost, which here leads to the lab's host."""
    login = {"ansible_connection": "ssh", "ansible_user": "root", "ansible_python_interpreter": "/usr/bin/python3"}
    login |= {"ansible_ssh_common_args": f"-F {nvidia.ssh_config}", "ansible_control_path_dir": str(nvidia.folder)}
    play = {"hosts": "localhost", "gather_facts": False, "vars": login, "roles": ["gpuhost.opencl.opencl_verify"]}
    source = tmp_path / "source"
    source.mkdir()
    (source / "local.yml").write_text(yaml.safe_dump([play]))
    commit = "git init -q; git add .; git -c user.name=test -c user.email=test@localhost commit -qm test"
    subprocess.run(["sh", "-ec", commit], cwd=source, check=True)
    (tmp_path / "hosts.ini").write_text(f"[all:vars]\nansible_python_interpreter={BIN / 'python'}\n[all]\nlocalhost\n")
    where = ["-U", f"file://{source}", "-d", tmp_path / "checkout", "-i", tmp_path / "hosts.ini"]
    run = run_ansible(BIN / "ansible-pull", *where)
    assert (run.code, run.lines("Status: ")) == (0, ["ok"]), run.output
