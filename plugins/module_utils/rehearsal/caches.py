"""Compiled kernels go from the first run to the later ones. Nothing else does, so no run can trip over another."""

from __future__ import annotations

import marshal
import os
import re
import stat
from typing import BinaryIO, Iterator, Tuple

from ..system import proc

# Of NVIDIA's, Intel's, AMD's and Mesa's runtimes and PoCL, and of the programs that keep their own.
_KERNEL_CACHE = re.compile(
    r"/(ComputeCache|neo_compiler_cache|cl_cache|comgr|miopen|mesa_shader_cache\w*|kcache|pocl|opencl_cache|pyopencl"
    r"|pytools|kernels|kernel_cache|cached\w*kernels\w*|\.triton|torchinductor_[^/]+)/"
)
_Entry = Tuple[str, int, int, int, int, bytes]


def _is_whole(path: str) -> bool:
    """Of a file whose mode or times alone were changed, an overlay keeps only those."""
    return stat.S_ISREG(os.lstat(path).st_mode) and not any("overlay.metacopy" in each for each in os.listxattr(path))


def _kernels(layers: int, room: int) -> Iterator[list[str]]:
    top = proc.path("self", f"fd/{layers}")
    for folder, _folders, names in os.walk(f"{top}/"):
        for path in (f"{folder}/{name}" for name in names if _KERNEL_CACHE.search(f"{folder}/")):
            if _is_whole(path) and os.lstat(path).st_size <= room:
                room -= os.lstat(path).st_size
                yield os.path.relpath(path, top).split("/")


def save(layers: int, store: BinaryIO, room: int) -> None:
    """`layers` is a descriptor of the folder that has the run's writes. `room` is in bytes."""
    paths = {"/".join(parts[: depth + 1]) for parts in _kernels(layers, room) for depth in range(len(parts))}
    entries: list[_Entry] = []
    for path in sorted(paths):
        status, content = os.lstat(path, dir_fd=layers), b""
        if stat.S_ISREG(status.st_mode):
            with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW, dir_fd=layers), "rb") as file:
                content = file.read()
        entries.append((path, status.st_mode, status.st_uid, status.st_gid, status.st_mtime_ns, content))
    marshal.dump(entries, store)
    store.flush()


def restore(store: BinaryIO, layers: str) -> None:
    """Before any overlay is mounted."""
    saved = store.read()
    for name, mode, uid, gid, modified, content in marshal.loads(saved) if saved else ():
        path = f"{layers}/{name}"
        if stat.S_ISDIR(mode):
            os.mkdir(path)
        else:
            with open(path, "xb") as file:
                file.write(content)
        os.chown(path, uid, gid)
        os.chmod(path, stat.S_IMODE(mode))
        os.utime(path, ns=(modified, modified))
