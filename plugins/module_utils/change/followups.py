"""What must still happen after a change. It is noted on disk first, so that a run that is killed cannot forget it."""

from __future__ import annotations

import json
import os
import shutil
from pathlib import Path
from typing import NamedTuple, Sequence

from ..observe.machine import REBOOT_MARK, reboot_reasons
from ..system import atomic, commands, files
from ..system.commands import SYSTEM_PATH

LDCONFIG, INITRAMFS = "ldconfig", "update-initramfs"
_COMMANDS = {LDCONFIG: ["ldconfig"], INITRAMFS: ["update-initramfs", "-u"]}
FOLDER = Path("/var/lib/gpuhost-opencl/owed")


class NotedPackages(NamedTuple):
    path: str

    def read(self) -> list[str]:
        try:
            return [str(name) for name in json.loads(files.read_bytes(self.path))["packages"]]
        except (ValueError, KeyError, TypeError):
            return []

    def write(self, names: Sequence[str]) -> None:
        if names:
            atomic.write(self.path, json.dumps({"version": 1, "packages": list(names)}).encode())
        else:
            atomic.remove(self.path)


UNDER_WAY = NotedPackages(f"{FOLDER}/packages.json")
"""Those of an operation that has begun and not ended. Only these are ours to finish."""
HELD_KERNEL = NotedPackages("/var/lib/gpuhost-opencl/kernel-hold.json")
"""Only these are ours to release, so that an operator's own holds stay."""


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


def ask_for_reboot(reason: str) -> None:
    """The note is under /run, so the reboot itself clears it."""
    if reason not in reboot_reasons():
        os.makedirs(os.path.dirname(REBOOT_MARK), exist_ok=True)
        with open(REBOOT_MARK, "a") as file:
            file.write(f"{reason}\n")
