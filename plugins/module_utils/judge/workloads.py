"""Rules about what runs now."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from typing import Callable, Iterator, Sequence

from ..apis import programs
from ..model.finding import ERROR, INFO, WARNING, Finding
from ..model.workload import (
    BY_GUARD,
    BY_NAME,
    BY_OBSERVER,
    COMPUTE,
    CONTAINER,
    MIXED,
    NO_GPU,
    NOT_RUNNING,
    ON_CPU,
    POD,
    Workload,
)
from . import fixes, sandboxes
from .rule import EVERY_VENDOR, following, rule

_STRICT = "Make it ask for a GPU and fail without one, as docs/how-to/strict.md shows, and restart it."
_MOVE_IT = "Move that work to the GPU or, if it is meant to be on the CPU, accept it with max_cpu_cores."
_DECLARE = "If it should hold one at all times, name it in opencl_workloads."


@dataclass(frozen=True)
class Running:
    workload: Workload
    planned: Sequence[str]
    """The plan's vendors."""
    host_has_gpu: bool
    seen: Sequence[Finding] = ()
    """What an audit found from its place. For one that was not declared, that is the host's audit."""
    audited: bool = False
    """Whether `seen` is from its own eyes."""
    earlier: Sequence[Finding] = ()
    lacks: Sequence[Finding] | None = None
    """Why its own view does not offer what its stages need. None where that was not asked."""

    def finding(self, message: str, fix: str, severity: str = "") -> Finding:
        return Finding(self.workload.name, message, self.workload.evidence, fix, severity)

    def advised(self, fix: str, advice: Callable[[str, Sequence[str]], str], *stages: str) -> str:
        """The fix, and then the same in the terms of its programs. `advice` is a function of apis.programs."""
        return " ".join(filter(None, [fix, *(advice(stage, self.workload.programs) for stage in stages)]))

    def obstacle(self) -> Finding | None:
        """What would keep the GPU from it after a restart too."""
        if self.lacks is not None and not self.lacks:
            return None
        blocking = [each for each in self.seen if each.blocks in (*self.planned, EVERY_VENDOR) and not each.cause]
        fatal = [each for each in self.seen if each.severity == ERROR and each.code in ("sandboxed", "no_gpu_device")]
        causes = [each for each in blocking if each.severity == ERROR or each.code == "environment_override"]
        return next(iter([*causes, *(each for each in fatal if not each.cause), *(self.lacks or ())]), None)

    def restart(self, message: str, advice: str = "", severity: str = "") -> Finding:
        """A finding that a restart cures. Provision restarts only units and containers, and only when asked."""
        workload = self.workload
        command = sandboxes.restart(workload.owner) or f"Restart {workload.label}."
        remark = f"  # {advice}" if fixes.is_command(command) else f" {advice[:1].upper()}{advice[1:]}."
        finding = self.finding(message, command + (remark if advice else ""), severity)
        return replace(finding, provision={"opencl_restart": workload.restart_name} if workload.restart_name else None)

    def after(self, cause: Finding, finding: Finding) -> Finding:
        """It needs the fix of its cause, and then a restart. A container may need more."""
        service, given = self.workload.restart_name, cause.provision
        anew = (
            self.workload.owner.kind in (CONTAINER, POD)
            and given is None
            and not sandboxes.is_whole_system(self.workload.owner)
        )
        step = sandboxes.CREATE_AGAIN if anew else "Restart it"
        return replace(
            following(cause, finding),
            message=f"{finding.message} {step} once the cause, {cause.code}, is put right.",
            provision={**given, "opencl_restart": service} if service and given is not None else None,
        )

    def explained(self, finding: Finding) -> Finding:
        obstacle = self.obstacle()
        stale = next((each for each in self.earlier if each.code == "workload_stale"), None)
        return self.after(obstacle, finding) if obstacle else following(stale, finding) if stale else finding


def _waits_for_job(case: Running) -> bool:
    return case.workload.at_rest and case.audited and not case.obstacle()


def _has_gpu_runtime(workload: Workload) -> bool:
    return any(library.role == "gpu" for library in workload.libraries)


