"""What the tracer costs in speed and memory, on a host whose GPU works. It changes nothing.

Three copies of a job, started as the modules start them, take turns: one untraced, one as in a binding test, and one
as in a profile. The slowdown is the median over all turns of a traced batch's time against the untraced one's.
"""

import argparse
import json
import multiprocessing
import os
import statistics
import sys
import tempfile
from pathlib import Path

from gpu.steps import check
from lab.host import ROOT

sys.path.insert(0, str(ROOT / ".dev"))
from ansible_collections.gpuhost.opencl.plugins.module_utils.binding import command, runs, supervisor
from ansible_collections.gpuhost.opencl.plugins.module_utils.trace.layout import Option
from ansible_collections.gpuhost.opencl.plugins.module_utils.trace.tracer import Tracer
from ansible_collections.gpuhost.opencl.plugins.plugin_utils import tracer_build

MOST_SLOWDOWN, MOST_MEMORY_MIB, LAPS = 0.05, 32, 30
# Otherwise it is luck whether a process takes fresh pages from the kernel for every frame.
STEADY_HEAP = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(1 << 30)}
JOBS = {
    "opencv": "3 OpenCV 4K frames",
    "pyopencl": "1,000 launches from pyopencl",
    "c": "2,000 launches from C",
    "pytorch": "2,000 launches from PyTorch",
}


def run_job(argv, conditions, env=None):
    """With the host's own files, through which the copies of a job take turns."""
    with command.prepared({"argv": argv, "env": env, "isolate": [], "timeout": 120, "max_written_mib": 64}) as job:
        return runs.run("job", job, conditions)


def measure(argv, conditions):
    run = run_job(argv, conditions, STEADY_HEAP)
    if not run.succeeded or (conditions.tracer.library and not run.trace.computed_on(gpu=True)):
        raise RuntimeError(f"The job did not run on a GPU under the tracer: {run.blind}\n{run.output}")
    return json.loads(run.output.splitlines()[-1])


def take_turns(python, job, ways):
    with tempfile.TemporaryDirectory() as folder, multiprocessing.Pool(len(ways)) as pool:
        pipes = [f"{folder}/{index}" for index in range(len(ways))]
        for pipe in pipes:
            os.mkfifo(pipe)
        ends = [os.open(pipe, os.O_RDWR) for pipe in pipes]  # They keep a token until its process has started.
        os.write(ends[0], b".")
        start = [python, str(Path(__file__).with_name("turns.py")), job, str(LAPS)]
        commands = [[*start, mine, following] for mine, following in zip(pipes, pipes[1:] + pipes[:1], strict=True)]
        return dict(zip(ways, pool.starmap(measure, zip(commands, ways.values(), strict=True), 1), strict=True))


def claims(title, rounds):
    base = statistics.median(batch for each in rounds for batch in each["untraced"]["seconds"])
    print(f"{title}: {base * 1000:.2f} ms untraced", flush=True)
    for way in ("binding test", "profile"):
        ratios = [
            [traced / plain for traced, plain in zip(each[way]["seconds"], each["untraced"]["seconds"], strict=True)]
            for each in rounds
        ]
        slowdown = statistics.median(ratio for each in ratios for ratio in each) - 1
        spread = ", ".join(f"{statistics.median(each) - 1:+.1%}" for each in ratios)
        yield f"{title}, {way}: {slowdown:+.1%} time (by round: {spread})", slowdown <= MOST_SLOWDOWN
    early, late = (
        max(each["profile"]["peaks"][at] - each["untraced"]["peaks"][at] for each in rounds) for at in (0, 1)
    )
    yield (
        f"{title}, profile: {early:+.1f} MiB, and {late:+.1f} after ten times as long",
        max(early, late) <= MOST_MEMORY_MIB,
    )


def ways_to_run():
    with tempfile.TemporaryDirectory() as folder:
        tracer = Tracer.received({"tracer_library": None, **tracer_build.module_arguments(folder)})
    check(tracer.problem or "the tracer builds", tracer.library)
    return [
        ("untraced", supervisor.Conditions(Tracer())),
        ("binding test", supervisor.Conditions(tracer, Option.NONE)),
        ("profile", supervisor.Conditions(tracer, Option.COPIES)),
    ]


def main(arguments):
    parser = argparse.ArgumentParser(prog="./run test-gpu trace-cost", description=__doc__)
    parser.add_argument("--python", default="python3", help="an interpreter with OpenCV, numpy, pyopencl and PyTorch")
    parser.add_argument("--rounds", type=int, default=3, help=f"sets of fresh processes, each for {LAPS} turns")
    parser.add_argument("--job", choices=JOBS, action="append", help="measure only this one")
    options = parser.parse_args(arguments)
    ways = ways_to_run()
    orders = [dict(ways[index % 3 :] + ways[: index % 3]) for index in range(options.rounds)]
    results = []
    for job in options.job or JOBS:
        for claim, holds in claims(JOBS[job], [take_turns(options.python, job, order) for order in orders]):
            print(claim, flush=True)
            results.append(holds)
    check("all are within the targets", all(results))
