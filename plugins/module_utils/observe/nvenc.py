"""Which FFmpeg would refuse the driver's NVENC. A build names the oldest driver that it takes, and is only read."""

from __future__ import annotations

import os
import shutil
from typing import Mapping

from ..model import versions
from ..model.snapshot import Snapshot
from ..system import elf, files
from ..vendors.nvidia import FIRST_DRIVER_FOR_NVENC
from .linker import Linker

_COMPLAINT = b"The minimum required Nvidia driver for nvenc is"


def built_for(path: str) -> str | None:
    """None unless the file has FFmpeg's encoder, and names one driver."""
    marks = {f"\0{driver}\0".encode(): api for api, driver in FIRST_DRIVER_FOR_NVENC.items()}
    found = files.find_marks(path, [_COMPLAINT, *marks])
    return marks[(found - {_COMPLAINT}).pop()] if _COMPLAINT in found and len(found) == 2 else None


def _codecs(program: str, linker: Linker) -> str:
    """The file that has its encoders."""
    found = elf.read(program)
    name = next((each for each in found.needed if each.startswith("libavcodec")), None) if found else None
    own = (
        (each.replace("$ORIGIN", os.path.dirname(program)) for each in (*found.rpath, *found.runpath)) if found else ()
    )
    return (name and linker.find(name, own)) or program


def unmet(host: Snapshot, environment: Mapping[str, str]) -> dict[str, str]:
    """Of the programs that were named, and of the ffmpeg on the path."""
    offered = next((versions.parse(each.nvenc) for each in host.video if each.nvenc and each.encode), None)
    if not offered:
        return {}
    usual, linker = shutil.which("ffmpeg", path=environment.get("PATH", os.defpath)), Linker.of(environment)
    programs = {each.name: os.path.realpath(each.path) for each in host.programs if each.kind == "elf"}
    programs.update(
        {usual: os.path.realpath(usual)} if usual and os.path.realpath(usual) not in programs.values() else {}
    )
    needs = {name: built_for(_codecs(path, linker)) for name, path in programs.items()}
    return {name: api for name, api in needs.items() if api and versions.parse(api) > offered}
