"""Proofs of a systemd service's own command, in copies that leave the real one alone; and where secrets end up."""

import json

import pytest

from lab import clients, hardware, images
from lab.tasks import run_tasks

pytestmark = pytest.mark.thorough

UNITS = {
    # It checks its own account, variables, folders and sandbox.
    "blur@.service": """
        DynamicUser=yes
        SupplementaryGroups=video
        RuntimeDirectory=blur
        CacheDirectory=blur
        Environment=HOME=/var/cache/blur "LABEL=%p of %i" STEPS=serve
        EnvironmentFile=/etc/blur.env
        ExecStartPre=/bin/sh -c 'echo >>/var/cache/blur/starts'
        ExecStopPost=+/bin/touch /run/stopped
        Restart=always
        ExecStart=/bin/sh -ec 'test "$$LABEL/$$FROM_FILE" = "blur of cam/yes"; id -G | grep -qw 44; \\
            test ! -w /etc; exec /opt/steps gpu $$STEPS'
    """,
    "loose.service": "Type=oneshot\nUser=guest\nExecStart=/opt/steps any 2x1",
    "walled.service": f"InaccessiblePaths={hardware.VENDORS}/nvidia.icd\nExecStart=/opt/steps any 2x1",
    "forks.service": "Type=forking\nExecStart=/bin/sh -c '/opt/steps gpu serve &'",
    # All that follows its first command is made from its settings.
    "confined.service": """
        Type=oneshot
        User=guest
        UMask=0027
        Nice=5
        LimitNOFILE=321
        AmbientCapabilities=CAP_NET_BIND_SERVICE
        SystemCallFilter=~sethostname sync
        SystemCallErrorNumber=EPERM
        LoadCredential=key:/etc/blur.env
        ExecStart=-/bin/false ; @/bin/sh renamed -c 'test $$0 = renamed'
        ExecStart=sh -ec 'test "$$(umask) $$(nice) $$(ulimit -n)" = "0027 5 321"; grep -q yes %d/key; \\
            grep -q "CapEff.*0400" /proc/self/status; grep -q "Seccomp_filters:.[2-9]" /proc/self/status'
        ExecStart=/opt/steps gpu 1x1
    """,
    "gone.service": "ExecStart=/opt/gone",
    "nobody.service": "User=nobody-here\nExecStart=/bin/true",
}
LEFT_BEHIND = "(systemctl list-units --all --no-legend; ls /run /run/systemd/system /var/lib) | grep gpuhost || true"
SECRET = "s3cret"


@pytest.fixture
def host(boot):
    host = boot(images.SYSTEM, systemd=True)
    hardware.unregister(host, "mesa", "rusticl")
    hardware.fit(host, hardware.NVIDIA)
    hardware.install_runtime(host, hardware.NVIDIA)
    clients.install_steps(host)
    host.unpack({name: f"[Service]\n{text}\n".encode() for name, text in UNITS.items()}, "/etc/systemd/system")
    host.sh("echo FROM_FILE=yes >/etc/blur.env; mount -o remount,noexec /run")
    return host


def test_a_service_is_proved_as_it_runs(host, subtests):
    host.sh("systemctl start blur@cam")
    real = "systemctl show -p MainPID blur@cam; cd /var/cache/blur; stat -Lc '%u %i' /run/blur .; wc starts"
    before = host.sh(real)
    awkward = [
        "sh",
        "-c",
        'test "$0|$1|$X|$PWD" = "a \\"b\\" \\$c %d||e\\\\f|/opt" && /opt/steps gpu 1x1',
        'a "b" $c %d',
        "",
    ]
    table = {
        "its own command": ({"unit": "blur@cam", "duration": 6}, "bound", "strict"),
        "test input": ({"unit": "blur@cam.service", "env": {"STEPS": "1x1 cpu 9x1"}}, "mixed", "loose"),
        "another command": (
            {"unit": "loose", "argv": awkward, "env": {"X": "e\\f"}, "chdir": "/opt"},
            "bound",
            "strict",
        ),
        "its sandbox": ({"unit": "walled"}, "not_on_gpu", "loose"),
        "its confinement": ({"unit": "confined"}, "bound", "strict"),
        "a daemon": ({"unit": "forks", "duration": 5, "trace": False}, "bound", "unknown"),
    }
    refused = {
        "There is no usable unit": {"unit": "blurr"},
        "No process can start": {"unit": "nobody"},
        "its first word names was not found": {"unit": "gone"},
    }
    results = run_tasks(host.login(), "opencl_binding_test", {name: row[0] for name, row in table.items()} | refused)
    for name, (_options, *expected) in table.items():
        with subtests.test(name):
            assert [results[name]["verdict"], results[name]["selection"]] == expected, results[name]
    assert all(message in results[message]["msg"] for message in refused)
    own = results["its own command"]
    assert (own["evidence"], own["runs"][1]["output"]) == ("trace", "cannot find a device\n")
    assert own["runs"][0]["cpu_seconds"] > 0

    profile = host.module("opencl_profile", {"unit": "blur@cam", "env": {"STEPS": "7x1"}})
    assert [(each["name"], each["kernels"]) for each in profile["devices"]] == [(hardware.NVIDIA.name, 7)]
    assert host.sh(real) == before
    assert host.sh(f"{LEFT_BEHIND}; ls /run | grep stopped || true") == ""

    with host.in_background(host.module, "opencl_profile", {"unit": "loose", "cmd": "sleep 777"}):
        host.wait_for("pgrep -x sleep >/dev/null")
        host.sh("kill -9 $(pgrep -o -u root -x python3)")
    host.wait_for(f'! pgrep -x sleep >/dev/null && test -z "$({LEFT_BEHIND})"')


def test_no_secret_reaches_a_message_or_the_journal(host):
    url = f"rtsp://cam:{SECRET}@127.0.0.1:9/x?token={SECRET}"
    tells = {"argv": ["sh", "-c", "echo refused: $KEY; exit 1"], "env": {"KEY": SECRET}}
    cases = {
        "a variable first": {"cmd": f"API_KEY={SECRET} /opt/worker"},
        "one string": {"argv": f"/opt/worker --token {SECRET}"},
        "one word": {"argv": [f"/opt/worker --token {SECRET}"]},
        "a mapping": {"argv": ["worker", {"token": SECRET}]},
        "a list": {"cmd": "true", "env": [f"KEY={SECRET}"]},
        "a wrong option": {"cmd": f"true {SECRET}", "timeout": "soon"},
        "FFmpeg": {"cmd": f"ffmpeg -v error -i '{url}' -f null -"},
        "a variable": tells,
        "in a unit": {"unit": "loose", "argv": [*tells["argv"], SECRET], "env": tells["env"]},
    }
    for module in ("opencl_binding_test", "opencl_profile"):
        results = run_tasks(host.login(), module, cases, {"ANSIBLE_INJECT_INVOCATION": "1"})
        assert all(result["failed"] for result in results.values())
        assert results["FFmpeg"]["last_lines"][-1] == "rtsp://***@127.0.0.1:9/***: Connection refused"
        assert SECRET not in json.dumps(results)
    host.module("stat", {"path": "/logged"})
    journal = host.sh("journalctl --sync; journalctl --all --output=verbose")
    assert "path=/logged" in journal
    assert "Placeholder for loose.service" in journal
    assert SECRET not in journal
