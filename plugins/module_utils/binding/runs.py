"""One run of the command, and what is known of it afterwards."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Callable, Iterator, NamedTuple, Sequence

from ..apis import registry
from ..child import jobs
from ..cpu.reading import Reading
from ..model import proof
from ..observe import distribution
from ..rehearsal import devices
from ..trace import record
from ..trace.layout import BlindSpot
from ..trace.record import Trace
from ..trace.tracer import unpack
from .command import Command
from .redaction import last_lines
from .supervisor import FULL, GRACE, Conditions, supervise

_SUPERVISOR_TIME = GRACE + 30
_NEARLY_FULL = 0.8
_NO_NETWORK = re.compile(r"Network is unreachable|name resolution|resolve host")
_WAITING = 0.25
"""The share of its time below which a command has waited more than it has worked."""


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
    """Why the command was not started, or was cut short."""
    reading: Reading = field(default_factory=Reading)
    reached: Sequence[str] = ()
    """The network addresses and the host's sockets that it connected to, or tried to."""
    lack: str | None = None
    """What it asked for, and its rehearsal withheld."""
    left_traces: bool = False
    """Whether it may have changed something that a later run meets."""

    @property
    def succeeded(self) -> bool:
        return self.stopped or (self.rc == 0 and not self.timed_out)

    @property
    def failed(self) -> bool:
        """It ended by itself, and badly. A run that timed out, or was lost, has neither failed nor succeeded."""
        return not (self.succeeded or self.timed_out or self.rc is None)

    @property
    def only_a_client(self) -> bool:
        """It asked for no GPU, and waited for another program on this host."""
        local = any(re.match(r"[/@]|127\.|\[::1\]", each) for each in self.reached[:1])
        asked = self.trace.devices or self.trace.runtimes or any(each.library for each in self.trace.engines)
        waited = (self.cpu_seconds or 0) < max(_WAITING * self.seconds, 1)
        return local and waited and not (asked or self.trace.asked_cuda or self.lack)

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
    service = command.subject.service
    copy = f" It is of a copy of {service.name}, without its ExecStartPre." if service else ""
    copy = f" It is of a copy of the container {command.container.name}." if command.container else copy
    return registry.scope() + copy


def exposure(command: Command) -> Iterator[proof.Remark]:
    if command.no_namespace and os.geteuid() == 0 and distribution.observe().container:
        yield proof.Remark(
            proof.NOT_PROVABLE,
            "Whether work here fails without its GPU could not be proved: in this container nothing can be hidden.",
            "Prove it from the container's host, with `container: NAME` in opencl_commands.",
        )
    if proof.FILES in command.plan.isolate and proof.FILES not in command.isolated:
        kept = "What" if command.no_namespace else "Outside its own folders and those that it names, what"
        fix = "Add --become." if os.geteuid() else "Run it on the host itself, or in a privileged container."
        yield proof.Remark("not_isolated", f"{kept} the command wrote was not thrown away.", fix)


def run(name: str, command: Command, conditions: Conditions, watch: Callable[[bytes], None] | None = None) -> Run:
    work = partial(supervise, command, conditions)
    outcome = jobs.run(
        jobs.Job(work, command.limit + _SUPERVISOR_TIME, GRACE, watch, scratch=bool(command.no_namespace))
    )
    outcome.raise_refusal()
    # The supervisor's own exit code says nothing about the command.
    outcome = replace(outcome, **(outcome.get("ended") or {"code": None}))
    stopped = command.endless and outcome.timed_out and outcome.get("ended") is not None
    trace = record.read(unpack(outcome.get("record"))) if outcome.get("record") else Trace()
    output = command.redactor.mask(outcome.output)
    reached, overflow = outcome.get("reached"), _overflow(name, command, outcome)
    return Run(
        name=name,
        rc=None if overflow else outcome.code,
        timed_out=outcome.timed_out and not stopped,
        stopped=stopped and not overflow,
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
        problem=outcome.get("problem") or overflow,
        reading=Reading.unpacked(outcome.get("reading")) if outcome.get("reading") else Reading(),
        reached=reached or (),
        lack=_lack(command, reached, outcome.output),
        left_traces=proof.FILES not in command.isolated or (proof.NETWORK not in command.isolated and reached != []),
    )


def _overflow(name: str, command: Command, outcome: jobs.Outcome) -> str | None:
    """A large file that cannot be copied takes up the room for a moment only."""
    ran_out = outcome.get("most_used") or 0
    failed_for_it = outcome.code != 0 and (ran_out > _NEARLY_FULL or "No space left on device" in outcome.output)
    if not (command.plan.isolate and (ran_out >= FULL or failed_for_it)):
        return None
    return (
        f"In the run {name}, the command wrote more than the {command.plan.room >> 20:,} MiB that a rehearsal keeps in "
        "memory. A file that it adds to counts whole. Give it less to write, or raise max_written_mib."
    )


def _lack(command: Command, reached: Sequence[str] | None, output: str) -> str | None:
    if proof.NETWORK in command.isolated and (reached or _NO_NETWORK.search(output)):
        asked = f"It tried to reach {reached[0]}" if reached else "It needed the network"
        return f"{asked}, and its rehearsal has no network and no socket of the host. `isolate: [files]` gives it both."
    if proof.FILES not in command.isolated:
        return None
    for path in re.findall(r"/dev/[\w/-]+", output):
        if os.path.exists(path) and not devices.is_given(path, network=proof.NETWORK in command.isolated):
            return f"A rehearsal has no {path}, since what is done to a device cannot be thrown away."
    return None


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
