"""Before a guard is enforced: see what its services use now, and try it in the place of each."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Iterator, Sequence

from ..change import guard_files
from ..errors import Refusal
from ..model.config_file import Files
from ..model.guard import ENFORCE, PROGRAM, Guarded, Policy
from ..model.need import Need, shown_by
from ..model.workload import BY_GUARD, ON_GPU, UNIT, Declaration, Workload
from ..observe import machine, workloads
from ..subject import placeholder, wrappers
from ..subject.service import Service
from ..system import atomic, files, proc, systemd
from .policy import PATH, among
from .program import python

_STOPPED = ("inactive", "failed")
_SECONDS = 180
_SAID = "opencl-guard: "


def _running(units: Sequence[str], policy: Policy) -> list[Workload]:
    """The units as they are now, and the instances of the templates."""
    declared = [Declaration(UNIT, each.replace("@.", "@*."), policy.declared_stages(each), BY_GUARD) for each in units]
    found = workloads.discover([*policy.workloads, *declared])
    if not found.is_complete:
        raise Refusal(f"The guard could not be tried, so it was not installed. {found.unchecked[0].reason}")
    return [each for each in found.workloads if each.kind == UNIT]


def with_what_it_uses(guarded: Guarded, instances: Sequence[Workload]) -> Guarded:
    """What is common to its instances. One at rest shows less than one at work, so it replaces nothing."""
    telling = [each for each in instances if each.is_on_gpu and (each.state == ON_GPU or not guarded.seen.stages)]
    shown = list(map(shown_by, telling))
    stages = [stage for stage in (shown[0].stages if shown else ()) if all(stage in each.stages for each in shown)]
    if not stages:
        return guarded
    held = {address for each in telling for address in each.gpus}
    makers = sorted({gpu.vendor for gpu in machine.observe().gpus if gpu.pci_address in held})
    return replace(guarded, seen=Need(stages, all(each.cuda for each in shown), dict.fromkeys(stages, makers)))


@dataclass(frozen=True)
class Trial:
    workload: Workload
    lines: Sequence[str]
    """What the guard said."""

    @property
    def _failed(self) -> bool:
        return any(line.startswith("FAILED") for line in self.lines)

    @property
    def holds_back(self) -> bool:
        """What a service leaves to its own code beside its GPU's work, no guard would change."""
        workload = self.workload
        is_partly = bool(workload.gpus) and workload.own_cpu_code and ON_GPU in workload.stages.values()
        return self._failed and (workload.is_on_gpu or is_partly)

    def notes(self) -> Iterator[str]:
        unit, reasons = self.workload.name, " ".join(self.lines[:-1])
        if self.holds_back:
            yield f"{unit} is on its GPU now, and the guard would stop its next start, so it only warns. {reasons}"
        elif self._failed:
            yield f"As the host is now, the guard stops the next start of {unit}. {reasons}"


def _room_for_processes(service: Service, workload: Workload) -> Iterator[str]:
    """LimitNPROC counts all of an account's threads, and at a real start the service's own are gone."""
    limit = "".join(service.values("LimitNPROC")[-1:]).partition(":")[0]
    if limit.isdecimal():
        threads = 0
        for pid in workload.pids:
            with suppress(OSError):
                threads += len(proc.threads(pid))
        yield f"LimitNPROC={int(limit) + threads}"


def _said(workload: Workload, program: bytes, policy: Policy, arguments: str) -> list[str]:
    service = Service.state_of(workload.name)
    service = service.after_reload() if service.needs_reload else service.with_settings()
    with atomic.scratch("/run") as folder:
        os.chmod(folder, 0o755)
        atomic.write(f"{folder}/guard", program)
        atomic.write(f"{folder}/guard.json", policy.content() or b"{}")
        unit = service.name.replace("\\", "\\\\")
        command = f"{python()} -I {folder}/guard {arguments} --unit {unit} --try {folder}/guard.json"
        more = [
            f"StandardError=append:{folder}/said",
            f"TimeoutStartSec={_SECONDS}",
            *_room_for_processes(service, workload),
        ]
        placeholder.run_before_start(service, wrappers.privileges(service) + command, more)
        said = files.read_text(f"{folder}/said").splitlines()
    return [line[len(_SAID) :] for line in said if line.startswith(_SAID)]


def _run(workload: Workload, program: bytes, policy: Policy, arguments: str) -> Trial:
    """In a placeholder with the service's account, variables, sandbox and limits. The service is not touched."""
    if not workload.pids:
        with suppress(Refusal):  # One that has never run may lack what its placeholder needs.
            return Trial(
                workload, _said(workload, program, policy, arguments) if workload.unit_state in _STOPPED else []
            )
        return Trial(workload, [])
    lines = _said(workload, program, policy, arguments)
    if not any(line.startswith(("passed", "FAILED")) for line in lines):
        raise Refusal(
            f"The guard itself cannot run within the sandbox and the limits of {workload.name}, and would stop every "
            "start. See `journalctl -u 'gpuhost-opencl-placeholder-*'`. Loosen them, or only declare it as a workload."
        )
    return Trial(workload, lines)


def _arguments(drop_in: bytes) -> str:
    found = re.search(r"--vendors \S+( --strict)?", os.fsdecode(drop_in))
    return found[0] if found else ""


def _is_in_force(unit: str, drop_in: str, present: Files, wanted: Files) -> bool:
    """As it is wanted. Then it needs no trial: if the host has broken since, it must stay in force."""
    earlier, wishes = among(present), among(wanted)
    is_the_same = all(wanted[path] == present.get(path) for path in (PROGRAM, drop_in))
    asks_the_same = (earlier.need(unit, True), earlier.of(unit).mode) == (wishes.need(unit, True), wishes.of(unit).mode)
    return is_the_same and asks_the_same and unit not in earlier.of(unit).held_back


def _with_entry(wanted: Files, entry: Guarded) -> dict[str, bytes]:
    return {**wanted, PATH: among(wanted).with_units([entry]).content() or b""}


def of_all(present: Files, wanted: Files) -> tuple[dict[str, bytes], list[Trial]]:
    """The wanted files, with what the services use now, and held back where one that is on its GPU would be stopped.

    A unit that this run does not name is tried too, since it gets the same program and the same declarations.
    """
    names = guard_files.guarded_units(wanted)
    trials: list[Trial] = []
    found = _running(names, among(wanted)) if names else []
    for name in names:
        instances = [each for each in found if name in (each.name, systemd.template_of(each.name))]
        entry = with_what_it_uses(replace(among(wanted).of(name), unit=name), instances)
        wanted, drop_in = _with_entry(wanted, entry), guard_files.drop_in(name)
        due = [each for each in instances if not _is_in_force(each.name, drop_in, present, wanted)]
        own = [_run(each, wanted[PROGRAM], among(wanted), _arguments(wanted[drop_in])) for each in due]
        if entry.mode == ENFORCE:  # One that only warns is tried for whether it can run there at all.
            held_back = [each.workload.name for each in own if each.holds_back]
            wanted, trials = _with_entry(wanted, replace(entry, held_back=held_back)), [*trials, *own]
    return dict(wanted), trials
