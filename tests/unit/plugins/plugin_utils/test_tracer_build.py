import graphlib
import importlib.metadata
import re
import subprocess

import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.binding import runs
from ansible_collections.gpuhost.opencl.plugins.module_utils.binding.command import prepared
from ansible_collections.gpuhost.opencl.plugins.module_utils.binding.supervisor import Conditions
from ansible_collections.gpuhost.opencl.plugins.module_utils.trace.tracer import Tracer, pack
from ansible_collections.gpuhost.opencl.plugins.plugin_utils import tracer_build
from lab.host import ROOT


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("tracer") / "tracer.so"
    tracer_build.build(path, "-Wall", "-Wextra", "-Werror")
    return path


def received(**options):
    return Tracer.received({"tracer_library": None, "tracer_problem": None, **options})


def test_it_needs_nothing_newer_than_glibc_2_17(library):
    assert max(map(int, re.findall(rb"GLIBC_2\.(\d+)", library.read_bytes()))) <= 17


def test_it_sees_a_version_2_runtime_under_the_pyopencl_wheels_loader(library, tmp_path):
    loader = next(file.locate() for file in importlib.metadata.files("pyopencl") if "libOpenCL" in file.name)
    source, runtime, client = ROOT / "tests/lab/icd2.c", tmp_path / "runtime.so", tmp_path / "client"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", runtime, source], check=True)
    subprocess.run(["cc", "-DCLIENT", "-o", client, source, loader, f"-Wl,-rpath,{loader.parent}"], check=True)
    options = {"argv": [str(client)], "env": {"OCL_ICD_VENDORS": str(runtime)}, "timeout": 30, "max_written_mib": 64}
    with prepared(options) as command:
        run = runs.run("run", command, Conditions(Tracer(library.read_bytes()), hidden=()))
    assert (run.rc, run.blind, run.trace.asked_for) == (0, None, ["gpu"])
    assert [(each.name, each.type, each.launches) for each in run.trace.devices] == [("v2", "gpu", 3)]


@pytest.mark.parametrize(
    ("variables", "problem"),
    [
        ({"PATH": "/nowhere", "CC": ""}, "has no C compiler"),
        ({"CC": "/nowhere/cc"}, "cannot be run"),
        ({"CC": "cc -nostdinc"}, "could not build it: .*error"),
    ],
)
def test_a_build_that_fails_says_why(monkeypatch, tmp_path, variables, problem):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert re.search(problem, received(**tracer_build.module_arguments(str(tmp_path))).problem)


def test_one_build_serves_later_runs_from_the_first_folder_that_can_be_written(monkeypatch, tmp_path):
    monkeypatch.setenv(
        "CC", f"""sh -c 'echo >>{tmp_path}/builds; while [ $1 != -o ]; do shift; done; date +%N >$2' cc"""
    )
    first, second = (tracer_build.module_arguments("/dev/null/cache", str(tmp_path)) for _ in range(2))
    assert first["tracer_library"] == second["tracer_library"]
    assert (tmp_path / "builds").read_text() == "\n"


def test_a_target_refuses_a_library_for_another_processor(library):
    content = library.read_bytes()
    assert received(tracer_library=pack(content)) == Tracer(content)
    assert "built for 64-bit s390" in received(tracer_library=pack(content[:18] + b"\x16" + content[19:])).problem
    assert "built for another system" in received(tracer_library=pack(b"\xcf\xfa\xed\xfe")).problem


def test_no_two_of_its_files_need_each_other(tmp_path):
    subprocess.run(["cc", "-c", *tracer_build.SOURCES.glob("*.c")], cwd=tmp_path, check=True)
    listed = subprocess.check_output(["nm", "--extern-only", "--portability", "-A", *tmp_path.glob("*.o")], text=True)
    symbols = re.findall(r"(\w+)\.o: (\w+) (\w)", listed)
    homes = {name: file for file, name, kind in symbols if kind != "U"}
    order = graphlib.TopologicalSorter()
    for file, name, kind in symbols:
        if kind == "U" and name in homes:
            order.add(file, homes[name])
    first, *_others, last = order.static_order()
    assert (first, last) == ("record", "audit")
