"""What a verdict is made from, and what is found about each stage."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Mapping, Sequence

from ...apis.registry import APIS
from ...model.proof import INCONCLUSIVE
from ...model.video import Video
from ..runs import Run
from ..view import View

CONTROL, UNTRACED, CONTROL_AGAIN = "control", "untraced", "control_again"
HIDDEN, ALL_HIDDEN, BOTH_HIDDEN, DECOY = "hidden", "all_hidden", "both_hidden", "decoy"
ABILITIES = "abilities"
"""Not a run, but a question to the video drivers."""
STRICT, LOOSE, UNKNOWN = "strict", "loose", "unknown"
USUAL_SHARE = 0.95
MANUAL = "the collection's docs/how-to/strict.md"


@dataclass(frozen=True)
class Demands:
    stages: Sequence[str] = ()
    """Empty to have them found."""
    min_gpu_share: float = USUAL_SHARE
    min_kernels: int | None = None
    kernels: Sequence[str] = ()
    frames: int | None = None
    duration: float | None = None
    max_cpu_cores: float = 0
    exit_codes_suffice: bool = False


class Wanted(Exception):
    """The verdict depends on a run that has not been made, or on ABILITIES."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.name = name


@dataclass(frozen=True)
class Evidence:
    view: View
    runs: Mapping[str, Run] = field(default_factory=dict)
    abilities: Sequence[Video] | None = None

    def run(self, name: str) -> Run:
        if name not in self.runs:
            raise Wanted(name)
        return self.runs[name]

    def repeated(self, control: Run) -> Run:
        """The control, after the runs without the GPU. Only one that could change something need be run again."""
        return self.run(CONTROL_AGAIN) if control.left_traces else control


@dataclass(frozen=True)
class Answer:
    """The verdict on one stage, or on the whole command."""

    verdict: str
    reason: str
    fix: str = ""
    fallback: str | None = None
    selection: str = UNKNOWN
    telling: Run | None = None
    """The run whose output may say more."""


def unfinished(run: Run, when: str) -> Answer:
    """For a run that has neither failed nor succeeded."""
    if run.problem:
        return Answer(INCONCLUSIVE, run.problem, "Remove that obstacle, and prove the command again.")
    fix = "Give it shorter input or a longer timeout. For a command that never ends, set duration."
    return Answer(INCONCLUSIVE, f"{when}, the command {run.ending}.", fix, telling=run)


def unseen(reason: str, what: str) -> Answer:
    fix = "Prove the program that does the work by itself, in the foreground, or let LD_AUDIT reach it."
    return Answer(INCONCLUSIVE, f"{what}, because {reason}.", fix)


def untraced(run: Run, stage: str, nothing: str) -> Answer | None:
    """For a stage that was not seen on a GPU, in a run that may have done it through an API that is not traced."""
    titles = " and ".join(api.title for api in run.trace.untraced(stage))
    if not titles:
        return None
    reason = f"{nothing}. The command loaded a driver for {titles}, which the tracer does not follow."
    known = " or ".join(api.title for api in APIS.values() if api.traced and stage in api.stages)
    return Answer(INCONCLUSIVE, reason, f"Have it {stage} through {known}, or leave {stage} out of stages.")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
