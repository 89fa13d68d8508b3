"""./run bench [NAME ...]: the collection's own speed, in the lab. With no name, all of them."""

import json
import resource
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from bench import (
    alike_speed,
    audit_cost,
    cpu_samples,
    facts_speed,
    guard_setups,
    guard_starts,
    output_size,
    rehearsal_cost,
    scan_speed,
    sick_speed,
)
from lab import browser, fleet, hardware, images, machine
from lab.host import ROOT, Host, free_port, inventory, run_ansible

FOLLOW = """address => new Promise(done => {
    const started = performance.now();
    const drawn = () => requestAnimationFrame(() => setTimeout(() => done(performance.now() - started)));
    addEventListener("hashchange", drawn, {once: true});
    location.hash = address;
})"""


def healthy_host():
    host = Host(images.GPU)
    hardware.unregister(host, "mesa", "rusticl", "pocl")
    hardware.fit(host, hardware.NVIDIA)
    hardware.install_runtime(host, hardware.NVIDIA)
    host.sh("dpkg --purge --force-depends mesa-opencl-icd")
    return host


def facts():
    with healthy_host() as host:
        facts_speed.compare(host.login(become=False))


def sick():
    with healthy_host() as host:
        sick_speed.compare(host)


def cpu():
    with healthy_host() as host:
        audit_cost.compare(host)


def output():
    with healthy_host() as host:
        output_size.count(host)


def audit_time(count, folder):
    """One host in five is broken. Beside them, one is down and one accepts connections and never answers."""
    with ExitStack() as stack:
        hosts = {f"host{number}": stack.enter_context(healthy_host()) for number in range(count)}
        broken = list(hosts)[::5]
        for name in broken:
            hardware.unregister(hosts[name], "nvidia")
        silent = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        listed = inventory(folder, hosts, {"down": free_port(), "hanging": silent.getsockname()[1]})
        started = time.perf_counter()
        run_ansible(ROOT / "run", "audit", "-i", listed, "-u", "guest", "-T5", "-e", f"opencl_report_dir={folder}")
        seconds = time.perf_counter() - started
    wanted = {
        **dict.fromkeys(hosts, "ok"),
        **dict.fromkeys(broken, "error"),
        "down": "unreachable",
        "hanging": "unreachable",
    }
    if {host["name"]: host["status"] for host in browser.validated(folder)["hosts"]} != wanted:
        sys.exit(f"FAILED: the report for {count} hosts is wrong")
    print(f"{count} hosts, all reported correctly: {seconds:.1f} s, {seconds / count:.2f} s a host")


def hosts():
    for count in (5, 50):
        with tempfile.TemporaryDirectory() as folder:
            audit_time(count, Path(folder))


def write_report(count, folder):
    """In a process of its own, whose peak memory counts the hosts' records too."""
    from ansible_collections.gpuhost.opencl.plugins.plugin_utils.report import publishing

    outcomes = fleet.outcomes(int(count))
    settings = publishing.ReportSettings(folder, folder, "benchmark", ())
    started = time.perf_counter()
    publishing.publish(outcomes, [each.name for each in outcomes], settings, False)
    print(json.dumps([time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024]))


def report():
    times = []
    with Host(browser.IMAGE) as host, browser.chromium(host) as open_page, tempfile.TemporaryDirectory() as folder:
        for count in (1000, 10000):
            writer = [sys.executable, "-m", "bench", "write-report", str(count), folder]
            subprocess.run(writer, stdout=subprocess.DEVNULL, check=True)  # The history, and the rolling baseline.
            seconds, mebibytes = json.loads(subprocess.run(writer, stdout=subprocess.PIPE, check=True).stdout)
            page = open_page(Path(folder, "report.html"))
            opened = page.evaluate(
                "new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
            )
            answers = [
                page.evaluate(FOLLOW, address) for address in ("q=driver+differs", f"host=gpu-{count - 1:05d}", "")
            ]
            times.append(seconds)
            print(
                f"{count} hosts: written in {seconds:.1f} s with {mebibytes:.0f} MiB, drawn after "
                f"{opened / 1000:.1f} s; a filter or a link takes at most {max(answers) / 1000:.2f} s (the target is 1)"
            )
            page.close()
    print(f"Ten times the hosts take {times[1] / times[0]:.1f} times as long to write (the target is 12).")


BENCHMARKS = {
    "facts": facts,
    "sick": sick,
    "cpu": cpu,
    "output": output,
    "fleet": hosts,
    "report": report,
    "guard": guard_starts.count_starts,
    "guard-setups": guard_setups.count_mistakes,
    "samples": cpu_samples.in_the_lab,
    "rehearsal": rehearsal_cost.in_the_lab,
    "alike": alike_speed.compare,
    "scan": scan_speed.compare,
}
if sys.argv[1:2] == ["write-report"]:
    write_report(*sys.argv[2:])
elif set(sys.argv[1:]) - set(BENCHMARKS):
    sys.exit(f"{__doc__}\nThe names: {', '.join(BENCHMARKS)}")
else:
    machine.prepare()
    for name in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[name]()
