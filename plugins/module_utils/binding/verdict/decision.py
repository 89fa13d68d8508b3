"""From the runs to the verdict. Nothing in this package touches the host."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterator, Mapping

from ...model.proof import (
    BOUND,
    BROKEN,
    COMPUTE,
    FALLS_BACK,
    INCONCLUSIVE,
    MIXED,
    NOT_ON_GPU,
    STAGES,
    Proof,
    Remark,
    Stage,
)
from ..runs import Run
from . import compute, on_cpu, stages, video
from .evidence import (
    CONTROL,
    LOOSE,
    STRICT,
    UNKNOWN,
    UNTRACED,
    Answer,
    Demands,
    Evidence,
    Wanted,
    unfinished,
)

NO_ROOM_FOR_TRACER = "cannot allocate memory in static TLS block"
_WORST_FIRST = (NOT_ON_GPU, MIXED, FALLS_BACK, INCONCLUSIVE, BOUND)
_REPEATABLE = "Make the command repeatable: what one run takes or leaves outside its rehearsal must not stop the next."
_BY_HAND = "Run the command by hand, with the same account, folder and variables, and mend what it reports."
_TEST_INPUT = "Give it test input with env or cmd, or loosen `isolate` if it may really use that."
_LET_IT_SEE = "Remove that cause. To go by exit codes alone, set trace to false."
_AUDIT_FIRST = "Audit the host, mend what that finds, and prove the command again."


def decide(evidence: Evidence, demands: Demands) -> Proof | str:
    """The proof, or else the name of what it needs next."""
    try:
        return _proof(evidence, demands)
    except Wanted as wanted:
        return wanted.name


def _proof(evidence: Evidence, demands: Demands) -> Proof:
    until_found = replace(demands, stages=demands.stages or [COMPUTE])
    unseen_host = Answer(INCONCLUSIVE, evidence.view.problem or "", _AUDIT_FIRST)
    if evidence.view.problem and (COMPUTE in demands.stages or not evidence.view.can_hide):
        return _described(unseen_host, None, {}, until_found)
    control, obstacle = _control(evidence, demands)
    if obstacle:
        return _described(obstacle, control, {}, until_found)
    demands = replace(demands, stages=demands.stages or stages.found(control, demands))
    if evidence.view.problem and COMPUTE in demands.stages:
        return _described(unseen_host, control, {}, demands)
    judged = [stage for stage in STAGES if stage in demands.stages or stages.attempted(control, stage)]
    answers = {stage: _stage(evidence, control, stage, demands) for stage in judged}
    if any(answer.verdict == BOUND for answer in answers.values()):
        again = evidence.repeated(control)
        answers = {stage: _confirmed(evidence, control, again, stage, answers[stage], demands) for stage in judged}
        answers = {stage: _seen(control, stage, answers[stage], demands) for stage in judged}
    proof = _described(_overall(control, answers, demands), control, answers, demands)
    proof = replace(proof, remarks=list(_remarks(answers, demands)), cpu=on_cpu.weigh(control, demands).cpu)
    if not control.blind or proof.evidence == "trace" or control.blind.reason in proof.reason:
        return proof
    return replace(proof, reason=f"{proof.reason} This rests on exit codes alone, because {control.blind.reason}.")


def _seen(control: Run, stage: str, answer: Answer, demands: Demands) -> Answer:
    """A program may need its GPU for one kernel, and do all else on the CPU. The built-in one says where it worked."""
    if answer.verdict != BOUND or not control.blind or stages.on_gpu(control, stage):
        return answer
    if demands.exit_codes_suffice or control.used:
        return answer
    reason = f"{answer.reason} How much of its work was on the GPU is not known, because {control.blind.reason}."
    return Answer(INCONCLUSIVE, reason, _LET_IT_SEE)


def _remarks(answers: Mapping[str, Answer], demands: Demands) -> Iterator[Remark]:
    """About the stages that a list of them has left out."""
    for stage, answer in answers.items():
        if stage not in demands.stages and answer.verdict in (NOT_ON_GPU, MIXED):
            yield Remark(
                f"{stage}_on_cpu", answer.reason, f"{answer.fix} To make this a failure, add {stage} to stages."
            )


def _control(evidence: Evidence, demands: Demands) -> tuple[Run, Answer | None]:
    """The run with nothing hidden, and why nothing can be built on it."""
    control = evidence.run(CONTROL)
    if control.failed and control.trace.processes:
        # The command is not to be blamed for what the tracer may have done.
        untraced = evidence.run(UNTRACED)
        if untraced.succeeded and NO_ROOM_FOR_TRACER not in control.output:
            reason = f"The command {control.ending} with the tracer, and then succeeded without it."
            fix = "If it does so every time, set trace to false."
            return control, Answer(INCONCLUSIVE, reason, fix, telling=control)
        control = untraced if untraced.succeeded else control
    if control.failed:
        return control, compute.only_software(evidence, control) or _broken(control, control.ending, _BY_HAND)
    if not control.succeeded:
        return control, unfinished(control, "With nothing hidden")
    if demands.duration and not control.stopped:
        fix = "Keep the service in the foreground, with input that lasts. If it is meant to end, leave out duration."
        return control, _broken(control, short_lived(control, demands.duration), fix)
    if control.only_a_client:
        reason = f"The command used no GPU, and mostly waited for {control.reached[0]}, which may have done its work."
        return control, Answer(INCONCLUSIVE, reason, "Prove the program that does the work, or its unit.")
    return control, None


def _broken(control: Run, ending: str, fix: str) -> Answer:
    reason = f"With nothing hidden, the command {ending}. {control.lack or ''}".strip()
    return Answer(BROKEN, reason, _TEST_INPUT if control.lack else fix, telling=control)


def short_lived(run: Run, duration: float) -> str:
    return f"{run.ending} after {run.seconds:.1f} s: it did not last its duration of {duration:g} s"


def _shortfall(evidence: Evidence, run: Run, stage: str, demands: Demands) -> Answer | None:
    counted = compute.shortfall(run, demands) if stage == COMPUTE else video.shortfall(evidence, run, stage, demands)
    return counted or on_cpu.shortfall(run, stage, demands)


def _stage(evidence: Evidence, control: Run, stage: str, demands: Demands) -> Answer:
    """How the command behaves without the GPU, outweighed by how little it did with it."""
    answer = compute.judge(evidence, control) if stage == COMPUTE else video.judge(evidence, control, stage)
    if not (stages.on_gpu(control, stage) or answer.verdict == BOUND):
        return on_cpu.explained(answer, control, stage, demands)
    short = _shortfall(evidence, control, stage, demands)
    if not short or (short.verdict == INCONCLUSIVE and answer.verdict != BOUND):
        return answer
    reason = f"{short.reason} {answer.reason}" if answer.verdict == FALLS_BACK else short.reason
    selection = answer.selection if short.selection == UNKNOWN else short.selection
    return replace(short, reason=reason, fallback=answer.fallback, selection=selection)


def _confirmed(evidence: Evidence, control: Run, again: Run, stage: str, answer: Answer, demands: Demands) -> Answer:
    if answer.verdict != BOUND:
        return answer
    if not again.succeeded:
        what = f"{again.ending}: it cannot be repeated"
    elif demands.duration and not again.stopped:
        what = short_lived(again, demands.duration)
    elif stages.on_gpu(control, stage) and not stages.on_gpu(again, stage):
        what = f"succeeded without a {'kernel' if stage == COMPUTE else 'frame'} on a GPU"
    else:
        short = _shortfall(evidence, again, stage, demands)
        return (
            replace(short, reason=f"The second run with nothing hidden differed. {short.reason}") if short else answer
        )
    return Answer(INCONCLUSIVE, f"Run again with nothing hidden, the command {what}.", _REPEATABLE, telling=again)


def _overall(control: Run, answers: Mapping[str, Answer], demands: Demands) -> Answer:
    required = sorted((answers[stage] for stage in demands.stages), key=lambda each: _WORST_FIRST.index(each.verdict))
    worst = required[0]
    some_on_gpu = any(stages.on_gpu(control, stage) for stage in demands.stages)
    selections = {each.selection for each in required}
    return replace(
        worst,
        verdict=MIXED if worst.verdict == NOT_ON_GPU and some_on_gpu else worst.verdict,
        reason=" ".join(dict.fromkeys(each.reason for each in required)),
        fix=" ".join(dict.fromkeys(each.fix for each in required if each.fix)),
        fallback=next((each.fallback for each in required if each.fallback), None),
        selection=LOOSE if LOOSE in selections else STRICT if selections == {STRICT} else UNKNOWN,
    )


def _described(overall: Answer, control: Run | None, answers: Mapping[str, Answer], demands: Demands) -> Proof:
    run = control or Run(CONTROL)
    answers = answers or dict.fromkeys(demands.stages, overall)
    busy = run.trace.computed_on(gpu=True) or run.trace.computed_on(gpu=False)
    return Proof(
        verdict=overall.verdict,
        reason=overall.reason,
        fix=overall.fix,
        last_lines=overall.telling.last_lines if overall.telling else (),
        fallback=overall.fallback,
        device=busy[0].identity if busy else next(iter(run.used), None),
        gpu_share=run.trace.gpu_share,
        stages={stage: _outline(run, stage, answer, demands) for stage, answer in answers.items()},
        evidence="trace"
        if control and (not control.blind or any(stages.on_gpu(run, each) for each in STAGES))
        else "exit_codes",
        selection=overall.selection,
        asked_for=run.trace.asked_for,
        programs=run.trace.programs,
    )


def _outline(control: Run, stage: str, answer: Answer, demands: Demands) -> Stage:
    if stage == COMPUTE:
        busy = control.trace.computed_on(gpu=True) or control.trace.computed_on(gpu=False)
        api, frames = busy[0].api if busy else "opencl" if answer.verdict == BOUND else None, None
    else:
        api = next((each.api for each in control.trace.engines_of(stage) if each.frames), None)
        frames = control.trace.frames(stage)
    return Stage(answer.verdict, api, answer.selection, frames, stage in demands.stages)
