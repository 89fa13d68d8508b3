"""From the workloads that the operator names to declarations. Pure: it asks nothing of a host."""

from __future__ import annotations

import ast
import difflib
import json
import math
import re
from dataclasses import replace
from typing import Any, Iterable, Iterator, Mapping

from ..errors import Refusal
from ..model.workload import BY_NAME, COMPUTE, CONTAINER, KINDS, PROCESS, STAGES, UNIT, Declaration
from ..system import systemd
from ..text import words

LIMIT = 64
"""Entries. Each costs a round of probes."""
_TEXT_LIMIT = 1 << 16
_FORM = f"An entry is a unit's name, or has one of {', '.join(KINDS)}, and perhaps stages, max_cpu_cores and on_demand."
_KEYS = (*KINDS, "stages", "max_cpu_cores", "on_demand")
_PLAIN = (COMPUTE,)
_NAMES = {
    "unit": r"(user@[0-9]+\.service/)?[\w:.@\\*?][\w:.@\\*?-]{0,254}",
    "container": r"[\w*?][\w.*?-]{0,254}",
    "pod": r"([\w*?][\w.*?-]{0,254}/)?[\w*?][\w.*?-]{0,254}",
    "process": r"[^\s=]{1,255}",
}
_KIND_AND_COLON = re.compile(rf"(?<!\S)({'|'.join(KINDS)}) ?: ?", re.IGNORECASE)
"""A mapping that was put in quotes."""
_PROXMOX_IDS = range(100, 1_000_000_000)
_OTHER_UNITS = (".timer", ".socket", ".target", ".path", ".slice", ".scope", ".mount")


def parse(value: object, variable: str = "opencl_workloads") -> list[Declaration]:
    """`variable` is the name that a refusal gives. A workload that is named twice gets the stages of both entries."""
    entries = list(_entries(value, variable))
    if len(entries) > LIMIT:
        raise Refusal(f"{variable} has {len(entries)} entries, and the limit is {LIMIT}. Use a pattern, as in cam@*.")
    wanted: dict[tuple[str, str], Declaration] = {}
    for number, entry in enumerate(entries, start=1):
        each = _declaration(entry, f"Entry {number} of {variable}")
        earlier = wanted.get((each.kind, each.name), each)
        both = [stage for stage in STAGES if stage in (*(earlier.stages or _PLAIN), *(each.stages or _PLAIN))]
        wanted[each.kind, each.name] = replace(
            each,
            stages=both if earlier.stages or each.stages else [],
            max_cpu_cores=max(each.max_cpu_cores, earlier.max_cpu_cores),
            on_demand=each.on_demand or earlier.on_demand,
        )
    return list(wanted.values())


def services(value: object, variable: str) -> list[str]:
    """In the order given: units as they were written, and each `container: NAME` as `container=NAME`."""
    found = []
    for entry in _entries(value, variable):
        given = {str(key).strip().lower(): item for key, item in entry.items()}
        if set(given) == {CONTAINER}:
            found.append(f"{CONTAINER}={name(CONTAINER, given[CONTAINER], f'An entry of {variable}')}")
        elif set(given) == {UNIT} and isinstance(given[UNIT], str):
            found.append(given[UNIT])
        else:
            raise Refusal(f"An entry of {variable} is a unit's name, or `container: NAME`, and nothing else.")
    return found


def stages(value: object, place: str) -> list[str]:
    """In the order of a pipeline. `place` starts the sentence of a refusal."""
    names = [word.lower() for word in words(value)]
    for name in names:
        if name not in STAGES:
            raise Refusal(f"{place} has an unknown stage{_guess(name, STAGES)}. The stages are {', '.join(STAGES)}.")
    return [stage for stage in STAGES if stage in names]


