"""What opencl_verify_result keeps of a host for the report and the terminal, and whether that still holds."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any, Mapping, Sequence

from ...module_utils.model import codec
from .host import HostOutcome

CHANGING_ROLES = ("loader", "runtime", "purge", "restart")


def role_results(variables: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    found = {role: variables.get(f"opencl_{role}_result") for role in (*CHANGING_ROLES, "guard", "benchmark")}
    return {role: result for role, result in found.items() if isinstance(result, Mapping)}


def events(variables: Mapping[str, Any]) -> dict[str, str]:
    """For each role that has changed, failed or measured something, a text that tells that run from another."""
    return {
        role: json.dumps([result.get(key) for key in ("steps", "restarted", "msg", "seconds")], default=str)
        for role, result in role_results(variables).items()
        if any(result.get(key) for key in ("changed", "failed", "unreachable", "devices"))
    }


@dataclass(frozen=True)
class Record:
    play: str
    outcome: HostOutcome
    last_lines: Sequence[Sequence[str]]
    """Of each proof's command, for the terminal. They are beside the outcome, so that no report can reach them."""
    events: Mapping[str, str]

    @classmethod
    def of(cls, result: object) -> Record | None:
        """From a result of opencl_outcome."""
        text = result.get("record") if isinstance(result, Mapping) else None
        return codec.load(cls, json.loads(text)) if text else None

    def text(self) -> str:
        """Ansible would walk through a mapping each time that a task names it."""
        return json.dumps(codec.dump(self))

    def roles_since(self, variables: Mapping[str, Any]) -> set[str]:
        return {role for role, event in events(variables).items() if self.events.get(role) != event}


def current(variables: Mapping[str, Any]) -> Record | None:
    """The host's last one, unless a role has done something since."""
    found = Record.of(variables.get("opencl_verify_result"))
    return found if found and not found.roles_since(variables) else None
