"""A look at OpenCL from inside a namespace like the command's: what there is to hide, and whether it is hidden."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from typing import Sequence

from ..child import jobs
from ..child.channel import Channel
from ..model import codec
from ..model.video import Video
from ..observe import host, video
from ..observe.linker import Linker
from . import hiding
from .command import Command

_TIMEOUT = 3 * host.PROBE_TIMEOUT


@dataclass(frozen=True)
class View:
    device_names: Sequence[str] = ()
    gpu_names: Sequence[str] = ()
    gpu_libraries: Sequence[str] = ()
    cpu_libraries: Sequence[str] = ()
    cores: int = 1
    problem: str | None = None
    """Why this view cannot be relied on."""


def _move_in(command: Command) -> None:
    (replace(command, chdir=None) if command.service else command).move_in()  # A service's may be in its sandbox.


def abilities(command: Command) -> list[Video]:
    """What each GPU's video driver tells the command's account and environment. It takes none of NVENC's streams."""

    def work(channel: Channel) -> None:
        _move_in(command)
        channel.send(abilities=codec.dump(video.abilities(command.environment)))

    return [codec.load(Video, each) for each in jobs.run(jobs.Job(work, _TIMEOUT)).get("abilities") or ()]


def look(command: Command, hidden: Sequence[str]) -> View:
    """Ask every loader and every runtime, with the command's account and environment."""

    def work(channel: Channel) -> None:
        try:
            hiding.hide(hidden, command.account)
        except OSError as error:
            channel.send(view={"problem": hiding.refused(error)})
            return
        _move_in(command)
        seen = host.observe(command.environment, compute=False)
        listings = [each.listing for each in seen.loaders] + [each.listing for each in seen.registered]
        silent = [
            f"A loader gave no list of devices: {each.path}: {command.redactor.mask(str(each.listing))}."
            for each in seen.loaders
            if each.names and each.listing.failure
        ]
        channel.send(
            view={
                "device_names": sorted({device.name for listing in listings for device in listing.devices}),
                "gpu_names": sorted({device.name for listing in listings for device in listing.gpus}),
                "gpu_libraries": hiding.gpu_libraries(seen, Linker.of(command.environment)),
                "cpu_libraries": [
                    each.library for each in seen.registered if each.listing.devices and not each.listing.gpus
                ],
                "cores": len(os.sched_getaffinity(0)),
                "problem": silent[0] if silent else None,
            }
        )

    outcome = jobs.run(jobs.Job(work, _TIMEOUT))
    outcome.raise_refusal()
    return View(**(outcome.get("view") or {"problem": f"The look at the devices {outcome.ending}."}))
