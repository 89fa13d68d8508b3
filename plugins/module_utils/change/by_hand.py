"""Where provisioning cannot change packages, the operator gets the commands, and every other step is still taken."""

from __future__ import annotations

from typing import Iterable, Iterator

from ..judge import fixes
from ..packages.transaction import Request
from .context import PlanningContext
from .steps import ChangePackages, Step


def leave(context: PlanningContext, what: str) -> None:
    context.notes.append(f"Left to do by hand, since {context.host.packages_by_hand}: {what}")


def _commands(context: PlanningContext, request: Request) -> Iterator[str]:
    host, manager = context.host, context.manager
    names = list(request.install)
    rival = next((each.spec for each in host.installed if manager.is_other_loader(each)), None)
    if rival and manager.loader in names:
        names.remove(manager.loader)
        yield fixes.sudo(*manager.swap_command(rival, manager.loader))
    if request.reinstall:
        yield from (fixes.reinstall(host, name) for name in names)
    elif names:
        yield fixes.install(host, names)


def remaining(context: PlanningContext, steps: Iterable[Step]) -> Iterator[Step]:
    """The steps that provisioning can take itself. The others become notes."""
    for step in steps:
        if isinstance(step, ChangePackages) and context.host.packages_by_hand:
            leave(context, "; ".join(_commands(context, step.request)))
        else:
            yield step
