"""The tracer under qemu-user, which is called directly, with Debian's C library for aarch64."""

import os
import re
import shutil
import subprocess

import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.trace import layout, record
from ansible_collections.gpuhost.opencl.plugins.module_utils.trace.tracer import Installation, Tracer
from ansible_collections.gpuhost.opencl.plugins.plugin_utils import tracer_build
from lab.host import ROOT

pytestmark = pytest.mark.thorough

CC = "aarch64-linux-gnu-gcc"


@pytest.fixture
def trace(tmp_path, monkeypatch):
    monkeypatch.setenv("CC", CC)
    source, runtime, client = ROOT / "tests/lab/icd2.c", tmp_path / "runtime.so", tmp_path / "client"
    subprocess.run([CC, "-shared", "-fPIC", "-DANY_LOADER", "-o", runtime, source], check=True)
    subprocess.run([CC, "-DCLIENT", "-DNO_LOADER", "-o", client, source], check=True)

    def run():
        tracer_build.build(tmp_path / "built.so", "-O0", "-Wall", "-Wextra", "-Werror")
        installed = Installation(Tracer((tmp_path / "built.so").read_bytes()), str(tmp_path), layout.Option.COPIES)
        variables = [word for pair in installed.variables({}).items() for word in ("-E", "=".join(pair))]
        qemu = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", *variables, client, runtime]
        done = subprocess.run(qemu, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True, check=True)
        return record.read(installed.read()), done.stderr

    return run


def test_it_sees_the_kernels(trace):
    seen, complaints = trace()
    assert (seen.processes, seen.blind_spots, complaints) == (1, 0, "")
    assert [(each.name, each.type, each.launches) for each in seen.devices] == [("v2", "gpu", 3)]


def test_a_tracer_that_the_linker_rejects_is_not_believed_loaded(trace, tmp_path, monkeypatch):
    audit = shutil.copytree(tracer_build.SOURCES, tmp_path / "sources") / "audit.c"
    audit.write_text(re.sub("return offered;", "return offered - 1;", audit.read_text()))
    monkeypatch.setattr(tracer_build, "SOURCES", audit.parent)
    seen, complaints = trace()
    assert "audit interface" in complaints
    assert seen.processes == 0
