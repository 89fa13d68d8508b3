"""Choose the libraries to hide from a run."""

from __future__ import annotations

import glob
import os
from fnmatch import fnmatch
from itertools import chain
from typing import Iterable

from ..apis.base import Api
from ..apis.cuda import CUDA, DRIVER_NAME
from ..model.snapshot import Snapshot
from ..observe.linker import Linker
from ..system import elf, files


def gpu_libraries(snapshot: Snapshot, linker: Linker) -> list[str]:
    """Every copy of every runtime that offers a GPU. CPU runtimes stay, so that a fallback to one shows."""
    runtimes = [runtime for runtime in snapshot.runtimes if runtime.listing.gpus]
    paths = (path for runtime in runtimes for path in (runtime.library, *linker.candidates(runtime.entry)))
    return sorted({os.path.realpath(path) for path in paths})


def cuda_libraries(linker: Linker) -> list[str]:
    """Every copy of CUDA's driver that the linker would find."""
    return drivers(CUDA, linker.candidates(DRIVER_NAME))


def drivers(api: Api, named: Iterable[str]) -> list[str]:
    """The drivers that a traced command says it used, and those that the loader would try next.

    The command must not get root to mask any other file.
    """
    used = list(named)
    folders = {os.path.dirname(path) for path in used if api.siblings and fnmatch(path, api.siblings)}
    others = (glob.glob(f"{glob.escape(folder)}/{api.siblings}") for folder in folders)
    real = {os.path.realpath(path) for path in chain(used, *others)}
    return sorted(path for path in real if elf.read(path) and files.find_marks(path, [api.entry_point.encode()]))
