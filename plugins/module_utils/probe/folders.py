"""Where a probe's runtime may write. It must leave nothing behind, and must not be given what its subject lacks."""

from __future__ import annotations

import os
from typing import Mapping, Sequence

TEMPORARY, CACHE = "temporary", "cache"

_OWN_CACHES = ("CUDA_CACHE_PATH", "MESA_SHADER_CACHE_DIR", "NEO_CACHE_DIR", "POCL_CACHE_DIR")
VARIABLES = ("HOME", "TMPDIR", "XDG_CACHE_HOME", *_OWN_CACHES)


def _can_be_made(folder: str) -> bool:
    path = os.path.abspath(folder)
    while not os.path.exists(path):
        path = os.path.dirname(path)
    return os.path.isdir(path) and os.access(path, os.W_OK | os.X_OK)


def _closed(environment: Mapping[str, str]) -> dict[str, str]:
    """The folder that each variable stands for, where that cannot be written. With no home, caches go to /tmp."""
    home, temporary = environment.get("HOME"), environment.get("TMPDIR") or "/tmp"
    cache = environment.get("XDG_CACHE_HOME") or (f"{home}/.cache" if home else "/tmp")
    meant = {"XDG_CACHE_HOME": cache, **{name: environment.get(name) or cache for name in _OWN_CACHES}}
    closed = {name: folder for name, folder in meant.items() if not _can_be_made(folder)}
    closed.update({"HOME": home} if home and not _can_be_made(home) else {})
    return {**closed, **({} if os.access(temporary, os.W_OK | os.X_OK) else {"TMPDIR": temporary})}


def _kind(variable: str) -> str:
    return TEMPORARY if variable == "TMPDIR" else CACHE


def unwritable(environment: Mapping[str, str]) -> dict[str, str]:
    """The temporary folder and a cache folder, as far as they cannot be written."""
    return {_kind(name): folder for name, folder in reversed(list(_closed(environment).items()))}


def redirected(environment: Mapping[str, str], scratch: str, also: Sequence[str] = ()) -> dict[str, str]:
    """The variables that lead to the scratch folder: those whose own folder can be written, and the kinds in `also`."""
    closed = _closed(environment)
    return {name: scratch for name in VARIABLES if name not in closed or _kind(name) in also}
