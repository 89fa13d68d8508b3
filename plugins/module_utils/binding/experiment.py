"""The experiment: make each run that the verdict asks for."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Any, Mapping, Sequence

from ..apis.base import Api
from ..apis.cuda import CUDA
from ..apis.opencl import OPENCL
from ..apis.registry import APIS
from ..model.proof import BROKEN, COMPUTE, DECODE, ENCODE, NOT_PROVABLE, Proof
from ..text import words
from ..trace.layout import Option
from ..trace.tracer import Tracer
from . import refusals, runs
from .command import Command, prepared
from .mentions import Mentions
from .options import check, expected, required_stages
from .runs import Run
from .supervisor import Conditions
from .verdict import cuda, on_cpu, video
from .verdict.decision import decide
from .verdict.evidence import ABILITIES, ALL_HIDDEN, BOTH_HIDDEN, CONTROL, DECOY, HIDDEN, UNTRACED, Demands, Evidence
from .view import abilities, drivers, facts, look

_DECOYS = {
    DECOY: Option.DECOY,
    cuda.DECOY: Option.CUDA_DECOY,
    cuda.RUNTIME_DECOY: Option.CUDA_RUNTIME_DECOY,
    cuda.KERNEL_DECOY: Option.CUDA_KERNEL_DECOY,
    BOTH_HIDDEN: Option.CUDA_DECOY,
    video.decoy_run(DECODE): Option.DECODE_DECOY,
    video.decoy_run(ENCODE): Option.ENCODE_DECOY,
}
_HEARD = 1 << 15
_VIDEO_HIDDEN = {video.hidden_run(stage): stage for stage in (DECODE, ENCODE)}


def prove(options: Mapping[str, Any]) -> Proof:
    """What opencl_binding_test returns for its options."""
    check(options)
    demands = Demands(
        stages=required_stages(options["stages"]),
        min_gpu_share=options["min_gpu_share"],
        min_kernels=options["min_kernels"],
        kernels=words(options["kernels"]),
        frames=options["frames"],
        duration=options["duration"],
        max_cpu_cores=options["max_cpu_cores"] or 0,
        exit_codes_suffice=not options["trace"],
    )
    tracer = Tracer.received(options) if options["trace"] else Tracer(problem="trace is false")
    with prepared(options) as command:
        proof = _Experiment(command, tracer).conclude(demands)
    return replace(proof, passed=proof.verdict in expected(options["expect"]))


class _Experiment:
    def __init__(self, command: Command, tracer: Tracer) -> None:
        self._command, self._tracer = command, tracer
        self._view = look(command, ())
        self._mentions = Mentions(self._view.device_names)
        self._runs: dict[str, Run] = {}
        self._unmasked = b""
        """The end of what it printed with nothing hidden. It is only searched for known words, and never shown."""

    def conclude(self, demands: Demands) -> Proof:
        evidence = Evidence(self._view, self._runs)
        while isinstance(step := decide(evidence, demands), str):
            if step == ABILITIES:
                evidence = replace(evidence, abilities=abilities(self._command))
            else:
                self._runs[step] = self._run(step)
        step = self._with_cause(step) if step.verdict == BROKEN and not self._runs[CONTROL].lack else step
        found = replace(demands, stages=[name for name, stage in step.stages.items() if stage.required])
        return replace(
            step,
            logs_device=self._mentions.of(step.device.name) if step.device else None,
            remarks=[
                *step.remarks,
                *(each for each in runs.exposure(self._command) if self._runs or each.code == NOT_PROVABLE),
            ],
            isolated=self._command.isolated,
            scope=runs.scope(self._command),
            runs=[replace(each.outline(), cpu=on_cpu.weigh(each, found).cpu) for each in self._runs.values()],
        )

    def _hear(self, data: bytes) -> None:
        self._mentions.feed(data)
        self._unmasked = (self._unmasked + data)[-_HEARD:]

    def _with_cause(self, proof: Proof) -> Proof:
        """Only a command that a GPU's API has refused something is held against the host."""
        output = self._unmasked.decode(errors="replace")
        argv = [word for each in self._command.steps for word in each.argv]
        refused = refusals.stages(output, argv)
        seen = facts(self._command, [stage for stage in refused if stage != COMPUTE]) if refused else None
        cause = refusals.explain(output, argv, seen) if seen else refusals.of_the_build(output)
        return replace(proof, reason=f"{proof.reason} {cause.reason}", fix=cause.fix) if cause else proof

    def _run(self, name: str) -> Run:
        hidden = self._hidden_in(name)
        if name == HIDDEN:
            inside = look(self._command, hidden)
            if inside.problem or inside.gpu_names:
                return Run(name, rc=None, problem=inside.problem or f"{inside.gpu_names[0]} could not be hidden.")
        if name == UNTRACED:  # Further runs follow it only where this was why the control failed.
            self._tracer = Tracer(problem="the program's libraries leave it no room in thread-local storage")
        runtimes = [*self._gpu_libraries(), *self._view.cpu_libraries]
        takes_away = bool(hidden) or name in _DECOYS
        conditions = Conditions(self._tracer, _DECOYS.get(name, Option.NONE), hidden, runtimes, takes_away)
        run = runs.run(name, self._command, conditions, self._hear if name in (CONTROL, UNTRACED) else None)
        if takes_away and run.failed and run.lack and not self._runs[CONTROL].lack:
            return replace(
                run, rc=None, problem=f"Without its GPU, the command may have failed for another reason. {run.lack}"
            )
        return run

    def _hidden_in(self, name: str) -> Sequence[str]:
        if name in _VIDEO_HIDDEN:
            engines = self._runs[CONTROL].trace.engines_of(_VIDEO_HIDDEN[name])
            used = (
                drivers(self._command, APIS[each.api], [self._path(each.library)]) for each in engines if each.frames
            )
            return [library for libraries in used for library in libraries]
        if name == cuda.HIDDEN:
            return sorted({*self._view.cuda_libraries, *self._drivers_used(CUDA)})
        if name == ALL_HIDDEN:
            return [*self._gpu_libraries(), *self._view.cpu_libraries]
        return self._gpu_libraries() if name in (HIDDEN, BOTH_HIDDEN) else ()

    def _path(self, library: str) -> str:
        return os.path.abspath(os.path.join(self._command.chdir or "", library))

    def _gpu_libraries(self) -> list[str]:
        """With those that only the command could find, such as a runtime in its own environment."""
        return sorted({*self._view.gpu_libraries, *self._drivers_used(OPENCL)})

    def _drivers_used(self, api: Api) -> list[str]:
        offered = self._runs[CONTROL].trace.devices if self._runs else ()
        gpus = (each for each in offered if each.type == "gpu" and each.api == api.name)
        return drivers(self._command, api, [self._path(each.library) for each in gpus])
