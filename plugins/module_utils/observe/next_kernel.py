"""The kernel that the next boot takes, and whether NVIDIA's module is there for it."""

from __future__ import annotations

import glob
import os
import re
from typing import Mapping, Sequence

from ..model.snapshot import NextKernel
from ..system import files
from .distribution import parse_os_release
from .kernel_modules import LIST_LIMIT, VARIANTS

_GRUB = ("/etc/default/grub", "/etc/default/grub.d/*.cfg", "/boot/grub/grubenv", "/boot/grub2/grubenv")
_RELEASE = re.compile(r"[0-9]+\.[0-9].*(?<!\.old)(?<!\.bak)(?<!\.signed)(?<!-tmp)(?<!-new)")
_MODULE = rf"/nvidia{VARIANTS}\.ko(\.(xz|zst|gz))?"


def _age(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]{1,9}", release)]


def chosen(releases: Sequence[str], grub: Mapping[str, str]) -> str | None:
    """Boot loaders take the newest, unless GRUB is told another. None if that is told by its place in the menu."""
    default = grub.get("GRUB_DEFAULT", "")
    entry = grub.get("next_entry") or (grub.get("saved_entry", "") if default == "saved" else default)
    named = [release for release in releases if release in entry]
    if named or re.fullmatch(r"[1-9][0-9]*|.*>[0-9]+", entry):
        return max(named, key=len, default=None)
    flavours = grub.get("GRUB_FLAVOUR_ORDER", "").split()  # Ubuntu's, which ranks above the version.
    return max(releases, key=lambda each: ([each.endswith(f"-{name}") for name in flavours], _age(each)), default=None)


def has_nvidia(folder: str) -> bool:
    """depmod's list spares a healthy host the search."""
    listed = files.read_bytes(f"{folder}/modules.dep", LIST_LIMIT).decode(errors="replace")
    for found in re.finditer(f"{_MODULE}(?=:)", listed):
        if os.path.exists(os.path.join(folder, listed[listed.rfind("\n", 0, found.start()) + 1 : found.end()])):
            return True
    paths = (f"{parent}/{name}" for parent, _folders, names in os.walk(folder) for name in names)
    return any(re.search(f"{_MODULE}$", path) and os.path.exists(path) for path in paths)


def observe() -> NextKernel | None:
    images = [path.partition("-")[2] for path in glob.glob("/boot/vmlinuz-*")]
    images += [path.split("/")[3] for path in glob.glob("/lib/modules/*/vmlinuz")]
    settings = "\n".join(files.read_text(path) for pattern in _GRUB for path in sorted(glob.glob(pattern)))
    release = chosen(list(filter(_RELEASE.fullmatch, images)), parse_os_release(settings))
    if not release:
        return None
    folder = f"/lib/modules/{release}"
    by_dkms = bool(glob.glob("/var/lib/dkms/nvidia*/*/source"))
    return NextKernel(release, has_nvidia(folder), os.path.isdir(f"{folder}/build"), by_dkms)
