"""Observe, plan a whole part, and only then act."""

from __future__ import annotations

import glob
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Collection, Iterator, Mapping, Sequence

from ..errors import Refusal
from ..judge.rule import Case
from ..model.plan import Plan
from ..model.settings import ChangeSettings
from ..model.workload import Declaration
from ..observe import distribution, machine
from ..packages import managers
from ..packages.changing import PackageManager
from ..system import atomic
from ..vendors import planning
from . import affected_workloads, configuration, followups, guard_files, journal, leftovers, looking, undo_preview
from .context import PlanningContext
from .execution import Executor
from .execution import Progress as Progress
from .impact import Impact, impact_of, merged
from .parts import REPAIRS, case_for, own_unfinished, plan_parts
from .steps import Action, ChangePackages, Step
from .undo import plan_undo

PARTS = ("loader", "runtime", "purge", "undo")


@dataclass
class Convergence:
    settings: ChangeSettings
    dry_run: bool
    progress: Progress
    declared: Sequence[Declaration] = ()
    """The workloads that may need a runtime, even while they have none loaded."""

    def run(self, parts: Sequence[str], vendors: object) -> None:
        if "undo" in parts and len(parts) > 1:
            raise Refusal("undo cannot be combined with other parts.")
        named = {"runtime": vendors, REPAIRS: vendors, "purge": self.settings.purge_vendors or vendors}
        needed = [*parts, *([REPAIRS] if "runtime" in parts else [])]
        requested = {part: planning.parse(named[part]) for part in needed if part in named}
        self.progress.reboot += machine.reboot_reasons()
        if "undo" in parts:
            self._executor.take(list(leftovers.plan_removal()))
            self._undo()
            return
        manager = managers.of(distribution.observe())
        finished = self._finish_interrupted_run(manager, requested.get("runtime", ()))
        self._executor.take(list(leftovers.plan_removal()))
        plan = partial(self._plan, manager, requested, finished if self.dry_run else ())
        # A dry run plans all parts on one snapshot. A real run looks again after each, to see what it did.
        for batch in [parts] if self.dry_run else [[part] for part in parts]:
            steps = plan(batch)
            self._executor.take(steps, partial(plan, [REPAIRS]))
            if batch == ["loader"] and not self.dry_run and any(isinstance(step, ChangePackages) for step in steps):
                self._executor.take(plan(batch))  # Only now can the package be asked where it has the loader.

    @property
    def _executor(self) -> Executor:
        return Executor(self.dry_run, self.progress)

    @contextmanager
    def _context(
        self, manager: PackageManager, probed: bool, finishing: Collection[str] = ()
    ) -> Iterator[PlanningContext]:
        host = looking.observe(probed)
        with atomic.scratch() as scratch:
            yield PlanningContext(
                case=Case(host, Plan(())),
                configuration=configuration.observe(
                    host, manager.configuration, self.settings.runtime_users if probed else ()
                ),
                settings=self.settings,
                dry_run=self.dry_run,
                manager=manager,
                simulator=manager.simulator(scratch, self.settings, assume_finished=bool(finishing)),
                planned_device_works=looking.planned_device_works,
                stranded=partial(affected_workloads.stranded, self.declared),
                finishing=finishing,
            )

    def _plan(
        self,
        manager: PackageManager,
        requested: Mapping[str, Sequence[str]],
        finishing: Collection[str],
        parts: Sequence[str],
    ) -> list[Step]:
        with self._context(manager, any(part in requested for part in parts), finishing) as context:
            steps = plan_parts(context, parts, requested)
            case = case_for(context, next((requested[part] for part in parts if part in requested), ()))
        self.progress.note(context.notes)
        self._name_affected(impact_of(steps, case, manager), case.plan, manager)
        return steps

    def _name_affected(self, impact: Impact, plan: Plan, manager: PackageManager) -> None:
        """A later part knows better than an earlier one: it sees what it takes away."""
        affected, notes = affected_workloads.find(impact, plan, manager)
        self.progress.affected = merged([*affected, *self.progress.affected])
        self.progress.note(notes)

    def _finish_interrupted_run(self, manager: PackageManager, requested: Sequence[str]) -> list[str]:
        """It comes first, or nothing could be simulated. Returns the packages that it finishes."""
        noted, steps = followups.UNDER_WAY.read(), []
        own: list[str] = []
        if any(package.unfinished for package in manager.known()):
            with self._context(manager, probed=False) as context:
                own = [package.spec for package in own_unfinished(context, noted, requested)]
        if own or (noted and manager.was_interrupted()):
            own = list(dict.fromkeys([*own, *noted]))
            steps.append(Action("finish an interrupted package operation", partial(self._finish, manager, own)))
        if followups.owed():
            steps.append(Action(f"run {' and '.join(followups.owed())} for an interrupted run"))
        self._executor.take(steps)
        return [each.spec for each in manager.known() if each.spec in own] if own else []

    def _finish(self, manager: PackageManager, own: Sequence[str]) -> None:
        manager.installer(self.settings).finish(own)
        followups.UNDER_WAY.write([])

    def _undo(self) -> None:
        entries = journal.entries()
        paths = [glob.escape(path) for entry in entries if not entry.secret for path in (entry.path, entry.original)]
        plan = plan_undo(entries, configuration.read_files(paths), guard_files.observe())
        self.progress.note(
            [*(undo_preview.describe(undo_preview.foresee(plan.files)) if plan.steps else ()), *plan.notes]
        )
        self._executor.take(plan.steps)
