"""What a service's start does beyond its unit's settings, and what would make that start fail."""

from __future__ import annotations

import os
import re
import shutil
from typing import Iterator, Mapping

from ..system import commands, files, proc
from .service import Service

_COMMAND = re.compile(r"""(?P<flags>[-@:+!|]*)(?P<program>[\w/.][\w/.+@-]*)(\s|$)""")
_SEARCHED = f"/usr/local/sbin:/usr/local/bin:{commands.SYSTEM_PATH}"


def missing_programs(service: Service) -> Iterator[str]:
    """Of the commands that must succeed. A running program outlives its file."""
    for command in (each for key in ("ExecCondition", "ExecStartPre", "ExecStart") for each in service.values(key)):
        found = _COMMAND.match(command)
        if found and "-" not in found["flags"]:
            program = found["program"]
            inside = service.main_pid and os.access(proc.path(service.main_pid, f"root/{program}"), os.X_OK)
            if not (inside or shutil.which(program, path=_SEARCHED)):
                yield program


def _scripts(command: str) -> list[str]:
    named = re.findall(r"""(?<![\w=/])/[^\s"';]+""", command)
    return [path for path in named if path.endswith(".sh") or files.read_bytes(path, 2) == b"#!"]


def own_variables(service: Service, running: Mapping[str, str]) -> dict[str, str]:
    """What its command sets on top of systemd's variables, as `env` or a script does.

    A variable that the command or its scripts mention is taken to get the value that it has in the running process.
    """
    command = " ".join(service.values("ExecStart"))
    scripts = [files.read_text(path) for path in _scripts(command)]
    sourced = re.findall(r"""(?:^|[\s;&])(?:\.|source)\s+["']?(/[^\s"';]+)""", "\n".join(scripts))
    text = re.sub(r"(?m)^\s*#.*", "", "\n".join([command, *scripts, *map(files.read_text, sourced)]))
    mentioned = set(re.findall(r"(?<![\w${])\w+", text))
    by_env = re.match(r"\S*\benv((?: +\w+=[^\s\"'$%\\]*(?= ))*)", command)
    literal = re.findall(r"(\w+)=(\S*)", by_env[1]) if by_env else []
    return {**{name: value for name, value in running.items() if name in mentioned}, **dict(literal)}
