"""turns.py JOB LAPS MINE NEXT: time one batch of a job whenever a token arrives, then pass the token on.

Processes that take turns on one core meet the same machine, so their times can be compared batch by batch.
"""

import ctypes
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LOOP_IN_C = """
void loop(int (*launch)(void *, void *, int, void *, long *, void *, int, void *, void *), void *queue, void *kernel) {
    for (long size = 1, count = 0; count < 2000; count++) launch(queue, kernel, 1, 0, &size, 0, 0, 0, 0);
}
"""


def load(name):
    """The names that a script of this folder leaves behind after a very short run."""
    sys.argv[1:], names = ["1"], {}
    exec(Path(__file__).with_name(name).read_text(), names)
    return names


def opencv():
    process = load("opencv_job.py")["process"]
    return lambda: [process() is None for _ in range(3)]


def pyopencl():
    return load("launch_loop.py")["batch"]


def c():
    names = load("launch_loop.py")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            ["cc", "-shared", "-fPIC", "-o", f"{folder}/l.so", "-xc", "-"], input=LOOP_IN_C.encode(), check=True
        )
        loop = ctypes.CDLL(f"{folder}/l.so").loop
    launch = ctypes.CDLL("libOpenCL.so.1").clEnqueueNDRangeKernel
    handles = [ctypes.c_void_p(names[name].int_ptr) for name in ("queue", "kernel")]
    return lambda: (loop(launch, *handles), names["queue"].finish())


def pytorch():
    import torch

    torch.cuda.set_stream(torch.cuda.Stream())  # It costs the tracer more than the default one.
    values = torch.zeros(1000, device="cuda")

    def batch():
        for _ in range(2000):
            values.add_(1)
        return values.cpu()

    return batch


def peak_mib():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


if __name__ == "__main__":
    job, laps, *pipes = sys.argv[1:]
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # Before anything is allocated, which may be on any node.
    batch = {"opencv": opencv, "pyopencl": pyopencl, "c": c, "pytorch": pytorch}[job]()
    mine, following = (os.open(pipe, os.O_RDWR) for pipe in pipes)
    seconds, peaks = [], []
    for _ in range(int(laps) + 2):  # In the first lap the others are still starting, and in the last, ending.
        os.read(mine, 1)
        started = time.perf_counter()
        batch()
        seconds.append(round(time.perf_counter() - started, 6))
        peaks.append(peak_mib())
        os.write(following, b".")
    print(json.dumps({"seconds": seconds[1:-1], "peaks": [peaks[int(laps) // 10], peaks[-2]]}))
