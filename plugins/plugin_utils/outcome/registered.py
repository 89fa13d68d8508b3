"""From the results that tasks have registered to typed ones."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Iterator, Mapping, Sequence

from ...module_utils.errors import Refusal
from ...module_utils.model import codec
from ...module_utils.model.benchmark import Measured
from ...module_utils.model.facts import Facts
from .results import Changes, NamedProfile, NamedProof, Results

Result = Mapping[str, Any]
_QUOTED_LINES = 3


def read(given: Mapping[str, Any], check_mode: bool = False, interpreter: str = "python3") -> Results:
    """From the options of opencl_outcome. In a user's play, a change that has failed was theirs to rescue."""
    audit, plan, benchmark = (given.get(name) or {} for name in ("facts", "simulation", "benchmark"))
    changes, loops = given.get("changes") or [], [given.get(name) or {} for name in ("proofs", "profiles")]
    proofs, profiles = (each.get("results", []) for each in loops)
    dry_run = check_mode and bool(given.get("forgive_in_check_mode"))
    steps = [plan, *changes, audit, benchmark] if given.get("playbook") else [audit]
    if any("verdict" in each or "problem" in each for each in loops):
        raise Refusal("proofs and profiles take the result of a loop, whose items have a name.")
    steps += [each for each in loops if not each.get("results")]  # A loop that fails before its first item.
    lost = [each for each in (*steps, *proofs, *profiles) if each.get("unreachable")]
    failed = lost or [each for each in steps if each.get("failed")]
    made = [plan if check_mode or not plan.get("steps") else {}, *changes] if dry_run or not check_mode else []
    facts = audit.get("ansible_facts", {}).get("opencl")
    unchecked = [Changes(notes=["It was not checked, because opencl_verify is false."])]
    return Results(
        check_mode=check_mode,
        dry_run=dry_run,
        changes=[*_changes(made, dry_run), *(unchecked if audit.get("skipped") and not lost else ())],
        facts=codec.load(Facts, facts) if facts else None,
        proofs=[NamedProof.of(item["name"], each) for item, each in _items(proofs, interpreter)],
        profiles=[
            NamedProfile.of(item["name"], each, item.get("has_budget", False))
            for item, each in _items(profiles, interpreter)
        ],
        benchmark=[codec.load(Measured, device) for device in benchmark.get("devices", ())],
        stopped=_why(failed[0], interpreter) if failed else given.get("stopped") or None,
        unreachable=bool(lost),
    )


def _items(results: Sequence[Result], interpreter: str) -> Iterator[tuple[Result, Result]]:
    """Each item of a loop that ran, and its result."""
    for each in results:
        if not (each.get("skipped") or each.get("unreachable")):
            message = _why(each, interpreter) if each.get("failed") else None
            yield each[each.get("ansible_loop_var", "item")], {**each, "msg": message}


def _changes(results: Sequence[Result], dry_run: bool) -> Iterator[Changes]:
    """In a dry run, opencl_restart has seen the host before the changes that would call for it."""
    affected = {each["unit"] for result in results for each in result.get("affected", ()) if dry_run}
    for result in results:
        changes = codec.load(Changes, result)
        units = [each["unit"] for each in result.get("units", ()) if each["unit"] in {*affected, *changes.restarted}]
        restarts = [f"restart {unit}, and see it back on the GPU" for unit in units]
        yield replace(changes, steps=[*changes.steps, *restarts], restarted=units)


def _why(result: Result, interpreter: str) -> str:
    """Ansible's message, unless the module gave no result at all."""
    if "module_stdout" not in result:
        return str(result.get("msg") or "A task failed, and gave no reason.").replace("Task failed: ", "", 1).strip()
    printed = f"{result['module_stdout']}\n{result.get('module_stderr', '')}".splitlines()
    lines = [line.strip() for line in printed if line.strip() and not line.startswith(("Shared connection", "debug"))]
    said = f'"{" ".join(lines[-_QUOTED_LINES:])[-500:]}"' if lines else f"exit code {result.get('rc')}"
    if any("gpuhost/opencl/plugins" in line for line in lines):
        return f"A module crashed: {lines[-1]}"
    if lines and lines[-1].startswith(("sudo:", "su:")):
        return f"Ansible could not become root: {said}. Add -K if sudo asks for a password."
    chosen = result.get("ansible_facts", {}).get("discovered_interpreter_python", interpreter)
    return (
        f"The Python that Ansible chose on the host, {chosen}, did not run the module: {said}. "
        "Set ansible_python_interpreter to one that works, such as /usr/bin/python3."
    )
