"""Tell from outside whether running processes have the same view, so that one look can serve them all."""

from __future__ import annotations

import glob
import hashlib
import os
import re
from itertools import islice
from typing import Iterator, Mapping

from ..errors import Refusal
from ..model.workload import Owner
from ..probe import folders
from ..subject import twin_group
from ..subject.profiles import Profiles
from ..system import files, mounts, proc
from ..vendors.registry import VENDORS
from . import overrides

_CREDENTIALS = ("Uid", "Gid", "Groups", "CapEff", "CapBnd", "NoNewPrivs", "Seccomp", "Seccomp_filters")
_OF_AN_INSTANCE = re.compile(
    r"HOSTNAME|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID|MEMORY_PRESSURE_\w+|\w+_DIRECTORY"
)
_OF_A_DRIVER = re.compile(r"PATH|(LD|LIBVA|NVIDIA|CUDA|RUSTICL|MESA|HSA|HIP|ROC\w*|GPU|NEO|ZE|OCL|OPENCL|POCL)_\w+")
_SYSTEM = ("/etc", "/usr", "/lib", "/lib64", "/opt", "/run/nvidia")
"""Where runtimes, loaders and their settings are kept."""
_MADE_FOR_EACH = ("/etc/hosts", "/etc/hostname", "/etc/resolv.conf")
_MOST_CHANGES, _LARGEST_COMPARED = 2000, 1 << 20


def _variables(environment: Mapping[str, str], all_count: bool) -> list[tuple[str, str]]:
    steering = (*overrides.VARIABLES, *overrides.CLIENT_VARIABLES)
    return sorted(
        (name, value)
        for name, value in environment.items()
        if name not in folders.VARIABLES and not _OF_AN_INSTANCE.fullmatch(name)
        if all_count or name in steering or _OF_A_DRIVER.fullmatch(name)
    )


def _access(root: str, path: str) -> object:
    try:
        status = os.stat(root + path)
        return status.st_mode, status.st_uid, status.st_gid, status.st_rdev, os.statvfs(root + path).f_flag
    except OSError:
        return _access(root, os.path.dirname(path)) if path.count("/") > 1 else None


def _changes(layer: str) -> Iterator[object]:
    """What a container has made of its image's system folders."""
    for folder, below, names in (each for top in _SYSTEM for each in os.walk(layer + top)):
        below.sort()
        for path in (f"{folder}/{name}" for name in (*below, *sorted(names))):
            status = os.lstat(path)
            content = os.readlink(path).encode() if os.path.islink(path) else files.read_bytes(path, _LARGEST_COMPARED)
            size = status.st_size if content else 0
            yield path[len(layer) :], status.st_mode, status.st_uid, size, hashlib.sha256(content).digest()


def _image(mount: mounts.Mount) -> object:
    """The layers of an engine's overlay, without the one in which Docker makes each container's mount points."""
    options = {key: value for key, _equals, value in (each.partition("=") for each in mount.options)}
    if mount.kind != "overlay" or not os.path.isdir(options.get("upperdir", "")):
        return None
    changes = list(islice(_changes(options["upperdir"]), _MOST_CHANGES))
    layers = [os.path.realpath(each) for each in options.get("lowerdir", "").split(":")]
    return (
        ([each for each in layers if not each.endswith("-init/diff")], changes)
        if len(changes) < _MOST_CHANGES
        else None
    )


def _files(pid: int, environment: Mapping[str, str], enclosed: bool) -> Iterator[object]:
    root, named = proc.path(pid, "root"), re.findall(r"/[^:]*", ":".join(dict(_variables(environment, False)).values()))
    for mount in (each for each in mounts.visible(pid) if each.path not in _MADE_FOR_EACH):
        if any(mounts.is_below(mount.path, each) or mounts.is_below(each, mount.path) for each in (*_SYSTEM, *named)):
            status = os.stat(root + mount.path)
            image = _image(mount) if enclosed and mount.path == "/" else None
            yield mount.path, mount.flags, image or (status.st_dev, status.st_ino)
    for pattern in sorted({pattern for vendor in VENDORS.values() for pattern in vendor.nodes}):
        yield [(path[len(root) :], _access("", path)) for path in sorted(glob.glob(root + pattern))]
    yield _access(root, "/tmp")
    yield [(name, _access(root, environment[name])) for name in folders.VARIABLES if name in environment]


def of(pid: int, owner: Owner, is_on_gpu: bool) -> str | None:
    """Equal for processes whose views are. None if that cannot be told.

    Instances differ in variables of their own. Those do not count for one that is seen on its GPU in spite of them.
    """
    try:
        status, environment = proc.status(pid), proc.environment(pid)
        parts = [
            [status.get(name) for name in _CREDENTIALS],
            proc.read(pid, "uid_map"),
            proc.start_time(proc.stat(pid).started) < os.stat("/etc/group").st_mtime,
            _variables(environment, not is_on_gpu),
            twin_group.device_rules(pid),
            (owner.engine, Profiles.of(pid, owner.container_id)) if owner.is_enclosed else None,
            *_files(pid, environment, owner.is_enclosed),
        ]
    except (OSError, Refusal):
        return None
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
