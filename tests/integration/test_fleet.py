"""Several hosts in one run, and the report that comes of it."""

import json
import shutil
import socket

import pytest

from lab import browser, hardware, images, pipelines
from lab.hardware import VENDORS
from lab.host import ROOT, free_port, inventory, run_ansible
from lab.redhat import on_both_back_ends


def module_runs(run):
    return run.output.count("Using module file")


def test_every_host_is_reported_whatever_happens_to_it(nvidia, boot, tmp_path):
    bare = boot(images.BARE)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        others = {"down": free_port(), "hanging": silent.getsockname()[1]}
        hosts = inventory(tmp_path, {"good": nvidia, "bare": bare}, others)
        (tmp_path / "host_vars").mkdir()
        (tmp_path / "host_vars/bare.json").write_text(json.dumps({"opencl_expect": {"gpus": 1}}))
        folder = tmp_path / "new/report"

        def audit(*arguments, **variables):
            extra = json.dumps({"opencl_report_dir": str(folder), **variables})
            run = run_ansible(ROOT / "run", "audit", "-i", hosts, "-u", "guest", "-T6", "-e", extra, *arguments)
            return run, {host["name"]: host for host in browser.validated(folder)["hosts"]}

        run, found = audit("-vvv")
    assert run.code != 0
    assert {name: host["status"] for name, host in found.items()} == {
        "good": "ok",
        "bare": "error",
        "down": "unreachable",
        "hanging": "unreachable",
    }
    assert "ERROR expectation_unmet: 0 GPUs work, and 1 is expected" in run.output
    assert module_runs(run) <= len(found)

    nvidia.sh(f"echo libpocl.so.2 >{VENDORS}/pocl.icd")
    waivers = [{"code": "expectation_unmet", "reason": "on order"}, {"code": "unplanned_runtime", "reason": "a trial"}]
    run, found = audit("--limit", "good,bare", opencl_baseline=str(folder), opencl_waivers=waivers, opencl_serial=1)
    assert run.code == 0, run.output
    assert "WAIVED unplanned_runtime" in run.output
    assert [change["kind"] for change in found["good"]["drift"]] == ["runtime_added"]

    run, found = audit("--limit", "down,good", opencl_hosts="down,good", opencl_serial=1, opencl_waivers=waivers)
    assert (run.code != 0, found["down"]["status"], found["good"]["facts"] is None) == (True, "unreachable", False)

    run, found = audit("--limit", "down")
    assert (run.code != 0, list(found)) == (True, ["down"])


def test_a_lost_gpu_fails_every_run_though_only_the_fact_cache_is_kept(nvidia):
    cache = {"ANSIBLE_CACHE_PLUGIN": "jsonfile", "ANSIBLE_CACHE_PLUGIN_CONNECTION": str(nvidia.folder / "cache")}

    def audit(**variables):
        run = nvidia.play("audit", env=cache, opencl_baseline=str(nvidia.report), **variables)
        shutil.rmtree(nvidia.report)
        return run.code, len(run.lines("ERROR gpu_lost: "))

    hardware.fit(nvidia, hardware.INTEL)
    hardware.install_runtime(nvidia, hardware.INTEL)
    assert audit() == (0, 0)
    nvidia.sh(f"rm -r /sys/bus/pci/devices/{hardware.INTEL.address} {VENDORS}/intel*")
    assert [audit(), audit(), audit(opencl_report_forget="lab/drift")] == [(2, 1), (2, 1), (0, 0)]


def test_a_card_that_has_left_the_bus_fails_with_no_option_set(nvidia):
    def audit(**variables):
        run = nvidia.play("audit", **variables)
        return run.code, len(run.lines("ERROR gpu_lost: "))

    hardware.fit(nvidia, hardware.INTEL)
    hardware.install_runtime(nvidia, hardware.INTEL)
    assert audit() == (0, 0)
    nvidia.sh(f"rm -r /sys/bus/pci/devices/{hardware.INTEL.address} {VENDORS}/intel*")
    assert audit() == (2, 1)
    assert [cause["code"] for cause in browser.validated(nvidia.report)["causes"]] == ["gpu_lost"]
    assert [audit(opencl_report_forget="lab/drift"), audit()] == [(0, 0), (0, 0)]


@on_both_back_ends
def test_a_converged_host_costs_few_module_runs_and_its_report_has_the_proof_and_the_copies(nvidia):
    nvidia.converge()
    command = {"name": "blur", "cmd": pipelines.STRICT, "profile": True, "frames": 5, "env": {"TOKEN": "hunter2"}}
    run = nvidia.play("provision", "-vvv", opencl_vendors="auto", opencl_commands=[command])
    assert (run.code, run.changed) == (0, 0), run.output
    assert module_runs(run) == 5, "the plan, the facts, two proofs and a profile"
    (host,) = browser.validated(nvidia.report)["hosts"]
    assert [proof["points"]["fails_without_gpu"]["result"] for proof in host["proofs"]] == ["pass", "pass"]
    assert sum(each["h2d"]["bytes"] for each in host["profiles"][0]["boundaries"]) > 0
    assert "Copies between the stages of blur" in (nvidia.report / "report.html").read_text()
    assert not [path for path in nvidia.report.iterdir() if "hunter2" in path.read_text()]


@pytest.mark.thorough
def test_the_report_role_works_alone(empty):
    assert empty.role("opencl_report", opencl_report_dir=str(empty.report)).code == 0
    assert browser.validated(empty.report)["counts"]["warning"] == 1
