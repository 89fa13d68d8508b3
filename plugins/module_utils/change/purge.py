"""Plan the removal of unplanned runtimes, and of nothing else."""

from __future__ import annotations

from typing import Iterator, Sequence

from ..errors import Refusal
from ..judge import fixes
from ..judge.offers import is_cpu_runtime
from ..model.config_file import ConfigFile
from ..model.snapshot import Runtime
from ..packages.transaction import Effects, Request
from ..vendors.registry import VENDORS
from . import by_hand
from .context import PlanningContext
from .steps import ChangePackages, Step

_NAMED = 3


def _packages(context: PlanningContext, unwanted: Sequence[Runtime]) -> list[str]:
    """Only packages that are nothing but a runtime. NVIDIA's also holds CUDA, and a stranger's may hold anything."""
    if context.settings.purge_method == "unregister":
        return []
    cpu = _unplanned_cpu_vendors(context)
    whole = [name for vendor in cpu for name in context.manager.whole_runtime(vendor, context.host)]
    others = [each.package for each in unwanted if each.vendor in VENDORS and each.vendor not in ("nvidia", *cpu)]
    return list(dict.fromkeys([*whole, *filter(None, others)]))


def _unplanned_cpu_vendors(context: PlanningContext) -> list[str]:
    return [name for name, vendor in VENDORS.items() if vendor.cpu and name not in context.case.plan.vendors]


def plan_purge(context: PlanningContext) -> Iterator[Step]:
    host, planned, settings = context.host, context.case.plan, context.settings
    unwanted = [
        each for each in host.registered if not planned.wants(each) and (is_cpu_runtime(each) or settings.purge_others)
    ]
    packages = _packages(context, unwanted)
    if packages and host.packages_by_hand:
        by_hand.leave(context, fixes.remove(host, packages))
        packages = []
    files = [
        icd.file
        for each in unwanted
        for icd in host.registrations(each)
        if icd.file and not icd.variable and icd.package not in packages
    ]
    if packages or files:
        _check_successor(context)
        _check_services(context, unwanted)
    yield from _transaction(context, packages)
    for file in files:
        yield from context.ensure(ConfigFile(file, None), "unregister an unplanned runtime")
    for vendor in _unplanned_cpu_vendors(context):
        # An unregistered runtime that stays installed must keep getting updates.
        if packages or not context.manager.whole_runtime(vendor, host):
            yield from context.ensure(
                context.manager.ban(vendor, True, context.files), f"keep {VENDORS[vendor].title} from coming back"
            )


def _check_successor(context: PlanningContext) -> None:
    """A slow pipeline is better than none. A dry run cannot know what its earlier steps would make of the host."""
    if not context.settings.purge_require_device or context.planned_device_works(context.case):
        return
    anyway = "To purge it anyway, as when building an image, set opencl_verify=false."
    lacking = f"no planned one ({context.case.plan}) has a working device yet"
    if not context.dry_run:
        raise Refusal(f"The unplanned runtime was kept, because {lacking}. {anyway}")
    outlook = (
        "It happens only if the steps before it give the host one. If they do not, the run makes them and then stops"
        if context.earlier
        else "No earlier step would change that, so a real run would stop there"
    )
    context.notes.append(
        f"The purge depends on a runtime to take the work over, and {lacking}. {outlook}, "
        f"and the unplanned runtime is kept. {anyway}"
    )


def _check_services(context: PlanningContext, unwanted: Sequence[Runtime]) -> None:
    """No setting lifts this. A machine that builds an image runs no such service."""
    stranded = context.stranded(unwanted, context.case.plan)
    if not stranded:
        return
    more = f" {len(stranded) - _NAMED} more are like that." if stranded[_NAMED:] else ""
    why = f"Mend or stop that workload, or add the runtime to opencl_vendors.{more} {' '.join(stranded[:_NAMED])}"
    if not context.dry_run:
        raise Refusal(f"The unplanned runtime was kept, because a running workload depends on it. {why}")
    outlook = "Unless the steps before the purge change that, a" if context.earlier else "A"
    context.notes.append(
        f"A running workload depends on the unplanned runtime. {outlook} real run keeps the runtime, and stops. {why}"
    )


def _transaction(context: PlanningContext, packages: Sequence[str]) -> Iterator[ChangePackages]:
    manager = context.manager
    installer = manager.installer(context.settings)
    # In a dry run the earlier parts' packages are still to come, so they are simulated along with the purge.
    coming = [step.request for step in context.earlier if isinstance(step, ChangePackages)]
    pending = sum((request for request in coming if not request.reinstall), Request())
    earlier = context.simulate(pending) if pending.install or pending.purge else Effects()
    if earlier is None:
        yield from [ChangePackages(Request(purge=packages), None, installer)] if packages else []
        return
    # With no provider left, applications that need one are removed, or get any vendor's.
    leaving = {*packages, *earlier.removed}
    staying = (each for each in context.host.packages if each.status != "removed" and each.spec not in leaving)
    provided = any(map(manager.provides_runtime, staying)) or context.simulator.brings_runtime(earlier)
    request = Request(purge=packages, stand_in=None if provided else manager.stand_in)
    if not packages and (not request.stand_in or context.simulator.obstacle(context.finishing)):
        return  # The stand-in alone is a precaution, which can wait.
    context.check_unobstructed(request)
    both = context.simulator.simulate(pending + request)
    effects = Effects(
        installed={name: version for name, version in both.installed.items() if name not in earlier.installed},
        removed=[name for name in both.removed if name not in earlier.removed],
    )
    expected = [request.stand_in.name] if request.stand_in else []
    collateral = [f"remove {name}" for name in effects.removed if name not in packages]
    collateral += [f"install {name}" for name in effects.installed if name not in expected]
    if collateral:
        raise Refusal(
            f"Purging {', '.join(packages)} would also {', '.join(collateral)}, so it was not done. "
            "Remove what depends on it, add it to opencl_vendors, or set opencl_purge_method=unregister."
        )
    yield ChangePackages(request, effects, installer)
