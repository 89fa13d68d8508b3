"""The cases for a real NVIDIA GPU whose OpenCL works. Nothing on the machine is changed."""

import hashlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from lab.host import BIN, ROOT, run_ansible
from panel.case import PACES, Case, of_facts, of_proof

JOBS = str(Path(__file__).with_name("jobs.py"))
OPENCL = "-init_hw_device opencl=o:,device_type=gpu -filter_hw_device o"
GRAPH = "hwupload,avgblur_opencl,hwdownload,format=nv12"
STRICT = "-hwaccel cuda -hwaccel_output_format cuda"
LOOK = """
import json, sys
from module_utils.judge import rulebook, workloads as rules
from module_utils.model import codec, workload
from module_utils.observe import workloads
found = workloads.discover([workload.Declaration("process", name) for name in sys.argv[1:]]).workloads
findings = [each for one in found for each in rulebook.judge_workload(rules.Running(one, ["nvidia"], True))]
print(json.dumps(codec.dump({"workloads": found, "findings": findings})))
"""
"""The facts' part on workloads, without the audit of the host through each one's eyes, which takes most of the time."""
AT_ONCE = 10
RESTING = ("on_gpu", "idle")
"""Kernels of a few microseconds may show nowhere."""


def _ffmpeg_cases(options, folder):
    def ffmpeg(flags, clip, graph, pace, output=""):
        def command(endless, name):
            os.symlink(shutil.which(options.ffmpeg), link := f"{folder}/{name}")
            length = "-stream_loop -1" if endless else "-t 3" if pace == "paced" else "-stream_loop 2"
            source = f"{length} {'-re' * (pace == 'paced')} -i {clip}" if clip else "-f lavfi -i testsrc2=duration=20"
            return shlex.split(f"{link} -nostats {flags} {source} -vf {graph} {output} -f null -")

        return command

    good, deep = options.clip, options.deep_clip
    readme = "format=yuv420p,hwupload,avgblur_opencl,hwdownload,format=yuv420p"
    yield Case("FFmpeg", "the README's, with 20 s of input", True, ffmpeg(OPENCL, None, readme, "flat"), live=False)
    yield Case("FFmpeg", "scale_cuda", True, ffmpeg(STRICT, good, "scale_cuda=640:360,hwdownload,format=nv12", "flat"))
    for pace in PACES:
        rows = {
            "NVDEC and OpenCL": (True, f"{OPENCL} {STRICT}", good, f"hwdownload,format=nv12,{GRAPH}", ""),
            "10 bits, so no NVDEC": (False, f"{OPENCL} -hwaccel cuda", deep, f"format=nv12,{GRAPH}", ""),
            "software codecs by choice": (True, OPENCL, good, f"format=nv12,{GRAPH}", "-c:v mpeg4"),
            "a heavy filter in software": (
                False,
                OPENCL,
                good,
                f"format=nv12,{GRAPH},format=yuv420p,gblur=sigma=9:steps=6",
                "",
            ),
        }
        for what, (healthy, flags, clip, graph, output) in rows.items():
            yield Case("FFmpeg", f"{what}, {pace}", healthy, ffmpeg(flags, clip, graph, pace, output))


def _python_cases(python):
    def job(name, pace):
        return lambda endless, title: [python, JOBS, name, pace, "600" if endless else "2", title]

    paired = {
        "PyTorch": {"pytorch_cuda": True, "pytorch_cpu": False},
        "OpenCV": {"opencv_umat": True, "opencv_plain": False, "opencv_half": False},
        "pyopencl": {"pyopencl_frames": True, "pyopencl_numpy": False},
        "ONNX Runtime": {"onnxruntime_cpu": False},
    }
    for program, jobs in paired.items():
        for name, healthy in jobs.items():
            yield from (Case(program, f"{name.partition('_')[2]}, {each}", healthy, job(name, each)) for each in PACES)
    yield Case("OpenCV", "one kernel, then 60 plain blurs", False, job("opencv_token", "flat"), live=False)
    yield Case("pyopencl", "launches from Python, flat", True, job("pyopencl_launches", "flat"))
    yield Case("pyopencl", "2,000 empty kernels, then NumPy", False, job("pyopencl_token", "flat"))
    yield Case("pyopencl", "a fifth of a core around its kernels", True, job("detector", "paced"), good_states=RESTING)
    yield Case("pyopencl", "at rest, with a heartbeat", True, job("heartbeat", "flat"), good_states=("idle",))
    yield Case("pyopencl", "an idle master, and a busy child", False, job("idle_master", "flat"), proved=False)


