"""A proof changes nothing: not the service that it copies, not the host, and not its own later runs."""

import json

import pytest

from lab import busy, clients, hardware
from lab.busy import GPU
from lab.tasks import run_tasks

pytestmark = pytest.mark.thorough

CONNECT = 'python3 -c "import socket; socket.socket({}).connect({})"'
ENGINE = (
    "import socket; s = socket.socket(1); s.bind('/run/docker.sock'); s.listen(); s.accept(); open('/srv/asked', 'w')"
)


def shell(script, **options):
    return {"argv": ["sh", "-c", script], **options}


def prove(host, cases, **login):
    return run_tasks(host.login(**login), "opencl_binding_test", cases)


def check(host, subtests, table, **login):
    """Each row is the options, the verdict and a part of the reason."""
    results = prove(host, {name: row[0] for name, row in table.items()}, **login)
    for name, (_options, verdict, part) in table.items():
        with subtests.test(name):
            assert (results[name]["verdict"], part in results[name]["reason"]) == (verdict, True), json.dumps(
                results[name]
            )
    return results


@pytest.fixture
def host(nvidia):
    clients.install_steps(nvidia)
    return nvidia


def test_a_busy_host_is_the_same_after_the_proofs_of_its_services(boot, subtests):
    host = busy.with_gpu(boot)
    names, port = busy.start(host)
    over_tcp, over_unix = CONNECT.format("", f"('127.0.0.1', {port})"), CONNECT.format(1, "'/srv/queue.sock'")
    table = {name: ({"unit": name, "env": {"THEN": "true"}}, "bound", "") for name in names}
    table |= {
        "it needs a port": (
            shell(over_tcp, unit="daemon"),
            "broken",
            f"reach 127.0.0.1:{port}, and its rehearsal has no",
        ),
        "it needs a socket": (shell(over_unix, unit="caller"), "broken", "`isolate: [files]`"),
        "it falls back on a server": (shell(f"{GPU} || {over_tcp}", unit="rival"), "inconclusive", "another reason"),
        "a plain command": (shell(f"{GPU} && rm -r /mnt/spool/* /srv/old; logger -p crit x; {GPU}"), "bound", ""),
    }
    host.module("ping")
    before = busy.fingerprint(host)
    results = check(host, subtests, table)
    assert not host.module("opencl_profile", {"unit": "recorder", "env": {"THEN": "true"}})["failed"]
    assert busy.fingerprint(host) ^ before == set()
    assert results["recorder"]["isolated"] == ["files", "network"]
    assert [run["name"] for run in results["a plain command"]["runs"]] == ["control", "hidden", "decoy"]

    loosened = {
        "the network": (shell(f"{over_tcp} && {over_unix} && {GPU}", unit="rival", isolate="Files"), "bound", ""),
        "its files": (shell(f"touch /srv/wanted && {GPU}", unit="archiver", isolate=[]), "bound", ""),
        "only a client": (shell(over_unix), "inconclusive", "waited for /srv/queue.sock"),
        "only the network": (shell(over_unix, isolate="network"), "broken", "reach /srv/queue.sock"),
    }
    results = check(host, subtests, loosened)
    assert results["the network"]["runs"][-1]["name"] == "control_again"
    assert {"/srv/wanted", "/srv/arrived"} <= {line.split()[0] for line in busy.fingerprint(host) - before}


def test_no_run_meets_what_another_left_but_its_compiled_kernels(host, subtests):
    cache = "$HOME/.cache/hashcat/kernels"
    compiles = f"test -e {cache}/a || {{ echo $((6 * 7)); mkdir -p {cache}; touch {cache}/a; }}; touch {cache}/b; {GPU}"
    table = {
        "runs once": (shell(f"mkdir /run/once && {GPU}"), "bound", ""),
        "runs once, for real": (shell(f"mkdir /run/once && {GPU}", isolate="none"), "inconclusive", "be repeated"),
        "compiles": (shell(compiles, user="guest"), "bound", ""),
    }
    results = check(host, subtests, table)
    assert ["42" in run["output"] for run in results["compiles"]["runs"]] == [True, False, False]
    assert host.sh("ls -A /home/guest | grep cache || true") == ""


def test_what_a_program_learns_without_its_gpu_is_forgotten_even_without_an_overlay(host, subtests):
    """As GStreamer does with its list of elements."""
    host.sh("mkdir -p .cache .config mounted; echo encoder >.cache/registry; echo set >.config/app", user="guest")
    remembers = f"grep -q set ~/.config/app && {{ {GPU} || {{ echo none >~/.cache/registry; exit 7; }}; }}"
    for name, login, options in (
        ("without root", {"user": "guest", "become": False}, {}),
        ("with nothing isolated", {}, {"user": "guest", "isolate": "none"}),
        ("with a mount in its home", {"user": "guest", "become": False}, {}),
    ):
        result = check(host, subtests, {name: (shell(remembers, **options), "bound", "code 7")}, **login)[name]
        assert [each["code"] for each in result["remarks"]] == ["not_isolated"] * bool(login)
        assert host.sh("cat /home/guest/.cache/registry") == "encoder\n"
        host.sh("" if login else "mount -t tmpfs other /home/guest/mounted")
    insists = prove(host, {"": {"cmd": "touch /tmp/ran", "isolate": "files"}}, user="guest", become=False)[""]
    assert "It was not started" in insists["msg"]


