"""The files of NVIDIA's kernel modules. They tell whether a reboot would bring module and library together."""

from __future__ import annotations

import os
import re
import time
from dataclasses import replace
from typing import Iterator

from ..model.snapshot import ModuleFile, Snapshot
from ..packages import databases
from ..system import commands, files
from .kernel_modules import LIST_LIMIT, VARIANTS

_NOT_FOR_COMPUTING = re.compile(r"modeset|drm|peermem")


def name_of(file_name: str) -> str | None:
    found = re.fullmatch(rf"nvidia{VARIANTS}(-uvm)?\.ko(\.(xz|zst|gz))?", file_name)
    if not found or _NOT_FOR_COMPUTING.search(file_name):
        return None
    return "nvidia-uvm" if "-uvm." in file_name else "nvidia"


def _of_kernel(kernel: str, booted: float) -> Iterator[ModuleFile]:
    """Of several files with one name, depmod lists the one that modprobe takes."""
    folder = os.path.realpath(f"/lib/modules/{kernel}")
    index = f"{folder}/modules.dep"
    listed = re.findall(r"(?m)^[^:\n]+", files.read_bytes(index, LIST_LIMIT).decode(errors="replace"))
    taken = {os.path.join(folder, each) for each in listed}
    paths = (f"{parent}/{name}" for parent, _folders, names in os.walk(folder) for name in names if name_of(name))
    for path in sorted(filter(os.path.isfile, paths)) if taken else ():
        version = (commands.ask("modinfo", "--field=version", path) or "").strip()
        if version:
            changed = max(os.stat(each).st_ctime for each in (path, index)) > booted
            yield ModuleFile(name_of(os.path.basename(path)) or "", kernel, path, version, path in taken, changed)


def observe(host: Snapshot) -> list[ModuleFile]:
    """For the running kernel and the next one."""
    booted = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
    coming = host.machine.next_kernel
    kernels = dict.fromkeys([host.system.kernel, *([coming.release] if coming else [])])
    found = [each for kernel in kernels for each in _of_kernel(kernel, booted)]
    owners = databases.of(host.system).owners(each.path for each in found) if found else {}
    return [replace(each, package=owners.get(each.path)) for each in found]
