"""All that a planner may know, and the moves that all planners share. Nothing here reads the host."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Callable, Collection, Iterable, Iterator, Mapping, Sequence

from ..errors import Refusal
from ..judge.rule import Case
from ..model.config_file import ConfigFile
from ..model.plan import Plan
from ..model.settings import ChangeSettings
from ..model.snapshot import Gpu, Runtime, Snapshot
from ..packages.changing import DriverPackages, PackageManager
from ..packages.transaction import Effects, Request, Simulator, Unreachable
from ..vendors.registry import VENDORS
from .configuration import Configuration
from .steps import ChangeFile, ChangePackages, Step


class DriverByHand(Refusal):
    """A kernel driver must change, and the operator must do it."""


@dataclass(frozen=True)
class PlanningContext:
    case: Case
    """With devices listed, and no kernel run on them."""
    configuration: Configuration
    settings: ChangeSettings
    dry_run: bool
    manager: PackageManager
    simulator: Simulator
    planned_device_works: Callable[[Case], bool]
    """Runs a kernel on each device, which takes seconds: asked only before a purge."""
    stranded: Callable[[Sequence[Runtime], Plan], Sequence[str]]
    """Tells of each running workload that would have no device without these runtimes. It takes seconds too."""
    earlier: Sequence[Step] = ()
    """The steps of the parts before this one, where the snapshot does not show them yet: in a dry run."""
    finishing: Collection[str] = ()
    """The half-installed packages that a dry run has said it would finish."""
    notes: list[str] = field(default_factory=list)
    planned_files: dict[str, bytes | None] = field(default_factory=dict)

    @property
    def host(self) -> Snapshot:
        return self.case.host

    @property
    def files(self) -> Mapping[str, bytes]:
        """As they will be after the steps so far."""
        merged = {**self.configuration.files, **self.planned_files}
        return {path: content for path, content in merged.items() if content is not None}

    def drivers(self, maker: str, branch: int | None = None) -> DriverPackages:
        """Where no kernel driver is installed, whatever needs one ends here."""
        if not self.manager.drivers:
            raise DriverByHand(
                f"This needs a change to {VENDORS[maker].title}'s kernel driver, which provisioning does not make on "
                f"{self.host.system.distribution}. {self.manager.driver_steps(maker, self.host, branch)}"
            )
        return self.manager.drivers

    def leave_undone(self, vendor: str, refusal: Refusal) -> None:
        """Under auto, a vendor that cannot be served does not keep the host's other GPUs from their runtimes."""
        if not self.case.plan.auto or self.case.plan.gpu_vendors == [vendor]:
            raise refusal
        self.notes.append(f"Left undone: {refusal}")

    def offers(self, vendor: str, gpu: Gpu) -> bool:
        return any(gpu.could_be(device) for each in self.host.runtimes_of(vendor) for device in each.listing.gpus)

    def missing(self, names: Iterable[str]) -> list[str]:
        absent = (name for name in dict.fromkeys(names) if not self.host.has_package(name))
        return [name for name in absent if name not in self.finishing]

    def simulate(self, request: Request) -> Effects | None:
        """None where the request can only be shown: to the operator, or in a dry run that cannot fetch the lists."""
        if self.host.packages_by_hand:
            return None
        try:
            return self.simulator.simulate(request)
        except Unreachable:
            if self.dry_run:
                return None
            raise

    def available(self, name: str) -> str | None:
        """The version that installing it would leave; "" where that cannot be told; None if there is none."""
        try:
            effects = self.simulate(Request([name]))
        except Unreachable:
            raise
        except Refusal:
            self.check_unobstructed(Request([name]))
            return None
        installed = self.host.package(name)
        return effects.installed.get(name, installed.version if installed else None) if effects else ""

    def check_unobstructed(self, request: Request) -> None:
        """Other packages' unfinished work is not ours to finish, and a package manager would do so in passing."""
        obstacle = self.simulator.obstacle([*self.finishing, *request.purge])
        if obstacle:
            raise Refusal(f"This run must {request}, but {obstacle}.")

    def change_packages(
        self, request: Request, may_remove: Callable[[str], bool] = lambda _name: False, reboot: str | None = None
    ) -> ChangePackages:
        self.check_unobstructed(request)
        effects = self.simulate(request)
        expected = {*request.purge, *(each.spec for each in self.host.packages if self.manager.is_other_loader(each))}
        lost = [name for name in effects.removed if name not in expected and not may_remove(name)] if effects else []
        if lost:
            raise Refusal(
                f"To {request} would remove {', '.join(lost)}, so it was not done. Settle that by hand first."
            )
        moved = (each.spec for each in self.host.installed if each.held and effects and each.spec in effects.installed)
        held = [name for name in moved if name not in request.install and not may_remove(name)]
        if held:
            raise Refusal(f"To {request} would change {', '.join(held)}, which someone has held. Release that first.")
        return ChangePackages(request, effects, self.manager.installer(self.settings), reboot)

    def install(self, names: Sequence[str], version: str = "") -> Iterator[ChangePackages]:
        if self.missing(names):
            yield self.change_packages(Request(self.missing(names), version=version))

    def ensure(
        self, file: ConfigFile, purpose: str, then: str | None = None, reboot: str | None = None
    ) -> Iterator[ChangeFile]:
        """Unless the file is like that already. Later steps and simulations count on it."""
        present = self.files.get(file.path)
        if file.applied_to(present) != present:
            self.planned_files[file.path] = file.applied_to(present)
            self.simulator.stage(file)
            yield ChangeFile(file, present, purpose, then, reboot)
