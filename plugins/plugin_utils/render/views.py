"""The sets of hosts that the page can show. Each has an id for the address, which means the same in the next report."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Callable, Iterable, Iterator, Mapping, Sequence

from ...module_utils.model.workload import NOT_KNOWN, PROCESS, Workload
from ..outcome.fleet import Fleet
from ..outcome.host import HostOutcome


@dataclass(frozen=True)
class View:
    id: str
    title: str
    hosts: Sequence[str]
    tone: str = "info"


@dataclass(frozen=True)
class WorkloadRow:
    kind: str
    name: str
    declared: bool
    lists: Sequence[View]
    """Its hosts, by whether it is on the GPU there."""
    ways: Mapping[str, int]
    """In which it is off the GPU, each with the number of its hosts."""
    misplaced_cores: float


def standing(workload: Workload) -> tuple[str, str]:
    """Its state in a word or two, and the tone of that."""
    if workload.unstable:
        return workload.unstable, "error"
    if workload.state == NOT_KNOWN:
        return "unknown", "not_checked"
    if workload.waits_for_job and not workload.stale:
        return "between jobs", "ok"
    state = workload.state.replace("_", " ").replace("gpu", "GPU").replace("cpu", "CPU")
    if workload.is_on_gpu:
        return (f"{state}, stale", "warning") if workload.stale else (state, "ok")
    said = "partly on CPU" if workload.state in ("on_gpu", "idle") else state
    return said + (", stale" if workload.stale else ""), "error" if workload.declared else "warning"


_MARKS: Mapping[str, tuple[str, Callable[[HostOutcome], object]]] = {
    "changed": ("changed since the baseline", lambda host: host.drift),
    "partly": ("only partly checked", lambda host: host.facts and host.facts.unchecked),
    "odd": ("unlike their peers", lambda host: host.outliers),
    "misplaced": ("with work on the CPU that was meant for a GPU", lambda host: host.misplaced_cores),
    "waived": ("with a waived finding", lambda host: any(finding.waived for finding in host.findings)),
}
_MEMBERSHIP = {"added": "new since the baseline", "unreachable": "unreachable since the baseline"}
_LISTS = {"off": "off the GPU, or in trouble", "not_checked": "unknown", "ok": "on the GPU"}


@dataclass
class Views:
    marks: list[View] = field(default_factory=list)
    workloads: list[WorkloadRow] = field(default_factory=list)
    titles: dict[str, str] = field(default_factory=dict)
    of_host: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, fleet: Fleet) -> Views:
        views = cls(workloads=list(_workload_rows(fleet)))
        for name, (title, holds) in _MARKS.items():
            views.marks.append(View(name, title, [host.name for host in fleet.hosts if holds(host)]))
        views.marks += [View(key, title, fleet.membership.get(key, ())) for key, title in _MEMBERSHIP.items()]
        causes = [View(cause.id, f"with {cause.title}", cause.hosts) for cause in fleet.causes]
        states = (
            View(each.id, f"where {row.name} is {each.title}", each.hosts)
            for row in views.workloads
            for each in row.lists
        )
        for view in (*views.marks, *causes, *states):
            views.titles[view.id] = view.title
            for host in view.hosts:
                views.of_host.setdefault(host, []).append(view.id)
        return views


def _lists(service: str, states: Mapping[tuple[str, str], Iterable[str]]) -> Iterator[View]:
    for name, title in _LISTS.items():
        own = {key: hosts for key, hosts in states.items() if (key[1] if key[1] in _LISTS else "off") == name}
        if own:
            hosts = list(dict.fromkeys(host for each in own.values() for host in each))
            yield View(f"{service}/{name}", title, hosts, min(tone for _state, tone in own))


def _workload_rows(fleet: Fleet) -> Iterator[WorkloadRow]:
    """Those in trouble first, the most costly ahead, then the declared ones."""
    found: dict[tuple[str, str], dict[tuple[str, str], dict[str, None]]] = {}
    declared = set()
    misplaced: dict[tuple[str, str], float] = {}
    for host in fleet.hosts:
        for workload in host.workloads:
            key = workload.kind, workload.name
            found.setdefault(key, {}).setdefault(standing(workload), {})[host.name] = None
            declared.update([key] if workload.declared else [])
            misplaced[key] = misplaced.get(key, 0) + (workload.cpu.misplaced if workload.cpu else 0)
    rows = [
        WorkloadRow(
            *key,
            key in declared,
            list(_lists("/".join(key), states)),
            {state: len(hosts) for (state, tone), hosts in states.items() if tone not in _LISTS},
            misplaced[key],
        )
        for key, states in found.items()
    ]
    yield from sorted(
        rows,
        key=lambda row: (
            all(each.tone == "ok" for each in row.lists),
            -row.misplaced_cores,
            not row.declared,
            row.kind == PROCESS,
            row.name,
        ),
    )
