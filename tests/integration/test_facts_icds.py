"""Registrations and libraries that are broken in every known way."""

import pytest

from lab import hardware
from lab.findings import codes, devices, every, one
from lab.hardware import LIB, NVIDIA, VENDORS

ICD = f"{VENDORS}/nvidia.icd"


def apply_fix(host, finding):
    host.sh(finding["fix"], user="ops")


@pytest.mark.parametrize(
    ("damage", "code"),
    [
        (f"rm {ICD}", "icd_missing"),
        (rf"printf 'libnvidia-opencl.so.1\r\n' >{ICD}", "icd_malformed"),
        (f": >{ICD}", "icd_malformed"),
        (f"echo /opt/old/libnvidia-opencl.so.1 >{ICD}", "icd_dangling"),
        (f"chmod 666 {ICD}", "icd_insecure"),
        (f"cp {ICD} {VENDORS}/copy.icd", "icd_duplicate"),
    ],
)
def test_one_cause_gives_one_finding_whose_fix_works_as_typed(nvidia, damage, code):
    nvidia.sh(damage)
    facts = nvidia.diagnose()
    assert codes(facts) - {"no_gpu_device", "no_platform"} == {code}
    assert all(f"Cause: {code}." in symptom["message"] for symptom in every(facts, "no_gpu_device"))
    apply_fix(nvidia, one(facts, code))
    assert nvidia.diagnose()["findings"] == []


def test_each_useless_file_is_named_with_its_own_cause(empty):
    hardware.compile_library(empty, "/opt/libgone.so.1", "int gone;", "-Wl,-soname,libgone.so.1")
    hardware.compile_library(empty, "/opt/needy.so", "extern int gone; int *p = &gone;", "/opt/libgone.so.1")
    hardware.compile_library(empty, "/opt/plain.so", "int nothing;")
    empty.sh(
        f"""
        rm /opt/libgone.so.1; cd {VENDORS}
        echo 'int x;' | gcc -m32 -nostdlib -shared -xc - -o /opt/narrow.so
        cp /opt/plain.so /opt/arm.so; printf '\\267' | dd of=/opt/arm.so bs=1 seek=18 conv=notrunc 2>/dev/null
        for name in needy plain narrow arm; do echo /opt/$name.so >$name.icd; done
        echo libOpenCL.so >loader.icd
        echo /opt/rocm-5.4.0/lib/libamdocl64.so >rocm.icd; echo libnowhere.so >bare.icd; ln -s gone link.icd
        printf '# a comment\\n/opt/plain.so\\n' >comment.icd; cp /bin/true binary.icd; mkfifo fifo.icd
        """
    )
    facts = empty.diagnose(timeout=8)
    found = {(each["subject"].removeprefix(f"{VENDORS}/"), each["code"]): each["message"] for each in facts["findings"]}
    assert "it needs libgone.so.1" in found["needy.icd", "icd_unloadable"]
    assert "32-bit i386" in found["narrow.icd", "icd_unloadable"]
    assert "aarch64" in found["arm.icd", "icd_unloadable"]
    assert "an ICD loader" in found["loader.icd", "icd_not_an_icd"]
    assert {(f"{name}.icd", "icd_dangling") for name in ("rocm", "bare", "link")} <= set(found)
    assert {(f"{name}.icd", "icd_malformed") for name in ("comment", "binary", "fifo")} <= set(found)
    assert "icd_conflict" not in codes(facts)

    offered = [each["fix"] for each in facts["findings"] if each["code"].startswith("icd_")]
    (install,) = (fix for fix in offered if fix.endswith(" libgone1"))
    offered = [f"sudo rm {VENDORS}/needy.icd" if fix == install else fix for fix in offered]
    empty.sh("\n".join(offered), user="ops")
    assert not [code for code in codes(empty.diagnose()) if code.startswith("icd_")]


