from pathlib import Path

import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.model import codec
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.benchmark import Measured
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.render import benchmark_lines
from lab import hardware, images
from lab.host import Host

PYTHON = "/usr/bin/python3"
POCL = {"device": "portable computing", "allow_cpu": True}
ROWS = {
    *((direction, memory) for direction in ("h2d", "d2h") for memory in ("pageable", "pinned", "mapped", "host_ptr")),
    ("both", "pinned"),
    ("d2d", "device"),
}
TABLES = ("transfers", "latencies", "sharing", "pipeline", "compute")


@pytest.fixture(scope="module")
def host():
    """The stand-in GPU beside PoCL. The tests share it for the sake of PoCL's cache of compiled kernels."""
    with Host(images.GPU) as host:
        hardware.enable_llvmpipe(host)
        hardware.compile_library(host, "/opt/faults.so", Path(hardware.__file__).with_name("faults.c").read_text())
        yield host


def describe(result):
    """The summary's lines. The types must carry every figure on to the report."""
    devices = [codec.load(Measured, device) for device in result["devices"]]
    assert codec.dump(devices) == result["devices"]
    return benchmark_lines.describe(devices)


def measure(host, **options):
    return host.module("opencl_benchmark", {"python": PYTHON, "sizes": "64 kib", **options})


def measure_with_fault(host, fault, skip="", **options):
    """On PoCL alone, which starts faster."""
    variables = f"OCL_ICD_VENDORS=pocl.icd LD_PRELOAD=/opt/faults.so FAULT={fault} SKIP='{skip}'"
    host.write("/opt/faulty-python", f'#!/bin/sh\n{variables} exec {PYTHON} "$@"\n', mode="755")
    return measure(host, python="/opt/faulty-python", **POCL, **options)


def wrong(rows, *columns):
    return {tuple(row[column] for column in columns) for row in rows if not row["verified"]}


@pytest.mark.parametrize(("options", "kind"), [({}, "gpu"), (POCL, "cpu")], ids=["stand-in", "pocl"])
def test_every_suite(host, options, kind):
    result = measure(host, suites="All", sizes=["720P NV12", 1001], max_memory="768 MiB", **options)
    assert not result["failed"], result
    (device,) = result["devices"]
    assert (device["type"], device["complete"], device["link_limit_gb_per_s"]) == (kind, True, None)
    assert all(device[table] and not wrong(device[table]) for table in TABLES)
    assert result["peak_memory"] <= 768 << 20

    found = [(row["bytes"], row["direction"], row["memory"]) for row in device["transfers"]]
    assert sorted(found) == sorted((size, *row) for size in (1001, 1382400) for row in ROWS)
    shared = {row["memory"] for row in device["sharing"] if row["zero_copy"]}
    assert device["zero_copy"]
    for row in device["transfers"]:
        rate = pytest.approx(row["bytes"] / row["ms"] / 1e6, rel=1e-3)
        assert row["gb_per_s"] == (None if row["memory"] in shared else rate)

    assert {row["variant"] for row in device["pipeline"]} == {
        "resident",
        "pageable",
        "pinned",
        "overlapped",
        "zero_copy",
    }
    lines = list(describe(result))
    assert len(lines) <= 30
    assert [line for line in lines if len(line) > 80 and line.startswith(" ") and "Advice" not in line] == []
    assert f"    Advice: {device['advice']}" in lines
    tests = {"global_memory", "single", *(["double"] if kind == "cpu" else [])}
    assert {(row["test"], row["width"]) for row in device["compute"]} >= {
        (test, width) for test in tests for width in (1, 2, 4, 8, 16)
    }


@pytest.mark.thorough
def test_the_default_sizes_are_cut_to_fit_max_memory(host):
    result = measure(host, sizes=None, max_memory="512MiB", **POCL)
    assert not result["failed"], result
    (device,) = result["devices"]
    assert {row["size"] for row in device["transfers"]} == {"4KiB", "1MiB", "1080p-nv12", "4k-nv12"}
    assert "Left out: 256MiB" in device["warnings"][0]
    assert result["peak_memory"] <= 512 << 20


def test_zero_copy_is_decided_by_experiment_and_not_by_the_flag(host):
    (device,) = measure_with_fault(host, "copy_on_map")["devices"]
    assert (device["unified_memory"], device["zero_copy"]) == (True, False)
    assert all(row["gb_per_s"] and row["verified"] for row in device["transfers"])


def test_a_runtime_that_corrupts_reads_fails_the_task(empty):
    hardware.install_runtime(empty, hardware.NVIDIA, "-DCORRUPT")
    result = measure(empty)
    assert result["failed"]
    assert f"Data came back wrong from {hardware.NVIDIA.name}" in result["msg"]
    assert wrong(result["devices"][0]["transfers"], "direction", "memory") >= {("d2h", "pinned"), ("d2h", "pageable")}


