"""The /dev of a rehearsal. What is written to a device cannot be thrown away, so it gets only those that it needs."""

from __future__ import annotations

import os
import re
from contextlib import suppress

from ..system import linux
from .root import NEW, WORKSHOP, Root

TOOLS = "/dev/.gpuhost-opencl"
"""A folder in memory that no sandbox hides, for what we give the command."""

_HARMLESS = re.compile(r"null|zero|full|u?random|tty|char")
_ACCELERATORS = re.compile(
    r"dri|kfd|accel|dxg|udmabuf|dma_heap|nv(idia|host|map|gpu|sci).*|(mali|kgsl|galcore|pvr|tegra|apex|hailo).*|mpp_service|rga"
)
_CAMERAS = re.compile(r"(video|media|v4l).*")
_OWN = ("pts", "ptmx", "shm", "mqueue")


def is_given(path: str, *, network: bool) -> bool:
    """Where writes are thrown away. A camera is live input, so it goes with the network, if that is isolated."""
    name = os.path.realpath(path).split("/")[2] if os.path.realpath(path).startswith("/dev/") else "null"
    needed = _HARMLESS.fullmatch(name) or _ACCELERATORS.fullmatch(name) or (_CAMERAS.fullmatch(name) and not network)
    return bool(needed) or name in _OWN


def _pass_on(name: str, read_only: bool) -> None:
    """On a read-only mount a device works as ever, and its mode cannot be changed."""
    source, target = f"/dev/{name}", f"{NEW}/dev/{name}"
    if os.path.isdir(source):
        os.mkdir(target)
    else:
        os.mknod(target)
    linux.bind(source, target)
    if read_only:
        linux.make_read_only(target)


def provide(root: Root, *, files: bool, network: bool) -> None:
    """`files` and `network` say what is isolated."""
    os.mkdir(f"{WORKSHOP}/dev")
    linux.bind(f"{WORKSHOP}/dev", f"{NEW}/dev")
    os.mkdir(NEW + TOOLS)
    for name in set(os.listdir("/dev")).difference(_OWN):
        with suppress(FileNotFoundError):  # It was unplugged meanwhile.
            if os.path.islink(f"/dev/{name}"):
                os.symlink(os.readlink(f"/dev/{name}"), f"{NEW}/dev/{name}")
            elif not files or is_given(f"/dev/{name}", network=network):
                _pass_on(name, read_only=files)
    for name in ("pts", "shm", "mqueue"):
        os.mkdir(f"{NEW}/dev/{name}")
    linux.mount("devpts", f"{NEW}/dev/pts", 0, b"devpts", b"newinstance,ptmxmode=666")
    os.symlink("pts/ptmx", f"{NEW}/dev/ptmx")
    os.chmod(f"{NEW}/dev/shm", 0o1777)
    if os.path.isdir("/dev/shm") and not network:
        if files:
            root.cover("/dev/shm")
        else:
            linux.bind("/dev/shm", f"{NEW}/dev/shm")
