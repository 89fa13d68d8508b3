"""Ubuntu's signed NVIDIA modules, and the packages through which its kernels are updated.

Each kernel's module needs one exact version of the driver. The kernel does not need its module, so where the driver
cannot move, apt installs a new kernel without one.
"""

from __future__ import annotations

import re
from typing import Collection, Iterable

_MODULE = re.compile(r"(linux-modules-nvidia-\d+(?:-server)?(?:-open)?)-(.+)")
_OF_ONE_KERNEL = re.compile(r"\d+\.\d+\.\d+-\d+")
_IMAGE = re.compile(r"linux-image-(?!unsigned|extra)([a-z].*)(?<!-dbg)")


def is_module(name: str) -> bool:
    return bool(_MODULE.fullmatch(name))


def is_kernel(name: str) -> bool:
    return name.startswith("linux-image-") and bool(_OF_ONE_KERNEL.search(name))


def flavours(names: Iterable[str]) -> list[str]:
    """Those that the host follows, such as cloud-amd64 or generic-hwe-24.04."""
    return [found[1] for found in map(_IMAGE.fullmatch, names) if found]


def modules_for(names: Iterable[str], kernel: str) -> list[str]:
    """Of the series that is installed. With several, the one whose updates the host follows."""
    found = [each for each in map(_MODULE.fullmatch, names) if each]
    followed = [each for each in found if not _OF_ONE_KERNEL.search(each[2])]
    return [f"{max(each[1] for each in followed or found)}-{kernel}"] if found else []


def kernel_updates(names: Collection[str]) -> list[str]:
    """Any package of a flavour's modules depends on its newest image, which would come without the rest of them."""
    endings = tuple(f"-{flavour}" for flavour in flavours(names))
    following = (name for name in names if name.startswith("linux-") and not _OF_ONE_KERNEL.search(name))
    return sorted(name for name in following if name.endswith(endings) or is_module(name))