def test_lost_writes_fail_exactly_the_rows_that_write(host):
    result = measure_with_fault(host, "lose_writes", suites="transfer,pipeline", sizes="720p-nv12")
    assert result["failed"]
    (device,) = result["devices"]
    assert wrong(device["transfers"], "direction", "memory") == {
        ("h2d", "pinned"),
        ("h2d", "pageable"),
        ("both", "pinned"),
    }
    assert wrong(device["pipeline"], "variant") == {("pageable",), ("pinned",), ("overlapped",)}
    assert device["advice"] is None
    assert any("pageable" in line and line.endswith("WRONG DATA") for line in describe(result))


def test_work_that_was_dropped_is_no_peak(host):
    result = measure_with_fault(
        host, "skip_kernels", skip="@(read|count)_[0-9]*", suites="compute", max_memory="512MiB"
    )
    assert result["failed"]
    assert {row["verified"] for row in result["devices"][0]["compute"]} == {False}


@pytest.mark.parametrize(
    ("fault", "timeout", "message"),
    [("crash", 300, "killed by signal 6"), ("error", 300, "OUT_OF_RESOURCES"), ("hang", 12, "time limit")],
)
@pytest.mark.thorough
def test_a_broken_runtime_fails_the_task_and_keeps_the_rows(host, fault, timeout, message):
    result = measure_with_fault(host, fault, timeout=timeout)
    assert result["failed"]
    assert message in result["msg"]
    (device,) = result["devices"]
    assert not device["complete"]
    assert {(row["direction"], row["memory"]) for row in device["transfers"]} == ROWS - {("d2d", "device")}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"device": "portable computing"}, "set allow_cpu"),
        ({"sizes": "600MiB"}, "needs a max_memory of"),
        ({"python": "/bin/true"}, "before it reached a device"),
        ({"python": "/opt/nothing"}, "cannot be run"),
    ],
)
@pytest.mark.thorough
def test_refusals(host, options, message):
    result = measure(host, **options)
    assert result["failed"]
    assert message in result["msg"]
    assert not result.get("devices")


def test_a_missing_pyopencl_says_how_to_get_it(host):
    host.sh("python3 -m venv --without-pip /opt/bare")
    assert "pip install pyopencl numpy" in measure(host, python="/opt/bare/bin/python")["msg"]


@pytest.mark.thorough
def test_each_gpu_is_measured_once_on_its_own_cpus_and_against_its_own_link(empty):
    cpu = int(empty.sh("python3 -c 'import os; print(max(os.sched_getaffinity(0)))'"))
    hardware.fit(empty, hardware.NVIDIA, local_cpulist=str(cpu), max_link_speed="64.0 GT/s PCIe")
    hardware.install_runtime(empty, hardware.NVIDIA)
    hardware.install_runtime(empty, hardware.AMD)
    empty.sh(f"cd {hardware.VENDORS}; cp nvidia.icd again.icd")
    # A name that Ansible would expand if it took it for a template.
    empty.sh("touch /dev/nvidia0; cp /bin/sleep '/opt/{{ 6*7 }}'; '/opt/{{ 6*7 }}' 600 </dev/nvidia0 >/dev/null 2>&1 &")

    result = measure(empty, min_link_share="0.001%")
    amd, nvidia = sorted(result["devices"], key=lambda device: device["name"], reverse=True)
    assert (nvidia["name"], nvidia["cpus"], nvidia["link_limit_gb_per_s"]) == (hardware.NVIDIA.name, [cpu], 121.0)
    warnings = " ".join(nvidia["warnings"])
    assert "'{{ 6*7 }}'" in warnings
    assert "ran at 2.5 GT/s x16" in warnings
    assert (amd["complete"], amd["warnings"], amd["link_limit_gb_per_s"]) == (True, [], None)
    assert result["failed"]
    assert result["msg"].startswith("min_link_share cannot be checked on gfx1100")


@pytest.mark.thorough
def test_the_playbook_fails_a_host_below_a_floor_after_printing_its_figures(nvidia):
    variables = f"opencl_benchmark_python={PYTHON} opencl_benchmark_sizes=1MiB opencl_benchmark_min_gb_per_s=5000"
    run = nvidia.play("benchmark", "-e", f"{variables} opencl_benchmark_suites=Transfer,zero-copy")
    assert run.code == 2, run.output
    assert "Status: error" in run.summary
    assert "below min_gb_per_s, 5000" in run.summary
    assert "The data behind every figure was verified." in run.summary
