"""What planners ask of a package manager, and what it answers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Collection, Mapping, Protocol, Sequence

from ..errors import Refusal
from ..model.config_file import ConfigFile
from .credentials import Login


@dataclass(frozen=True)
class StandIn:
    """An empty package that stands for a runtime that the package manager cannot see."""

    name: str
    description: str


@dataclass(frozen=True)
class Request:
    install: Sequence[str] = ()
    purge: Sequence[str] = ()
    stand_in: StandIn | None = None
    reinstall: bool = False
    forced: bool = False
    """It may downgrade packages, and change those that are held."""
    version: str = ""
    """Where several versions of a package are on offer, this one is taken, or the newest of this branch."""

    def __add__(self, other: Request) -> Request:
        return Request(
            install=(*self.install, *other.install),
            purge=(*self.purge, *other.purge),
            stand_in=self.stand_in or other.stand_in,
            reinstall=self.reinstall or other.reinstall,
            forced=self.forced or other.forced,
            version=self.version or other.version,
        )

    def __str__(self) -> str:
        stand_in = [self.stand_in.description] if self.stand_in else []
        actions = {"reinstall" if self.reinstall else "install": [*self.install, *stand_in], "purge": self.purge}
        return "; ".join(f"{verb} {', '.join(names)}" for verb, names in actions.items() if names)


@dataclass(frozen=True)
class Effects:
    """All that a request would do."""

    installed: Mapping[str, str] = field(default_factory=dict)
    """Name to version, upgrades included."""
    removed: Sequence[str] = ()

    @property
    def names(self) -> list[str]:
        return [*self.installed, *self.removed]


class Unreachable(Refusal):
    """Something could not be fetched, so nothing is known about the request."""


class Simulator(ABC):
    """Answers questions, and changes nothing on the host."""

    def __init__(self) -> None:
        self._answers: dict[str, Effects] = {}
        """To be cleared when a staged file or new package lists outdate them."""

    def simulate(self, request: Request) -> Effects:
        """Raises Refusal if the request cannot be met."""
        if repr(request) not in self._answers:
            self._answers[repr(request)] = self._answer(request)
        return self._answers[repr(request)]

    @abstractmethod
    def _answer(self, request: Request) -> Effects: ...

    @abstractmethod
    def stage(self, file: ConfigFile) -> None:
        """From now on, answer as if this file had been written, or removed."""

    @abstractmethod
    def names_starting(self, prefix: str) -> Sequence[str] | None:
        """Of the packages on offer; None if the lists cannot be fetched."""

    @abstractmethod
    def fetch(self, url: str, login: Login | None) -> bytes: ...

    def brings_runtime(self, effects: Effects) -> bool:
        """Whether it installs a package that satisfies applications that ask for any OpenCL runtime."""
        return False

    def obstacle(self, own: Collection[str]) -> str | None:
        """Unfinished work on other packages than these, which any transaction would run, and how to settle it."""
        return None


class Installer(Protocol):
    """Each of these waits for the package manager's locks, as long as the settings allow."""

    def commit(self, request: Request, approved: Effects) -> None:
        """Raises Refusal rather than remove anything that was not approved."""

    def finish(self, own: Collection[str]) -> None:
        """Complete what an interrupted operation left half done of these packages, and of no others."""
