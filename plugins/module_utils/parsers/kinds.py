"""The kinds of value that a variable can have. Ansible's validator converts each; this adds what people really type.

A reader takes a variable's name and its value, and returns the typed value or raises a Refusal that names the variable.
"""

from __future__ import annotations

import json
import math
import re
from contextlib import suppress
from typing import Any, Callable, Mapping, Sequence

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ..errors import Refusal
from ..text import words
from ..vendors import planning
from .spelling import suggestion

Reader = Callable[[str, Any], Any]


def is_empty(value: object) -> bool:
    """An empty variable is one that was not set."""
    return value is None or (isinstance(value, str) and not value.strip())


def converted(name: str, value: object, wording: str, specification: Mapping[str, Any], secret: bool = False) -> Any:
    """The validator's own message is not passed on, since it quotes the value whatever that holds."""
    result = ArgumentSpecValidator({"value": dict(specification)}).validate({"value": value})
    if result.error_messages:
        raise _mismatch(name, value, wording, secret)
    return result.validated_parameters["value"]


def _mismatch(name: str, value: object, wording: str, secret: bool = False) -> Refusal:
    shown = "" if secret or isinstance(value, (dict, list)) else f", not {value!r}"
    return Refusal(f"{name} must be {wording}{shown}.")


def boolean(name: str, value: object) -> bool:
    return bool(converted(name, value, "true or false", {"type": "bool"}))


def count(name: str, value: object) -> int:
    number = int(converted(name, value, "a whole number", {"type": "int"}))
    if number < 0 or isinstance(value, bool):
        raise _mismatch(name, value, "a whole number")
    return number


def seconds(name: str, value: object) -> float:
    number = float(converted(name, value, "a number of seconds", {"type": "float"}))
    if not 0 < number < math.inf or isinstance(value, bool):
        raise _mismatch(name, value, "more than 0 seconds")
    return number


def text(name: str, value: object) -> str:
    if isinstance(value, (dict, list)):
        raise _mismatch(name, value, "one piece of text")
    return str(value).strip()


def exact_text(name: str, value: object) -> str:
    """For text that YAML may have taken for a fraction, as it takes the PCI address 0000:41:00.0."""
    if isinstance(value, float):
        raise Refusal(f'{name} was read as the number {value}. Quote it, as in "...".')
    return text(name, value)


def word_list(name: str, value: object) -> list[str]:
    if any(isinstance(item, dict) for item in (value if isinstance(value, list) else [value])):
        raise _mismatch(name, value, "a list of names")
    return words(value)


def name_list(name: str, value: object) -> list[str]:
    """Of services or accounts. `false` means none, and `true` cannot say which."""
    found = word_list(name, value)
    spelt = " ".join(found).lower()
    if spelt in ("true", "yes", "on"):
        raise _mismatch(name, value, "a list of names")
    return [] if spelt in ("false", "no", "off", "none") else found


def text_list(name: str, value: object) -> list[str]:
    """For items that may hold spaces, such as paths. A string is split at its commas."""
    items = converted(name, _decoded(value), "a list", {"type": "list"})
    return [text(name, item) for item in items if not is_empty(item)]


def vendors(name: str, value: object) -> list[str]:
    found = word_list(name, value)
    try:
        return planning.parse(found) if found else []
    except Refusal as refusal:
        raise Refusal(f"In {name}: {refusal}") from None


def _either(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} or {names[-1]}"


def choice(*names: str) -> Reader:
    def read(name: str, value: object) -> Any:
        spelt = text(name, value).lower().replace("-", "_")
        return converted(name, spelt, _either(names), {"type": "str", "choices": list(names)})

    return read


def choices(*names: str) -> Reader:
    return lambda name, value: [choice(*names)(f"Each of {name}", word) for word in word_list(name, value)]


def matching(pattern: str, wording: str) -> Reader:
    def read(name: str, value: object) -> str:
        if not re.fullmatch(pattern, text(name, value), re.ASCII):
            raise _mismatch(name, value, wording)
        return text(name, value)

    return read


def highest_driver_minor(major: int) -> int:
    """NVIDIA's, whose branches have three digits, stay below 400. Intel's are the weeks of a year."""
    return 399 if major >= 100 else 53


def version(pattern: str, wording: str, highest_minor: Callable[[int], int]) -> Reader:
    """YAML reads 22.10 as the number 22.1. That is refused wherever a release could have the longer number."""

    def read(name: str, value: object) -> Any:
        parts = re.fullmatch(r"(\d+)\.(\d+)", str(value)) if isinstance(value, float) else None
        if parts and 0 < int(parts[2]) * 10 <= highest_minor(int(parts[1])):
            raise Refusal(f'{name} was read as the number {value}, and may have been {value}0. Quote it: "{value}".')
        return matching(pattern, wording)(name, text(name, value).lower())

    return read


def _decoded(value: object) -> object:
    """`-e name=[...]` gives a list as a string."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        with suppress(ValueError):
            return json.loads(value)
    return value


def entries(name: str, value: object) -> list[tuple[str, Any]]:
    """The items of a list, each with what a message calls it. A single item need not be in a list."""
    decoded = _decoded(value)
    items = decoded if isinstance(decoded, list) else [decoded] if decoded else []
    return [(f"entry {number} of {name}", item) for number, item in enumerate(items, start=1) if not is_empty(item)]


def mapping(name: str, value: object, keys: Sequence[str]) -> dict[str, Any]:
    """With its keys in their one spelling."""
    given = converted(name, value or {}, f"a mapping with any of {', '.join(keys)}", {"type": "dict"}, secret=True)
    found = {str(key).strip().lower().replace("-", "_"): item for key, item in given.items()}
    for key in found:
        if key not in keys:
            # A mistake in YAML can turn part of a command line into a key.
            shown = f"the unknown key {key!r}" if re.fullmatch(r"\w{1,24}", key) else "an unknown key"
            raise Refusal(f"{name} has {shown}. {suggestion(key, keys)}")
    if len(found) < len(given):
        raise Refusal(f"{name} has a key twice, in different spellings.")
    return found


def record(name: str, value: object, readers: Mapping[str, Reader]) -> dict[str, Any]:
    """A mapping with a reader for each key. Empty values are left out."""
    given = mapping(name, value, list(readers))
    return {key: readers[key](f"{key} in {name}", item) for key, item in given.items() if not is_empty(item)}
