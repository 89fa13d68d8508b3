"""Services that started on PoCL: watched by Prometheus, named by provisioning, and moved back to the GPU."""

import json
import re
from urllib.parse import quote

import pytest

from lab import hardware, images, services
from lab.hardware import NVIDIA
from lab.host import ROOT, free_port

pytestmark = pytest.mark.thorough

IMAGE = images.Image(
    "monitoring",
    images.SYSTEM,
    """
    apt-get update; cd /tmp
    for name in prometheus prometheus-node-exporter; do
        apt-get download $name; dpkg-deb --fsys-tarfile ${name}_*.deb | tar -C / -x ./usr/bin/$name
    done
    rm *.deb; apt-get clean
    """,
)


def monitor(host):
    """Start both on loopback, with the manual's rules less their delays. Returns a script that tests for an alert."""
    exporter, server = f"127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}"
    scrape = {"job_name": "node", "static_configs": [{"targets": [exporter]}]}
    every = {"scrape_interval": "500ms", "evaluation_interval": "500ms"}
    host.write(
        "/srv/prometheus.yml", json.dumps({"global": every, "rule_files": ["alerts.yml"], "scrape_configs": [scrape]})
    )
    host.write("/srv/alerts.yml", re.sub(r"(?m)^ +for: .*\n", "", (ROOT / "docs/alerts.yml").read_text()))
    textfile = "--collector.disable-defaults --collector.textfile --collector.textfile.directory=/var/lib/metrics"
    host.sh(
        f"mkdir /var/lib/metrics; systemd-run prometheus-node-exporter --web.listen-address={exporter} {textfile}\n"
        f"systemd-run prometheus --web.listen-address={server} --config.file=/srv/prometheus.yml"
        " --storage.tsdb.path=/srv/data"
    )

    def has(query):
        request = f"printf 'GET %s HTTP/1.0\\r\\n\\r\\n' '/api/v1/query?query={quote(query)}'"
        get = f"exec 3<>/dev/tcp/{server.replace(':', '/')} && {request} >&3"
        return f"({get} && cat <&3) 2>/dev/null | grep -q '\"metric\"'"

    return has


def firing(alert, name=""):
    return f'ALERTS{{alertname="{alert}",alertstate="firing",name="{name}"}}'


def test_from_an_alert_through_the_repair_and_the_restart_to_quiet(boot):
    host = boot(IMAGE, systemd=True)
    host.forget_apt_lists()
    has = monitor(host)
    hardware.unregister(host, "mesa", "rusticl")
    hardware.fit(host, NVIDIA)
    hardware.install_runtime(host, NVIDIA, register=False)
    services.install(host)
    services.define(host, "blur")
    services.define(host, "stuck")
    services.define(host, "last")
    services.define(host, "other", command="/bin/sleep 600")
    host.sh("systemctl start other")
    pids = dict(zip(("blur", "stuck", "last"), services.start(host, "blur", "stuck", "last"), strict=True))
    host.guard(workloads=["blur"], metrics_dir="/var/lib/metrics", interval="1h")
    host.wait_for(has(firing("OpenCLWorkloadOnCPU", "blur.service")))
    assert host.play("audit").code == 2
    host.write("/var/lib/metrics/report.prom", (host.report / "report.prom").read_text())
    for panel in json.loads((ROOT / "docs/dashboard.json").read_text())["panels"]:
        host.wait_for(has(panel["targets"][0]["expr"]), seconds=20)
    host.sh("rm /var/lib/metrics/report.prom")
    assert "Nothing was restarted" in host.module("opencl_restart", {"units": "blur"})["msg"]

    dry, real = host.converge(dry_run=True), host.converge()
    assert dry["affected"] == real["affected"]
    assert {each["unit"]: each["pids"] for each in real["affected"]} == {f"{k}.service": [v] for k, v in pids.items()}
    assert re.fullmatch(r"has libpocl\S+ loaded, which this run removes", real["affected"][0]["reason"])

    units = {"units": ["other", "bl*", "stuck", "last"], "timeout": 60}
    assert host.module("opencl_restart", units, "--check")["restarted"] == [f"{name}.service" for name in pids]
    host.write("/etc/systemd/system/stuck.service.d/fail.conf", "[Service]\nExecStart=\nExecStart=/bin/false\n")
    host.sh("systemctl daemon-reload")
    result = host.module("opencl_restart", units)
    assert [each["outcome"] for each in result["units"]] == ["not_needed", "restarted", "failed", "not_reached"], result
    assert (result["failed"], result["changed"]) == (True, True)
    host.sh(f"test -e /proc/{pids['last']}; test ! -e /proc/{pids['blur']}")

    host.sh("systemctl start gpuhost-opencl-guard.service")
    host.wait_for(has('opencl_workload_on_gpu{kind="unit",name="blur.service"}==1'))
    host.wait_for(has(firing("OpenCLWorkloadStale", "last.service")))
    host.wait_for(f"! {has(firing('OpenCLWorkloadOnCPU', 'blur.service'))}")
    assert "refusal" not in host.guard(state="absent")
    host.wait_for(has(firing("OpenCLGuardNoData")))