def hashcat_case(hashcat):
    crack = f"-D2 --backend-ignore-cuda -m0 -a3 -O --potfile-disable {hashlib.md5(b'abc').hexdigest()} ?l?l?l"
    return Case("hashcat", "MD5", True, lambda _endless, _name: [hashcat, *crack.split()], live=False)


def cases(options, folder):
    return [hashcat_case(options.hashcat), *_python_cases(options.python), *_ffmpeg_cases(options, folder)]


def _prove(named, rounds, folder):
    """In one play, each proof as a host of its own, so that they run side by side."""
    hosts = {
        f"{name}r{number}": {"argv": case.command(False, f"{name}r{number}"), "ansible_connection": "local"}
        for number in range(rounds)
        for name, case in named.items()
    }
    keep = {"content": "{{ proof | to_json }}", "dest": f"{folder}/{{{{ inventory_hostname }}}}.json"}
    prove = {"gpuhost.opencl.opencl_binding_test": {"argv": "{{ argv }}"}, "register": "proof", "ignore_errors": True}
    play = {"hosts": "all", "gather_facts": False, "tasks": [prove, {"copy": keep}]}
    play["vars"] = {"ansible_python_interpreter": sys.executable}
    Path(folder, "hosts.json").write_text(json.dumps({"all": {"hosts": hosts}}))
    Path(folder, "play.json").write_text(json.dumps([play]))
    for number in range(rounds):
        chosen = ["-i", f"{folder}/hosts.json", "--limit", f"*r{number}", "--forks", str(AT_ONCE + 4)]
        run_ansible(BIN / "ansible-playbook", f"{folder}/play.json", *chosen, env={"ANSIBLE_PIPELINING": "1"})
        for name, case in named.items():
            yield number, of_proof(case, json.loads(Path(folder, f"{name}r{number}.json").read_text()))


def _watch(named, rounds):
    """Several at once, as on a real host. Each round is a new look at the same processes."""
    with ExitStack() as stack:
        started = []
        for name, case in named.items():
            streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            job = stack.enter_context(subprocess.Popen(case.command(True, name), start_new_session=True, **streams))
            stack.callback(os.killpg, job.pid, signal.SIGKILL)
            started += [job] if JOBS in job.args else []
        for job in started:
            job.stdout.readline()
        time.sleep(1)
        for number in range(rounds):
            facts = json.loads(subprocess.check_output([sys.executable, "-c", LOOK, *named], cwd=ROOT / "plugins"))
            yield from ((number, of_facts(case, name, facts)) for name, case in named.items())


def run(options):
    """Each row with the number of its round."""
    with tempfile.TemporaryDirectory() as folder:
        every = [case for case in cases(options, folder) if options.only in f"{case.program}, {case.what}"]
        named = {f"{'ffmpeg' if case.program == 'FFmpeg' else 'job'}-{n}": case for n, case in enumerate(every)}
        live = [(name, case) for name, case in named.items() if case.live]
        turns = -(-len(live) // AT_ONCE)
        for turn in range(turns):
            yield from _watch(dict(live[turn::turns]), options.rounds)
        yield from _prove({name: case for name, case in named.items() if case.proved}, options.rounds, folder)
