"""The entry points of probe children. Each reports as it goes, so that a crash loses only what came after it."""

from __future__ import annotations

import ctypes
import os
import re
from typing import Iterable

from ..child.channel import Channel
from . import describe, kernel
from .api import DEVICE_TYPE_GPU, Api, Library, NotAnIcd, OpenCLError, icd_platforms

_LOADER_VERSION = 2


def _open(channel: Channel, path: str) -> Library | None:
    try:
        return Library(path)
    except OSError as error:
        channel.send(failure={"kind": "unloadable", "detail": str(error)})
        return None


def _list(channel: Channel, platforms: Iterable[tuple[Api, int]]) -> list[tuple[Api, int, int]]:
    """Report the platforms, and return every device with its API and its platform."""
    found, described = [], []
    for api, platform in platforms:
        try:
            devices = api.devices(platform)
            described.append(describe.platform(api, platform, devices))
        except OpenCLError as error:
            devices = []
            described.append({**describe.platform(api, platform, devices), "error": str(error)})
        found += [(api, platform, device) for device in devices]
    channel.send(platforms=described)
    return found


def probe_runtime(channel: Channel, path: str, compute: bool) -> None:
    """One vendor library alone, with no loader in between; with `compute`, a kernel on each of its devices."""
    library = _open(channel, path)
    if not library:
        return
    try:
        devices = _list(channel, [(Api.of_platform(platform), platform) for platform in icd_platforms(library)])
    except NotAnIcd as error:
        channel.send(failure={"kind": "not_an_icd", "detail": str(error)})
        return
    except OpenCLError as error:
        channel.send(failure={"kind": "refused", "detail": str(error)})
        return
    for api, platform, device in devices if compute else []:
        try:
            with kernel.context_for(api, platform, device) as context:
                formats = describe.frame_formats(api, context)
                kernel.check(api, context, device)
            channel.send(computed={"kernel": "passed", "frame_formats": formats})
        except (OpenCLError, NotAnIcd, kernel.KernelError) as error:
            channel.send(computed={"kernel": "failed", "kernel_error": str(error)})


def probe_loader(channel: Channel, path: str) -> None:
    """What a program gets from this loader, in its order."""
    library = _open(channel, path)
    if not library:
        return
    api = Api(library.symbol)
    try:
        _list(channel, [(api, platform) for platform in api.platforms()])
    except (OpenCLError, NotAnIcd) as error:
        channel.send(failure={"kind": "refused", "detail": str(error)})
        return
    loader_info = library.extension("clGetICDLoaderInfoOCLICD")
    if loader_info:
        version = ctypes.create_string_buffer(64)
        signature = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_uint32, ctypes.c_size_t, ctypes.c_void_p, ctypes.c_void_p)
        if signature(loader_info)(_LOADER_VERSION, len(version), version, None) == 0:
            channel.send(version=version.value.decode(errors="replace"))


def first_gpus(channel: Channel, path: str, count: int, software: str) -> None:
    """What a program gets from this loader, and a kernel on as many of its GPUs as a program would take."""
    library = _open(channel, path)
    if not library:
        return
    loader = Api(library.symbol)
    for api, platform, device in _list(channel, [(loader, platform) for platform in loader.platforms()]):
        described = describe.device(api, device)
        is_taken = count > 0 and described["type"] == "gpu" and not re.search(software, described["name"])
        if is_taken:
            with kernel.context_for(api, platform, device) as context:
                kernel.check(api, context, device)
        count -= is_taken
        channel.send(computed={"kernel": "passed" if is_taken else "unchecked"})


def cuda_gpus(channel: Channel) -> None:
    """The PCI address of each GPU that CUDA offers. The first must also give a context."""
    cuda = ctypes.CDLL("libcuda.so.1")
    count, device, context, text = ctypes.c_int(), ctypes.c_int(), ctypes.c_void_p(), ctypes.create_string_buffer(32)
    if cuda.cuInit(0) or cuda.cuDeviceGetCount(ctypes.byref(count)):
        return
    for index in range(count.value):
        if cuda.cuDeviceGet(ctypes.byref(device), index) or cuda.cuDeviceGetPCIBusId(text, len(text), device):
            return
        if not index and cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), device):
            return
        channel.send(address=text.value.decode().lower()[-12:])


def workload(channel: Channel, software: str) -> None:
    """A well-behaved application: it asks the system's loader for GPUs, names them, and computes on each, or fails.

    It takes no device whose name has the pattern `software`.
    """
    try:
        api = Api(Library("libOpenCL.so.1").symbol)
        gpus = [
            (platform, gpu)
            for platform in api.platforms()
            for gpu in api.devices(platform, DEVICE_TYPE_GPU)
            if not re.search(software, describe.device(api, gpu)["name"])
        ]
        if not gpus:
            raise kernel.KernelError("no OpenCL platform offers a GPU")
        for platform, gpu in gpus:
            described = describe.platform(api, platform, [gpu])
            with kernel.context_for(api, platform, gpu) as context:
                kernel.check(api, context, gpu)
            channel.send(used=described)
            os.write(1, f"Computed the right result on {described['devices'][0]['name']}\n".encode())
    except (OSError, OpenCLError, NotAnIcd, kernel.KernelError) as error:
        os.write(2, f"{error}\n".encode())
        os._exit(1)
