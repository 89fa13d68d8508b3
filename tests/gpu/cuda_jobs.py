"""cuda_jobs.py JOB: small programs that use CUDA in different ways."""

import sys

ROUNDS = 100


def convolve(device):
    import torch

    layer, image = torch.nn.Conv2d(3, 8, 3).to(device), torch.rand(1, 3, 64, 64).to(device)
    weights = torch.rand(62, 62).to(device)
    with torch.no_grad():
        for _ in range(ROUNDS):
            result = layer(image).relu() @ weights
    return result.cpu()


def strict():
    convolve("cuda")


def loose():
    import torch

    convolve("cuda" if torch.cuda.is_available() else "cpu")


def never_asks():
    convolve("cpu")


def asks_in_vain():
    import torch

    torch.cuda.is_available()
    convolve("cpu")


def counted_by_pytorch():
    """Prints how many kernels PyTorch's own profiler saw in the strict job."""
    from torch import profiler

    with profiler.profile(activities=[profiler.ProfilerActivity.CUDA]) as profile:
        strict()
    on_gpu = [event.name for event in profile.events() if event.device_type.name == "CUDA"]
    print(sum(not name.startswith(("Memcpy", "Memset")) for name in on_gpu))


def graph():
    """Three kernels, captured once and replayed."""
    import cupy

    add = cupy.RawKernel('extern "C" __global__ void add(float *x) { x[threadIdx.x] += 1; }', "add")
    add.compile()
    values = cupy.asarray([0.0] * 32, cupy.float32)
    with cupy.cuda.Stream() as stream:
        stream.begin_capture()
        for _ in range(3):
            add((1,), (32,), (values,))
        captured = stream.end_capture()
        for _ in range(ROUNDS):
            captured.launch(stream)
        sys.exit(int(values.get()[0] != 3 * ROUNDS))


def cupy():
    """Each round takes a megabyte to the host and back between two kernels."""
    import cupy
    import numpy

    values = cupy.asarray(numpy.random.default_rng(0).random(250_000, numpy.float32))
    for _ in range(ROUNDS):
        values = -cupy.asarray((values + 1).get())
    values.get()


def jax():
    """JAX takes the CPU if there is no GPU."""
    import jax.numpy

    values = jax.numpy.ones(1000)
    for _ in range(ROUNDS):
        values = values + 1
    values.block_until_ready()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