def _guess(word: str, known: Iterable[str]) -> str:
    """Only a plain word is repeated: anything else may be part of a command line, and hold a secret."""
    close = difflib.get_close_matches(word[:40], list(known), n=1)
    shown = f" {word!r}" if re.fullmatch(r"[a-z_]{1,20}", word) else ""
    return shown + (f" (did you mean {close[0]}?)" if close else "")


def _decoded(text: str) -> object:
    """JSON, or Python's spelling of it, which an INI inventory has."""
    try:
        return json.loads(text)
    except ValueError:
        return ast.literal_eval(text)


def _entries(value: object, variable: str) -> Iterator[Mapping[Any, Any]]:
    if isinstance(value, str) and len(value) > _TEXT_LIMIT:
        raise Refusal(f"{variable} is longer than {_TEXT_LIMIT} characters.")
    if isinstance(value, str) and "{" in value:  # From -e NAME=VALUE or an INI inventory, where all is text.
        try:
            value = _decoded(value.strip())
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            raise Refusal(f"{variable} is text with a brace, and is not valid JSON. {_FORM}") from None
    for item in value if isinstance(value, (list, tuple)) else [value]:
        if isinstance(item, Mapping):
            yield from [item] if item or item is not value else []
        elif isinstance(item, (str, list, tuple)) and "{" not in str(item):
            pairs = (word.rpartition("=") for word in words(_KIND_AND_COLON.sub(r"\1=", " ".join(words(item)))))
            yield from ({kind or UNIT: name} for kind, _equals, name in pairs)
        elif item is not None:
            raise Refusal(f"{variable} holds something that is neither a name nor a mapping. {_FORM}")


def _declaration(entry: Mapping[Any, Any], place: str) -> Declaration:
    given = {str(key).strip().lower(): item for key, item in entry.items()}
    for key in given:
        if key not in _KEYS:
            raise Refusal(f"{place} has an unknown key{_guess(key, _KEYS)}. {_FORM}")
    kinds = [kind for kind in KINDS if given.get(kind) is not None]
    if len(kinds) != 1:
        raise Refusal(f"{place} names {' and '.join(f'a {kind}' for kind in kinds) or 'nothing'}. {_FORM}")
    auto = [word.lower() for word in words(given.get("stages"))] == ["auto"]
    own = [] if auto else stages(given.get("stages"), place)
    accepted = _cores(given.get("max_cpu_cores"), place)
    on_demand = _flag(given.get("on_demand"), f"{place} must give on_demand")
    return Declaration(kinds[0], name(kinds[0], given[kinds[0]], place), own, BY_NAME, accepted, on_demand)


def _flag(value: object, demand: str) -> bool:
    word = str("" if value is None else value).strip().lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0", ""):
        raise Refusal(f"{demand} as true or false.")
    return word in ("true", "yes", "on", "1")


def _cores(value: object, place: str) -> float:
    try:
        cores = float(str("" if value is None else value).strip() or 0)
    except ValueError:
        cores = math.nan
    if not 0 <= cores < math.inf:
        raise Refusal(f"{place} must give max_cpu_cores as a number of 0 or more, such as 1.5.")
    return cores


def name(kind: str, value: object, place: str) -> str:
    """The name of a workload of this kind, as discovery spells it."""
    value = str(value) if kind == "container" and isinstance(value, int) and value in _PROXMOX_IDS else value
    if not isinstance(value, str):
        raise Refusal(f"{place} must give one {kind}, as text. Quote a name or an id that looks like a number.")
    text = value.strip()
    text = text.lstrip("/") if kind == "container" else text  # As `docker inspect` prints it.
    if not re.fullmatch(_NAMES[kind], text, re.ASCII if kind != PROCESS else 0):
        hint = " Give the executable alone, without arguments." if kind == PROCESS else ""
        raise Refusal(f"{place} is not the name of one {kind}.{hint}")
    if kind != UNIT:
        return text
    if text.endswith(_OTHER_UNITS):
        raise Refusal(f"{place}, {text}, is not a service. Name the service that does the work.")
    return systemd.service_name(text).replace("@.service", "@*.service")
