"""The collection's variables, from the one place in which each is declared: its role's defaults and argument spec."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator

from ansible.module_utils.common.yaml import yaml_load

from ...module_utils.facts import policy
from ...module_utils.model.settings import ChangeSettings
from ...module_utils.parsers import change, kinds, workloads
from . import commands

ROOT = Path(__file__).resolve().parents[3]
_FOLLOWS = re.compile(r"\{\{ (\w+) \| default\((.+?)(?:, true)?\) \}\}")
_BY_TYPE: dict[str, kinds.Reader] = {
    "bool": kinds.boolean,
    "str": kinds.text,
    "raw": kinds.text,
    "list": kinds.name_list,
    "float": kinds.seconds,
}


def _services(name: str, value: object) -> list[str]:
    """Units by their names, and containers as `container=NAME`."""
    if not re.search(r"container\W{0,2}[:=]", str(value), re.IGNORECASE):
        return kinds.name_list(name, value)
    return workloads.services(value, name)


_BY_NAME: dict[str, kinds.Reader] = {
    **dict.fromkeys(("programs", "sizes", "forget"), kinds.text_list),
    "vendors": kinds.vendors,
    "units": _services,
    "workloads": lambda name, value: [each.entry for each in workloads.parse(value, name)],
    "commands": commands.read,
    "expect": lambda name, value: policy.read_expectations(name, value).given,
    "waivers": policy.read_waivers,
    "require": kinds.choices("logs_device", "strict_selection"),
    "fail_on": kinds.choices("error", "warning", "drift"),
    "mode": kinds.choice("enforce", "warn"),
    "wait": lambda name, value: 0 if str(value).strip() in ("0", "0.0") else kinds.seconds(name, value),
    "state": kinds.choice("present", "absent"),
}
"""For the variables of which their type does not say enough, by their names without the role's."""


@dataclass(frozen=True)
class Variable:
    read: kinds.Reader
    default: Any
    follows: str | None = None
    """The shared variable that counts before the default."""
    written: Any = None
    """As it stands in the role's defaults."""


def _of_role(role: Path) -> Iterator[tuple[str, Variable]]:
    options = yaml_load((role / "meta/argument_specs.yml").read_bytes())["argument_specs"]["main"]["options"]
    for name, written in yaml_load((role / "defaults/main.yml").read_bytes()).items():
        read = change.READERS.get(name) or _BY_NAME.get(name[len(role.name) + 1 :]) or _BY_TYPE[options[name]["type"]]
        shared = _FOLLOWS.fullmatch(str(written))
        yield (
            name,
            Variable(read, yaml_load(shared[2]), shared[1], written)
            if shared
            else Variable(read, written, None, written),
        )


VARIABLES = {
    **{
        f"opencl_{name}": Variable(change.READERS[f"opencl_{name}"], value)
        for name, value in vars(ChangeSettings()).items()
    },
    **{name: each for role in sorted(ROOT.glob("roles/opencl_*")) for name, each in _of_role(role)},
}
SHARED = {"opencl_hosts", "opencl_serial", *(each.follows for each in VARIABLES.values() if each.follows)}
KNOWN = frozenset({*VARIABLES, *SHARED})
RESULTS = {
    "opencl",
    "opencl_memory",
    "opencl_verify_points",
    *(f"{role.name}_result" for role in ROOT.glob("roles/opencl_*")),
}
"""What the collection sets itself."""
