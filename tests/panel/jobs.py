"""jobs.py JOB flat|paced SECONDS [NAME]: a program of the panel. All insist on a GPU, and some then do without it.

A paced one handles 30 frames a second. It prints "ready" after its first frame, and calls its process NAME.
"""

import os
import sys
import time

THREADS = 2
"""For the pools, so that several jobs can be judged at once."""
HD, UHD = (1080, 1920), (2160, 3840)
JOBS = {}
KEPT = []
"""A context ends with its last reference."""


def job(function):
    JOBS[function.__name__] = function
    return function


def opencv(size):
    import cv2
    import numpy

    cv2.setNumThreads(THREADS)
    if not (cv2.ocl.haveOpenCL() and cv2.ocl.Device_getDefault().type() & cv2.ocl.Device_TYPE_GPU):
        sys.exit("no GPU")
    frame = numpy.random.default_rng(1).integers(0, 255, size, "uint8")
    cv2.GaussianBlur(cv2.UMat(frame), (7, 7), 0).get()
    return cv2, frame


@job
def opencv_umat():
    cv2, frame = opencv(UHD)
    return lambda: cv2.Canny(cv2.GaussianBlur(cv2.UMat(frame), (7, 7), 0), 50, 150).get()


@job
def opencv_plain():
    cv2, frame = opencv(UHD)
    return lambda: cv2.Canny(cv2.GaussianBlur(frame, (7, 7), 0), 50, 150)


@job
def opencv_half():
    cv2, frame = opencv(UHD)
    return lambda: cv2.Canny(cv2.GaussianBlur(cv2.UMat(frame), (7, 7), 0).get(), 50, 150)


@job
def opencv_token():
    """One kernel, 60 blurs on plain arrays, and then it ends."""
    cv2, frame = opencv(UHD)
    for _ in range(60):
        cv2.GaussianBlur(frame, (21, 21), 0)
    sys.exit(0)


def opencl():
    """A function that launches one light kernel on a frame."""
    import numpy
    import pyopencl as cl

    gpus = [device for platform in cl.get_platforms() for device in platform.get_devices(cl.device_type.GPU)]
    queue = cl.CommandQueue(cl.Context(gpus[:1]))
    source = "kernel void add(global uchar *x) { x[get_global_id(0)]++; }"
    kernel = cl.Kernel(cl.Program(queue.context, source).build(), "add")
    pixels = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, HD[0] * HD[1])
    frame = numpy.zeros(HD, "uint8")

    def launch(whole=True):
        if whole:
            cl.enqueue_copy(queue, pixels, frame)
        kernel(queue, (frame.size if whole else 1,), None, pixels).wait()

    launch(whole=False)
    KEPT.append(launch)
    return launch


def compute(seconds):
    import numpy

    values, until = numpy.arange(20_000.0), time.thread_time() + seconds
    while time.thread_time() < until:
        numpy.sin(values).sum()


@job
def pyopencl_frames():
    return opencl()


@job
def pyopencl_launches():
    """Nearly all its time is Python's."""
    launch = opencl()
    return lambda: launch(whole=False)


@job
def pyopencl_numpy():
    launch = opencl()
    return lambda: (launch(whole=False), compute(0.025))


@job
def pyopencl_token():
    """2,000 empty kernels, and then only the CPU."""
    launch = opencl()
    for _ in range(2000):
        launch(whole=False)
    return lambda: compute(0.025)


@job
def detector():
    """Paced, it spends a fifth of a core around its kernels."""
    launch = opencl()
    return lambda: (launch(whole=False), compute(0.2 / 30))


@job
def heartbeat():
    opencl()
    return lambda: (compute(0.03), time.sleep(1))


@job
def idle_master():
    """It holds the GPU, and its child does the work."""
    if os.fork() == 0:
        return lambda: compute(0.025)
    opencl()
    return lambda: time.sleep(1)


def pytorch(device):
    import torch

    torch.set_num_threads(THREADS)
    torch.ones(1, device="cuda").sum().item()
    layers = [torch.nn.Conv2d(3, 32, 3), torch.nn.ReLU(), torch.nn.Conv2d(32, 32, 3), torch.nn.ReLU()]
    model, frame = torch.nn.Sequential(*layers).to(device), torch.rand(1, 3, 360, 640)
    torch.set_grad_enabled(False)
    return lambda: model(frame.to(device)).sum().item()


@job
def pytorch_cuda():
    return pytorch("cuda")


@job
def pytorch_cpu():
    return pytorch("cpu")


@job
def onnxruntime_cpu():
    """It asks for CUDA, is given the CPU, and prepares its frames on the GPU."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import numpy
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    onnxruntime.disable_telemetry_events()
    launch = opencl()
    weights = numpy_helper.from_array(numpy.ones((32, 32, 3, 3), "float32"), "w")
    ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, None)] for name in "xy"]
    graph = helper.make_graph([helper.make_node("Conv", ["x", "w"], ["y"])], "net", *ends, [weights])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    providers = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers)
    frame = numpy.zeros((1, 32, 360, 640), "float32")
    return lambda: (launch(whole=False), session.run(None, {"x": frame}))


def main(name, pace, seconds, title="job"):
    with open("/proc/self/comm", "w") as comm:
        comm.write(title)
    step = JOBS[name]()
    step()
    print("ready", flush=True)
    due = time.monotonic()
    until = due + float(seconds)
    while time.monotonic() < until:
        step()
        due = max(due + 1 / 30, time.monotonic())
        time.sleep(max(due - time.monotonic(), 0)) if pace == "paced" else None


if __name__ == "__main__":
    main(*sys.argv[1:])
