"""A placeholder: a unit that only sleeps, with the account, variables and sandbox that a service would start with."""

from __future__ import annotations

import re
import secrets
from contextlib import contextmanager, suppress
from typing import Iterator

from ..errors import Refusal
from ..system import commands, systemd
from . import temporary
from .service import Service

# The settings that decide who a service is and what it sees. None of them creates anything on the host.
_IDENTITY = re.compile(
    r"(Dynamic)?User|Group|SupplementaryGroups|(Pass|Unset)?Environment|EnvironmentFile|WorkingDirectory"
    r"|Root(Directory|Image)|MountAPIVFS|Private\w+|Protect\w+|ProcSubset|Device(Policy|Allow)"
    r"|(ReadOnly|ReadWrite|Inaccessible|Bind|BindReadOnly)Paths|TemporaryFileSystem"
    r"|NoNewPrivileges|CapabilityBoundingSet|MemoryDenyWriteExecute|Restrict\w+|SystemCall\w+"
)
_MANAGED_FOLDERS = {"CacheDirectory": "/var/cache", "StateDirectory": "/var/lib", "RuntimeDirectory": "/run"}


def unit_file(service: Service, seconds: float) -> str:
    lines = ["[Unit]", f"Description=Placeholder for {service.name}", "CollectMode=inactive-or-failed", "[Service]"]
    for key, value in service.expanded():
        if _IDENTITY.fullmatch(key):
            lines.append(f"{key}={value}")
        elif key in _MANAGED_FOLDERS:
            lines += [f"ReadWritePaths=-{_MANAGED_FOLDERS[key]}/{each}" for each in value.split()]
    lines += ["Type=exec", f"Slice={service.slice}", f"ExecStart=/bin/sleep {int(seconds)}"]
    return "".join(f"{line}\n" for line in lines)


@contextmanager
def started(service: Service, seconds: float) -> Iterator[int]:
    """Its pid. It ends by itself after that time."""
    name = service.name_of_copy(f"gpuhost-opencl-{secrets.token_hex(6)}")
    try:
        try:
            temporary.write(name, unit_file(service, seconds))
            with suppress(commands.CommandFailed):
                commands.run("systemctl", "start", "--", name)
        finally:
            temporary.remove(name)
        pid = int(systemd.show(name, "MainPID")["MainPID"] or 0)
        if not pid:
            raise Refusal(f"No process can start with the settings of {service.name}. See `journalctl -u {name}`.")
        yield pid
    finally:
        with suppress(commands.CommandFailed):  # It never started.
            commands.run("systemctl", "stop", "--", name)
