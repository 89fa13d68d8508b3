"""Plan the hold on NVIDIA's driver, and on all that must not move on without it."""

from __future__ import annotations

from functools import partial
from typing import Iterator, Sequence

from ...model import versions
from ...packages.transaction import Effects
from ..context import PlanningContext
from ..followups import HELD_KERNEL
from ..steps import Action, ChangePackages, Step
from . import nvidia_driver


def plan_hold(context: PlanningContext, changes: Sequence[ChangePackages], version: str | None) -> Iterator[Step]:
    """A driver that is upgraded under running work stops that work until the next reboot.

    A hold outlives the setting that asked for it, so one that is found is made safe too.
    """
    host, settings, manager, drivers = context.host, context.settings, context.manager, context.drivers("nvidia")
    effects = [step.effects or Effects() for step in changes]
    touched = {name for each in effects for name in each.names}  # A package loses its hold when it is changed.
    after = {each.spec: each.version for each in host.installed if each.spec not in touched}
    after.update({name: own for each in effects for name, own in each.installed.items()})
    held = {each.spec: versions.upstream(each.version) for each in host.installed if each.held}
    free = {name for name in after if name not in held or name in touched}

    parts = [name for name in nvidia_driver.of_version(context, after, version) if not drivers.is_prebuilt_module(name)]
    if not (settings.runtime_nvidia_hold or settings.runtime_nvidia_version):
        kept = [name for name in parts if held.get(name) == version]
        parts = [name for name in parts if kept and (name in kept or manager.is_fabric_manager(name))]
    waiting = manager.kernel_updates_tied_to_nvidia(after) if parts and not host.system.container else []

    kernel = [name for name in waiting if name in free]
    if kernel:  # First, since a run may be cut short, and a kernel that waits alone does no harm.
        ours = [name for name in kernel if name not in held]
        action = partial(_hold_kernel, context, kernel, ours)
        yield Action(f"hold {', '.join(kernel)}, so that the kernel waits for the NVIDIA driver", action)
        context.notes.append(
            "The kernel gets no updates, not even for security, while the NVIDIA driver is held: a new one would have "
            "no signed module for this driver."
        )
    names = sorted(name for name in parts if name in free)
    if names:
        yield Action(f"hold {', '.join(names)}", partial(drivers.hold, names, settings))
    if not parts and manager.kernel_updates_tied_to_nvidia(after):
        yield from _unpin(context, version)
    yield from release_kernel(context, but=waiting)


def _unpin(context: PlanningContext, version: str | None) -> Iterator[Step]:
    """The choice of an exact version would go on holding the driver alone."""
    choice = context.drivers("nvidia").version_choice
    if version and context.files.get(choice(version).path) == choice(version).content:
        yield from context.ensure(choice(""), "let the NVIDIA driver follow the kernel")


def release_kernel(context: PlanningContext, but: Sequence[str] = ()) -> Iterator[Step]:
    ours = [name for name in context.configuration.held_kernel if name not in but]
    if ours:
        names = [each.spec for each in context.host.installed if each.held and each.spec in ours]
        action = partial(_release_kernel, context, names, ours)
        yield Action(f"release {', '.join(ours)}, so that the kernel is updated again", action)


def release_forgotten_kernel(context: PlanningContext) -> Iterator[Step]:
    """For a plan without NVIDIA, on a host whose driver was removed by hand."""
    if not context.manager.kernel_updates_tied_to_nvidia([each.spec for each in context.host.installed]):
        yield from release_kernel(context)


def _hold_kernel(context: PlanningContext, names: Sequence[str], ours: Sequence[str]) -> None:
    HELD_KERNEL.write(sorted({*HELD_KERNEL.read(), *ours}))
    context.drivers("nvidia").hold(names, context.settings)


def _release_kernel(context: PlanningContext, names: Sequence[str], ours: Sequence[str]) -> None:
    if names:
        context.drivers("nvidia").release(names, context.settings)
    HELD_KERNEL.write([name for name in HELD_KERNEL.read() if name not in ours])
