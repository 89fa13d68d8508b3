"""docs/alerts.yml before the real promtool, on the metrics that real reports give."""

import json
from dataclasses import replace

import pytest

from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.fleet import Fleet
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.host import HostOutcome
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.report import writing
from lab import browser, fleet
from lab.host import ROOT

pytestmark = pytest.mark.thorough

STEP, DAY = 240, 86400
"""Seconds between samples, which must be fewer than the five minutes that Prometheus looks back."""


def series(spans):
    """From pairs of a metrics file and the seconds for which it was served."""
    files = [(dict(line.rsplit(" ", 1) for line in text.splitlines() if line[0] != "#"), time) for text, time in spans]
    return [
        {"series": name, "values": " ".join(" ".join([each.get(name, "_")] * (time // STEP)) for each, time in files)}
        for name in {name for each, _time in files for name in each}
    ]


def case(spans, firing):
    """`firing` gives the alerts at some moments, each as its name and perhaps its host."""
    query = 'count by (alertname, host) (ALERTS{alertstate="firing"})'
    return {
        "interval": f"{STEP}s",
        "input_series": series(spans),
        "promql_expr_test": [
            {
                "expr": query,
                "eval_time": f"{time}s",
                "exp_samples": [
                    {"labels": f'{{alertname="{name}"' + (f',host="{host}"}}' if host else "}"), "value": 1}
                    for name, _space, host in (alert.partition(" ") for alert in alerts)
                ],
            }
            for time, alerts in firing.items()
        ],
    }


def test_an_alert_clears_only_with_its_cause_and_silence_raises_one(boot, tmp_path):
    def report(time, *hosts, forget=()):
        writing.write(replace(Fleet.of("audit", hosts), time=time), tmp_path, forget)
        return (tmp_path / "report.prom").read_text()

    hour, good = 3600, fleet.outcome("a")
    story = [
        (report(0, fleet.outcome("a", proofs={"blur": fleet.FALLS_BACK}), fleet.outcome("b", pocl=True)), hour),
        (report(hour, good), hour),
        (report(2 * hour, fleet.outcome("a", proofs={"blur": fleet.BOUND})), DAY - 2 * hour),
        (report(DAY, good), DAY + hour),
        (report(2 * DAY + hour, good, forget=["b"]), hour),
        ("", hour),
    ]
    of_the_report = {
        hour // 2: ["OpenCLHostBad a", "OpenCLHostBad b"],
        hour + hour // 2: ["OpenCLHostBad a", "OpenCLHostBad b"],
        3 * hour: ["OpenCLHostBad b"],
        2 * DAY + hour // 2: ["OpenCLHostBad b", "OpenCLHostNotAudited b"],
        2 * DAY + hour + hour // 2: [],
        2 * DAY + 3 * hour - STEP: ["OpenCLReportMissing"],
    }
    guard = "opencl_report_timestamp_seconds 0\nopencl_guard_passed {}\nopencl_guard_timestamp_seconds {}"
    guarded = [(guard.format(0, 0), hour), (guard.format(1, hour), 2 * hour), (guard.partition("\n")[0], hour)]
    of_the_guard = {
        hour // 2: ["OpenCLGuardFailing"],
        hour + hour // 2: [],
        2 * hour + hour // 2: ["OpenCLGuardStopped"],
        4 * hour - STEP: ["OpenCLGuardNoData"],
    }
    tests = [case(story, of_the_report), case(guarded, of_the_guard)]
    down = report(3 * DAY, HostOutcome("a", "unreachable", stopped="No route"))
    tests.append(case([(down, hour)], {hour // 2: ["OpenCLHostUnreachable a"]}))
    link = {
        "summary": "b has an error: unplanned_runtime",
        "runbook_url": "docs/reference/findings.md#unplanned_runtime",
    }
    labels = {"host": "b", "code": "unplanned_runtime", "severity": "critical"}
    wanted = [{"exp_labels": labels, "exp_annotations": link}]
    tests[0]["alert_rule_test"] = [{"eval_time": "3h", "alertname": "OpenCLHostBad", "exp_alerts": wanted}]
    host = boot(browser.IMAGE)
    host.write("/srv/alerts.yml", (ROOT / "docs/alerts.yml").read_text())
    host.write(
        "/srv/test.yml", json.dumps({"rule_files": ["alerts.yml"], "evaluation_interval": f"{STEP}s", "tests": tests})
    )
    assert "SUCCESS" in host.sh("cd /srv; promtool test rules test.yml")
    host.sh("promtool check metrics", stdin=story[0][0].encode())
