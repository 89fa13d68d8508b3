"""The end of a command's output, fit to be quoted: without what may be a secret, and with the error still readable."""

from __future__ import annotations

import base64
import copy
import json
import re
from typing import Iterable, Iterator, Mapping
from urllib.parse import quote, quote_plus, unquote

from ..child.jobs import OUTPUT_TAIL
from ..text import MASK, URL, printable, with_urls_masked
from .suspects import RUN, Suspects, labelled, looks_random
from .vocabulary import is_common

_LINES, _WIDTH = 3, 200
_SHORTEST_PART = 4
_LONGEST_LABEL = 512
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_TOKEN = re.compile(r"""[^\s"'`=,;()\[\]{}<>]*[^\s"'`=,;()\[\]{}<>:.]""")


def last_lines(masked: str) -> list[str]:
    lines = [line for line in masked.splitlines() if line.strip()][-_LINES:]
    return [printable(" ".join(line.split()))[:_WIDTH] for line in lines]


class Redactor:
    def __init__(self, arguments: Iterable[str], variables: Mapping[str, str]) -> None:
        """An argument may be a whole command line."""
        self._given = Suspects()
        self._given.of_command(arguments, variables)

    def mask(self, output: str) -> str:
        text = _COLOUR.sub("", _from_a_beginning(output))
        suspects = copy.deepcopy(self._given)
        suspects.of_text(text)
        forms = {form for value in suspects.values for form in _forms(value)}
        spaced = [form for form in forms if re.search(r"\s", form)]  # A space would end a URL in the middle of these.
        text = with_urls_masked(_without(_places(spaced, text), text))
        outside_urls = URL.sub(lambda url: "*" * len(url[0]), text)
        text = _without([*labelled(outside_urls), *_places(forms, text)], text)
        runs = {each.lower() for run in suspects.runs for each in (run, *RUN.findall(quote(run, errors="replace")))}
        runs = {run for run in runs if not is_common(run)}
        return _TOKEN.sub(lambda token: MASK if _betrays(token[0], runs) else token[0], text)[-OUTPUT_TAIL:]


def _from_a_beginning(output: str) -> str:
    """Only the end of a long output is kept, and its first line may have lost what told that a secret follows."""
    if len(output.encode(errors="replace")) < OUTPUT_TAIL:
        return output
    rest = "".join(output.splitlines(keepends=True)[1:])
    return rest if rest.strip() else re.sub(r"^\S*", MASK, output[_LONGEST_LABEL:])


def _forms(value: str) -> Iterator[str]:
    """As programs and protocols write it."""
    for each in {value, unquote(value)}:
        raw = each.encode(errors="replace")
        yield from (each, quote(raw), quote_plus(raw), json.dumps(each)[1:-1], repr(each)[1:-1])
        yield from [base64.b64encode(raw).decode().rstrip("=")] if len(raw) > _SHORTEST_PART else []


def _places(forms: Iterable[str], text: str) -> Iterator[tuple[int, int]]:
    for form in (form for form in forms if form.lower() in text.lower()):
        pattern = re.escape(form) if len(form) > _SHORTEST_PART else rf"(?<![^\W_]){re.escape(form)}(?![^\W_])"
        yield from (found.span() for found in re.finditer(pattern, text, re.IGNORECASE))


def _without(places: Iterable[tuple[int, int]], text: str) -> str:
    """They may overlap."""
    hidden = {index for start, end in places for index in range(start, end)}
    return "".join(char if at not in hidden else "" if at - 1 in hidden else MASK for at, char in enumerate(text))


def _betrays(token: str, runs: set[str]) -> bool:
    """A program may print a secret cut short, or joined to other text."""
    printed = [run for form in {token, unquote(token)} for run in RUN.findall(form) if not is_common(run)]
    return any(map(looks_random, printed)) or any(
        seen == given
        or (len(given) > _SHORTEST_PART and given in seen)
        or (len(seen) >= _SHORTEST_PART and seen in given)
        for seen in map(str.lower, printed)
        for given in runs
    )
