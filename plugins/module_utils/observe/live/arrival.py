"""Whether a process started before its GPU was there. It lists the devices once, and never sees a later one."""

from __future__ import annotations

import glob
import os
import re
from contextlib import suppress
from functools import cached_property
from typing import Iterable

from ...model.snapshot import VENDORS_FOLDER
from ...system import proc
from .scan import GPU, Process

_NODE = re.compile(r"/dev/(nvidia([0-9]+|ctl|-uvm)|dri/renderD[0-9]+|kfd)")


def _last_change(paths: Iterable[str]) -> float:
    times = [0.0]
    for path in paths:
        with suppress(OSError):
            times.append(os.stat(path).st_ctime)
    return max(times)


class Arrival:
    @cached_property
    def _nodes(self) -> float:
        return _last_change(filter(_NODE.fullmatch, [*glob.glob("/dev/*"), *glob.glob("/dev/dri/*")]))

    def was_missed_by(self, process: Process) -> bool:
        """A runtime that has found its GPU keeps a node open, and then the node's age says nothing."""
        if not process.loaded(GPU):
            uses_opencl = process.has_loader or bool(process.libraries)
            registered = _last_change(glob.glob(proc.path(process.pid, f"root{VENDORS_FOLDER}/*.icd")))
            registered = registered or _last_change(glob.glob(f"{VENDORS_FOLDER}/*.icd"))
            return uses_opencl and proc.start_time(process.started) < max(self._nodes, registered)
        has_node = any(map(_NODE.fullmatch, process.devices.values()))
        return not has_node and proc.start_time(process.started) < self._nodes
