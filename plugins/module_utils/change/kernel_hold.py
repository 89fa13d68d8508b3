"""Hold and release the kernel's updates. What is held here is noted, so that an operator's own holds stay."""

from __future__ import annotations

import json
from typing import Sequence

from ..model.settings import ChangeSettings
from ..packages.changing import DriverPackages
from ..system import atomic, files

_RECORD = "/var/lib/gpuhost-opencl/kernel-hold.json"


def noted() -> list[str]:
    try:
        return [str(name) for name in json.loads(files.read_bytes(_RECORD))["packages"]]
    except (ValueError, KeyError, TypeError):
        return []


def _note(names: set[str]) -> None:
    if names:
        atomic.write(_RECORD, json.dumps({"version": 1, "packages": sorted(names)}).encode())
    else:
        atomic.remove(_RECORD)


def hold(drivers: DriverPackages, names: Sequence[str], ours: Sequence[str], settings: ChangeSettings) -> None:
    _note({*noted(), *ours})
    drivers.hold(names, settings)


def release(drivers: DriverPackages, names: Sequence[str], forgotten: Sequence[str], settings: ChangeSettings) -> None:
    if names:
        drivers.release(names, settings)
    _note(set(noted()) - set(forgotten))
