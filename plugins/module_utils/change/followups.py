"""What must still happen after a change. It is noted on disk first, so that a run that is killed cannot forget it."""

from __future__ import annotations

import json
import os
import shutil
from pathlib import Path
from typing import Sequence

from ..observe.machine import REBOOT_MARK, reboot_reasons
from ..system import atomic, commands, files
from ..system.commands import SYSTEM_PATH

LDCONFIG, INITRAMFS = "ldconfig", "update-initramfs"
_COMMANDS = {LDCONFIG: ["ldconfig"], INITRAMFS: ["update-initramfs", "-u"]}
FOLDER = Path("/var/lib/gpuhost-opencl/owed")
_PACKAGES = "/var/lib/gpuhost-opencl/owed/packages.json"


def owe(name: str | None) -> None:
    if name in _COMMANDS:
        FOLDER.mkdir(parents=True, exist_ok=True)
        (FOLDER / name).touch()


def owed() -> list[str]:
    return [name for name in _COMMANDS if (FOLDER / name).exists()]


def settle() -> None:
    for name in owed():
        if shutil.which(name, path=SYSTEM_PATH):
            commands.run(*_COMMANDS[name])
        (FOLDER / name).unlink()


def note_packages(names: Sequence[str]) -> None:
    """The packages of the operation that begins now, or none when it has ended. Only these are ours to finish."""
    if names:
        atomic.write(_PACKAGES, json.dumps({"version": 1, "packages": list(names)}).encode())
    else:
        atomic.remove(_PACKAGES)


def noted_packages() -> list[str]:
    try:
        return [str(name) for name in json.loads(files.read_bytes(_PACKAGES))["packages"]]
    except (ValueError, KeyError, TypeError):
        return []


def ask_for_reboot(reason: str) -> None:
    """The note is under /run, so the reboot itself clears it."""
    if reason not in reboot_reasons():
        os.makedirs(os.path.dirname(REBOOT_MARK), exist_ok=True)
        with open(REBOOT_MARK, "a") as file:
            file.write(f"{reason}\n")