@rule(ERROR)
def workload_stale(case: Running) -> Iterator[Finding]:
    """A running workload still maps an OpenCL runtime that was since removed or replaced.

    It does not get what was installed, and its next kernel build may fail. It is a warning if the workload only listed
    that runtime's devices. For a declared workload, a video driver counts too.

    Seen as: A repaired host whose services are as slow as before; `CL_BUILD_PROGRAM_FAILURE` after an upgrade.
    Evidence: The libraries that `/proc/PID/maps` marks as deleted.
    Fix: Restart it. `provision` does so for the units in `opencl_restart`.
    """
    workload = case.workload
    if not workload.stale:
        return
    stale = [each for each in workload.libraries if each.stale and (workload.declared or each.role in ("gpu", "cpu"))]
    used = any(
        workload.is_on_cpu_runtime if each.role == "cpu" else workload.state not in (NO_GPU, ON_CPU) for each in stale
    )
    names = " and ".join(dict.fromkeys(os.path.basename(each.path) for each in stale))
    message = f"The running {workload.label} still has {names}, which was since removed or replaced."
    finding, obstacle = case.restart(message, severity=ERROR if used else WARNING), case.obstacle()
    yield case.after(obstacle, finding) if obstacle else finding


@rule(ERROR)
def workload_on_cpu(case: Running) -> Iterator[Finding]:
    """A running workload computes on the CPU: on a CPU runtime, or in its own code while it holds a GPU.

    One that was not declared is reported only for a CPU runtime that the plan does not name, and is only a warning
    where nothing is planned or fitted. Listing a runtime's devices does not count, nor does a self-test beside a GPU.

    Seen as: The service works, slowly, with busy cores and an idle GPU, or is missing from `nvidia-smi` or `nvtop`.
    Evidence: The CPU's samples by library, and the kernels that PoCL has built for a launch.
    Fix: That of its cause, and then a restart; or make the program use its GPU; or accept it with `max_cpu_cores`.
    """
    workload = case.workload
    must = workload.declared and COMPUTE in workload.required
    if workload.own_cpu_code and workload.stages.get(COMPUTE) == ON_CPU:
        beside = "beside its GPU" if workload.state == MIXED else "and its GPU is idle"
        fix = case.advised(_MOVE_IT, programs.move, COMPUTE)
        yield case.explained(case.finding(f"The running {workload.label} computes on the CPU, {beside}.", fix))
    if not workload.is_on_cpu_runtime or (not must and "pocl" in case.planned):
        return
    message = f"The running {workload.label} computes on the CPU" + (
        ", beside its GPU." if workload.state == MIXED else "."
    )
    severity = ERROR if must or case.planned or case.host_has_gpu else WARNING
    if _has_gpu_runtime(workload) and not workload.stale:
        fix = case.advised(_STRICT, programs.be_strict, COMPUTE)
        finding = case.finding(f"{message} It has also loaded a runtime for a GPU.", fix, severity)
    else:
        advice = "" if case.audited else "if it stays on the CPU, name it in opencl_workloads to learn why"
        finding = case.restart(message, advice, severity)
    unplanned = [each for each in case.seen if (each.code, each.subject) == ("unplanned_runtime", "pocl")]
    finding = case.explained(finding)
    yield case.after(unplanned[0], finding) if unplanned and not finding.cause else finding


