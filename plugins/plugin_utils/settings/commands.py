"""The entries of opencl_commands. They may hold secrets, so they go from here to the modules and nowhere else."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Mapping

from ...module_utils.binding import options
from ...module_utils.errors import Refusal
from ...module_utils.parsers import kinds

_WORDINGS = {"bool": "true or false", "int": "a whole number", "float": "a number", "list": "a list", "str": "text"}


@dataclass(frozen=True)
class Command:
    name: str
    proof: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """The options of opencl_binding_test."""
    profile: Mapping[str, Any] | None = field(default=None, repr=False)
    """Those of opencl_profile, if a profile is asked for."""

    @property
    def has_budget(self) -> bool:
        return any(option in (self.profile or {}) for option in ("max_copies_per_frame", "max_round_trips"))


BUILT_IN = Command("the built-in workload")


def _command(where: str, entry: object) -> Command:
    given = {
        key: kinds.converted(f"{key} in {where}", value, _WORDINGS.get(spec["type"], "valid"), spec, secret=True)
        for key, value in kinds.mapping(where, entry, list(options.ENTRY_OPTIONS)).items()
        for spec in [options.ENTRY_OPTIONS[key]]
        if not kinds.is_empty(value)
    }
    if "name" not in given:
        raise Refusal(f"The {where} has missing required arguments: name.")
    try:
        options.check_entry(given)
    except Refusal as refusal:
        raise Refusal(f"In {where}, {given['name']}: {refusal}") from None
    proof, profile = (
        {key: value for key, value in given.items() if key in known}
        for known in (options.BINDING_OPTIONS, options.PROFILE_OPTIONS)
    )
    return Command(given["name"].strip(), proof, profile if given.get("profile") else None)


def read(name: str, value: object) -> list[Command]:
    return [_command(where, entry) for where, entry in kinds.entries(name, value)]
