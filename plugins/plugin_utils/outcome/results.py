"""What tasks have found and done on one host, before any policy is applied."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Mapping, Sequence

from ...module_utils.model import codec
from ...module_utils.model.affected import Affected
from ...module_utils.model.benchmark import Measured
from ...module_utils.model.facts import Facts
from ...module_utils.model.profile import Profile
from ...module_utils.model.proof import MIXED, Proof


@dataclass(frozen=True)
class Changes:
    """The result of a module that changes the host."""

    steps: Sequence[str] = ()
    repairs: Sequence[str] = ()
    notes: Sequence[str] = ()
    reboot: Sequence[str] = ()
    affected: Sequence[Affected] = ()
    restarted: Sequence[str] = ()


@dataclass(frozen=True)
class NamedProof:
    name: str
    proof: Proof

    @classmethod
    def of(cls, name: str, result: Mapping[str, Any]) -> NamedProof:
        """A module that died has only Ansible's message, and neither a verdict nor a pass."""
        return cls(name, codec.load(Proof, {**result, "reason": result.get("reason") or result.get("msg") or ""}))


@dataclass(frozen=True)
class NamedProfile:
    name: str
    profile: Profile
    has_budget: bool = False

    @classmethod
    def of(cls, name: str, result: Mapping[str, Any], has_budget: bool = False) -> NamedProfile:
        problem = result.get("problem") or result.get("msg") or None
        return cls(name, codec.load(Profile, {**result, "problem": problem, "run": None, "timeline": None}), has_budget)


@dataclass(frozen=True)
class Results:
    check_mode: bool = False
    dry_run: bool = False
    """The changes are only planned, so the findings that they would repair do not fail the host."""
    changes: Sequence[Changes] = ()
    facts: Facts | None = None
    proofs: Sequence[NamedProof] = ()
    profiles: Sequence[NamedProfile] = ()
    benchmark: Sequence[Measured] = ()
    stopped: str | None = None
    """Why a step could not do its work."""
    unreachable: bool = False

    @property
    def last_lines(self) -> list[Sequence[str]]:
        """Of each proof. The run behind `mixed` succeeded, and explains nothing."""
        return [() if each.proof.verdict == MIXED else each.proof.last_lines for each in self.proofs]
