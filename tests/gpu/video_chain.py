"""FFmpeg with NVDEC and OpenCL on this machine's NVIDIA GPU, whose OpenCL works. It changes nothing.

The clips are raw H.264 of 1920x1080, as from
`ffmpeg -f lavfi -i testsrc2=size=1920x1080 -frames:v 60 -pix_fmt yuv420p 8.h264`, and the same with yuv420p10le.
"""

import argparse
import re
import shlex
import statistics
import tempfile
from pathlib import Path

from gpu.steps import check
from gpu.trace_cost import MOST_MEMORY_MIB, MOST_SLOWDOWN, run_job, ways_to_run
from gpu.tracing import HERE
from lab.tasks import run_tasks

FRAMES, FRAME_BYTES, LOOPS = 60, 1920 * 1080 * 3 // 2, 10
CODED_BYTES = 1920 * 1088 * 3 // 2
"""FFmpeg 7 crops a frame only after it has downloaded it."""
GRAPH = "format=nv12,hwupload,avgblur_opencl,sobel_opencl,hwdownload,format=nv12"
NVDEC = "-hwaccel cuda"


def pipeline(ffmpeg, flags, clip, first=""):
    device = "-init_hw_device opencl=o:,device_type=gpu -filter_hw_device o"
    return f"{ffmpeg} -nostats -benchmark {device} {flags} -i {clip} -vf {first}{GRAPH} -f null -"


def tell_apart(ffmpeg, clip, deep_clip):
    cases = {
        "NVDEC": {"cmd": pipeline(ffmpeg, NVDEC, clip)},
        "10-bit": {"cmd": pipeline(ffmpeg, NVDEC, deep_clip)},
        "no -hwaccel": {"cmd": pipeline(ffmpeg, "", clip)},
    }
    strict = {"cmd": pipeline(ffmpeg, f"{NVDEC} -hwaccel_output_format cuda", clip, "hwdownload,"), "frames": FRAMES}
    proofs = run_tasks(HERE, "opencl_binding_test", cases | {"strict": strict})
    profiles = run_tasks(HERE, "opencl_profile", {name: case | {"frames": FRAMES} for name, case in cases.items()})
    for name, proof in proofs.items():
        print(f"{name}: {proof['verdict']}. {proof['reason']}", proof["stages"], *proof.get("warnings", ()), sep="\n  ")
    for name, profile in profiles.items():
        print(f"{name}: {profile['way']}", *profile["advice"], *profile["unchecked"], sep="\n  ", flush=True)

    decoded = [proofs[name]["stages"].get("decode", {}).get("frames") for name in cases]
    yield f"the GPU decodes {decoded} frames", decoded == [FRAMES, 0, None]
    verdicts = {name: proof["verdict"] for name, proof in proofs.items()}
    wanted = {"NVDEC": "falls_back", "10-bit": "mixed", "no -hwaccel": "bound", "strict": "bound"}
    yield f"the verdicts are {verdicts}", verdicts == wanted
    crossings = [(each["from"], each["to"], each["bytes"] / FRAMES) for each in profiles["NVDEC"]["crossings"]]
    way = [("decode", "host", CODED_BYTES), ("host", "compute", FRAME_BYTES), ("compute", "host", FRAME_BYTES)]
    yield f"each frame crosses {crossings}", crossings == way


def cost(ffmpeg, clip, rounds):
    """Each round runs all three ways, in an order that moves on."""
    ways = ways_to_run()
    seconds, mib = ({name: [] for name, _conditions in ways} for _ in range(2))
    with tempfile.NamedTemporaryFile(suffix=".h264") as long_clip:
        Path(long_clip.name).write_bytes(clip.read_bytes() * LOOPS)
        job = shlex.split(pipeline(ffmpeg, NVDEC, long_clip.name))
        for index in range(rounds):
            for name, conditions in ways[index % 3 :] + ways[: index % 3]:
                run = run_job(job, conditions)
                if not run.succeeded or run.trace.frames("decode") != (
                    FRAMES * LOOPS if conditions.tracer.library else 0
                ):
                    raise RuntimeError(f"FFmpeg did not decode on the GPU under the tracer:\n{run.output}")
                seconds[name].append(run.seconds)
                mib[name].append(int(re.search(r"maxrss=(\d+)", run.output)[1]) / 1024)
    print(f"{FRAMES * LOOPS} frames, in seconds: {seconds}")
    for name in ("binding test", "profile"):
        slowdown = statistics.median(seconds[name]) / statistics.median(seconds["untraced"]) - 1
        growth = statistics.median(mib[name]) - statistics.median(mib["untraced"])
        yield (
            f"{name}: {slowdown:+.1%} time, {growth:+.1f} MiB",
            slowdown <= MOST_SLOWDOWN and growth <= MOST_MEMORY_MIB,
        )


def main(arguments):
    parser = argparse.ArgumentParser(prog="./run test-gpu video-chain", description=__doc__)
    parser.add_argument("clip", type=Path, help=f"{FRAMES} frames of 8 bits")
    parser.add_argument("deep_clip", type=Path, help="the same in 10 bits, which the GPU must not be able to decode")
    parser.add_argument("--ffmpeg", default="ffmpeg", help="one with NVDEC and OpenCL")
    parser.add_argument("--rounds", type=int, default=6, help="how often the cost is measured")
    options = parser.parse_args(arguments)
    clip = options.clip.resolve()
    claims = list(tell_apart(options.ffmpeg, clip, options.deep_clip.resolve()))
    claims += cost(options.ffmpeg, clip, options.rounds) if options.rounds else []
    print(*(f"{'ok' if holds else 'FAILED'}: {claim}" for claim, holds in claims), sep="\n")
    check("all of these hold", all(holds for _claim, holds in claims))
