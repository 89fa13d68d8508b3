"""Control groups of our own, with a container's device policy and limits.

In the container's own group, a probe or a copy would use up its memory, and could have the real work killed.
"""

from __future__ import annotations

import os
import secrets
import signal
import time
from contextlib import suppress
from typing import Iterator, Sequence

from ..system import device_policy, files, proc

TOP = "/sys/fs/cgroup"
_MEMORY = ("memory.max", "memory.high", "memory.limit_in_bytes")
_LIMITS = (*_MEMORY, "memory.swap.max", "pids.max", "cpu.max", "cpu.cfs_period_us", "cpu.cfs_quota_us")
_NO_LIMIT = 1 << 62
_ATTEMPTS, _PAUSE = 1000, 0.01


def places(pid: int) -> Iterator[tuple[str, str, str]]:
    """The controller, the top folder and the process's own folder, of each hierarchy in which it is elsewhere."""
    for controller, group in sorted(proc.control_groups(pid).items() - proc.control_groups("self").items()):
        unified = f"{TOP}/unified" if os.path.isdir(f"{TOP}/unified") else TOP
        top = f"{TOP}/{controller.rpartition('=')[2]}" if controller else unified
        yield controller, top, top + group


def limits(top: str, folder: str, room: int) -> dict[str, str]:
    """Of each kind, the nearest. What a copy writes counts as its memory, so it gets `room` more."""
    found: dict[str, str] = {}
    while len(folder) > len(top):
        for name in _LIMITS:
            value = files.read_text(f"{folder}/{name}")
            if value[:1].isdigit() and int(value.split()[0]) < _NO_LIMIT:
                found.setdefault(name, str(int(value) + room) if name in _MEMORY else value)
        folder = os.path.dirname(folder)
    return found


def _remove_after_us(folders: Sequence[str]) -> None:
    """By a child that waits until this process and its forks have ended, however they do."""
    ended, _held = os.pipe()
    if os.fork():
        os.close(ended)
        return
    try:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.setsid()
        os.close(_held)
        os.read(ended, 1)
        for _attempt in range(_ATTEMPTS):
            for folder in folders:
                with suppress(OSError):  # Its last processes are still ending.
                    os.rmdir(folder)
            if not any(map(os.path.exists, folders)):
                break
            time.sleep(_PAUSE)
    finally:
        os._exit(0)


def like(pid: int, room: int | None = None) -> list[int]:
    """In a job's worker. A process joins by writing 0 to each descriptor. Without `room`, it gets no limits."""
    name, theirs = f"gpuhost-opencl-{secrets.token_hex(6)}", list(places(pid))
    _remove_after_us([f"{top}/{name}" for _controller, top, _folder in theirs])
    joined = []
    for controller, top, folder in theirs:
        wanted = {} if room is None else limits(top, folder, room)
        if controller == "devices":  # In cgroup v1 this one counts nothing.
            joined.append(folder)
        elif wanted or not controller:
            joined.append(f"{top}/{name}")
            os.mkdir(joined[-1])
            for file, value in wanted.items():
                with open(f"{joined[-1]}/{file}", "w") as setting:
                    setting.write(value)
            if not controller:
                device_policy.copy(folder, joined[-1])
    return [os.open(f"{each}/cgroup.procs", os.O_WRONLY) for each in joined]


def device_rules(pid: int) -> list[bytes]:
    """Equal for processes that may open the same devices."""
    found = []
    for controller, _top, folder in places(pid):
        found += [files.read_bytes(f"{folder}/devices.list")] if controller else device_policy.digests(folder)
    return found
