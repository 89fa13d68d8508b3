"""A placeholder: a unit that only sleeps, with the account, variables and sandbox that a service would start with."""

from __future__ import annotations

import base64
import glob
import json
import os
import re
import secrets
import time
from contextlib import contextmanager, suppress
from typing import Iterator, Sequence

from ..errors import Refusal
from ..system import commands, systemd
from . import groups, temporary
from .service import Service

_PREFIX = "gpuhost-opencl-placeholder-"
# The settings that decide who a service is and what it sees.
_IDENTITY = re.compile(
    r"(Dynamic)?User|Group|SupplementaryGroups|(Pass|Unset)?Environment|EnvironmentFile|WorkingDirectory"
    r"|Root(Directory|Image)|MountAPIVFS|Private\w+|Protect\w+|ProcSubset|Device(Policy|Allow)"
    r"|(ReadOnly|ReadWrite|Inaccessible|Bind|BindReadOnly)Paths|TemporaryFileSystem"
    r"|NoNewPrivileges|CapabilityBoundingSet|MemoryDenyWriteExecute|Restrict\w+|SystemCall\w+"
)
# LimitNPROC is left out: it counts the account's processes, and the real service's are still there.
_LIMITS = re.compile(r"TasksMax|Memory(Max|Limit)|Limit(?!NPROC)\w+|(No)?ExecPaths|TimeoutStartSec")
_MANAGED_FOLDERS = {"CacheDirectory": "/var/cache", "StateDirectory": "/var/lib", "RuntimeDirectory": "/run"}
_OWN_MOUNTS = {"PrivateDevices": ["/dev"], "PrivateTmp": ["/tmp", "/var/tmp"]}
_FILE_SECONDS = 120
"""Its file exists only until systemd has read it. An older one was left by a run that was killed."""


def unit_file(service: Service, more: Sequence[str]) -> str:
    """`more` are further settings, with an ExecStart among them."""
    lines = ["[Unit]", f"Description=Placeholder for {service.name}", "CollectMode=inactive-or-failed", "[Service]"]
    for key, value in service.expanded():
        if _IDENTITY.fullmatch(key):
            lines.append(f"{key}={value}")
        elif key in _MANAGED_FOLDERS:
            lines += [f"ReadWritePaths=-{_MANAGED_FOLDERS[key]}/{each.partition(':')[0]}" for each in value.split()]
    lines += ["Type=exec", f"Slice={_slice(service)}", *more]
    return "".join(f"{line}\n" for line in lines)


def _slice(service: Service) -> str:
    """A slice may have a device policy. One that has no settings is not started for this, since it would stay."""
    if service.slice == "system.slice" or any(systemd.show(service.slice, "FragmentPath", "DropInPaths").values()):
        return service.slice
    return service.slice if service.values("Slice") else "system.slice"


def missing_mount_points(service: Service) -> list[str]:
    """systemd would make them on the host, and leave them there."""
    words = {key: " ".join(service.values(key)).split() for key in ("BindPaths", "BindReadOnlyPaths")}
    binds = [word.split(":") for word in (*words["BindPaths"], *words["BindReadOnlyPaths"])]
    empty = [word.partition(":")[0] for word in " ".join(service.values("TemporaryFileSystem")).split()]
    own = [*empty, *(path for key, paths in _OWN_MOUNTS.items() if service.is_on(key) for path in paths)]
    own += ["/home", "/root", "/run/user"] if service.values("ProtectHome")[-1:] == ["tmpfs"] else []
    root = "".join(service.values("RootDirectory")[-1:])
    return [
        root + path
        for path in (*empty, *(bind[1] for bind in binds if bind[1:] and os.path.exists(bind[0].lstrip("-"))))
        if path.startswith("/") and "%" not in root + path and not os.path.lexists(root + path)
        if not service.values("RootImage") and not any(groups.is_within(os.path.dirname(path), top) for top in own)
    ]


def _sweep() -> None:
    for path in glob.glob(f"{systemd.RUNTIME_UNIT_FOLDER}/{_PREFIX}*"):
        with suppress(FileNotFoundError):
            if os.stat(path).st_mtime < time.time() - _FILE_SECONDS:
                temporary.remove(re.sub(r"\.d$", "", os.path.basename(path)))


def _try_start(service: Service, more: Sequence[str]) -> tuple[str, int]:
    """Its name, and its pid or 0."""
    for path in missing_mount_points(service):
        raise Refusal(f"Looking from the place of {service.name} would create {path}. Start it once, or make that.")
    _sweep()
    name = service.name_of_copy(_PREFIX + secrets.token_hex(6))
    with suppress(commands.CommandFailed):
        try:
            temporary.write(name, unit_file(service, more))
            commands.run("systemctl", "start", "--no-block", "--", name)
        finally:
            temporary.remove(name)
        commands.run("systemctl", "start", "--", name)  # This waits for the start that is under way.
    return name, int(systemd.show(name, "MainPID")["MainPID"] or 0)


def start(service: Service, more: Sequence[str]) -> tuple[str, int]:
    """Its name and its pid. Its file is gone again, so systemd forgets it when it ends."""
    name, pid = _try_start(service, more)
    if not pid:
        raise Refusal(f"No process can start with the settings of {service.name}. See `journalctl -u {name}`.")
    return name, pid


def stop(name: str) -> None:
    with suppress(commands.CommandFailed):  # It has ended.
        commands.run("systemctl", "stop", "--", name)


@contextmanager
def started(service: Service, seconds: float) -> Iterator[int]:
    """Its pid. It ends by itself after that time."""
    name, pid = start(service, [f"ExecStart=/bin/sleep {int(seconds)}"])
    try:
        yield pid
    finally:
        stop(name)


def _failure(service: Service, more: Sequence[str]) -> str | None:
    name, pid = _try_start(service, [f"ExecStart=/bin/sleep {_FILE_SECONDS}", "LimitCORE=0", *more])
    stop(name)
    return None if pid else f"See `journalctl -u {name}`."


def _limits(service: Service) -> list[str]:
    return [f"{key}={value}" for key, value in service.expanded() if _LIMITS.fullmatch(key)]


def run_before_start(service: Service, command: str, more: Sequence[str]) -> None:
    """As an ExecStartPre, within the service's limits and these further settings."""
    _failure(service, [*_limits(service), *more, f"ExecStartPre={command}"])


def failure_of_checks(service: Service, guards: Sequence[str]) -> str | None:
    """Try its conditions, and these of its ExecStartPre within its limits. Says where to read why they fail."""
    limits = _limits(service) if guards else []
    conditions = [f"{key}={service.expand(value)}" for key, value in service.conditions]
    return _failure(service, [*limits, *(f"ExecStartPre={each}" for each in guards), "[Unit]", *conditions])


def failure_of(service: Service, argv: Sequence[str], standard_input: bytes) -> str | None:
    """Try a command under its system call filters, which no other process can take on. It gets a /tmp of its own."""
    command = " ".join(json.dumps(word).replace("%", "%%").replace("$", "$$") for word in argv)
    data = base64.b64encode(standard_input).decode()
    settings = ["PrivateTmp=yes", "StandardInput=data", f"StandardInputData={data}", "StandardOutput=null"]
    return _failure(service, [*settings, "StandardError=journal", f"ExecStartPre={command}"])
