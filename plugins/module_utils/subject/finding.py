"""Find a subject. The processes of a unit, a container or a pod are those in its own control group."""

from __future__ import annotations

import difflib
import os
import re
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Collection, Iterable

from ..child.identity import Account
from ..errors import Refusal
from ..model.workload import BY_NAME, BY_OBSERVER, CONTAINER, POD, PROCESS, UNIT, Declaration, Owner
from ..system import files, proc, systemd
from . import groups, owners
from .service import Service
from .subject import ACCOUNT, Subject

HIDDEN = "This account is not shown other accounts' processes. Add --become."


def account(user: str | None = None) -> Subject:
    """One that this process may become. Without a name, it is this process as it is."""
    found = None if user is None else Account.named(user)
    return Subject(ACCOUNT, found.name if found else files.user_name(os.geteuid()), account=found)


def process(pid: int) -> Subject:
    return Subject(PROCESS, "", pids=[pid])


def unit(name: str) -> Subject:
    """A service that systemd can start, with its settings. It need not run."""
    name = systemd.service_name(name)
    if not systemd.is_running():
        raise Refusal(f"There is no unit {name!r}: systemd is not running on this host.")
    service = Service.state_of(name)
    if not service.is_loaded:
        state = service.load_state or "not-found"
        guess = nearest(name, systemd.services()) if state == "not-found" else ""
        raise Refusal(f"There is no usable unit {name!r} on this host: it is {state}.{guess}")
    return Census().of_service(service.with_settings())


def container(name: str) -> Subject:
    """One that runs."""
    if os.geteuid() != 0:
        raise Refusal(f"Starting a copy of the container {name} needs root. Add --become.")
    found = Census().find(Declaration(CONTAINER, name))
    if len(found) > 1:
        raise Refusal(f"container must name one container, and it matches {', '.join(each.name for each in found)}.")
    if not found[0].pids:
        raise Refusal(f"The container {name!r} was not found, and only a running one is copied. {found[0].absence}")
    return found[0]


def nearest(name: str, known: Iterable[str]) -> str:
    """Without the ending, which makes all units alike."""
    stems = {re.sub(r"\.service$", "", each).lower(): each for each in known}
    close = difflib.get_close_matches(re.sub(r"\.service$", "", name).lower(), stems, n=1)
    return f" Did you mean {stems[close[0]]}?" if close else ""


def is_pattern(name: str) -> bool:
    return "*" in name or "?" in name


def _names(pid: int) -> set[str]:
    """What it may be called: its executable, with and without the folder, and its name in `ps`."""
    known = {proc.name(pid)}
    with suppress(PermissionError):
        program = proc.without_deleted(proc.executable(pid))
        known.update([program, os.path.basename(program)])
    return known


def _hidden(subject: Subject, reason: str) -> Subject:
    return replace(subject, absence=reason, is_hidden=True)


def _absent(declared: Declaration, reason: str) -> Subject:
    subject = Subject(declared.kind, declared.name, Owner(declared.kind, declared.name), absence=reason)
    return _hidden(subject, HIDDEN) if proc.hides_others() else subject


