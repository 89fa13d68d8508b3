"""A secret in every input that can hold one, and a search of every output.

test_provision_neighbours.py has the mirror and the proxy that really ask for their passwords.
"""

import json

import pytest

from lab import hardware, pipelines, services
from lab.host import free_port
from lab.images import APPS, SYSTEM
from lab.redhat import ROCKY, RedHat
from lab.tasks import run_tasks
from lab.ubuntu import Ubuntu

pytestmark = pytest.mark.thorough

SECRET = "s3cret"
HOLDERS = [
    "/etc/camera.conf",
    "/etc/environment",
    "/etc/systemd/system/blur.service",
    "/etc/systemd/system/cam.service",
]
"""The host's own files, in which the test plants it."""


def test_no_secret_reaches_any_output(boot):
    host = boot(SYSTEM, systemd=True)
    host.forget_apt_lists()
    hardware.fit(host, hardware.NVIDIA)
    hardware.install_runtime(host, hardware.NVIDIA, register=False)
    host.sh("dpkg --purge mesa-opencl-icd; mkdir /var/lib/metrics")
    services.install(host)
    url = f"http://ops:{SECRET}@127.0.0.1:{free_port()}"
    host.write("/etc/environment", f"API_KEY={SECRET}\nftp_proxy={url}\n")
    services.define(host, "blur", command=f"{services.WORKER} --token={SECRET}", API_KEY=SECRET)
    services.define(host, "cam", command=f"/bin/sh -c 'echo refused: $$KEY {SECRET}; exit 1'", KEY=SECRET)
    host.write("/etc/camera.conf", f"rtsp://admin:{SECRET}@camera/main\npassword={SECRET}\nopening the doorbell\n")
    host.write("/opt/shrugs", f"#!/bin/sh\n{pipelines.STRICT} 2>/dev/null\ncat /etc/camera.conf\n", mode="755")
    services.start(host, "blur")
    variables = {
        "opencl_vendors": "nvidia",
        "opencl_proxy": url,
        "opencl_runtime_repositories": {"intel": {"url": f"{url}/intel", "key_url": f"{url}/key?token={SECRET}"}},
        "opencl_workloads": "blur",
        "opencl_restart": "blur",
        "opencl_guard_units": "blur",
        "opencl_guard_metrics_dir": "/var/lib/metrics",
        "opencl_commands": [
            {"name": "stream", "cmd": f"ffmpeg -v error -i '{url}/x?token={SECRET}' -f null -", "profile": True},
            {"name": "talker", "argv": ["sh", "-c", "echo refused: $KEY; exit 1"], "env": {"KEY": SECRET}},
            {"name": "service", "unit": "cam"},
            {"name": "shrugs", "cmd": "/opt/shrugs"},
        ],
    }
    wrong = {"opencl_commands": [{"name": "x", "cmd": f"KEY={SECRET} true"}], "opencl_vendors": "nvidia"}
    runs = {
        "refusal": host.play("prove", "-vvv", **wrong),
        "provision": host.play("provision", "--diff", "-vvv", **variables),
        "guard": host.role("opencl_guard", "--diff", "-vvv", **variables),
    }
    outputs = {path.name: path.read_text() for path in host.report.iterdir()}
    stored = "/etc /run /tmp /usr/local /var/lib/gpuhost-opencl /var/lib/metrics /var/log /home"
    readable = host.sh(f"grep -rlsF {SECRET} {stored} || true", user="guest").split()
    runs["undo"] = host.play("undo", "--diff", "-vvv", **variables)
    outputs["journal"] = host.sh("journalctl --sync; journalctl --all --output=verbose | grep -v _CMDLINE=")

    assert [run.code == 0 for run in runs.values()][:3] == [False, False, True], runs
    assert all("+++ after: /etc/" in runs[name].output for name in ("provision", "guard"))
    assert len(runs["provision"].lines("FAILED proof of ")) == 4, runs["provision"].summary
    assert runs["provision"].lines("FAILED proof of shrugs: falls_back")
    assert "| opening the doorbell" in runs["provision"].output
    assert [name for name, text in outputs.items() if "doorbell" in text] == []
    assert {"report.json", "report.html", "report.prom", "report.xml", "history.json"} <= set(outputs)
    assert "Placeholder for cam.service" in outputs["journal"]
    assert sorted(readable) == HOLDERS
    outputs |= {name: run.output for name, run in runs.items()}
    leaks = {name: [line for line in text.splitlines() if SECRET in line] for name, text in outputs.items()}
    assert {name: lines for name, lines in leaks.items() if lines} == {}


def test_ffmpegs_errors_can_be_read_and_hold_no_secret(boot):
    source, port = "-f lavfi -i testsrc2=duration=0.1", free_port()
    errors = {
        "-i /srv/clip.mp4": "/srv/clip.mp4: No such file or directory",
        f"{source} -c:v h264_nvenk": "Unknown encoder 'h264_nvenk'",
        f"{source} -vf blurr_opencl": "No such filter: 'blurr_opencl'",
        f"{source} -pix_fmt yuv421p": "Unknown pixel format requested: yuv421p.",
        f"-init_hw_device opencl=ocl,device_type=gpu {source}": (
            "Failed to set value 'opencl=ocl,device_type=gpu' for option 'init_hw_device': No such device"
        ),
        f"-v debug -i 'rtsp://admin:p@{SECRET}@127.0.0.1:{port}/{SECRET}?k={SECRET}'": "Connection refused",
        f"-v debug -headers 'X-Site: {SECRET}' -i http://127.0.0.1:{port}/x": "libavcodec 59.",
    }
    cases = {options: {"cmd": f"ffmpeg {options} -f null -", "trace": False} for options in errors}
    results = run_tasks(boot(APPS).login(), "opencl_binding_test", cases)
    printed = {options: " ".join(result["runs"][0]["output"].split()) for options, result in results.items()}
    assert {options: text for options, text in printed.items() if errors[options] not in text} == {}
    assert SECRET not in json.dumps(list(results.values()))


@pytest.mark.parametrize("image", [SYSTEM, ROCKY], ids=["apt", "dnf"])
def test_a_token_in_a_mirrors_path_or_query_reaches_no_output(boot, image):
    host = boot(image)
    server = RedHat(host) if image is ROCKY else Ubuntu(host, "24.04").server
    hardware.fit(host, hardware.INTEL)
    mirror = server.mirror(f"{SECRET}/intel")
    settings = {"opencl_vendors": "intel", "opencl_runtime_intel_repository": True}
    run = host.play("provision", "--diff", "-vvv", opencl_runtime_repositories={"intel": mirror}, **settings)
    assert run.code != 0
    assert f"{server.url}/***" in run.output
    outputs = [run.output, *(path.read_text() for path in host.report.iterdir()), host.converge(parts="undo")]
    for wrong in ({"url": f"{server.url}/intel?t={SECRET}"}, {"key_url": f"{server.url}/{SECRET}?t={SECRET}"}):
        given = {"runtime_intel_repository": True, "runtime_repositories": {"intel": mirror | wrong}}
        outputs += [host.converge("intel", "runtime", **given), host.converge(parts="undo")]
        assert "refusal" in outputs[-2]
    assert "404" in outputs[-2]["refusal"]
    outputs.append(host.sh(f"grep -rsF {SECRET} /var/lib/gpuhost-opencl /tmp || true", user="guest"))
    assert [line for text in outputs for line in str(text).splitlines() if SECRET in line] == []