def test_writing_without_end_meets_a_limit(host, subtests):
    host.sh("head -c 40M /dev/zero >/srv/recording; mknod /dev/relay c 1 3")
    small, limit = {"max_written_mib": 32}, "more than the 32 MiB"
    table = {
        "it fails": (shell("cat /dev/zero >/srv/big", **small), "inconclusive", limit),
        "it carries on": (
            shell("while :; do cat /dev/zero >>/dev/shm/x; done", duration=60, **small),
            "inconclusive",
            limit,
        ),
        "only without the GPU": (shell(f"{GPU} || cat /dev/zero >/srv/big", **small), "inconclusive", "run hidden"),
        "it adds to a large file": (shell("echo >>/srv/recording", **small), "inconclusive", limit),
        "it renames a large file": (shell(f"mv /srv/recording /srv/old && {GPU}", **small), "bound", ""),
        "a device": (shell("cat /dev/relay"), "broken", "has no /dev/relay"),
    }
    check(host, subtests, table)
    assert host.sh("ls /srv /dev/shm") == "/dev/shm:\n\n/srv:\nrecording\n"


def test_work_that_would_be_handed_over_is_refused_before_it_starts(host, subtests):
    host.write("/usr/bin/docker", "#!/bin/sh\ntouch /srv/asked\n", mode="755")
    host.write("/opt/job", f"#!/bin/sh\n{GPU} && docker exec -d worker blur; sleep 60\n", mode="755")
    host.sh(f'setsid python3 -c "{ENGINE}" >/dev/null 2>&1 </dev/null &')
    host.wait_for("test -S /run/docker.sock")
    table = {
        "docker run": ({"cmd": "docker run --rm --gpus all blur", "duration": 5}, "broken", "through docker"),
        "behind sudo": ({"cmd": "sudo timeout 9 /usr/bin/docker exec a b"}, "broken", "through docker"),
        "in a script": ({"cmd": "/opt/job", "isolate": "none"}, "broken", "through docker"),
        "by a library": (shell(CONNECT.format(1, "'/var/run/docker.sock'")), "broken", "engine at /run/docker.sock"),
    }
    check(host, subtests, table)
    assert host.sh("ls /srv") == ""


def left_behind(host, before):
    """Ansible's own copy of a killed module aside."""
    return {line for line in busy.fingerprint(host) ^ before if "/tmp/ansible_" not in line}


def test_killed_at_any_point_a_proof_leaves_nothing(boot):
    host = busy.with_gpu(boot)
    script = f"setsid sleep 777 & test -c {hardware.NVIDIA.library} && sleep 778; {GPU}"
    busy.define(host, {"job": f"StateDirectory=job\nExecStart=/bin/sh -c '{script}'"})
    host.module("ping")
    host.sh("systemd-run -p Type=oneshot -p PrivateTmp=yes true")  # systemd makes some folders for its first sandbox.
    before = busy.fingerprint(host)
    moments = (
        "ls /run/systemd/system | grep gpuhost",
        "pgrep -f 'rea[d] _'",
        "pgrep -xf 'sleep 777'",
        "pgrep -xf 'sleep 778'",
    )
    for moment, victims in ((moment, victims) for moment in moments for victims in ("-o", "")):
        if victims or "ls" not in moment:
            with host.in_background(host.module, "opencl_binding_test", {"unit": "job"}):
                host.sh(f"until {moment} >/dev/null; do :; done; kill -9 $(pgrep {victims} -u root -x python3) || true")
            host.wait_for("! pgrep -x 'sleep|python3' >/dev/null && ! systemctl list-units --all | grep -q gpuhost")
            assert left_behind(host, before) == set(), moment


@pytest.mark.parametrize("victims", ["-o", ""], ids=["the module", "its children too"])
def test_killed_while_systemd_has_yet_to_start_the_copy_a_proof_raises_no_alert(boot, victims):
    host = busy.with_gpu(boot)
    busy.define(host, {"job": f"Slice=late.slice\nExecStart=/bin/sh -c '{GPU}'"})
    busy.define(host, {"gate": "Type=oneshot\nExecStart=/bin/sleep 60\nSuccessExitStatus=TERM"})
    host.write(
        "/etc/systemd/system/late.slice", "[Unit]\nWants=gate.service\nAfter=gate.service\nStopWhenUnneeded=yes\n"
    )
    host.module("ping")
    before = busy.fingerprint(host)
    with host.in_background(host.module, "opencl_binding_test", {"unit": "job"}):
        host.wait_for("systemctl list-jobs | grep -q gpuhost && ! ls /run/systemd/system | grep -q gpuhost")
        host.wait_for("pgrep -x sleep >/dev/null")
        host.sh(f"kill -9 $(pgrep {victims} -u root -x python3); systemctl kill gate")
    host.wait_for("! pgrep -x python3 >/dev/null && ! systemctl list-units | grep -Eq 'gpuhost|late.slice'")
    assert left_behind(host, before) == set()
