"""Why the kernel has no driver for a GPU: the module is not built, not there, too old, or switched off."""

from __future__ import annotations

import glob
import os
import re
from typing import Iterator, Sequence

from ..model.snapshot import Gpu, Hindrance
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


def claiming(aliases: str, gpu: Gpu) -> set[str] | None:
    """The modules of modules.alias that take the GPU. None if it lists none of the kernel's for that maker's GPUs."""
    own = "|".join(module for module in (*_MODULES, "radeon") if module != "nvidia")
    maker = rf"(?im)^alias pci:v0000{re.escape(gpu.vendor_id)}d(\*|[0-9a-f]{{8}})\S* ({own})$"
    listed = re.findall(maker, aliases)
    return {module for ids, module in listed if ids.lower() in ("*", f"0000{gpu.device_id}")} if listed else None


def _too_old(kernel: str, built_in: str, gpus: Sequence[Gpu]) -> Iterator[Hindrance]:
    """A module that is built in has no alias in that file."""
    aliases = files.read_bytes(f"/lib/modules/{kernel}/modules.alias", LIST_LIMIT).decode(errors="replace")
    for gpu in gpus:
        modules = {"intel": ("i915", "xe"), "amd": ("amdgpu",)}.get(gpu.vendor, ())
        if claiming(aliases, gpu) == set() and not re.search(rf"(?m)/({'|'.join(modules)})\.ko$", built_in):
            yield from (Hindrance(module, "older", gpu.pci_address) for module in modules)


def observe(unbound: Sequence[Gpu] = ()) -> list[Hindrance]:
    kernel, command_line = files.read_text("/proc/sys/kernel/osrelease"), files.read_text("/proc/cmdline")
    lists = (f"/lib/modules/{kernel}/modules.{name}" for name in ("dep", "builtin"))
    listed = b"".join(files.read_bytes(path, LIST_LIMIT) for path in lists).decode(errors="replace")
    paths = {
        os.path.basename(path): path for folder in reversed(_MODPROBE_FOLDERS) for path in glob.glob(f"{folder}/*.conf")
    }
    settings = {path: files.read_text(path) for path in sorted(paths.values())}
    found = list(_too_old(kernel, files.read_text(f"/lib/modules/{kernel}/modules.builtin"), unbound))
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
