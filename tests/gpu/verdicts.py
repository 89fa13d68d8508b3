"""Programs that do only some of their work on this machine's NVIDIA GPU, beside PoCL. It changes nothing."""

import argparse
import re
import tempfile
from pathlib import Path

from gpu.steps import check
from gpu.tracing import HERE, LAUNCH_LOOP
from lab.host import ROOT
from lab.tasks import run_tasks

TOKEN = """
import pyopencl as cl
for kind, launches in ((cl.device_type.GPU, 1), (cl.device_type.CPU, 200)):
    context = cl.Context([next(d for p in cl.get_platforms() for d in p.get_devices() if d.type & kind)])
    queue, kernel = cl.CommandQueue(context), cl.Kernel(cl.Program(context, "kernel void work() {}").build(), "work")
    for _ in range(launches):
        kernel(queue, (1,), None)
    queue.finish()
"""
PLAIN_BLURS = """
plain = numpy.random.default_rng(0).integers(0, 255, (2160, 3840, 3), numpy.uint8)
for _ in range(60):
    cv2.GaussianBlur(plain, (31, 31), 0)
"""


def main(arguments):
    parser = argparse.ArgumentParser(prog="./run test-gpu verdicts", description=__doc__)
    parser.add_argument("--python", default="python3", help="an interpreter with OpenCV, numpy and pyopencl")
    python = parser.parse_args(arguments).python
    opencv = re.search(r"```python\n(import cv2.*?)```", (ROOT / "docs/how-to/strict.md").read_text(), re.DOTALL)[1]
    table = {
        "1 kernel on the GPU and 200 on PoCL": (["-c", TOKEN], "mixed"),
        "a strict pyopencl program": ([str(LAUNCH_LOOP)], "bound"),
        "the strict OpenCV example": (["-c", opencv], "bound"),
        "the same, and then 60 blurs on the CPU": (["-c", opencv + PLAIN_BLURS], "mixed"),
    }
    with tempfile.TemporaryDirectory() as vendors:
        Path(vendors, "nvidia.icd").write_text("libnvidia-opencl.so.1\n")
        Path(vendors, "pocl.icd").write_text("libpocl.so.2\n")
        cases = {
            name: {"argv": [python, *row[0]], "env": {"OCL_ICD_VENDORS": f"{vendors}/"}} for name, row in table.items()
        }
        results = run_tasks(HERE, "opencl_binding_test", cases)
    for name, result in results.items():
        times = ", ".join(f"{run['name']} {run['cpu_seconds']} s" for run in result["runs"])
        print(f"{name}: {result['verdict']}, {result['selection']}. {result['reason']} CPU time: {times}.", flush=True)
    for name, (_argv, verdict) in table.items():
        check(f"{name} is {verdict}", results[name]["verdict"] == verdict)
