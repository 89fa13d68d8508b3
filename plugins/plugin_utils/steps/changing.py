"""The steps that change a host. The simulation and the real run take their options from the same settings."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Mapping, Sequence

from ...module_utils.model import codec
from ...module_utils.model.affected import Restart
from ...module_utils.vendors import planning
from .. import ledger
from ..outcome.results import Changes
from ..playbooks import CHANGING_PARTS
from ..settings.host import Settings
from .context import SKIPPED, Context, succeeded
from .target import Stopped


def converge_settings(settings: Settings) -> dict[str, Any]:
    """The option `settings` of opencl_converge."""
    return {f"opencl_{name}": value for name, value in codec.dump(settings.change).items()}


def _converge(context: Context, parts: Sequence[str]) -> Mapping[str, Any]:
    vendors = context.settings.vendors
    planned = vendors.keep if list(parts) == ["purge"] else vendors.install
    if list(parts) != ["loader"]:
        planning.parse(planned)
    settings = converge_settings(context.settings)
    options: dict[str, Any] = {"parts": list(parts), "vendors": list(planned), "settings": settings}
    if "purge" in parts:
        declared = [each.entry for each in context.settings.verify.workloads]
        options.update(workloads=declared, units=list(context.settings.restart.units))
    return context.target.run("opencl_converge", options)


def _record(context: Context, result: Mapping[str, Any]) -> Mapping[str, Any]:
    """Also what a run did before it failed."""
    context.results.changes = [*context.results.changes, codec.load(Changes, result)]
    if result.get("changed"):
        context.results.forget_the_look()
    return succeeded(result)


def simulate(context: Context) -> Mapping[str, Any]:
    """What a later part would refuse is refused here, before the first changes anything. Its task has check_mode."""
    parts = [part for part in CHANGING_PARTS if not context.playbook or part in context.playbook.parts]
    if not parts:
        return SKIPPED
    result = _converge(context, parts)
    if context.playbook and context.playbook.check_mode:
        return _record(context, result)
    if not succeeded(result)["steps"] and not result["reboot"]:
        _record(context, result)  # For its notes, since no part will run.
    return {"coming": result["steps"], "has_work": bool(result["steps"] or result["reboot"])}


def loader(context: Context) -> Mapping[str, Any]:
    return _record(context, _converge(context, ["loader"]))


def runtime(context: Context) -> Mapping[str, Any]:
    result = _record(context, _converge(context, ["runtime"]))
    return {**result, "reboot_now": bool(result["reboot"]) and context.settings.change.runtime_reboot}


def purge(context: Context) -> Mapping[str, Any]:
    return _record(context, _converge(context, ["purge"]))


@dataclass(frozen=True)
class FailedRestart:
    host: str


def restart(context: Context) -> Mapping[str, Any]:
    """Not where a reboot, made or pending, restarts everything, and on no host after one that failed."""
    wanted, results = context.settings.restart, context.results
    if not wanted.units or any(each.reboot for each in results.changes):
        return SKIPPED
    failed = ledger.read(FailedRestart, results.play)
    if failed and failed.host != context.target.host:
        note = f"No service was restarted here, because the restarts ended with a failure on {failed.host}."
        _record(context, {"notes": [note]})
        context.target.for_ansible.setdefault("warnings", []).extend([] if context.playbook else [note])
        return {**SKIPPED, "msg": note}
    ledger.forget(FailedRestart, results.play)
    try:
        return _restart(context)
    except Stopped:
        if not context.check_mode:
            ledger.write(results.play, FailedRestart(context.target.host))
        raise


def _restart(context: Context) -> Mapping[str, Any]:
    results = context.results
    options = {**codec.dump(context.settings.restart), "vendors": list(context.settings.verify.vendors)}
    result = context.target.run("opencl_restart", options)
    units = [codec.load(Restart, each) for each in result.get("units", ())]
    restarted = list(result.get("restarted", ()))
    if context.check_mode:  # The module has seen the host before the changes.
        affected = {each.unit for changes in results.changes for each in changes.affected}
        restarted = [each.unit for each in units if each.unit in affected or each.unit in restarted]
    steps = [f"restart {unit}, and see it back on the GPU" for unit in restarted]
    return _record(context, {**result, "steps": steps, "restarted": restarted})


def undo(context: Context) -> Mapping[str, Any]:
    context.results.dry_run = context.check_mode
    result = context.target.run("opencl_converge", {"parts": ["undo"]})
    idle = [] if result.get("steps") or result.get("failed") else ["There is nothing to undo."]
    return _record(context, {**result, "notes": [*result.get("notes", ()), *idle]})


def guard(context: Context) -> Mapping[str, Any]:
    wanted = context.settings.guard
    own = {"metrics_dir": wanted.metrics_dir or None, "workloads": [each.entry for each in wanted.workloads]}
    return succeeded(context.target.run("opencl_guard", {**codec.dump(wanted), **own}))
