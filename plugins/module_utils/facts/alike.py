"""Look once for all the workloads that have the same view, as the instances of a template or of an image have."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Callable, Sequence

from ..errors import Refusal
from ..model.facts import Facts
from ..model.workload import Workload
from ..observe import likeness, overrides
from .view import View

_AT_ONCE = 48
"""The facts of so many fit in one child's answer."""


def _key(workload: Workload, view: View) -> str | None:
    shared = likeness.of(view.pid, workload.owner, workload.is_on_gpu) if view.pid else None
    service = view.subject.service
    unit = (service.user, overrides.places(service.files)) if service else None
    return shared and ascii([shared, unit, view.requested, view.video, view.cuda])


def _of_group(views: Sequence[View]) -> Sequence[Facts | Refusal]:
    """What keeps one from being looked at, such as its end, says nothing of the others."""
    try:
        return replace(views[0], alike=[each.subject for each in views[1:]]).facts_of_all()
    except Refusal as refusal:
        return [refusal, *(_of_group(views[1:]) if views[1:] else ())]


def facts(workloads: Sequence[Workload], view_of: Callable[[int], View | None]) -> list[Facts | Refusal | None]:
    """For each workload, by its index: what is seen from its view, or why nothing is, or None if it has none."""
    found: list[Facts | Refusal | None] = [None] * len(workloads)
    kinds = Counter(each.kind for each in workloads if each.declared)
    groups: dict[object, list[tuple[int, View]]] = {}
    for index, workload in enumerate(workloads):
        try:
            view = view_of(index)
        except Refusal as refusal:
            found[index], view = refusal, None
        if view:
            key = _key(workload, view) if kinds[workload.kind] > 1 else None
            groups.setdefault(key or index, []).append((index, view))
    for some in (
        group[start : start + _AT_ONCE] for group in groups.values() for start in range(0, len(group), _AT_ONCE)
    ):
        for (index, _view), seen in zip(some, _of_group([view for _index, view in some])):
            found[index] = seen
    return found
