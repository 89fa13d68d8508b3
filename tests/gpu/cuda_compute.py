"""Verdicts and profiles of programs that use CUDA on this machine's NVIDIA GPU. It changes nothing."""

import argparse
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gpu.cuda_jobs import ROUNDS
from gpu.steps import check
from gpu.tracing import HERE, LAUNCH_LOOP
from lab.tasks import run_tasks

JOBS = str(Path(__file__).with_name("cuda_jobs.py"))
CUDA_FRAMES = "-hwaccel cuda -hwaccel_output_format cuda"
PER_THREAD = """
__global__ void detect(int *out) { *out = 1; }
int main() {
    int *out;
    void *values[] = {&out};
    if (cudaMalloc(&out, 4)) return 1;
    for (int round = 0; round < 10; round++) detect<<<2, 32>>>(out);
    return cudaLaunchCooperativeKernel((void *)detect, 2, 32, values) || cudaDeviceSynchronize();
}
"""


def each_of(module, cases):
    """Side by side, since most of the time goes into importing PyTorch."""
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda name: run_tasks(HERE, module, {name: cases[name]})[name], cases)
        return dict(zip(cases, results, strict=True))


def proofs(python, folder, ffmpeg, clip):
    """Each row is the options, the verdict, and the API of the stage compute."""

    def job(name, **options):
        return {"argv": [python, JOBS, name], "env": {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}, **options}

    def script(text, **options):
        return {"argv": ["sh", "-ec", text], "env": {"OCL_ICD_VENDORS": f"{folder}/"}, **options}

    table = {
        "PyTorch, strict": (job("strict"), "bound", "cuda"),
        "PyTorch, loose": (job("loose"), "falls_back", "cuda"),
        "PyTorch, never asks": (job("never_asks"), "not_on_gpu", None),
        "PyTorch, asks in vain": (job("asks_in_vain"), "not_on_gpu", None),
        "CuPy": (job("cupy"), "bound", "cuda"),
        "a graph": (job("graph", kernels="add"), "bound", "cuda"),
        "JAX": (job("jax"), "falls_back", "cuda"),
        "per-thread streams": ({"cmd": f"{folder}/per_thread", "kernels": "detect"}, "bound", "cuda"),
        "OpenCL": (script(f"{python} {LAUNCH_LOOP}"), "bound", "opencl"),
        "OpenCL and CUDA": (script(f"{python} {LAUNCH_LOOP}; {folder}/per_thread"), "bound", "opencl"),
    }
    if clip:
        decode = f"{ffmpeg} {CUDA_FRAMES} -i {clip} -vf hwdownload,format=nv12 -f null -"
        both = {"stages": "decode, compute"}
        table["NVDEC alone"] = (script(decode, stages="decode"), "bound", None)
        table["NVDEC, then strict CUDA"] = (script(f"{decode}; {folder}/per_thread", **both), "bound", "cuda")
        table["NVDEC, then loose CUDA"] = (script(f"{decode}; {python} {JOBS} loose", **both), "falls_back", "cuda")
    return table


def verdicts(python, table):
    results = each_of("opencl_binding_test", {name: row[0] for name, row in table.items()})
    for name, result in results.items():
        print(f"{name}: {result['verdict']}, {result['selection']}. {result['reason']}", flush=True)
        print(*(result["last_lines"] if result["verdict"] != table[name][1] else ()), sep="\n", end="")
        found = result["verdict"], result["stages"].get("compute", {}).get("api")
        yield f"{name} is {found}", found == table[name][1:] and result["evidence"] == "trace"

    def launched(name):
        return [(each["kernels"], each["work_items"]) for each in results[name]["runs"][0]["devices"]]

    own = int(subprocess.run([python, JOBS, "counted_by_pytorch"], capture_output=True, check=True).stdout.split()[-1])
    traced = sum(kernels for kernels, _items in launched("PyTorch, strict"))
    yield f"the tracer counts {traced} of PyTorch's kernels, and its profiler {own}", traced == own
    yield f"the graph launches {launched('a graph')}", launched("a graph") == [(3 * ROUNDS, 3 * ROUNDS * 32)]
    yield f"the streams launch {launched('per-thread streams')}", launched("per-thread streams") == [(11, 11 * 64)]
    asked = ["started CUDA" in results[f"PyTorch, {how}"]["reason"] for how in ("never asks", "asks in vain")]
    yield "asking in vain is told from never asking", asked == [False, True]
    yield "strict PyTorch is called so", results["PyTorch, strict"]["selection"] == "strict"


def profiles(table):
    names = [name for name in ("CuPy", "PyTorch, strict", "NVDEC alone") if name in table]
    results = each_of("opencl_profile", {name: {"argv": table[name][0]["argv"]} for name in names})
    for name, result in results.items():
        print(f"{name}: {result['way']}", *result["advice"], *result["unchecked"], sep="\n  ", flush=True)
        yield f"{name} is profiled with nothing unseen", not (result["problem"] or result["unchecked"])
    moved = [(each["h2d"]["bytes"], each["d2h"]["bytes"]) for each in results["CuPy"]["devices"]]
    yield f"CuPy moves {moved} bytes", moved == [((ROUNDS + 1) * 10**6,) * 2]
    yield f"CuPy makes {results['CuPy']['round_trips']} round trips", results["CuPy"]["round_trips"] == ROUNDS
    kernels = [each["name"] for device in results["PyTorch, strict"]["devices"] for each in device["by_kernel"]]
    yield f"PyTorch's {len(kernels)} kernels have names", bool(kernels) and "(unnamed)" not in kernels
    if "NVDEC alone" in results:
        found = results["NVDEC alone"]
        yield "NVDEC alone only downloads each frame", (found["copies_per_frame"], found["devices"]) == (1, [])


def main(arguments):
    parser = argparse.ArgumentParser(prog="./run test-gpu cuda-compute", description=__doc__)
    parser.add_argument("--python", default="python3", help="an interpreter with PyTorch, CuPy, JAX and pyopencl")
    parser.add_argument("--clip", type=Path, help="8-bit H.264, to try CUDA beside NVDEC")
    parser.add_argument("--ffmpeg", default="ffmpeg", help="one with NVDEC")
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "nvidia.icd").write_text("libnvidia-opencl.so.1\n")
        Path(folder, "per_thread.cu").write_text(PER_THREAD)
        nvcc = ["nvcc", "-arch=native", "--default-stream=per-thread", "-o", "per_thread", "per_thread.cu"]
        subprocess.run(nvcc, cwd=folder, check=True)
        table = proofs(options.python, folder, options.ffmpeg, options.clip and options.clip.resolve())
        claims = [*verdicts(options.python, table), *profiles(table)]
    print(*(f"{'ok' if holds else 'FAILED'}: {claim}" for claim, holds in claims), sep="\n")
    check("all of these hold", all(holds for _claim, holds in claims))
