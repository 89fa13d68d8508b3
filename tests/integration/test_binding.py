import os
import re
import signal
import subprocess

import pytest

from lab import clients, hardware
from lab.host import BIN, ROOT, run_ansible
from lab.tasks import run_tasks


def prove(host, *flags, login=None, **options):
    return host.module("opencl_binding_test", options, *flags, **(login or {}))


def install_programs(host):
    """The manual's strict C program in several forms, and one that takes any device."""
    strict = re.search(r"```c\n(.*?)```", (ROOT / "docs/how-to/strict.md").read_text(), re.DOTALL)[1]
    clients.compile_program(host, "/opt/strict", strict, "-lOpenCL")
    clients.compile_program(host, "/opt/loose", strict.replace("TYPE_GPU", "TYPE_ALL"), "-lOpenCL")
    clients.compile_program(host, "/opt/static", "int main(void) { return 0; }", "-static")
    greedy = "__thread char a[1 << 16]; char *get(void) { return a; }"
    hardware.compile_library(host, "/opt/greedy.so", greedy, "-ftls-model=initial-exec")
    clients.compile_program(host, "/opt/greedy", strict, "-lOpenCL", "-Wl,--no-as-needed", "/opt/greedy.so")
    host.sh("cp /opt/strict /opt/setuid; chmod u+s /opt/setuid")


def shell(script, **options):
    return {"argv": ["sh", "-c", script], **options}


def check_reasons(host, subtests, table, env=None):
    """Each row is the options, the verdict, the evidence and a part of the reason."""
    results = run_tasks(host.login(), "opencl_binding_test", {name: row[0] for name, row in table.items()}, env)
    for name, result in results.items():
        with subtests.test(name):
            assert (result["verdict"], result["evidence"]) == table[name][1:3], result
            assert table[name][3] in result["reason"]
    return results


def test_only_a_failure_that_the_hiding_caused_is_bound(nvidia, subtests):
    install_programs(nvidia)
    needs_the_file = f"test -s {hardware.NVIDIA.library}"
    table = {
        "no kernel": (shell("clinfo -l | grep Stand-in"), "not_on_gpu", "trace", "without a kernel"),
        "no OpenCL": ({"cmd": "true"}, "not_on_gpu", "trace", "none of its processes used OpenCL"),
        "unexplained": (shell(needs_the_file), "inconclusive", "trace", "saw no OpenCL, yet"),
        "hangs": (shell("/opt/strict || sleep 60", timeout=7), "inconclusive", "trace", "hidden, the command ran into"),
        "fails at first": (
            shell("! mkdir /run/first", isolate="none"),
            "inconclusive",
            "trace",
            "then succeeded without it",
        ),
    }
    check_reasons(nvidia, subtests, table)


def test_what_the_tracer_cannot_see_is_not_taken_for_idle(nvidia, subtests):
    install_programs(nvidia)
    table = {
        "static": ({"cmd": "/opt/static"}, "falls_back", "exit_codes", "program is statically linked"),
        "setuid": ({"cmd": "/opt/setuid", "user": "guest"}, "inconclusive", "exit_codes", "program is setuid"),
        "env -i": (shell("env -i /opt/strict; true"), "falls_back", "exit_codes", "strict ran without the tracer"),
        "daemon": (shell("(sleep 9; /opt/strict) &"), "falls_back", "exit_codes", "Run it in the foreground"),
        "static TLS": ({"cmd": "/opt/greedy"}, "inconclusive", "exit_codes", "thread-local storage"),
    }
    results = check_reasons(nvidia, subtests, table)
    assert {result["selection"] for result in results.values()} == {"unknown"}
    assert "set trace to false" in results["setuid"]["fix"]


def test_a_failure_after_falling_back_is_not_bound(standin):
    install_programs(standin)
    result = prove(standin, **shell("/opt/loose | grep Stand-in"))
    assert (result["verdict"], result["selection"]) == ("inconclusive", "loose")
    assert "it fell back, and failed" in result["reason"]


def test_without_a_tracer_exit_codes_decide_and_it_says_so(standin, subtests):
    install_programs(standin)
    table = {"no compiler": ({"cmd": "/opt/loose"}, "falls_back", "exit_codes", "C compiler cannot be run")}
    table["strict"] = ({"cmd": "/opt/strict"}, "inconclusive", "exit_codes", "How much of its work")
    table["built in"] = ({}, "bound", "exit_codes", "C compiler cannot be run")
    assert check_reasons(standin, subtests, table, {"CC": "/gone"})["no compiler"]["fallback"] == "cpu_runtime"
    argv = [BIN / "ansible", "lab", *standin.login(), "-m", "opencl_profile", "-a", "cmd=true"]
    short_name = run_ansible(*argv, env={"ANSIBLE_ACTION_PLUGINS": "/gone", "ANSIBLE_SSH_ARGS": "-C"})
    assert short_name.code == 2
    assert "action plugin, which builds it, did not run" in short_name.text


def test_a_runtime_that_only_the_command_knows_is_hidden_too(empty, subtests):
    install_programs(empty)
    clients.install_discrete_gpu(empty)
    wrapper = shell(f"OCL_ICD_VENDORS={clients.DISCRETE} setpriv --reuid=guest env HOME=/home/guest /opt/strict")
    results = check_reasons(empty, subtests, {"wrapper": (wrapper, "bound", "trace", "1 kernel on Discrete")})
    assert (results["wrapper"]["selection"], results["wrapper"]["logs_device"]) == ("strict", True)


