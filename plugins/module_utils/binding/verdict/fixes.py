"""What to do about a stage, in the terms of the programs that a run has loaded."""

from __future__ import annotations

from ...apis import programs
from ...apis.cuda import CUDA
from ...apis.opencl import OPENCL
from ...model.proof import COMPUTE, DECODE, ENCODE
from ..runs import Run
from .evidence import MANUAL

_BE_STRICT = {
    OPENCL.name: "Make the program ask for a device of type GPU, and exit with an error if there is none.",
    CUDA.name: "Make the program exit with an error if CUDA has no device, or a kernel does not run.",
    DECODE: "Make the program fail on a stream that the GPU cannot decode.",
    ENCODE: "Make the program use a hardware encoder, and retry with no other.",
}
_TURN_ON = {
    COMPUTE: "Turn OpenCL or CUDA on in the program.",
    DECODE: "Turn hardware decoding on in the program.",
    ENCODE: "Turn hardware encoding on in the program.",
}


def _joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def _api(run: Run) -> str | None:
    """The one that it computed through, if any."""
    busy = {each.api for each in run.trace.devices if each.launches}
    return busy.pop() if len(busy) == 1 else None


def be_strict(run: Run, stage: str, api: str | None = None) -> str:
    api = api or _api(run)
    rule = _BE_STRICT[(api or OPENCL.name) if stage == COMPUTE else stage]
    return _joined(rule, programs.be_strict(stage, run.trace.programs, api), f"See {MANUAL}.")


def turn_on(run: Run, stage: str, otherwise: str = "", api: str | None = None) -> str:
    """`otherwise` is for a program that is not known."""
    own = programs.turn_on(stage, run.trace.programs, api)
    return f"{own} See {MANUAL}." if own else otherwise or _TURN_ON[stage]


def move(run: Run, stage: str, lead: str) -> str:
    return _joined(lead, programs.move(stage, run.trace.programs, _api(run)))


def audit(run: Run, to_see: str = "why it is offered no GPU", api: str | None = None) -> str:
    """For a program that carried on without a GPU."""
    strict = programs.be_strict(COMPUTE, run.trace.programs, api or _api(run))
    also = strict and f"Make it strict too. {strict}"
    return _joined(f"Audit the host as the command's account, to see {to_see}.", also)
