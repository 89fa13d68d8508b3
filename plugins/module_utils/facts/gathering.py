"""Look at a host through each pair of eyes that was asked for, and judge what is seen."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Sequence

from ..child import jobs
from ..errors import Refusal
from ..model.workload import BY_OBSERVER, CONTAINER, PROCESS, UNIT, Declaration
from ..observe import probing
from ..parsers import video as video_options
from ..parsers import workloads as declarations
from ..subject import finding
from ..subject.subject import Subject
from ..system import systemd
from ..text import words
from ..vendors import planning
from .view import View, merged

if TYPE_CHECKING:
    from ..model.facts import Facts


def gather(
    vendors: object,
    timeout: float = probing.PROBE_TIMEOUT,
    user: str | None = None,
    pid: int | None = None,
    unit: str | None = None,
    programs: Sequence[str] = (),
    users: Sequence[str] = (),
    container: str | None = None,
    workloads: object = None,
    discover: bool = True,
    video: object = None,
) -> Facts:
    """Without `discover` it looks at no running workload, declared or not, and at video only if the host needs that."""
    accounts = {each.name: each for each in map(finding.account, words(users))}
    declared = declarations.parse(workloads, "workloads")
    if timeout <= 0:
        raise Refusal(f"timeout must be more than 0 seconds, not {timeout:g}.")
    plain = View(planning.parse(vendors), timeout)
    expected = video_options.stages(video, "video")
    no_opencl = planning.NONE in plain.requested
    asked = expected if expected or discover or no_opencl else None
    view = replace(plain, subject=_subject(user, pid, unit), pid=pid, programs=programs, video=asked, cuda=no_opencl)
    batch = jobs.Batch([view.job()] if discover and container is None else [])
    from ..observe import workloads as discovery  # As view.py explains.
    from . import running

    if container is not None:
        named = Declaration(CONTAINER, declarations.name(CONTAINER, container, "container"), source=BY_OBSERVER)
        facts = replace(view, subject=discovery.container(named)).facts()
        found = discovery.only_named(discovery.discover([*declared, named], timeout), named) if discover else None
    elif discover:
        observed = _observed(pid, unit)
        declared += observed
        batch.add([discovery.job(declared, timeout)])
        seen, looked = batch.outcomes()
        facts, found = View.result(seen), discovery.result(looked, declared)
        found = discovery.only_named(found, *observed) if observed else found
    else:
        facts, found = view.facts(), None
    first = facts
    for account in accounts.values():
        facts = merged(facts, replace(plain, subject=account, video=expected or None).facts(), f"As {account.name}: ")
    return running.added(facts, first, found, plain) if found else facts


def _subject(user: str | None, pid: int | None, unit: str | None) -> Subject:
    if unit is not None:
        return finding.unit(unit)
    return finding.account(user) if pid is None else finding.process(pid)


def _observed(pid: int | None, unit: str | None) -> list[Declaration]:
    """Whoever asks for a service's view also means the service that runs now."""
    if unit is not None:
        return [Declaration(UNIT, systemd.service_name(unit), source=BY_OBSERVER)]
    return [] if pid is None else [Declaration(PROCESS, str(pid), source=BY_OBSERVER)]
