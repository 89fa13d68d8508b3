"""The options of the binding test and the profile, and what is refused before anything runs.

Nothing here touches the host, so the controller checks the entries of opencl_commands with it. No refusal quotes `cmd`,
`argv` or `env`. They are of the type raw because Ansible's validator quotes a value that it cannot convert.
"""

from __future__ import annotations

import math
import re
from typing import Any, Mapping, Sequence

from ansible.module_utils.common.validation import check_type_dict

from ..errors import Refusal
from ..model.proof import BOUND, COMPUTE, FILES, ISOLATIONS, STAGES, VERDICTS
from ..model.workload import CONTAINER
from ..parsers import workloads
from ..rehearsal import engines
from ..text import words
from . import shell_words

Options = Mapping[str, Any]
AUTO = "auto"

_COMMAND_OPTIONS: dict[str, dict[str, Any]] = {
    "cmd": {"type": "raw"},
    "argv": {"type": "raw"},
    "user": {"type": "str"},
    "env": {"type": "raw"},
    "chdir": {"type": "path"},
    "timeout": {"type": "float", "default": 120},
    "duration": {"type": "float"},
    "unit": {"type": "str"},
    "container": {"type": "str"},
    "isolate": {"type": "list", "elements": "str"},
    "max_written_mib": {"type": "int", "default": 2048},
    "frames": {"type": "int"},
}
BINDING_OPTIONS: dict[str, dict[str, Any]] = {
    **_COMMAND_OPTIONS,
    "expect": {"type": "list", "elements": "str", "default": [BOUND]},
    "trace": {"type": "bool", "default": True},
    "stages": {"type": "list", "elements": "str", "default": [AUTO]},
    "max_cpu_cores": {"type": "float"},
    "min_gpu_share": {"type": "float", "default": 0.95},
    "min_kernels": {"type": "int"},
    "kernels": {"type": "list", "elements": "str"},
}
PROFILE_OPTIONS: dict[str, dict[str, Any]] = {
    **_COMMAND_OPTIONS,
    "device_time": {"type": "bool", "default": False},
    "timeline": {"type": "bool", "default": False},
    "detail": {"type": "bool", "default": True},
    "max_copies_per_frame": {"type": "float"},
    "max_round_trips": {"type": "int"},
}
TRACER_OPTIONS: dict[str, dict[str, Any]] = {
    "tracer_library": {"type": "str", "no_log": True},
    "tracer_problem": {"type": "str"},
    "entry": {"type": "raw"},
}
"""Private: the action plugin sets the first two, and unpacks the last."""
RESULT_OPTIONS: dict[str, dict[str, Any]] = {"keep_output": {"type": "bool", "default": True}}
ENTRY_OPTIONS: dict[str, dict[str, Any]] = {
    "name": {"type": "str", "required": True},
    "profile": {"type": "bool", "default": False},
    **BINDING_OPTIONS,
    **PROFILE_OPTIONS,
    "chdir": {"type": "str"},  # As a path, its ~ would be expanded on the controller.
}
"""The keys of an entry of opencl_commands."""
_USUAL_MODES = (0o555, 0o644, 0o660, 0o664, 0o666, 0o750, 0o755, 0o770, 0o775, 0o777)
_LEAST = {
    "max_cpu_cores": 0,
    "frames": 1,
    "min_kernels": 1,
    "max_copies_per_frame": 0,
    "max_round_trips": 0,
    "max_written_mib": 16,
}


def check_entry(entry: Options) -> None:
    """Refuse a bad entry of opencl_commands, once Ansible's validator has converted it by ENTRY_OPTIONS."""
    if all(entry.get(name) is None for name in ("cmd", "argv", "unit", "container")):
        raise Refusal("It has no command. Give it a cmd, an argv, a unit or a container.")
    check(entry)
    for budget in ("max_copies_per_frame", "max_round_trips"):
        if entry.get(budget) is not None and not entry.get("profile"):
            raise Refusal(f"{budget} is checked by the profile. Add `profile: true`.")


def check(options: Options) -> None:
    """Refuse bad options of either module. Without a command, they are those of the built-in workload."""
    given = {name: value for name, value in options.items() if value is not None}
    argv, added = command_words(given), variables(given)
    _check_numbers(given)
    isolation(given)
    if argv:
        engines.check(argv)
    expected(given.get("expect", BOUND))
    stages = required_stages(given.get("stages", AUTO))
    video = set(stages) - {COMPUTE}
    counts_kernels = "min_kernels" in given or words(given.get("kernels"))
    if "container" in given:
        _check_container(given)
    elif "unit" in given:
        _check_unit(given, added)
    elif argv is None and "duration" in given:
        raise Refusal("duration is for a command that never ends, and the built-in workload does. Give a cmd.")
    elif argv is None and video:
        raise Refusal("The built-in workload neither decodes nor encodes. Give a cmd.")
    if counts_kernels and stages and COMPUTE not in stages:
        raise Refusal("min_kernels and kernels are about the stage compute. Add it to stages.")
    if not given.get("trace", True) and (video or counts_kernels):
        raise Refusal("Only the tracer can count kernels and frames. Leave out `trace: false`.")


