"""Find out, before anything is undone, which devices the host will be left with."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Mapping, Sequence

from ..model.snapshot import VENDORS_FOLDER, Snapshot
from ..observe import host, registrations, runtimes
from ..observe.linker import Linker
from ..observe.vantage import Vantage
from ..system import atomic, login
from . import configuration, looking


def foresee(files: Mapping[str, bytes | None]) -> Snapshot:
    """The host as it would be with these files: its runtimes are probed from a made-up vendors folder."""
    environment = login.environment()
    if login.FILE in files:
        then = login.parse(os.fsdecode(files[login.FILE] or b""))
        environment.pop(login.RUSTICL, None)
        environment.update({name: value for name, value in then.items() if name == login.RUSTICL})
    linker = Linker.of(environment)
    with atomic.scratch() as folder:
        for path, content in {**configuration.read_files([f"{VENDORS_FOLDER}/*.icd"]), **files}.items():
            if os.path.dirname(path) == VENDORS_FOLDER and content is not None:
                atomic.write(os.path.join(folder, os.path.basename(path)), content)
        icds = [icd for icd in registrations.in_folder(folder, None, linker) if not icd.fault]
    future = replace(host.survey(Vantage(environment)), icds=icds, runtimes=runtimes.observe(icds, linker), loaders=[])
    return looking.probe(replace(future, runtimes=future.registered), environment, compute=False)


def describe(future: Snapshot) -> Sequence[str]:
    devices = [device for runtime in future.registered for device in runtime.listing.devices]
    names = ", ".join(dict.fromkeys(device.label for device in devices))
    if not devices:
        left = "After the undo, no OpenCL device is left: programs that need one fail, or run without it."
    elif any(device.type == "gpu" for device in devices):
        left = f"After the undo, the registered runtimes offer {names}."
    else:
        left = f"After the undo, no GPU is left: programs get only {names}."
    return [left, "Packages, holds and group memberships stay as they are, so a runtime that was purged stays away."]
