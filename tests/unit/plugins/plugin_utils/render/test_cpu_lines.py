"""The work on the CPU, in each of the outputs."""

import json
from dataclasses import replace

import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.model import codec
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.cpu import Cpu, LibraryTime
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.workload import Load, Workload
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome import drift, traits
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.fleet import Fleet
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.render import brief, cpu_lines, summary
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.report import reading, writing
from lab import fleet
from lab.browser import validated

GLUE = Cpu(2.2, stages={"compute": 0.2, "driver": 2.0}, summary="0.2 cores in OpenCV's CPU code")
X264 = Cpu(2.5, stages={"encode": 2.0}, summary="2 cores in libx264")


def detector(cores, library="cv2.abi3.so"):
    libraries = [LibraryTime(library, cores, "compute"), LibraryTime("kernel", 0.5)]
    cpu = Cpu(cores + 0.5, libraries, {"compute": cores}, cores, f"{cores} cores in {library}")
    return Workload("unit", "detector", "on_cpu", [7], declared=True, gpus=["0000:01:00.0"], load=Load(0), cpu=cpu)


def host(name, *workloads, **traits):
    outcome = fleet.outcome(name, running={each.name: each.state for each in workloads}, **traits)
    return replace(outcome, facts=replace(outcome.facts, workloads=workloads))


def shown(*hosts):
    return [line for _tone, lines in brief.render(Fleet.of("audit", hosts), None, 200) for line in lines]


@pytest.mark.parametrize(
    ("changes", "gpu"),
    [
        ({}, ", GPU idle"),
        ({"state": "mixed", "load": Load(3, 40)}, ", GPU at 40%"),
        ({"state": "mixed"}, ""),
        ({"load": Load()}, ""),
        ({"load": Load(), "gpus": []}, ", no GPU"),
    ],
)
def test_a_workload_on_the_cpu_has_a_line(changes, gpu):
    assert f"detector: 11 cores in cv2.abi3.so{gpu}" in shown(host("a", replace(detector(11), **changes)))


def test_glue_and_bystanders_get_no_line_and_software_stages_share_one():
    healthy = [Workload("unit", "blur", "on_gpu", declared=True), Workload("unit", "player", "no_gpu")]
    proof = {**fleet.BOUND, "stages": {"compute": {"verdict": "bound"}}}
    plain = shown(host("a", *healthy, proofs={"p": proof}))
    measured = [replace(healthy[0], cpu=GLUE), replace(healthy[1], cpu=X264)]
    assert shown(host("a", *measured, proofs={"p": {**proof, "cpu": codec.dump(GLUE)}})) == plain
    chosen = host("a", replace(healthy[0], cpu=X264, load=Load(30)), proofs={"p": {**proof, "cpu": codec.dump(X264)}})
    assert [line for line in shown(chosen) if line not in plain] == ["blur: 2 cores in libx264, GPU at 30%; and 1 more"]
    assert "On the CPU: proof of p: 2 cores in libx264" in summary.lines(chosen)
    assert summary.lines(chosen).count("    CPU: 2.5 cores (encode 2.00, other 0.50)") == 2


def test_loads_that_differ_make_one_line_one_cause_and_no_drift():
    hosts = [host(f"h{cores}", detector(cores)) for cores in range(1, 10)]
    assert [line for line in shown(*hosts) if "cores" in line] == [
        "detector: 9 cores in cv2.abi3.so, GPU idle (on h9, the busiest of 9 hosts)",
        "Spent on work that was meant for a GPU: 45 cores on all 9 hosts.",
    ]
    report = Fleet.of("audit", hosts)
    assert (len(report.causes), [each.outliers for each in report.hosts if each.outliers]) == (1, [])
    assert drift.since(traits.of(hosts[0]), hosts[-1]) == []


def test_a_total_counts_a_process_once_and_no_proof():
    twice = [detector(4), replace(detector(4), kind="process", name="python3")]
    assert host("a", *twice, proofs={"p": {**fleet.BOUND, "cpu": codec.dump(twice[0].cpu)}}).misplaced_cores == 4
    assert Fleet.of("audit", [host("a", replace(detector(4), cpu=None))]).misplaced_cores is None


def test_the_report_has_the_cores_and_a_library_s_name_stays_text(tmp_path):
    hostile = "</script><b>{{ 6 * 7 }}\n\x1b[2J.so"
    hosts = [host("a", detector(11, hostile), proofs={"p": {**fleet.BOUND, "cpu": codec.dump(X264)}}), host("b")]
    writing.write(Fleet.of("audit", hosts), tmp_path)
    assert validated(tmp_path)["misplaced_cores"] == 11
    assert (
        reading.parse_report((tmp_path / "report.json").read_bytes(), "").hosts[0].proofs[0].cpu.stages == X264.stages
    )
    page = (tmp_path / "report.html").read_text()
    assert "meant for a GPU: <b>11 cores</b>" in page
    assert '<th scope="row">encode</th><td class="number">2.00</td>' in page
    assert "&lt;/script&gt;&lt;b&gt;{{ 6 * 7 }}\n\x1b[2J.so 11.00" in page
    assert all(line.isprintable() for line in [*shown(*hosts), *summary.lines(hosts[0])])

    writing.write(Fleet.of("audit", [host("b")]), tmp_path)
    assert [line for line in (tmp_path / "report.prom").read_text().splitlines() if "_cores{" in line] == [
        'opencl_host_misplaced_cpu_cores{host="a"} 11.0',
        'opencl_workload_cpu_cores{host="a",kind="unit",name="detector",stage="compute"} 11',
        'opencl_workload_cpu_cores{host="a",kind="unit",name="detector",stage="other"} 0.5',
        'opencl_workload_misplaced_cpu_cores{host="a",kind="unit",name="detector"} 11',
    ]


def test_a_history_without_cores_opens(tmp_path):
    running = {"time": 1, "status": "ok", "on_gpu": True, "declared": True}
    stored = {"format": "gpuhost.opencl.history", "version": 1, "hosts": {"a": {"workloads": {"unit/x": running}}}}
    (tmp_path / "history.json").write_text(json.dumps(stored))
    writing.write(Fleet.of("audit", [host("b")]), tmp_path)
    assert [line for line in (tmp_path / "report.prom").read_text().splitlines() if 'name="x"' in line] == [
        'opencl_workload_on_gpu{host="a",kind="unit",name="x"} 1'
    ]


def test_cores_are_rounded_as_one_would_say_them():
    said = [cpu_lines.cores(each) for each in (0, 0.064, 1.02, 2.46, 9.97, 1234.5)]
    assert said == ["0 cores", "0.06 cores", "1 core", "2.5 cores", "10 cores", "1,234 cores"]
