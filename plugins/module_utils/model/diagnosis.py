"""What was learnt about a runtime or a video driver that fails."""

from __future__ import annotations

from typing import Mapping, NamedTuple, Sequence


class Explanation(NamedTuple):
    """A difference with which it does work."""

    kind: str
    """folder, shadowed, cached, unlisted, variable, switch, workaround, enabled or named; or a compute mode."""
    subjects: Sequence[str]
    details: Sequence[str] = ()


class Refused(NamedTuple):
    """A system call that failed."""

    call: str
    path: str
    error: str
    """Such as EACCES."""
    closed: str = ""
    """The file, or the folder on the way to it, whose mode lets only its owner and its group read."""

    def __str__(self) -> str:
        return f"{self.call} {self.path}: {self.error}".replace(" :", ":")


class Upgrade(NamedTuple):
    """The last change of a package's version."""

    package: str
    day: str
    old: str
    new: str
    way_back: Sequence[str] = ()
    """What to name to the package manager in order to undo it; empty if the old version is not to be had."""
    cures: bool | None = None
    """Whether it works with the old version's libraries; None if they could not be tried."""

    def __str__(self) -> str:
        return f"{self.package} went from {self.old} to {self.new} on {self.day}"


class Diagnosis(NamedTuple):
    cures: Sequence[Explanation] = ()
    """The fewest differences with which it works. It needs all of them."""
    tried: Sequence[str] = ()
    """The kinds of difference that were tried."""
    missed: Sequence[str] = ()
    """The libraries that it looked for in vain."""
    hidden: Mapping[str, str] = {}
    """By each library that it loaded in the place of the system's, the system's."""
    refused: Sequence[Refused] = ()
    crashed_in: str | None = None
    """The innermost library on the stack, the C and C++ libraries aside."""
    owners: Mapping[str, str] = {}
    """The package of each file that it used, or wanted."""
    damaged: Sequence[str] = ()
    """Those of them that are not as their package left them."""
    upgrades: Sequence[Upgrade] = ()
    """Of those packages, the latest first."""
    said: str = ""
    """The end of what it printed."""

    def cure(self, kind: str) -> Explanation | None:
        return next((each for each in self.cures if each.kind == kind), None)
