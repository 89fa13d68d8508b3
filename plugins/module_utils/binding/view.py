"""A look at OpenCL from inside a rehearsal: what there is to hide, and whether it is hidden."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Callable, Sequence

from ..child import jobs
from ..child.channel import Channel
from ..model import codec
from ..model.video import Video
from ..observe import host, video
from ..observe.linker import Linker
from ..rehearsal import entering
from . import hiding
from .command import Command

_TIMEOUT = 3 * host.PROBE_TIMEOUT


@dataclass(frozen=True)
class View:
    device_names: Sequence[str] = ()
    gpu_names: Sequence[str] = ()
    gpu_libraries: Sequence[str] = ()
    cpu_libraries: Sequence[str] = ()
    cuda_libraries: Sequence[str] = ()
    can_hide: bool = True
    problem: str | None = None
    """Why this view cannot be relied on."""
    software_gpus: Sequence[str] = ()


def _in_a_rehearsal(command: Command, hidden: Sequence[str], look: Callable[[Channel], None]) -> jobs.Outcome:
    """With the command's account. The first process of the rehearsal stays root, or it would outlive the module."""

    def inside(channel: Channel) -> None:
        command.move_in()
        look(channel)

    def work(channel: Channel) -> None:
        if not command.no_namespace:
            entering.enter(command.plan, hidden)
        outcome = jobs.run(jobs.Job(inside, _TIMEOUT, scratch=False))
        for message in outcome.messages:
            channel.send(**message)

    outcome = jobs.run(jobs.Job(work, 2 * _TIMEOUT, scratch=False))
    outcome.raise_refusal()
    return outcome


def abilities(command: Command) -> list[Video]:
    """What each GPU's video driver tells the command's account and environment. It takes none of NVENC's streams."""

    def work(channel: Channel) -> None:
        channel.send(abilities=codec.dump(video.abilities(command.environment)))

    return [codec.load(Video, each) for each in _in_a_rehearsal(command, (), work).get("abilities") or ()]


def look(command: Command, hidden: Sequence[str]) -> View:
    """Ask every loader and every runtime, with the command's account and environment."""

    def work(channel: Channel) -> None:
        seen = host.observe(command.environment, compute=False)
        linker = Linker.of(command.environment)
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
                "software_gpus": sorted({d.name for listing in listings for d in listing.devices if d.is_software}),
                "gpu_libraries": hiding.gpu_libraries(seen, linker),
                "cpu_libraries": [
                    each.library for each in seen.registered if each.listing.devices and not each.listing.gpus
                ],
                "cuda_libraries": hiding.cuda_libraries(linker),
                "problem": silent[0] if silent else None,
            }
        )

    if command.no_namespace:
        return View(can_hide=False, problem=command.no_namespace)
    seen = _in_a_rehearsal(command, hidden, work).get("view")
    return View(**(seen or {"problem": "The look at the devices did not come to an end."}))