@rule(ERROR)
def workload_without_gpu(case: Running) -> Iterator[Finding]:
    """A declared workload runs and holds no GPU, or some of its busy workers hold none.

    The subject of `unit`, `container` or `pid` is reported if it has loaded OpenCL. A guarded unit that has not loaded
    it, or that is at rest and is offered a GPU, gets an info, since it may take one for each job. One that is declared
    `on_demand` and is at rest is reported only if it would not be offered what its stages need.

    Seen as: A service that started before the driver was up, found no device, and carried on without one.
    Evidence: What it has loaded, and what the driver says of it.
    Fix: That of its cause; or restart it, and order it after the driver.
    """
    workload = case.workload
    if not workload.declared_by or (workload.declared_by == BY_OBSERVER and set(case.planned) <= {"pocl"}):
        return
    after = "After=nvidia-persistenced.service, or " if "nvidia" in case.planned else ""
    advice = f"and order it after the driver, with {after}the role opencl_guard and Restart=on-failure"
    advice = advice if workload.service else "start it only once the driver is up"
    if workload.pids_without_gpu:
        pids = ", ".join(map(str, workload.pids_without_gpu))
        yield case.explained(case.restart(f"The running {workload.label} has workers without a GPU: {pids}.", advice))
    elif workload.waits_for_job:
        obstacle = case.obstacle()
        if obstacle:
            message = f"The running {workload.label} is at rest, and its next job would get no GPU."
            yield following(obstacle, case.finding(f"{message} Cause: {obstacle.code}.", ""))
    elif workload.state == NO_GPU and workload.declared_by == BY_GUARD and _waits_for_job(case):
        yield case.finding(f"The running {workload.label} is at rest, and holds no GPU.", _DECLARE, INFO)
    elif workload.state == NO_GPU and (workload.has_loader or workload.libraries):
        yield case.explained(case.restart(f"The running {workload.label} holds no GPU.", advice))
    elif workload.state == NO_GPU:
        finding = case.finding(
            f"The running {workload.label} holds no GPU, and has not loaded OpenCL or a video driver.",
            case.advised("Turn on its use of the GPU.", programs.turn_on, *workload.required)
            + " If it takes a GPU only for each job, declare it with on_demand: true.",
        )
        if workload.declared_by == BY_NAME:
            yield case.explained(finding)
        else:
            yield replace(finding, severity=INFO, fix=_DECLARE)


@rule(ERROR)
def workload_stage_on_cpu(case: Running) -> Iterator[Finding]:
    """A declared workload holds a GPU and is at work, and one of its stages is not on that GPU.

    A stage of which the driver does not tell is listed as unchecked. A workload at rest is not judged.

    Seen as: FFmpeg with `-hwaccel` exits 0 at several times the CPU time, on a 10-bit or 4:4:4 stream.
    Evidence: The load of each engine, the CPU's samples, and the drivers that it has loaded.
    Fix: That of its cause; or give it streams that the GPU supports, and make it strict.
    """
    workload = case.workload
    for stage in (stage for stage, state in workload.stages.items() if state == ON_CPU):
        message = f"The running {workload.label} holds a GPU, and does not {stage} on it."
        if stage != COMPUTE:
            fix = f"Check that the GPU can {stage} its streams (`video` in the facts)."
            fix = case.advised(f"{fix} Make it strict: docs/how-to/strict.md.", programs.be_strict, stage)
            causes = [each for each in case.seen if each.code.startswith("video_") and each.severity == ERROR]
            yield case.after(causes[0], case.finding(message, fix)) if causes else case.finding(message, fix)
        elif workload.state in (ON_CPU, MIXED):
            continue  # workload_on_cpu says it.
        elif workload.declared_by == BY_NAME or any(library.role == "cpu" for library in workload.libraries):
            yield case.explained(case.restart(message, "if it only decodes or encodes, declare just those stages"))


@rule(ERROR)
def workload_not_running(case: Running) -> Iterator[Finding]:
    """A declared workload is not running, or does not exist.

    A guarded unit counts as declared. If it was merely stopped, and nothing would keep it from the GPU, it is an info.

    Evidence: What systemd says of a unit, or the nearest name.
    Fix: That of its cause; or start it, or correct the name.
    """
    workload, obstacle = case.workload, case.obstacle()
    if workload.state != NOT_RUNNING or not workload.declared or (workload.unstable and not obstacle):
        return
    message = f"The {'guarded' if workload.declared_by == BY_GUARD else 'declared'} {workload.label} is not running."
    if not case.audited:
        message = f"{message} {' '.join(workload.evidence)}".strip()
        severity = ERROR if workload.declared_by == BY_NAME or workload.unit_state == "failed" else INFO
        yield case.finding(message, "Start it, or correct its name in opencl_workloads.", severity)
    elif obstacle:
        yield replace(following(obstacle, case.finding(message, "")), provision=None)
    else:
        stopped = workload.declared_by == BY_GUARD and workload.unit_state != "failed"
        fix = f"{fixes.sudo('systemctl', 'start', workload.name)}  # `journalctl -u` says why it ended"
        yield case.finding(message, fix, INFO if stopped else ERROR)
