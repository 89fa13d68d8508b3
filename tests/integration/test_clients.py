"""Real programs get the verdicts that their behaviour calls for, and the manual's strict examples are strict."""

import hashlib
import re
import subprocess

import pytest

from lab import clients, hardware, images, pipelines
from lab.host import ROOT
from lab.tasks import run_tasks

pytestmark = pytest.mark.thorough

OPENCV = "import cv2, numpy; frame = cv2.UMat(numpy.zeros((240, 320), 'uint8')); cv2.add(frame, frame).get()"
PYOPENCL = (
    "import pyopencl as c, pyopencl.array as a; (a.zeros(c.CommandQueue(c.create_some_context()), 9, 'f') + 1).get()"
)
LAUNCH_ON_MOCK = """
from ctypes import CDLL, byref, c_uint64, c_void_p
cl, platform, gpu = CDLL("libOpenCL.so.1"), c_void_p(), c_void_p()
assert cl.clGetPlatformIDs(1, byref(platform), None) == 0
assert cl.clGetDeviceIDs(platform, c_uint64(4), 1, byref(gpu), None) == 0
assert cl.clEnqueueTask(gpu, gpu, 0, None, None) == 0
"""
ON_POCL = {"OCL_ICD_VENDORS": "pocl.icd"}
ON_MESA = {"OCL_ICD_VENDORS": "rusticl.icd"}
RETRY = f"{pipelines.STRICT} || ffmpeg -v error -f lavfi -i testsrc2=duration=0.2 -f null -"
NO_ICD = {"env": {"OCL_ICD_VENDORS": "/opt"}}
CLPEAK = {"cmd": "clpeak --kernel-latency", "timeout": 400}


def python(code, **options):
    return {"argv": ["/usr/bin/python3", "-c", code], **options}


def check(host, subtests, table):
    """Each row is the options, the verdict, the fallback and the selection."""
    results = run_tasks(host.login(), "opencl_binding_test", {name: row[0] for name, row in table.items()})
    for name, result in results.items():
        with subtests.test(name):
            assert (result["verdict"], result["fallback"], result["selection"]) == table[name][1:], result
            assert (result["evidence"], result["failed"]) == ("trace", result["verdict"] != "bound")
    return results


def test_beside_pocl(boot, subtests):
    host = boot(clients.CLIENTS)
    hardware.enable_llvmpipe(host)
    hardware.unregister(host, "mesa")  # clpeak fails on a platform with no device, as Clover is here.
    table = {
        "FFmpeg, no selector": ({"cmd": pipelines.ffmpeg("")}, "broken", None, "unknown"),
        "FFmpeg 0.0": ({"cmd": pipelines.FIRST_DEVICE}, "falls_back", "cpu_runtime", "loose"),
        "FFmpeg by type": ({"cmd": pipelines.STRICT}, "bound", None, "strict"),
        "FFmpeg on PoCL": ({"cmd": pipelines.FIRST_DEVICE, "env": ON_POCL}, "not_on_gpu", None, "loose"),
        "OpenCV": (python(OPENCV), "falls_back", "no_opencl", "loose"),
        "pyopencl": (python(PYOPENCL), "falls_back", "cpu_runtime", "loose"),
        "clpeak": (CLPEAK, "mixed", "cpu_runtime", "loose"),
        "hashcat, listing": ({"cmd": "hashcat -I"}, "not_on_gpu", None, "unknown"),
        "hashcat, no ICD": ({"cmd": "hashcat -b -m0", **NO_ICD}, "broken", None, "unknown"),
        "FFmpeg, no ICD": ({"cmd": pipelines.FIRST_DEVICE, **NO_ICD}, "broken", None, "unknown"),
        "OpenCV, no ICD": (python(OPENCV, **NO_ICD), "not_on_gpu", None, "unknown"),
        "pyopencl, no ICD": (python(PYOPENCL, **NO_ICD), "broken", None, "unknown"),
        "clpeak, no ICD": ({**CLPEAK, **NO_ICD}, "not_on_gpu", None, "unknown"),
        "clinfo": ({"cmd": "clinfo -l"}, "not_on_gpu", None, "unknown"),
        "FFmpeg, with a retry": ({"argv": ["sh", "-c", RETRY]}, "falls_back", "no_opencl", "loose"),
        "clpeak, alone": ({**CLPEAK, "env": ON_MESA}, "falls_back", "no_opencl", "loose"),
        "false": ({"cmd": "false"}, "broken", None, "unknown"),
    }
    results = check(host, subtests, table)
    assert [results[name]["device"]["type"] for name in ("FFmpeg by type", "FFmpeg on PoCL")] == ["gpu", "cpu"]
    assert [results[name]["logs_device"] for name in ("FFmpeg by type", "clpeak")] == [False, True]
    assert results["clpeak, alone"]["last_lines"][-1] == "no platforms found"


