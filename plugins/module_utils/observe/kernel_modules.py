"""Why the kernel has no driver for a GPU: the module is not built, not there, or switched off."""

from __future__ import annotations

import glob
import os
import re
from typing import Iterator

from ..model.snapshot import Hindrance
from ..system import files

_MODULES = ("nvidia", "amdgpu", "i915", "xe", "nouveau")
VARIANTS = r"(-(current|tesla|open|legacy|srv)[\w-]*)?"
"""Distributions rename NVIDIA's module."""
_MODPROBE_FOLDERS = ("/etc/modprobe.d", "/run/modprobe.d", "/usr/local/lib/modprobe.d", "/lib/modprobe.d")
"""As in modprobe.d(5). A file hides those of its name in the later folders."""
LIST_LIMIT = 16 << 20


def switched_off_in(text: str, module: str) -> Iterator[tuple[int, str]]:
    """The lines of a modprobe.d file that do it, each with its number."""
    ways = (
        rf"blacklist {module}",
        rf"alias {module} off",
        rf"install {module} \S*\b(false|true)",
        rf"options {module} .*\bmodeset=0\b.*" if module != "nvidia" else "(?!)",
    )
    for number, line in enumerate(text.split("\n"), 1):
        words = " ".join(line.partition("#")[0].split())
        if re.fullmatch("|".join(ways), words):
            yield number, words


def switched_off_at_boot(command_line: str, module: str) -> list[str]:
    """NVIDIA's module computes without mode setting. The kernel's own drivers do not start without it."""
    lists = rf"(modprobe\.blacklist|module_blacklist|rd\.driver\.blacklist)=(\S*,)?{module}(,\S*)?"
    pattern = lists if module == "nvidia" else rf"{lists}|nomodeset|{module}\.modeset=0"
    return [word for word in command_line.split() if re.fullmatch(pattern, word)]


def _not_there(module: str, kernel: str, listed: str) -> Iterator[Hindrance]:
    """DKMS links a module's folder to each kernel that it is installed for. AMD's replaces the kernel's own."""
    present = re.search(rf"/{module}{VARIANTS}\.ko\b", listed)
    folders = [path for path in sorted(glob.glob("/var/lib/dkms/*")) if re.fullmatch(f".*/{module}{VARIANTS}", path)]
    built = any(glob.glob(f"{folder}/kernel-{glob.escape(kernel)}-*") for folder in folders)
    sources = [path for folder in folders for path in sorted(glob.glob(f"{folder}/*/source"))]
    if sources and not built and not (present and module == "nvidia"):
        yield Hindrance(module, "unbuilt", os.path.dirname(sources[-1]))
    elif listed and not present:
        yield Hindrance(module, "absent", f"/lib/modules/{kernel}")


def observe() -> list[Hindrance]:
    kernel, command_line = files.read_text("/proc/sys/kernel/osrelease"), files.read_text("/proc/cmdline")
    lists = (f"/lib/modules/{kernel}/modules.{name}" for name in ("dep", "builtin"))
    listed = b"".join(files.read_bytes(path, LIST_LIMIT) for path in lists).decode(errors="replace")
    paths = {
        os.path.basename(path): path for folder in reversed(_MODPROBE_FOLDERS) for path in glob.glob(f"{folder}/*.conf")
    }
    settings = {path: files.read_text(path) for path in sorted(paths.values())}
    found: list[Hindrance] = []
    for module in _MODULES:
        found += _not_there(module, kernel, listed)
        found += [
            Hindrance(module, "boot", "the kernel's command line", word)
            for word in switched_off_at_boot(command_line, module)
        ]
        for path, text in settings.items():
            found += [
                Hindrance(module, "setting", path, line, number) for number, line in switched_off_in(text, module)
            ]
    return found