def _check_numbers(given: Options) -> None:
    for name in ("timeout", "duration"):
        if not 0 < given.get(name, 1) < math.inf:
            raise Refusal(f"{name} must be more than 0 seconds, not {given[name]:g}.")
    for name, least in _LEAST.items():
        if not given.get(name, least) >= least:
            raise Refusal(f"{name} must be {least} or more, not {given[name]:g}.")
    if not 0 <= given.get("min_gpu_share", 1) <= 1:
        raise Refusal(f"min_gpu_share is a share from 0 to 1, such as 0.95, not {given['min_gpu_share']:g}.")


def container_name(options: Options) -> str:
    return workloads.name(CONTAINER, options["container"], "container")


def _check_container(given: Options) -> None:
    container_name(given)
    if "unit" in given:
        raise Refusal("unit and container are mutually exclusive. Give one of them.")
    if given.get("user"):
        raise Refusal("A container is proved with its own account. Leave out user.")


def _check_unit(given: Options, added: Mapping[str, str]) -> None:
    """systemd would write a variable that it rejects into the journal."""
    if not given["unit"].strip():
        raise Refusal("unit is empty.")
    if given.get("user"):
        raise Refusal("A unit is proved with its own account. Leave out user.")
    if not all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) for name in added):
        raise Refusal("With unit, a name in env may hold only letters, digits and underscores.")
    if re.search(r"[\x00-\x08\x0b-\x1f\x7f]", "".join(added.values())):
        raise Refusal("With unit, env may hold no control character.")


def _chosen(option: str, value: object, valid: Sequence[str]) -> list[str]:
    names = [word.lower().replace("-", "_") for word in words(value)]
    if not names or set(names) - set(valid):
        raise Refusal(f"{option} is {', '.join(names) or 'empty'}; it takes any of {', '.join(valid)}.")
    return [name for name in valid if name in names]


def expected(value: object) -> list[str]:
    return _chosen("expect", value, VERDICTS)


def isolation(options: Options) -> list[str]:
    """A service is cut off from more than a command, which was written for the proof."""
    asked = options.get("isolate")
    if asked is None:
        return list(ISOLATIONS) if options.get("unit") or options.get("container") else [FILES]
    nothing = [word.lower() for word in words(asked)] in ([], ["none"], ["false"], ["no"], ["off"])
    return [] if nothing else _chosen("isolate", asked, ISOLATIONS)


def required_stages(value: object) -> list[str]:
    """Empty for auto."""
    chosen = _chosen("stages", value, (AUTO, *STAGES))
    if AUTO in chosen and len(chosen) > 1:
        raise Refusal("stages has both auto and a stage. Leave it out to have them found, or list them all.")
    return [] if AUTO in chosen else chosen


def command_words(options: Options) -> list[str] | None:
    """None if neither cmd nor argv is given."""
    cmd, argv = options.get("cmd"), options.get("argv")
    if cmd is None and argv is None:
        return None
    if cmd is not None and argv is not None:
        raise Refusal("cmd and argv are mutually exclusive. Give one of them.")
    if isinstance(cmd, (list, tuple)):
        raise Refusal("cmd is a list. Write it as one string, or call it argv.")
    found = _argv(argv) if cmd is None else shell_words.split(_scalar("cmd", cmd))
    if not (found and found[0].strip()):
        raise Refusal("The command is empty.")
    return found


def _argv(argv: object) -> list[str]:
    if isinstance(argv, (list, tuple)):
        return [_scalar(f"Word {number} of argv", word) for number, word in enumerate(argv, start=1)]
    found = _scalar("argv", argv).split(",")  # As Ansible makes a list of a string.
    if len(found[0].split()) > 1:
        raise Refusal("argv is one string. Write it as a list of words, or call it cmd.")
    return found


def variables(options: Options) -> dict[str, str]:
    """What `env` adds to the command's environment."""
    try:
        given = check_type_dict(options.get("env") or {})
    except (TypeError, ValueError):
        raise Refusal("env must be a mapping from names to values.") from None
    if not all(_is_as_written(str(name), value) for name, value in given.items()):
        raise Refusal("A value in env is not text, and YAML reads 0755 as 493, off as False and 1.10 as 1.1: quote it.")
    found = {_scalar("A name in env", name): "" if value is None else str(value) for name, value in given.items()}
    if any(not name or "=" in name or "\0" in value for name, value in found.items()):
        raise Refusal("A name in env is empty or holds '=', or a value holds a null character.")
    return found


def _is_as_written(name: str, value: object) -> bool:
    """Ansible does not keep a number's spelling. Modes and masks are what people write in octal or hexadecimal."""
    if isinstance(value, int) and not isinstance(value, bool):
        return value < 8 or not (value in _USUAL_MODES or re.search("MODE|MASK|PERM", name.upper()))
    return value is None or isinstance(value, str)


def _scalar(what: str, value: object) -> str:
    if isinstance(value, bool):
        raise Refusal(f"{what} was read as true or false, as YAML reads yes and off: quote it.")
    if not isinstance(value, (str, int, float)):
        raise Refusal(f"{what} is not text. In YAML, quote what holds ': ' or starts with a bracket.")
    if "\0" in str(value):
        raise Refusal(f"{what} holds a null character.")
    return str(value)
