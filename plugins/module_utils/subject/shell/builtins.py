"""The commands that a shell runs itself, and the chores that are never the program which a script is there for."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from typing import Callable, Mapping, Sequence

from .state import State, is_sure
from .text import UNKNOWN

_SUCCEEDING = (":", "true", "echo", "printf", "logger", "umask", "ulimit", "trap", "alias", "unalias", "shopt")
_ASKING = ("command", "type", "hash", "which", "grep", "pgrep", "pidof", "id", "ls", "date", "cat", "kill", "let")
_CHANGING_FILES = ("mkdir", "rm", "touch", "chmod", "chown", "cp", "mv", "ln", "sleep", "wait")


def _operands(words: Sequence[str]) -> list[str]:
    return [word for word in words[1:] if not word.startswith("-")]


def _declare(words: Sequence[str], state: State) -> State:
    flags = "".join(word for word in words[1:] if word.startswith("-"))
    for name, equals, value in (word.partition("=") for word in _operands(words)):
        if not name.isidentifier():  # As in `export $(cat .env)`.
            state = replace(state, has_unseen_variables=True)
            continue
        if words[0] == "local":
            state = replace(state, callers={name: state.variables.get(name), **state.callers})
        state = state.assigned(name, value) if equals else state
        if words[0] == "export" or "x" in flags:
            state = replace(state, exported=state.exported - {name} if "n" in flags else state.exported | {name})
    return state


def _unset(words: Sequence[str], state: State) -> State:
    for name in () if "-f" in words else _operands(words):
        state = state.without(name)
    return state


def _set(words: Sequence[str], state: State) -> State:
    for index, word in enumerate(words[1:], 1):
        if word == "--" or (not re.match("[-+]", word) and not re.fullmatch("[-+][a-z]*o", words[index - 1])):
            return replace(state, arguments=[state.arguments[0], *words[index + (word == "--") :]])
        if re.fullmatch("[-+][a-z]*a[a-z]*|allexport", word):
            state = replace(state, exports_all=(words[index - 1] if word == "allexport" else word).startswith("-"))
    return state


def _shift(words: Sequence[str], state: State) -> State:
    name, *given = state.arguments
    count = "".join(words[1:]) or "1"
    is_known = count.isdecimal() and all(map(is_sure, given[: int(count)]))
    return replace(state, arguments=[name, *(given[int(count) :] if is_known else [UNKNOWN])])


def _cd(words: Sequence[str], state: State) -> State:
    folder = state.path(next(iter(_operands(words)), UNKNOWN))
    folder = os.path.normpath(folder) if os.path.isabs(folder) and UNKNOWN not in folder else UNKNOWN
    return replace(state, variables={**state.variables, "PWD": folder}, exported=state.exported | {"PWD"})


def _read(words: Sequence[str], state: State) -> State:
    for name in filter(str.isidentifier, words[1:]):
        state = state.assigned(name, UNKNOWN)
    return replace(state, succeeded=None)


def _leave(words: Sequence[str], state: State) -> State:
    code = "".join(words[1:])
    return replace(state, leaving=words[0], succeeded=code == "0" if code.isdecimal() else None)


_BUILTINS: Mapping[str, Callable[[Sequence[str], State], State]] = {
    "unset": _unset,
    "set": _set,
    "shift": _shift,
    "cd": _cd,
    "false": lambda _words, state: replace(state, succeeded=False),
    "eval": lambda _words, state: replace(state, has_unseen_variables=True, succeeded=None),
    **dict.fromkeys(("export", "local", "readonly", "declare", "typeset"), _declare),
    **dict.fromkeys(("read", "getopts"), _read),
    **dict.fromkeys(("exit", "return", "break", "continue"), _leave),
    **dict.fromkeys(_SUCCEEDING, lambda _words, state: state),
    **dict.fromkeys(_ASKING, lambda _words, state: replace(state, succeeded=None)),
    **dict.fromkeys(_CHANGING_FILES, lambda _words, state: replace(state, succeeded=None, has_changed_files=True)),
}


def run(words: Sequence[str], state: State) -> State | None:
    """None for any other command."""
    if list(words) == ["exec"]:  # It only redirects.
        return state
    if words[0].startswith("(("):  # bash's arithmetic.
        return _read(["read", *re.findall(r"\w+", words[0])], state)
    builtin = _BUILTINS.get(words[0])
    return builtin(words, state) if builtin else None
