"""Find the processes that have loaded an OpenCL runtime or a video driver. They are only read."""

from __future__ import annotations

import glob
import os
import re
from dataclasses import dataclass, field
from typing import Collection, Iterable, Mapping, Sequence

from ...apis import programs, registry
from ...apis.base import Api, Driver, is_named
from ...apis.cuda import CUDA
from ...apis.nvdec import NVDEC
from ...apis.nvenc import NVENC
from ...apis.opencl import OPENCL
from ...apis.vaapi import DRIVER_ENDING, VAAPI
from ...cpu.libraries import POCL_KERNEL
from ...model.snapshot import UNKNOWN, VENDORS_FOLDER
from ...model.workload import COMPUTE, Library
from ...probe import launch
from ...subject import groups
from ...system import files, proc
from .. import registrations

GPU, CPU, VIDEO = "gpu", "cpu", "video"

_SOUGHT = (OPENCL, CUDA, VAAPI, NVDEC, NVENC)
_PATTERNS = [driver.pattern for api in _SOUGHT for driver in api.drivers if not driver.shared]
# With "/lib" outside the brackets, the search is many times as fast.
_ANY_KNOWN = re.compile(
    "/lib(?:{})".format("|".join(p.replace("|lib", "|")[3:] for p in _PATTERNS if p.startswith("lib"))).encode()
)
_VIDEO_MARKS = (DRIVER_ENDING.encode(), *(f"/{loader}".replace("\\", "").encode() for loader in VAAPI.loaders))
_ON_TOP_OF_CUDA = re.compile(r"/lib(cudart|cublas|cudnn|nvinfer|nvrtc|torch_cuda)")
_RUNTIME_KIB = 32 << 10
"""A runtime holds a compiler, so a process with less library code than this has loaded none."""


@dataclass(frozen=True)
class Process:
    pid: int
    started: int = 0
    parent: int = 0
    cpu_ticks: int = 0
    uid: int = 0
    name: str = ""
    program: str | None = None
    group: str = "/"
    """Its control group."""
    readable: bool = True
    libraries: Sequence[Library] = ()
    has_loader: bool = False
    has_compute_library: bool = False
    """One that computes through CUDA, or through an API of which the live scan knows no more."""
    has_cuda_context: bool = False
    launched: Sequence[str] = ()
    """The kernels that PoCL has run."""
    built: Sequence[str] = ()
    """The kernels that PoCL has built for any size of work group, which takes no launch."""
    devices: Mapping[int, str] = field(default_factory=dict)
    """The device nodes that it has open, by descriptor."""
    programs: Sequence[str] = ()
    """The known programs that it is, or has loaded."""

    def loaded(self, *roles: str) -> list[Library]:
        return [library for library in self.libraries if library.role in roles]


def _stem(path: str) -> str:
    return f"{os.path.basename(path).partition('.so')[0]}.so"


def unknown_runtimes() -> set[str]:
    """How the names start of the registered libraries that belong to no known vendor."""
    named = (registrations.parse(files.read_bytes(path, 4096))[0] for path in glob.glob(f"{VENDORS_FOLDER}/*.icd"))
    stems = {_stem(entry) for entry in named if ".so" in entry}
    return {stem for stem in stems if not re.match(r"lib(OpenCL|c|m|z)\.so", stem) and not is_named(stem, _PATTERNS)}


def _role(api: Api, driver: Driver) -> str:
    if api is OPENCL:
        return CPU if driver.cpu else GPU
    if api is CUDA:
        return CUDA.name
    return api.stages[0] if len(api.stages) == 1 else VIDEO


def libraries(mapped: Collection[tuple[str, bool]], others: Collection[str]) -> list[Library]:
    paths = {path for path, _gone in mapped}
    kinds = {path: (UNKNOWN, GPU) for path in paths if _stem(path) in others}
    for api in _SOUGHT:
        kinds.update({path: (each.vendor, _role(api, each)) for path, each in api.drivers_among(paths).items()})
    return [Library(path, *kinds[path], stale=gone) for path, gone in sorted(mapped) if path in kinds]


def matching(marks: Iterable[str], known: bool = True) -> tuple[set[int], set[int]]:
    """The processes whose maps may name a known library or one of the marks, and those that shut us out."""
    wanted = [*(os.fsencode(mark) for mark in marks), *(_VIDEO_MARKS if known else ())]
    found, closed = set(), set()
    for pid in proc.pids():
        try:
            for piece in proc.memory_map(pid):
                if any(map(piece.__contains__, wanted)) or (known and _ANY_KNOWN.search(piece)):
                    found.add(pid)
                    break
        except PermissionError:
            closed.add(pid)
        except OSError:
            pass  # It has ended.
    return found, closed


def could_hold_runtime(pid: int) -> bool:
    """Told from what every account may read."""
    try:
        return int(proc.status(pid).get("VmLib", ["0"])[0]) >= _RUNTIME_KIB
    except OSError:
        return False


def mapped_files(pid: int) -> set[tuple[str, bool]]:
    pieces = (proc.parse_mapped_files(piece) for piece in proc.memory_map(pid))
    return {each for piece in pieces for each in piece if ".so" in each[0] or each[0].startswith("/dev/")}


def read(pid: int, others: Collection[str]) -> Process | None:
    """None for a probe of ours, a zombie, a kernel thread, and a process that has ended."""
    try:
        stat, status = proc.stat(pid), proc.status(pid)
        if "VmSize" not in status:
            return None
        public = (pid, stat.started, stat.parent, stat.cpu_ticks, int(status["Uid"][1]), proc.name(pid))
        group = groups.of(pid)
        try:
            variables, mapped, opened = proc.environment(pid), mapped_files(pid), proc.open_files(pid)
            program = proc.without_deleted(proc.executable(pid))
        except PermissionError:
            return Process(*public, group=group, readable=False)
    except OSError:
        return None
    if launch.MARK in variables:
        return None
    loaded, paths = libraries(mapped, others), {path for path, _gone in mapped}
    with_pocl = any(library.vendor == "pocl" for library in loaded)
    kernels = [match for match in map(POCL_KERNEL.search, paths) if match and with_pocl]
    always_generic = variables.get("POCL_WORK_GROUP_SPECIALIZATION") == "0"
    return Process(
        *public,
        program=program,
        group=group,
        libraries=loaded,
        programs=programs.among([*paths, program]),
        has_loader=OPENCL.has_loader(paths),
        has_compute_library=any(map(_ON_TOP_OF_CUDA.search, paths))
        or any(COMPUTE in api.stages and not api.traced for api in registry.loaded(paths)),
        has_cuda_context="/dev/nvidia-uvm" in paths,
        launched=sorted({each["kernel"] for each in kernels if each["size"] != "0-0-0" or always_generic}),
        built=sorted({each["kernel"] for each in kernels if each["size"] == "0-0-0"}),
        devices={number: proc.without_deleted(path) for number, path in opened.items() if path.startswith("/dev/")},
    )