def test_nothing_that_a_library_does_takes_the_probe_down(nvidia):
    misdeeds = {
        "segfault": "raise(SIGSEGV);",
        "quit": "exit(0);",
        "parricide": "kill(getppid(), SIGKILL); pause();",
        "group": "kill(0, SIGKILL);",
        "stubborn": "signal(SIGTERM, SIG_IGN); for (;;) pause();",
        "stopped": "raise(SIGSTOP);",
        "flood": 'for (;;) puts("{\\"platforms\\": []}"), usleep(10);',
        "daemon": 'if (!fork()) { setsid(); chdir(getenv("TMPDIR")); fopen("litter", "w"); for (;;) pause(); }',
        "chatter": 'puts("hello"); fflush(stdout);',
    }
    for name, code in misdeeds.items():
        hardware.install_idle_runtime(nvidia, f"/opt/{name}.so", prelude=code)
    before = nvidia.fingerprint()
    facts = nvidia.facts(timeout=12)
    blamed = {code: {each["subject"][len(VENDORS) + 1 : -4] for each in every(facts, code)} for code in codes(facts)}
    assert blamed["icd_crashes"] == {"segfault", "quit", "parricide", "group"}
    assert blamed["icd_hangs"] == {"stubborn", "stopped", "flood"}
    assert [(device["name"], device["kernel"]) for device in devices(facts)] == [(NVIDIA.name, "passed")]
    assert "no_gpu_device" in codes(facts), "programs get no GPU while the loader dies"
    assert nvidia.sh("pgrep -c python3", check=False) == "0\n"
    assert nvidia.fingerprint() == before

    nvidia.sh("\n".join(each["fix"] for each in facts["findings"] if not each["cause"]), user="ops")
    assert nvidia.diagnose()["findings"] == []


def test_two_runtimes_that_abort_only_together(empty):
    for name in ("first", "second"):
        prelude = 'if (getenv("TAKEN")) fputs("registered more than once", stderr), abort(); putenv("TAKEN=1");'
        hardware.install_idle_runtime(empty, f"/opt/{name}.so", prelude=prelude)
    finding = one(empty.diagnose(), "icd_conflict")
    assert "first.so, second.so" in finding["message"]
    assert "registered more than once" in finding["evidence"][0]
    apply_fix(empty, finding)
    assert "icd_conflict" not in codes(empty.diagnose())


def test_root_does_not_load_what_another_account_can_change(empty):
    hardware.install_idle_runtime(empty, "/home/guest/libx.so", prelude='fopen("/loaded-by-root", "w");')
    facts = empty.diagnose()
    assert one(facts, "icd_insecure")["evidence"] == ["/home/guest can be written by its owner, guest"]
    assert "/home/guest/libx.so" in [each["subject"] for each in facts["unchecked"]]
    assert "loaded-by-root" not in empty.sh("ls /")


@pytest.mark.parametrize(
    ("flag", "evidence"), [("-DCORRUPT", "1 of 4096 results are wrong"), ("-DNO_COMPILER", "the_missing_builtins.h")]
)
def test_a_listed_device_that_cannot_compute(empty, flag, evidence):
    hardware.install_runtime(empty, NVIDIA, flag)
    facts = empty.diagnose("nvidia")
    assert evidence in one(facts, "kernel_failed")["evidence"][0]
    assert "Cause: kernel_failed" in one(facts, "no_gpu_device")["message"]


def test_a_runtime_is_known_by_what_it_is(empty):
    empty.sh(f"echo {LIB}/libpocl.so.2 >{VENDORS}/nvidia.icd")
    facts = empty.diagnose("nvidia")
    assert one(facts, "unplanned_runtime")["subject"] == "pocl"
    assert "runtime_missing" in codes(facts)
    apply_fix(empty, one(facts, "unplanned_runtime"))
    assert "unplanned_runtime" not in codes(empty.diagnose("nvidia"))


def test_names_from_the_host_stay_text(empty):
    empty.sh(rf"""cd {VENDORS}; echo gone.so >'{{{{ 6 * 7 }}}}; touch pwned.icd'; : >"$(printf 'a\377\nb.icd')" """)
    run = empty.play("audit")
    assert "{{ 6 * 7 }}; touch pwned.icd names gone.so" in run.summary
    assert r"a\udcff\nb.icd names no library" in run.summary
    apply_fix(empty, one(empty.diagnose(), "icd_dangling"))
    assert "pwned" not in empty.sh("ls ~ops")


def test_sixty_runtimes_cost_the_module_little_memory_and_a_thousand_files_are_refused(empty):
    hardware.install_idle_runtime(empty, "/opt/0.so", prelude='for (int i = 0; i < 99999; i++) puts("chatter");')
    empty.sh(f"for n in $(seq 59); do cp /opt/0.so /opt/$n.so; echo /opt/$n.so >{VENDORS}/$n.icd; done")
    assert len(every(empty.diagnose(), "platform_empty")) == 60
    measure = (
        "import resource, sys; sys.path.insert(0, '/run'); from module_utils.facts import gathering;"
        "gathering.gather('auto', discover=False); print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"
    )
    assert int(empty.sh(f'python3 -c "{measure}"')) < 50 * 1024, "KiB, which leaves half of the limit to Ansible"
    empty.sh(f"cd {VENDORS}; seq -f '%g.icd' 0 999 | xargs touch")
    assert "1000 registrations, and the limit is 64" in empty.diagnose()["refusal"]