@pytest.mark.thorough
def test_services_and_unruly_commands_leave_nothing_behind(nvidia, subtests):
    install_programs(nvidia)
    nvidia.sh("echo MESA_SHADER_CACHE_DISABLE=true >>/etc/environment")
    before = nvidia.fingerprint()
    flood = shell("trap '' TERM; setsid sleep 777 & exec cat /dev/urandom", timeout=0.5)
    table = {
        "service": (shell("/opt/strict && sleep 777", duration=6), "bound", "trace", "1 kernel on Stand-in"),
        "flood": (flood, "inconclusive", "trace", "ran into the time limit"),
    }
    results = check_reasons(nvidia, subtests, table)
    assert [run["stopped"] for run in results["service"]["runs"]] == [True, False, False]
    assert [(run["rc"], len(run["output"]) <= 4096) for run in results["flood"]["runs"]] == [(-9, True)]
    assert nvidia.sh("pgrep -x 'sleep|python3' || true") == ""
    assert nvidia.fingerprint() == before


def test_a_command_that_works_with_no_gpu_present_is_not_on_the_gpu(empty):
    result = prove(empty, cmd="true", expect="Not_On_GPU, bound")
    assert (result["verdict"], result["failed"]) == ("not_on_gpu", False)


def test_a_variable_cannot_smuggle_the_gpu_back_in(nvidia):
    hardware.install_cuda_loader(nvidia)
    result = prove(nvidia, env={"OCL_ICD_FILENAMES": hardware.NVIDIA.library})
    assert (result["verdict"], result["evidence"], result["selection"]) == ("bound", "trace", "strict")
    assert result["device"]["pci_address"] == hardware.NVIDIA.address


def test_it_works_without_root_and_as_another_user(nvidia):
    result = prove(nvidia, login={"user": "guest", "become": False})
    assert (result["verdict"], result["evidence"]) == ("bound", "trace")
    env = {"X": 1, "TOKEN": "hunter2"}
    result = prove(nvidia, "-vvv", cmd="sh -c 'echo $(id -un) $PWD $X; false'", user="guest", chdir="/opt", env=env)
    assert result["runs"][0]["output"] == "guest /opt 1\n"
    assert "hunter2" not in str(result)


def test_where_no_namespace_can_be_had_it_is_inconclusive(nvidia):
    """The kernel refuses user namespaces inside a chroot."""
    nvidia.sh(
        "mkdir /jail; mount --rbind / /jail; echo 'ChrootDirectory /jail' >>/etc/ssh/sshd_config; pkill -HUP -o sshd"
    )
    result = prove(nvidia, login={"user": "guest", "become": False})
    assert result["verdict"] == "inconclusive"
    assert "No private mount namespace" in result["reason"]


def test_bad_input_gets_a_message(empty):
    cases = {
        "the program that its first word names was not found.": {"cmd": "ffmpg -i x"},
        "There is no user 'nobody-here'": {"cmd": "true", "user": "nobody-here"},
        "Cannot enter chdir '/gone'": {"cmd": "true", "chdir": "/gone"},
        "';' would not work": {"cmd": "true; /opt/absent >log"},
        "duration must be more than 0 seconds": {"cmd": "true", "duration": 0},
    }
    for message, result in run_tasks(empty.login(), "opencl_binding_test", cases).items():
        assert result["failed"]
        assert message in result["msg"]
        assert "Traceback" not in str(result)


def test_check_mode_runs_nothing(empty):
    assert not prove(empty, "--check", cmd="touch /ran")["failed"]
    assert "ran" not in empty.sh("ls /").split()


def test_killed_with_the_gpu_hidden_it_leaves_nothing_behind(nvidia):
    nvidia.sh("mount --make-rshared /")  # As under systemd, where a careless mount would spread to the host.
    nvidia.write(
        "/opt/job",
        f"#!/bin/sh\ntest -c {hardware.NVIDIA.library} || exit 0\ntrap '' TERM; setsid sleep 777 & sleep 778\n",
        mode="755",
    )
    nvidia.sh("MESA_SHADER_CACHE_DISABLE=true clinfo -l")
    before = nvidia.fingerprint()
    with nvidia.in_background(prove, nvidia, cmd="/opt/job"):
        nvidia.wait_for("pgrep -xf 'sleep 778' >/dev/null")
        assert hardware.NVIDIA.name in nvidia.sh("MESA_SHADER_CACHE_DISABLE=true clinfo -l")
        nvidia.sh("kill -9 $(pgrep -o -u root -x python3)")
    nvidia.wait_for("! pgrep -x 'sleep|python3' >/dev/null", seconds=20)
    assert {line for line in nvidia.fingerprint() - before if "/tmp/ansible_" not in line} == set()


def test_after_ctrl_c_the_command_is_ended_and_never_started_again(nvidia):
    nvidia.write("/opt/job", "#!/bin/sh\necho >>/run/starts; until test -e /run/go; do sleep 0.1; done\n", mode="755")
    argv = [BIN / "ansible", "lab", *nvidia.login(), "-m", "opencl_binding_test", "-a", "cmd=/opt/job isolate=none"]
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(argv, cwd=ROOT, start_new_session=True, **quiet) as ansible:
        nvidia.wait_for("test -e /run/starts")
        os.killpg(ansible.pid, signal.SIGINT)
    nvidia.wait_for("! pgrep -x 'job|python3' >/dev/null")
    assert nvidia.sh("wc -l </run/starts") == "1\n"
