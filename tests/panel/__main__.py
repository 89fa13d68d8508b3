"""Real programs in pairs, one healthy and one on the CPU, proved and live, with no option set.

With `gpu`, on this machine's NVIDIA GPU, as root. The clips are 4 s of H.264 at 1920x1080 and 30 frames a second, as
from `ffmpeg -f lavfi -i testsrc2=size=1920x1080:rate=30:duration=4 -pix_fmt yuv420p 8.mp4`, and with yuv420p10le.
With `lab`, on stand-ins, for the programs that need another vendor's GPU.
"""

import argparse
import json
import sys
from collections import defaultdict
from pathlib import Path

from panel import in_lab, on_gpu

parser = argparse.ArgumentParser(prog="./run panel", description=__doc__)
parser.add_argument("where", choices=["gpu", "lab"])
parser.add_argument("--rounds", type=int, default=1)
parser.add_argument("--only", default="", help="a part of the names of the cases to run")
parser.add_argument("--results", type=Path, help="a file for the whole results, a line of JSON each")
parser.add_argument("--python", default="python3", help="one with OpenCV, pyopencl, PyTorch, onnx and ONNX Runtime")
parser.add_argument("--ffmpeg", default="ffmpeg", help="one with OpenCL, NVDEC and scale_cuda")
parser.add_argument("--hashcat", default="hashcat")
parser.add_argument("--clip", default="8.mp4")
parser.add_argument("--deep-clip", default="10.mp4")
options = parser.parse_args()

rows, rounds = [], defaultdict(list)
in_the_lab = ((number, row) for number in range(options.rounds) for row in in_lab.run(options.only))
for number, row in on_gpu.run(options) if options.where == "gpu" else in_the_lab:
    rows.append(row)
    rounds[number + 1].append(row)
    why = [] if row.right else [row.result.get("reason") or row.result.get("evidence")]
    print(f"{number + 1} {row}", *why, sep="\n    ", flush=True)
for number, own in rounds.items():
    print(f"Round {number}: {len(own)} cases, {sum(not row.right for row in own)} wrong")
if options.results:
    options.results.write_text("".join(json.dumps({"row": str(row), **row.result}) + "\n" for row in rows))
sys.exit(not rows or not all(row.right for row in rows))