class Census:
    """All processes but our own. Each table is read only if a subject needs it."""

    def __init__(self, ours: Collection[int] = ()) -> None:
        self._ours = ours

    @cached_property
    def _groups(self) -> dict[int, str]:
        found = {}
        for pid in proc.pids().difference(self._ours):
            with suppress(OSError):
                found[pid] = groups.of(pid)
        return found

    @cached_property
    def _names(self) -> dict[int, set[str]]:
        names = {}
        for pid in proc.pids().difference(self._ours):
            with suppress(OSError):
                names[pid] = _names(pid)
        return names

    @cached_property
    def _members(self) -> dict[Owner, list[int]]:
        members: dict[Owner, list[int]] = {}
        for pid, owner in owners.of_each(self._groups).items():
            members.setdefault(owner, []).append(pid)
        return members

    @cached_property
    def _services(self) -> list[str]:
        return systemd.services()

    def find(self, declared: Declaration) -> list[Subject]:
        """A pattern may stand for several. One that is not there has no processes, and says why."""
        if declared.kind == PROCESS:
            return [self._process(declared)]
        if declared.kind == UNIT and "/" not in declared.name:
            return self._units(declared)
        return self._owned(declared)

    def _process(self, declared: Declaration) -> Subject:
        """The observer's is named by its pid. The kernel cuts the name of a process at 15 bytes."""
        if declared.source == BY_OBSERVER:
            return process(int(declared.name))
        spellings = {declared.name, os.path.realpath(declared.name) if "/" in declared.name else declared.name[:15]}
        pids = [
            pid
            for pid, names in self._names.items()
            if names & spellings or (is_pattern(declared.name) and any(fnmatchcase(n, declared.name) for n in names))
        ]
        if pids:
            return Subject(PROCESS, declared.name, pids=pids)
        if "/" in declared.name and any(os.path.basename(declared.name)[:15] in each for each in self._closed_names()):
            return _hidden(_absent(declared, ""), "Reading the path of another account's program needs root.")
        known = {name for names in self._names.values() for name in names}
        return _absent(declared, f"No process has this name.{nearest(declared.name, known)}")

    def _closed_names(self) -> list[set[str]]:
        return [names for names in self._names.values() if not any("/" in name for name in names)]

    def _units(self, declared: Declaration) -> list[Subject]:
        pattern = declared.name
        if not systemd.is_running():
            return [Subject(UNIT, pattern, absence="systemd is not running on this host.")]
        names = [each for each in self._services if fnmatchcase(each, pattern)] if is_pattern(pattern) else [pattern]
        if not names and declared.source == BY_NAME:
            return [Subject(UNIT, pattern, absence="No unit matches this pattern.")]
        return [self.of_service(Service.state_of(name)) for name in names]

    def of_service(self, service: Service) -> Subject:
        """Its main process counts wherever it is: PAM moves it into a session."""
        tops = groups.of_unit(service.control_group)
        pids = [
            pid
            for pid, group in sorted(self._groups.items())
            if pid == service.main_pid or any(groups.is_within(group, top) for top in tops)
        ]
        subject = Subject(UNIT, service.name, Owner(UNIT, service.name), service=service)
        # What runs before its start, such as the guard, is not the service.
        if pids and service.sub_state not in ("start-pre", "condition"):
            return replace(subject, pids=pids)
        if not service.load_state:
            return _hidden(subject, "systemd did not answer.")
        if service.state == "active" and proc.hides_others():
            return _hidden(subject, HIDDEN)
        if service.is_loaded:
            more = f" ({service.sub_state}), with the result {service.result}."
        else:
            more = f".{nearest(service.name, self._services) if service.state == 'not-found' else ''}"
        return replace(subject, absence=f"systemd says that it is {service.state}{more}")

    def _owned(self, declared: Declaration) -> list[Subject]:
        """Containers, pods, and the units of a user's own systemd."""
        wanted, in_pods = declared.name, owners.names_in_pods()
        found: dict[str, Subject] = {}
        known: list[str] = []
        for owner, pids in self._members.items():
            if (declared.kind, owner.kind) == (CONTAINER, POD) and owner.container_id:
                names = [in_pods.get(owner.container_id, owner.container_id[:12])]
                name = f"{owner.name}/{names[0]}"
            elif declared.kind == owner.kind:
                names, name = [owner.name, *owner.name.split("/")[1:]], owner.name
            else:
                continue
            known += names
            by_id = declared.kind == CONTAINER and len(wanted) >= 12 and (owner.container_id or "").startswith(wanted)
            if by_id or any(fnmatchcase(each, wanted) for each in names):
                found[name] = Subject(declared.kind, name, owner, [*(found[name].pids if name in found else ()), *pids])
        if found:
            return list(found.values())
        absent = _absent(declared, f"No {declared.kind} of this name is running.{nearest(wanted, known)}")
        nameless = sorted(
            {each.name for each in self._members if each.kind == declared.kind and owners.is_nameless(each)}
        )
        if nameless and not re.fullmatch("[0-9a-f]{12,64}", wanted):
            reason = f"It may be {' or '.join(nameless[:3])}. To learn the name takes root, and an engine that answers."
            return [_hidden(absent, reason)]
        return [absent]
