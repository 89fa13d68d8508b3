"""A look at OpenCL from inside a rehearsal: what there is to hide, and whether it is hidden."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from functools import partial
from typing import Callable, Sequence

from ..apis.base import Api
from ..child import jobs
from ..child.channel import Channel
from ..facts import layout
from ..model import codec
from ..model.facts import Facts
from ..model.snapshot import Snapshot
from ..model.video import Video
from ..observe import c_library, host, probing, video
from ..observe.diagnosis import programs  # noqa: F401  In a rehearsal, Ansible's payload may be out of reach.
from ..observe.linker import Linker
from ..observe.vantage import Vantage
from ..rehearsal import entering
from ..rehearsal.container_copy import ContainerCopy
from ..vendors import registry
from ..vendors.planning import AUTO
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

    def in_container(copy: ContainerCopy, channel: Channel) -> None:
        """The image's libraries are loaded here, so this is held in as its command is."""
        confinement = copy.confinement()
        entering.enter(command.plan, hidden)
        copy.move_in(confinement)
        command.enter_folder()
        copy.close_in(confinement)
        look(channel)

    def work(channel: Channel) -> None:
        if not command.no_namespace:
            entering.enter(command.plan, hidden)
        outcome = jobs.run(jobs.Job(inside, _TIMEOUT, scratch=False))
        for message in outcome.messages:
            channel.send(**message)

    chosen = partial(in_container, command.container) if command.container else work
    outcome = jobs.run(jobs.Job(chosen, 2 * _TIMEOUT, grace=3, scratch=False))
    outcome.raise_refusal()
    return outcome


def abilities(command: Command) -> list[Video]:
    """What each GPU's video driver tells the command's account and environment. It takes none of NVENC's streams."""

    def work(channel: Channel) -> None:
        channel.send(abilities=codec.dump(video.abilities(command.environment)))

    return [codec.load(Video, each) for each in _in_a_rehearsal(command, (), work).get("abilities") or ()]


def drivers(command: Command, api: Api, named: Sequence[str]) -> list[str]:
    """As `hiding.drivers`, among the files that the command sees."""
    if not (command.container and named):
        return hiding.drivers(api, named)
    found = _in_a_rehearsal(command, (), lambda channel: channel.send(drivers=hiding.drivers(api, named)))
    return list(found.get("drivers") or ())


def _by_its_files(seen: Snapshot, linker: Linker) -> View:
    """Each GPU's runtime that is not hidden stands for the GPU that it may offer."""
    there = [each for each in seen.registered if os.path.isfile(each.library)]
    gpus = [each.library for each in there if not registry.is_cpu(each.vendor)]
    cpus = [each.library for each in there if each.library not in gpus]
    return View((), gpus, gpus, cpus, hiding.cuda_libraries(linker))


def look(command: Command, hidden: Sequence[str]) -> View:
    """Ask every loader and every runtime, with the command's account and environment."""

    def work(channel: Channel) -> None:
        seen = host.observe(command.environment, compute=False)
        linker = Linker.of(command.environment)
        if command.container and c_library.mismatch(seen):  # Only the command itself can tell what it is offered.
            channel.send(view=codec.dump(_by_its_files(seen, linker)))
            return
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


def facts(command: Command, video_stages: Sequence[str]) -> Facts | None:
    """An audit with the command's account and environment."""
    service = command.subject.service

    def work(channel: Channel) -> None:
        place = Vantage(command.environment, unit=service.name if service else None)
        place = replace(place, owner=command.subject.owner, own_files=True) if command.container else place
        targets = replace(probing.targets(place), video_expected=video_stages)
        probes = probing.Probes(targets, command.environment, host.PROBE_TIMEOUT, True, bool(video_stages))
        snapshot = host.probed(host.completed(targets, place), probes)
        if not (command.container and c_library.mismatch(snapshot)):
            channel.send(facts=codec.dump(layout.checked(snapshot, [AUTO])))

    seen = _in_a_rehearsal(command, (), work).get("facts")
    return codec.load(Facts, seen) if seen else None
