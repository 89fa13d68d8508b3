"""Work that is handed to a daemon or an engine would run outside the rehearsal, unseen and for real."""

from __future__ import annotations

import os
import re
import shutil
from typing import Sequence

from ..errors import Refusal
from ..system import commands, files, linux
from .devices import TOOLS

# These do nothing else, wherever in a script they stand.
_CLIENTS = (
    *("docker", "docker-compose", "podman", "podman-compose", "nerdctl", "ctr", "crictl", "kubectl", "oc"),
    *("lxc", "lxc-attach", "incus", "pct", "machinectl", "systemd-run", "flatpak-spawn"),
    *("at", "batch", "sbatch", "srun", "qsub", "bsub", "tmux", "screen"),
)
# A script may use these in passing. As the command itself, they leave the work to another program.
_MESSENGERS = ("systemctl", "service", "supervisorctl", "ssh", "curl", "wget", "nc", "ncat", "socat", "grpcurl")
_BEHIND_A_WRAPPER = re.compile(
    r"(?:^|[\s;&|(/])(docker|docker-compose|podman|nerdctl|kubectl)(?:\s+-\S+(?:\s+[^-\s]\S*)?)*"
    r"\s+(?:container\s+)?(?:run|exec|start|restart|up|compose)\s"
)
_SOCKET = re.compile(r".*/((docker|containerd|podman|crio|k3s)[\w.-]*\.sock|(lxd|incus)/unix\.socket)")
_NOTE = f"{TOOLS}/handed-to"


def refusal(receiver: str) -> Refusal:
    return Refusal(
        f"The command hands its work to {receiver}, which would do it elsewhere, unseen and for real. "
        "Nothing was handed over. Prove the program that does the work, or name its `unit` or its `container`."
    )


def client_in(argv: Sequence[str]) -> str | None:
    """The engine's client with which these words start a container, or work in one."""
    found = _BEHIND_A_WRAPPER.search(" ".join([*argv, ""]))
    return found[1] if found else None


def check(argv: Sequence[str]) -> None:
    """Refuse what can be told from the words alone."""
    program, wrapped = os.path.basename(argv[0]), client_in(argv)
    if program in (*_CLIENTS, *_MESSENGERS):
        raise refusal(f"another program, through {program}")
    if wrapped:
        raise refusal(f"another program, through {wrapped}")


def is_socket(address: str) -> bool:
    return bool(_SOCKET.fullmatch(address))


def replace_clients(search_path: str) -> None:
    """In the new root: each client becomes a script that leaves a note, and fails."""
    os.mknod(_NOTE)
    os.chmod(_NOTE, 0o666)
    for name in _CLIENTS:
        found = shutil.which(name, path=f"{search_path}:/usr/local/bin:{commands.SYSTEM_PATH}")
        # Some are links to a program that does other things too, such as snap.
        if found and os.path.basename(os.path.realpath(found)) == name:
            with open(f"{TOOLS}/{name}", "x") as script:
                script.write(f"#!/bin/sh\necho {name} >>{_NOTE}\nexit 1\n")
                os.fchmod(script.fileno(), 0o755)
            linux.bind(f"{TOOLS}/{name}", found)


def check_none_was_asked(addresses: Sequence[str]) -> None:
    """`addresses` are what the command has tried to connect to."""
    for name in files.read_text(_NOTE).split():
        if name in _CLIENTS:
            raise refusal(f"another program, through {name}")
    for address in filter(is_socket, addresses):
        raise refusal(f"the engine at {address}")
