"""The manual's examples with real programs: GStreamer, the inference runtimes, and runtimes with a false GPU."""

import re

import pytest

from lab import clients, hardware, images, programs, video
from lab.findings import one
from lab.host import ROOT
from lab.tasks import run_tasks
from panel import in_lab

pytestmark = pytest.mark.thorough

SOURCE = f"gst-launch-1.0 filesrc location={video.CLIPS['h264']} ! h264parse"


def example(heading):
    page = (ROOT / "docs/how-to/strict.md").read_text().partition(f"\n## {heading}\n")[2]
    return re.search(r"^```\w+\n(.*?)^```", page, re.MULTILINE | re.DOTALL)[1]


def test_gstreamer(boot):
    host = boot(programs.IMAGE)
    hardware.unregister(host, "mesa", "rusticl", "pocl")
    programs.let_gstreamer_use(host, hardware.INTEL)
    video.make_clips(host)
    host.sh(f"cp {video.CLIPS['h264']} /opt/in.h264")
    cases = {
        "strict": {"argv": ["sh", "-c", example("GStreamer")], "chdir": "/opt"},
        "named": {"cmd": f"{SOURCE} ! vaapih264dec ! fakesink"},
        "decodebin": {"cmd": f"{SOURCE} ! decodebin ! fakesink"},
        "software": {"cmd": f"{SOURCE} ! avdec_h264 ! fakesink", "stages": "decode"},
    }
    results = run_tasks(host.login(), "opencl_binding_test", cases)
    assert {name: (each["verdict"], each["fallback"]) for name, each in results.items()} == {
        "strict": ("bound", None),
        "named": ("falls_back", "nothing"),
        "decodebin": ("falls_back", "software"),
        "software": ("not_on_gpu", None),
    }, results
    assert "did nothing without a word" in results["named"]["reason"]
    for name in ("named", "decodebin", "software"):
        assert re.findall(r"In (\w+),", results[name]["fix"]) == ["GStreamer"]


def test_the_labs_part_of_the_panel():
    rows = list(in_lab.run())
    assert [f"{row}: {row.result}" for row in rows if not row.right] == []
    assert len(rows) == 11


@pytest.mark.parametrize(
    ("package", "title", "complaint", "loosened"),
    [
        ("openvino", "OpenVINO", "GPU", {r"print\(.*": "", '"GPU"': '"AUTO"'}),
        ("onnxruntime", "ONNX Runtime", "has no GPU", {r"if session.*\n.*": ""}),
        ("torch", "PyTorch", "CUDA", {r"print\(.*": "", '"cuda"': '"cuda" if torch.cuda.is_available() else "cpu"'}),
    ],
    ids=["openvino", "onnxruntime", "torch"],
)
def test_an_inference_runtime_without_a_gpu_that_it_takes(boot, package, title, complaint, loosened):
    host = boot(programs.IMAGE, extra_layers=programs.layers(package))
    hardware.unregister(host, "mesa", "rusticl", "pocl")
    hardware.fit(host, hardware.INTEL)
    hardware.install_runtime(host, hardware.INTEL)
    loose = strict = example(title)
    for pattern, replacement in loosened.items():
        loose = re.sub(pattern, replacement, loose)
    host.unpack({"strict.py": strict.encode(), "loose.py": loose.encode()}, "/opt")
    failure = host.sh("python3 /opt/strict.py || echo failed")
    assert failure.endswith("failed\n")
    assert complaint in failure.partition("Error" if "Traceback" in failure else "\n")[2]
    result = host.module("opencl_binding_test", {"cmd": "/usr/bin/python3 /opt/loose.py"})
    assert (result["verdict"], re.findall(r"In ([\w ]+),", result["fix"])) == ("not_on_gpu", [title]), result


@pytest.mark.parametrize("device", ["llvmpipe", pytest.param("Oclgrind", marks=pytest.mark.thorough)])
def test_a_cpu_that_calls_itself_a_gpu_is_none(boot, device):
    host = boot(programs.IMAGE if device == "Oclgrind" else images.GPU)
    hardware.unregister(host, "mesa", "pocl")
    if device == "Oclgrind":
        host.write(f"{hardware.VENDORS}/rusticl.icd", "/usr/lib/oclgrind/liboclgrind-rt-icd.so\n")
    else:
        hardware.disguise_llvmpipe(host)
    assert one(host.diagnose(), "software_gpu")["severity"] == "error"
    clients.compile_program(host, "/opt/strict", example("C"), "-lOpenCL")
    cases = {"built-in": {}, "strict": {"cmd": "/opt/strict"}, "untraced": {"cmd": "/opt/strict", "trace": False}}
    results = run_tasks(host.login(), "opencl_binding_test", cases)
    assert [each["verdict"] for each in results.values()] == ["not_on_gpu"] * 3, results
    assert [device in results[name]["reason"] for name in ("built-in", "strict")] == [True, True]

    hardware.fit(host, hardware.NVIDIA)
    hardware.install_runtime(host, hardware.NVIDIA)
    beside = host.module("opencl_binding_test")
    assert (beside["verdict"], beside["device"]["name"]) == ("bound", hardware.NVIDIA.name), beside
