"""Refuse a service in which the guard could not be right."""

from __future__ import annotations

from ..change.guard_files import PROGRAM
from ..errors import Refusal
from ..subject.service import Service

# Each setting that can keep a program from running, with those that let it run again.
_BARRIERS = {
    "InaccessiblePaths": (),
    "NoExecPaths": ("ExecPaths",),
    "TemporaryFileSystem": ("BindPaths", "BindReadOnlyPaths"),
}


def _depth(service: Service, key: str, program: str) -> int:
    """The length of the setting's closest folder above the program, or -1."""
    folders = " ".join(service.values(key)).split()
    plain = (folder.strip("\"'").lstrip("-+").partition(":")[0].rstrip("/") for folder in folders)
    return max((len(folder) for folder in plain if f"{program}/".startswith(f"{folder}/")), default=-1)


def check_guardable(service: Service) -> None:
    """Where the guard could not run, it would stop every start. Where it ran as root, it would vouch for too much."""
    name = service.name
    for key in ("PermissionsStartOnly", "RootDirectoryStartOnly"):
        if service.is_on(key):
            raise Refusal(
                f"{name} has {key}=yes, so the guard would not see what the service sees. "
                "Remove that, and put a + before the commands that need it."
            )
    if service.has_own_root:
        raise Refusal(f"{name} has a root folder of its own, where the guard cannot run. Declare it as a workload.")
    for key, exceptions in _BARRIERS.items():
        for program in (PROGRAM, "/usr/bin/python3"):
            if _depth(service, key, program) > max((_depth(service, each, program) for each in exceptions), default=-1):
                raise Refusal(f"{name} has {key}=, which keeps it from running {program}. Allow that, to guard it.")
