"""The guard on a host: which services have it, what it takes them to need, and whether it is in force."""

from __future__ import annotations

import os
from typing import Sequence

from ..cpu import ffmpeg
from ..errors import Refusal
from ..model.config_file import GUARD_POLICY
from ..model.guard import BYPASS, DROP_IN, PROGRAM, Installation, Policy
from ..model.workload import BY_GUARD, COMPUTE, UNIT, Declaration
from ..parsers import guard
from ..subject import unit_files, wrappers
from ..system import files, systemd


def read_policy(path: str = GUARD_POLICY) -> Policy:
    return guard.parse(files.read_bytes(path) if os.path.exists(path) else None)


def _policy() -> Policy:
    """The guard too carries on without a file that cannot be read, and says so itself."""
    try:
        return read_policy()
    except Refusal:
        return Policy()


def _units() -> list[str]:
    return systemd.with_drop_in(DROP_IN) if systemd.is_running() else []


def declarations() -> list[Declaration]:
    policy = _policy()
    return [Declaration(UNIT, name.replace("@.", "@*."), policy.declared_stages(name), BY_GUARD) for name in _units()]


def stages_of(argv: Sequence[str]) -> list[str]:
    """Those that a program's arguments ask a GPU for."""
    computes = ffmpeg.is_it(argv) and any(name.endswith("_opencl") for word in argv for name in ffmpeg.filters(word))
    return [*ffmpeg.asks_for(argv), *([COMPUTE] if computes else [])]


def asked_by(unit: str) -> list[str]:
    return stages_of(wrappers.of(unit_files.read(unit)).argv)


def _is_overridden(unit: str) -> bool:
    service = unit_files.read(unit)
    is_emptied = ("ExecStartPre", "") in service.settings
    return is_emptied and not any(PROGRAM in each for each in service.values("ExecStartPre"))


def observe() -> Installation:
    installed = Installation(_units(), _policy())
    loaded = systemd.loaded_services("ExecStartPre") if installed.units else {}
    without = [name for name, commands in loaded.items() if installed.guards(name) and PROGRAM not in commands]
    overridden = [name for name in dict.fromkeys([*installed.units, *without]) if _is_overridden(name)]
    not_loaded = [name for name in without if name not in overridden]
    return Installation(installed.units, installed.policy, not_loaded, overridden, os.path.lexists(BYPASS))
