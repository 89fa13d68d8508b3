"""Fit text to a terminal. A command that is wrapped still works when it is pasted."""

from __future__ import annotations

import re
import textwrap
from typing import Sequence

from ...module_utils.text import printable

_NARROWEST, NAMED = 30, 3
_WORD = re.compile(r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|\S)+""")
"""Of a shell, with its quotes."""


def prose(text: str, width: int, indent: str = "") -> list[str]:
    """A path is never broken, so one that is longer than the line stands out over it."""
    return textwrap.wrap(
        printable(text),
        max(width, _NARROWEST),
        initial_indent=indent,
        subsequent_indent=f"{indent}  ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def few(names: Sequence[str]) -> str:
    return ", ".join(names[:NAMED]) + (f" and {len(names) - NAMED} more" if len(names) > NAMED else "")


def split_comment(command: str) -> tuple[str, str]:
    start = next((word.start() for word in _WORD.finditer(command) if word[0].startswith("#")), len(command))
    return command[:start].rstrip(), command[start + 1 :].strip()


def command(text: str, width: int, indent: str) -> list[str]:
    lines = [indent]
    words = _WORD.findall(printable(text))
    for count, word in enumerate(words, start=1):
        room = max(width, _NARROWEST) - (0 if count == len(words) else len(" \\"))
        if not lines[-1].strip():
            lines[-1] += word
        elif len(lines[-1]) + 1 + len(word) <= room:
            lines[-1] += f" {word}"
        else:
            lines[-1:] = [f"{lines[-1]} \\", f"{indent}  {word}"]
    return lines
