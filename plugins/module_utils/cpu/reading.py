"""What was seen of some processes' CPU time, before anything is made of it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Collection, Mapping, NamedTuple, Sequence

KERNEL, GENERATED, UNSAMPLED = "kernel", "generated code", "unknown code"
"""In the place of a library's path."""
_MOST_ENTRIES = 2000


class Thread(NamedTuple):
    pid: int
    tid: int
    name: str


class Spent(NamedTuple):
    thread: Thread
    library: str
    seconds: float
    near_driver: bool = True
    """False for the stretches of a run in which the thread was never seen in a driver."""


@dataclass(frozen=True)
class Reading:
    seconds: float = 0.0
    """By the clock."""
    spent: Sequence[Spent] = ()
    arguments: Mapping[int, Sequence[str]] = field(default_factory=dict, repr=False)
    """Of each process. They may hold secrets, so they are only asked what the program was told to do."""
    held_back: Mapping[int, float] = field(default_factory=dict)
    """For each process with a thread that never slept: by what factor a crowded host slowed that down."""
    unsampled: str | None = None
    """Why only the threads' times are known."""
    gpu_rested: bool = False
    """Whether a traced command gave a GPU work only as it began."""
    runtimes: Collection[str] = ()
    """The libraries of no known name that turned out to be OpenCL runtimes."""

    def of(self, pids: Collection[int]) -> Reading:
        return replace(
            self,
            spent=[each for each in self.spent if each.thread.pid in pids],
            arguments={pid: words for pid, words in self.arguments.items() if pid in pids},
        )

    def packed(self) -> dict[str, Any]:
        """For JSON, with the busiest entries alone."""
        spent = sorted(self.spent, key=lambda each: -each.seconds)[:_MOST_ENTRIES]
        return vars(replace(self, spent=spent).of({each.thread.pid for each in spent}))

    @classmethod
    def unpacked(cls, data: Mapping[str, Any]) -> Reading:
        spent = [Spent(Thread(*thread), *rest) for thread, *rest in data["spent"]]
        by_pid = {key: {int(pid): value for pid, value in data[key].items()} for key in ("arguments", "held_back")}
        return cls(**{**data, **by_pid, "spent": spent})
