"""A case of the panel, and whether it was judged right."""

from collections.abc import Callable
from dataclasses import dataclass

PACES = ("flat", "paced")


@dataclass(frozen=True)
class Case:
    program: str
    what: str
    healthy: bool
    command: Callable[[bool, str], list[str]]
    """From whether it is to run for ever, and the name that its process must have, to its words."""
    proved: bool = True
    live: bool = True
    good_states: tuple[str, ...] = ("on_gpu",)


@dataclass(frozen=True)
class Row:
    case: Case
    how: str
    answer: str
    right: bool
    result: dict

    def __str__(self):
        cpu = self.result.get("cpu") or {}
        cores = {stage: cores for stage, cores in cpu.get("stages", {}).items() if cores >= 0.005}
        figures = " ".join(f"{stage} {each:.2f}" for stage, each in cores.items())
        truth = "GPU" if self.case.healthy else "CPU"
        name = f"{self.case.program}, {self.case.what}"
        return f"{'right' if self.right else 'WRONG'}  {name:52} {truth} {self.how:6} {self.answer:12} {figures}"


def of_proof(case, result):
    right = result["verdict"] == "bound" if case.healthy else result["verdict"] in ("mixed", "not_on_gpu")
    return Row(case, "proved", result["verdict"], right, result)


def of_facts(case, name, facts):
    workload = next(each for each in facts["workloads"] if each["name"] == name)
    errors = [each for each in facts["findings"] if (each["subject"], each["severity"]) == (name, "error")]
    unknown = "unknown" in workload["stages"].values()
    good = workload["state"] in case.good_states and not (errors or unknown)
    right = good if case.healthy else bool(errors) and workload["state"] in ("on_cpu", "mixed")
    return Row(case, "live", workload["state"], right, workload)