def test_hashcat_cracks_on_pocl_and_says_nothing(boot, subtests):
    """Alone, because building its kernels takes a minute."""
    crack = f"hashcat -m0 -a3 -O --potfile-disable --self-test-disable {hashlib.md5(b'abc').hexdigest()} ?l?l?l"
    check(boot(images.APPS), subtests, {"hashcat": ({"cmd": crack, "timeout": 600}, "not_on_gpu", None, "loose")})


def test_with_pocl_gone_the_five_points_tell_strict_from_loose(boot):
    host = boot(clients.CLIENTS)
    hardware.unregister(host, "mesa", "rusticl", "pocl")
    hardware.fit(host, hardware.NVIDIA)
    hardware.install_runtime(host, hardware.NVIDIA)
    page = (ROOT / "docs/how-to/strict.md").read_text().partition("## Hardware decoding")[0]
    ffmpeg, opencv, pyopencl, c = re.findall(r"^```\w+\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    clients.compile_program(host, "/opt/strict", c, "-lOpenCL")
    commands = {
        "FFmpeg": {"cmd": ffmpeg},
        "OpenCV": python(opencv),
        "pyopencl": python(pyopencl),
        "C": {"cmd": "/opt/strict"},
        "loose": {"cmd": pipelines.FIRST_DEVICE},
    }
    run = host.role(
        "opencl_verify",
        opencl_commands=[{"name": name, **options} for name, options in commands.items()],
        opencl_require="logs_device, strict_selection",
    )
    assert (run.code, run.changed) == (2, 0), run.output
    assert "Failed: logs_device for loose, strict_selection for loose" in run.text, run.output
    assert run.summary.count(f": bound on {hardware.NVIDIA.name}.") == 1 + len(commands)
    assert [line for line in run.summary.splitlines() if "Point" in line and not line.endswith(": pass")] == [
        f"    Point 3. It logs its device: fail (its output never names {hardware.NVIDIA.name})",
        "    Point 4. It selects by GPU type: fail (without a GPU it takes a CPU device, or carries on)",
    ]
    assert run.summary.count("Point") == 2 + 3 * (1 + len(commands))


def test_on_glibc_2_31(boot, subtests, tmp_path):
    """The runtime is a mock: Debian 11's real ones cannot compile for recent processors."""
    host, runtime = boot(clients.OLD_GLIBC), tmp_path / "mock.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-DANY_LOADER", "-o", runtime, ROOT / "tests/lab/icd2.c"], check=True)
    host.write("/opt/mock.so", runtime.read_bytes())
    host.write(f"{hardware.VENDORS}/mock.icd", "/opt/mock.so\n")
    assert " 2.31\n" in host.sh("ldd --version")
    results = check(host, subtests, {"ctypes": (python(LAUNCH_ON_MOCK), "bound", None, "strict")})
    assert "launched 1 kernel on v2" in results["ctypes"]["reason"]
