"""Ask a running workload's own view whether it would get a working GPU, if it started anew."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Iterator, Sequence

from ..errors import Refusal
from ..judge import access, rulebook
from ..judge.rule import Case
from ..model import codec
from ..model.finding import ERROR
from ..model.snapshot import Snapshot
from ..model.workload import COMPUTE, DECODE, ENCODE, ON_CPU, Workload
from ..observe import host, vantage, video
from ..probe import launch
from ..subject import placeholder, startup
from ..subject.service import Service
from ..subject.subject import Subject
from ..vendors import planning
from . import guard_files, looking

_PATIENCE = 10 * host.PROBE_TIMEOUT
_CAUSES = ("sandboxed", "device_permission", "environment_override")


@dataclass(frozen=True)
class Offer:
    gpus: Sequence[str] = ()
    """The names of the working GPUs of planned runtimes."""
    obstacle: str = ""
    """Why there is none, and the fix."""
    runtimes: Sequence[str] | None = None
    """The libraries of all runtimes that list a device. None if the view could not be had."""


def judge(snapshot: Snapshot, requested: Sequence[str]) -> Offer:
    """Where the plan names no GPU's vendor, the GPU of any will do.

    The probes run outside the workload's control group, so a node that its device policy forbids does not stop them.
    """
    case = Case(snapshot, planning.resolve(requested, snapshot))
    planned = [each for each in snapshot.registered if case.plan.wants(each) or not case.plan.gpu_vendors]
    shut = {vendor for vendor, _, nodes in access.needs(case) if nodes and all(n.access != "granted" for n in nodes)}
    planned = [each for each in planned if each.vendor not in shut]
    gpus = [device.name for runtime in planned for device in case.usable(runtime) if device.type == "gpu"]
    runtimes = [each.library for each in snapshot.registered if each.listing.devices]
    return Offer(list(dict.fromkeys(gpus)), "" if gpus else _obstacle(case), runtimes)


def _obstacle(case: Case) -> str:
    if case.host.machine.reboot_pending:
        return f"The host must reboot first, for {' and '.join(case.host.machine.reboot_pending)}."
    findings = [each for each in rulebook.judge(case.host, case.plan) if not each.cause]
    causes = [each for each in findings if each.blocks or each.code in _CAUSES]
    first = next(iter(causes or [each for each in findings if each.severity == ERROR]), None)
    return f"{first.message} Fix: {first.fix}" if first else "No planned runtime offers it a GPU that computes."


def _for_video(place: vantage.Vantage) -> Offer:
    abilities = video.abilities(place.environment)
    shut = {node.gpu for node in place.machine.nodes if node.access != "granted"}
    gpus = [f"the GPU at {each.pci_address}" for each in abilities if each.api and each.pci_address not in shut]
    errors = " ".join(f"{each.pci_address}: {each.error}." for each in abilities if each.error)
    return Offer(gpus, "" if gpus else f"No GPU's video driver works for it. {errors}".strip(), ())


def _plan_of(workload: Workload, requested: Sequence[str]) -> Sequence[str]:
    """One that has loaded a video driver and no runtime is not held to the host's plan for OpenCL."""
    roles = {library.role for library in workload.libraries}
    only_video = roles.intersection(("video", DECODE, ENCODE)) and not roles.intersection(("gpu", "cpu"))
    return [planning.NONE] if only_video and workload.stages.get(COMPUTE) != ON_CPU else requested


def _from(place: vantage.Vantage, requested: Sequence[str]) -> Offer:
    if place.files_only:
        return Offer(obstacle=f"Its runtimes were not tried, because {place.files_only}.")

    def look() -> Any:
        if planning.NONE in requested:
            return codec.dump(_for_video(place))
        return codec.dump(judge(looking.probe(host.survey(place), place.environment, compute=True), requested))

    return codec.load(Offer, place.look(look, _PATIENCE))


def _subject(workload: Workload) -> Subject:
    return Subject(workload.kind, workload.name, workload.owner, workload.pids)


def now(workload: Workload, requested: Sequence[str]) -> Offer:
    """What its running process is offered."""
    try:
        with vantage.of(_subject(workload), _PATIENCE) as place:
            return _from(place, _plan_of(workload, requested))
    except Refusal as refusal:
        return Offer(obstacle=str(refusal))


def at_next_start(workload: Workload, requested: Sequence[str]) -> Offer:
    """What it would be offered at its next start. What could not be looked at is offered nothing."""
    service = Service.state_of(workload.service) if workload.service and not workload.owner.engine else None
    requested = _plan_of(workload, requested)
    try:
        if not service or not service.is_loaded:
            return _from(vantage.of_successor(_subject(workload)), requested)
        offers = list(_of_service(service, next(iter(workload.pids), None), requested))
    except Refusal as refusal:
        return Offer(obstacle=str(refusal))
    return next((offer for offer in offers if not offer.gpus), offers[0])


def _of_service(service: Service, pid: int | None, requested: Sequence[str]) -> Iterator[Offer]:
    """Until systemd is reloaded it starts a service as it has loaded it, and afterwards as the files say."""
    for version, which in _versions(service):
        with vantage.at_next_start(version, _PATIENCE, pid) as place:
            offer = _from(place, requested)
        offer = _under_filters(version, offer) if offer.gpus and planning.NONE not in requested else offer
        yield offer if offer.gpus else replace(offer, obstacle=which + offer.obstacle)


def _under_filters(service: Service, offer: Offer) -> Offer:
    """The probes ran without them, and a GPU's runtime makes other system calls than a CPU's."""
    filters = [key for key in ("SystemCallFilter", "RestrictAddressFamilies") if service.values(key)]
    filters += ["MemoryDenyWriteExecute"] if service.is_on("MemoryDenyWriteExecute") else []
    failure = placeholder.failure_of(service, *launch.workload_command()) if filters else None
    why = f"No kernel ran on the GPU under its {' and '.join(filters)}. {failure}"
    return replace(offer, gpus=(), obstacle=why) if failure else offer


def _versions(service: Service) -> list[tuple[Service, str]]:
    if not service.needs_reload:
        return [(service.with_settings(), "")]
    return [
        (service.after_reload(), "Its files have changed, and this is how they are now. "),
        (service.as_loaded(), "Its files have changed, and `systemctl daemon-reload` would be enough. Until then: "),
    ]


def start_obstacle(unit: str) -> str | None:
    """What would keep a service from starting at all, as far as that can be told without running its commands."""
    service = Service.state_of(unit)
    if not service.is_loaded:
        return f"systemd says that it is {service.load_state}."
    version = service.as_loaded() if service.needs_reload else service.with_settings()
    for program in startup.missing_programs(version):
        return f"Its program {program} is gone."
    guards = [each for each in version.values("ExecStartPre") if each.split()[0].lstrip("+!") == guard_files.PROGRAM]
    checks = [name for name, some in (("its guard", guards), ("a condition of its unit", version.conditions)) if some]
    failure = placeholder.failure_of_checks(version, guards) if checks else None
    return failure and f"{' or '.join(checks).capitalize()} would stop it. {failure}"
