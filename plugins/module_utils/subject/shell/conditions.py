"""The answer of `test`, `[` and `[[`. None where it cannot be told without running the script."""

from __future__ import annotations

import fnmatch
import operator
import os
import re
from functools import partial
from pathlib import Path
from typing import Callable, Mapping, Sequence

from .state import State, is_sure
from .syntax import PIECE

_OF_A_FILE: Mapping[str, Callable[[str], bool]] = {
    "-e": os.path.exists,
    "-f": os.path.isfile,
    "-d": os.path.isdir,
    "-c": lambda path: Path(path).is_char_device(),
    "-s": lambda path: os.path.getsize(path) > 0,
    "-r": partial(os.access, mode=os.R_OK),
    "-x": partial(os.access, mode=os.X_OK),
}
_OF_NUMBERS = {f"-{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


def negated(answer: bool | None) -> bool | None:
    return None if answer is None else not answer


def matches(state: State, word: str, patterns: Sequence[str]) -> bool | None:
    """`patterns` are as they were written. What is quoted in them stands for itself."""

    def literal(piece: re.Match[str]) -> str:
        return re.sub(r"[*?\[]", r"[\g<0>]", state.expanded(piece[0])) if piece[0][0] != "$" else piece[0]

    if "*" in patterns:
        return True
    expanded = [state.expanded(re.sub(PIECE, literal, each)) for each in patterns]
    if not all(map(is_sure, [word, *expanded])) or re.search(r"\[[:^]|[@+!]\(", "".join(expanded)):
        return None
    return any(fnmatch.fnmatchcase(word, each) for each in expanded)


class Test:
    def __init__(self, state: State, written: Sequence[str]) -> None:
        self._state, self._is_bashs = state, written[0] == "[["
        inner = written[1:] if written[0] == "test" else written[1:-1]
        self.missed: list[str] = []
        """The files that it looked for in vain."""
        self.answer = self._joined(inner if self._is_bashs else list(state.words(inner)))

    def _joined(self, words: Sequence[str]) -> bool | None:
        if "(" in words:
            return None
        for joint, settles in (("||", True), ("&&", False)) if self._is_bashs else (("-o", True), ("-a", False)):
            if joint in words[1:-1]:
                at = words.index(joint, 1)
                sides = self._joined(words[:at]), self._joined(words[at + 1 :])
                return settles if settles in sides else None if None in sides else not settles
        return negated(self._joined(words[1:])) if words[1:] and words[0] == "!" else self._single(words)

    def _single(self, given: Sequence[str]) -> bool | None:
        words = list(map(self._state.expanded, given)) if self._is_bashs else given
        if not all(map(is_sure, words)):
            return None
        if len(words) < 2:
            return any(words)
        if len(words) == 2:
            return bool(words[1]) == (words[0] == "-n") if words[0] in ("-n", "-z") else self._of_a_file(*words)
        if len(words) == 3 and words[1] in ("=", "==", "!="):
            same = matches(self._state, words[0], given[2:]) if self._is_bashs else words[0] == words[2]
            return negated(same) if words[1] == "!=" else same
        if len(words) == 3 and words[1] in _OF_NUMBERS and words[0].isdecimal() and words[2].isdecimal():
            return bool(_OF_NUMBERS[words[1]](int(words[0]), int(words[2])))
        return None

    def _of_a_file(self, kind: str, name: str) -> bool | None:
        """An earlier command of the script may well have made one that is missing now."""
        path = self._state.path(name)
        if not name or kind not in _OF_A_FILE or not (os.path.isabs(path) and is_sure(path)):
            return None if name else False
        if os.path.exists(path):
            return _OF_A_FILE[kind](path)
        self.missed.append(path)
        return None if self._state.has_changed_files else False
