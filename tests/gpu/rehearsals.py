"""What rehearsals and the CPU's samples cost on this machine's NVIDIA GPU, whose OpenCL works. It changes nothing."""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

from bench import cpu_samples, rehearsal_cost
from gpu.steps import check
from lab.host import BIN, ROOT, run_ansible
from panel import on_gpu


def proof_seconds(checkout, argv):
    """With no kernel compiled yet."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "ansible_collections/gpuhost").mkdir(parents=True)
        Path(folder, "ansible_collections/gpuhost/opencl").symlink_to(checkout.resolve())
        module = [BIN / "ansible", "localhost", "-m", "gpuhost.opencl.opencl_binding_test", "-a"]
        env = {"ANSIBLE_COLLECTIONS_PATH": folder}
        run_ansible(*module, "", env=env)  # This builds the tracer.
        started = time.perf_counter()
        run = run_ansible(*module, f"cmd='{' '.join(argv)}' env=HOME={folder}", env=env)
        check(f"hashcat is bound with {checkout}", run.code == 0 or print(run.output))
        return time.perf_counter() - started


def main(arguments):
    parser = argparse.ArgumentParser(prog="./run test-gpu rehearsals", description=__doc__)
    parser.add_argument("--peer", type=Path, required=True, help="a checkout of 0.2.0, which had no rehearsals")
    parser.add_argument("--python", default="python3", help="an interpreter with OpenCV")
    parser.add_argument("--hashcat", default="hashcat")
    options = parser.parse_args(arguments)
    shares = []
    for _run in range(2):
        with subprocess.Popen([options.python, on_gpu.JOBS, "opencv_half", "flat", "60"], stdout=-1) as job:
            os.read(job.stdout.fileno(), 99)
            shares.append(cpu_samples.shares(job.pid))
            job.kill()
    met = [cpu_samples.agree("Two runs of OpenCV", *shares), cpu_samples.cost(), rehearsal_cost.here()]
    crack = on_gpu.hashcat_case(options.hashcat).command(False, "")
    without, within = (proof_seconds(checkout, crack) for checkout in (options.peer, ROOT))
    check(f"hashcat's proof takes {within:.1f} s, against {without:.1f} s: at most 1.2 times", within <= 1.2 * without)
    check("the other targets are met", all(met))
