"""One run of the command, and what is known of it afterwards."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Callable, NamedTuple, Sequence

from ..child import jobs
from ..model import proof
from ..trace import record
from ..trace.layout import BlindSpot
from ..trace.record import Trace
from ..trace.tracer import unpack
from .command import Command
from .redaction import last_lines
from .supervisor import GRACE, Conditions, supervise

_SUPERVISOR_TIME = GRACE + 30
_SYSTEMD_CODES = range(200, 246)
"""Of a process that systemd could not set up, which says nothing about the command."""


class Blindness(NamedTuple):
    """Why the trace may lack work that was done."""

    reason: str
    at_work: bool = False
    """Whether what went unseen is known to have used a runtime or a video driver."""


@dataclass(frozen=True)
class Run:
    name: str
    rc: int | None = 0
    timed_out: bool = False
    stopped: bool = False
    """It lasted its whole duration."""
    seconds: float = 0.0
    cpu_seconds: float | None = None
    output: str = ""
    last_lines: Sequence[str] = ()
    ending: str = ""
    trace: Trace = field(default_factory=Trace)
    blind: Blindness | None = None
    used: Sequence[proof.Device] = ()
    """The devices that the built-in workload says it computed on."""
    problem: str | None = None
    """Why the command was not started."""

    @property
    def succeeded(self) -> bool:
        return self.stopped or (self.rc == 0 and not self.timed_out)

    @property
    def failed(self) -> bool:
        """It ended by itself, and badly. A run that timed out, or was lost, has neither failed nor succeeded."""
        return not (self.succeeded or self.timed_out or self.rc is None)

    def outline(self) -> proof.Run:
        busy = [
            proof.BusyDevice(**vars(each.identity), kernels=each.launches, work_items=each.work_items)
            for each in self.trace.devices
            if each.launches
        ]
        return proof.Run(
            self.name, self.rc, self.timed_out, self.stopped, self.seconds, self.cpu_seconds, self.output, busy
        )


def scope(command: Command) -> str:
    copy = f" It is of a copy of {command.service.name}, without its ExecStartPre." if command.service else ""
    return f"OpenCL, VA-API, NVDEC and NVENC are seen. CUDA's kernels, Vulkan and VDPAU are outside this result.{copy}"


def run(name: str, command: Command, conditions: Conditions, watch: Callable[[bytes], None] | None = None) -> Run:
    work = partial(supervise, command, conditions)
    outcome = jobs.run(jobs.Job(work, command.limit + _SUPERVISOR_TIME, GRACE, watch))
    outcome.raise_refusal()
    # The supervisor's own exit code says nothing about the command.
    outcome = replace(outcome, **(outcome.get("ended") or {"code": None}))
    stopped = command.endless and outcome.timed_out and outcome.get("ended") is not None
    trace = record.read(unpack(outcome.get("record"))) if outcome.get("record") else Trace()
    if command.service and outcome.code in _SYSTEMD_CODES and not (trace.processes or outcome.output):
        problem = f"systemd could not start the copy in the run {name}: code {outcome.code} in systemd.exec(5)."
        return Run(name, rc=None, output=problem, problem=problem)
    output = command.redactor.mask(outcome.output)
    return Run(
        name=name,
        rc=outcome.code,
        timed_out=outcome.timed_out and not stopped,
        stopped=stopped,
        seconds=outcome.seconds,
        cpu_seconds=None if outcome.get("cpu_seconds") is None else round(outcome.get("cpu_seconds"), 3),
        output=outcome.get("problem") or output,
        last_lines=last_lines(output),
        ending=f"was still running after {command.limit:g} s" if stopped else outcome.ending,
        trace=trace,
        blind=_blindness(command, conditions, outcome, trace),
        used=[
            proof.Device(device["name"], "gpu", platform["name"], device["pci_address"])
            for platform in outcome.all("used")
            for device in platform["devices"]
        ],
        problem=outcome.get("problem"),
    )


def _blindness(command: Command, conditions: Conditions, outcome: jobs.Outcome, trace: Trace) -> Blindness | None:
    absent = conditions.tracer.problem or outcome.get("not_installed")
    if absent:
        return Blindness(f"there is no tracer: {absent}")
    if not trace.processes:
        usual = "the program is not a 64-bit one for glibc, or the temporary folder is closed to it or noexec"
        return Blindness(f"the tracer did not load: {command.why_untraceable() or f'perhaps {usual}'}")
    found = []
    untraced, left = outcome.get("untraced"), outcome.get("left_running")
    if untraced:
        reason = f"{', '.join(sorted(untraced))} ran without the tracer, as happens behind sudo, env -i or setuid"
        found.append(Blindness(reason, any(untraced.values())))
    if left:
        reason = "the command left processes in the background, which were ended. Run it in the foreground"
        found.append(Blindness(reason, left["at_work"]))
    if trace.has(BlindSpot.RUNTIME_NOT_HOOKED | BlindSpot.DRIVER_NOT_HOOKED):
        found.append(Blindness("the tracer could not follow one of the runtimes or video drivers", True))
    # With queues on GPUs alone, such launches can only add to the GPUs' share.
    elsewhere = any(each.queues for each in trace.devices if each.type != "gpu")
    if trace.has(BlindSpot.COMMAND_BUFFERS) and (elsewhere or not trace.computed_on(gpu=True)):
        found.append(Blindness("the command may launch kernels through command buffers, which the tracer does not see"))
    return max(found, key=lambda each: each.at_work, default=None)
