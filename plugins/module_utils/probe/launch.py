"""Start a probe. Nothing else in this package runs outside a child process."""

from __future__ import annotations

import os
import shutil
import sys
from functools import lru_cache
from typing import Callable, Mapping, Sequence

from ..child import jobs
from ..child.channel import Channel
from ..child.keeper import Work
from ..child.payload import OPTIONS, Payload
from ..model.snapshot import SOFTWARE
from ..system import proc
from . import folders, nvidia_video, tasks, vaapi

MARK = "GPUHOST_OPENCL_PROBE"
"""Set in every probe, so that no audit takes another's probe for a workload."""
_ISOLATED = ("-I", "-S")
_PAYLOAD = Payload(tasks.__name__.rpartition(".")[0], nvidia_video.__name__, vaapi.__name__)


def _vantage() -> tuple[int, ...]:
    root = os.stat("/")
    return os.geteuid(), root.st_dev, root.st_ino, os.stat(proc.path("self", "ns/mnt")).st_ino


_MODULE_VANTAGE = _vantage()


@lru_cache(maxsize=None)
def _interpreter(vantage: tuple[int, ...]) -> str | None:
    if vantage == _MODULE_VANTAGE:
        return sys.executable
    trial = "import ctypes, json, sys; sys.exit(sys.version_info < (3, 8))"

    def works(path: str) -> bool:
        return jobs.run(jobs.Job(lambda _channel: os.execv(path, [path, *_ISOLATED, "-c", trial]), 10)).code == 0

    candidates = (sys.executable, "/usr/bin/python3", shutil.which("python3"))
    return next((path for path in candidates if path and works(path)), None)


def interpreter() -> str | None:
    """A Python that this process can start. After a change of account or of mounts, the module's may not be one."""
    return _interpreter(_vantage())


def workload_command() -> tuple[list[str], bytes]:
    """The arguments and the standard input of `tasks.workload`, for someone else to start. It writes only to /tmp."""
    variables = [f"{name}=/tmp" for name in folders.VARIABLES]
    python = "/usr/bin/python3" if os.path.exists("/usr/bin/python3") else sys.executable
    argv = ["/usr/bin/env", f"{MARK}=1", *variables, python, *_ISOLATED, *OPTIONS]
    return argv, _PAYLOAD.call(tasks.workload, Channel(1, None), software=SOFTWARE)


def probe(
    task: Callable[..., None], environment: Mapping[str, str], writable: Sequence[str] = (), /, **arguments: object
) -> Work:
    """Work that runs one of `tasks` in a fresh interpreter, whose dynamic linker obeys `environment`.

    Where there is none, the task runs in the forked child itself, with the module's own C library and library path.
    `writable` names the kinds of folder that it gets even if its subject has none.
    """
    python = interpreter()

    def work(channel: Channel) -> None:
        caches = folders.redirected(environment, channel.scratch, writable) if channel.scratch else {}
        variables = {**environment, **caches, MARK: "1"}
        if python:
            _PAYLOAD.execute([python, *_ISOLATED], variables, task, channel, **arguments)
        os.environ.clear()
        os.environ.update(variables)
        task(channel, **arguments)

    return work
