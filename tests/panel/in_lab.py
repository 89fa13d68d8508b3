"""The cases that need an Intel or AMD GPU, on its stand-ins, and those whose program can only fall back there."""

import shlex

from lab import hardware, machine, programs, services
from lab.host import Host
from lab.tasks import run_tasks
from panel.case import PACES, Case, of_facts, of_proof

CLIP, CARD = "/opt/camera.h264", hardware.INTEL
NODE = f"/dev/dri/renderD{127 + CARD.bus}"
OPENVINO = """
import os, sys, time, numpy, openvino, openvino.opset13 as ops
held = os.open(sys.argv[1], os.O_RDWR)  # As Intel's runtime does when OpenVINO lists the GPUs.
frame = ops.parameter([1, 16, 360, 640], numpy.float32)
layer = ops.convolution(frame, numpy.ones((32, 16, 3, 3), "f"), [1, 1], [1, 1], [1, 1], [1, 1])
model = openvino.Core().compile_model(openvino.Model([layer], [frame]), "AUTO")
until = time.monotonic() + float(sys.argv[3])
while time.monotonic() < until:
    model(numpy.zeros((1, 16, 360, 640), "f"))
    time.sleep(1 / 30 if sys.argv[2] == "paced" else 0)
"""


def _named(program, name, words):
    """Its first word makes a link of that name, by which its process is declared."""
    return ["bash", "-c", f'ln -sf "$(command -v {program})" /tmp/{name} && exec /tmp/{name} {words}']


def _gstreamer(decoder, sink, pace):
    def command(endless, name):
        source = f"< <(while cat {CLIP}; do :; done) fdsrc" if endless else f"filesrc location={CLIP}"
        slowed = "! identity sleep-time=33333" * (pace == "paced")
        return _named("gst-launch-1.0", name, f"-q {source} ! h264parse {slowed} ! {decoder} ! {sink}")

    return command


def cases():
    for pace in PACES:
        strict = "vaapih264enc ! h264parse ! fakesink"
        yield Case("GStreamer", f"VA-API, {pace}", True, _gstreamer("vaapih264dec", strict, pace), proved=False)
        # The plug-in vaapi is loaded and has opened the GPU, as after decodebin has tried it.
        fallen_back = _gstreamer("avdec_h264", "fakesink vaapih264dec", pace)
        yield Case("GStreamer", f"avdec_h264, {pace}", False, fallen_back, proved=False)
        yield Case("GStreamer", f"avdec_h264, {pace}", False, _gstreamer("avdec_h264", "fakesink", pace), live=False)

        def openvino(endless, name, pace=pace):
            return _named("python3", name, f"/opt/infer.py {NODE} {pace} {600 if endless else 2}")

        yield Case("OpenVINO", f"AUTO, {pace}", False, openvino)
    counted = f"gst-launch-1.0 -q filesrc location={CLIP} ! h264parse ! vaapih264dec ! fakesink dump=true | grep -qc ."
    yield Case("GStreamer", "VA-API, checked", True, lambda _endless, _name: ["sh", "-c", counted], live=False)


def _watch(host, name, case):
    script = shlex.join(case.command(True, name))
    pid = int(host.sh(f"setsid {script} >/dev/null 2>&1 </dev/null & echo $!"))
    try:
        host.wait_for(f"ls -l /proc/{pid}/fd | grep -q renderD && grep -q 'drv_video\\|cpu_plugin' /proc/{pid}/maps")
        host.sh("sleep 2")
        number = host.sh(f"ls -l /proc/{pid}/fd | grep -m1 -oP '\\d+(?= -> /dev/dri)'").strip()
        services.drm_client(
            host, pid, CARD, busy=["video"] if case.healthy else [], unused=["render"], descriptor=number
        )
        return of_facts(case, name, host.diagnose(workloads=[{"process": name}]))
    finally:
        host.sh(f"kill -9 {pid}")


def run(only=""):
    machine.prepare()
    with Host(programs.IMAGE, extra_layers=programs.layers("openvino")) as host:
        hardware.unregister(host, "mesa", "rusticl", "pocl")
        programs.let_gstreamer_use(host, CARD)
        hardware.install_runtime(host, CARD)
        host.write("/opt/infer.py", OPENVINO)
        source = "-f lavfi -i testsrc2=size=1920x1080:rate=30:duration=2"
        host.sh(f"ffmpeg -v error {source} -c:v libx264 -preset veryfast -pix_fmt yuv420p {CLIP}")
        named = {f"job-{number}": each for number, each in enumerate(cases()) if only in f"{each.program}, {each.what}"}
        proved = {name: {"argv": case.command(False, name)} for name, case in named.items() if case.proved}
        for name, result in run_tasks(host.login(), "opencl_binding_test", proved).items():
            yield of_proof(named[name], result)
        yield from (_watch(host, name, case) for name, case in named.items() if case.live)
