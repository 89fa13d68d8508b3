"""What a shell holds at one point of a script, and what it makes of a word there."""

from __future__ import annotations

import glob
import os
import re
from dataclasses import dataclass, field, replace
from typing import Iterator, Mapping, Sequence

from .syntax import BRACES, PIECE, SUBSTITUTION
from .text import UNKNOWN

DOUBT = "\ud800"
"""Marks a value as the last that was known. It may have changed since, so no condition is decided by it."""

_LONGEST = 1 << 17
"""Linux starts no program with a longer variable."""
_REFERENCE = rf"{BRACES}|\$[A-Za-z_]\w*|{SUBSTITUTION}|\$[0-9@*#?!$-]|`[^`]*`"
_PARAMETER = re.compile(r"\$(\w+|#)|\$\{(\w+|#)(?:\[0\])?(?:(:?[-+=?])(.*))?\}", re.DOTALL)
_FOLDER_OF = re.compile(r"\$\(dirname (?:-- )?(.*)\)")
_SHELLS_OWN = re.compile(r"BASH\w*|E?UID|PPID|PWD|HOST(NAME|TYPE)|OSTYPE|RANDOM|SECONDS|SHLVL|OPT(IND|ARG)")


def is_sure(word: str) -> bool:
    return UNKNOWN not in word and DOUBT not in word


@dataclass(frozen=True)
class Program:
    argv: Sequence[str]
    environment: Mapping[str, str]


@dataclass(frozen=True)
class State:
    variables: Mapping[str, str]
    exported: frozenset[str]
    arguments: Sequence[str]
    """From $0."""
    exports_all: bool = False
    has_unseen_variables: bool = False
    """As after `eval`: any of them may be other than it seems."""
    has_changed_files: bool = False
    succeeded: bool | None = True
    """The last command. None if only running it would tell."""
    leaving: str = ""
    """What it is on its way out by: break, continue, return, exit or exec."""
    program: Program | None = None
    """The last that it started."""
    callers: Mapping[str, str | None] = field(default_factory=dict)
    """The values that the present function's local variables hide."""
    step: int = field(default=0, compare=False)
    """When it last ran a command."""

    @property
    def environment(self) -> dict[str, str]:
        known = {name: value for name, value in self.variables.items() if UNKNOWN not in value and value != DOUBT}
        return {name: value.replace(DOUBT, "") for name, value in known.items() if name in self.exported}

    def assigned(self, name: str, value: str) -> State:
        if UNKNOWN in value or len(value) > _LONGEST:
            value = self.variables.get(name, UNKNOWN).rstrip(DOUBT) + DOUBT
        exported = self.exported.union([name] if self.exports_all else [])
        return replace(self, variables={**self.variables, name: value}, exported=exported)

    def without(self, name: str) -> State:
        kept = {key: value for key, value in self.variables.items() if key != name}
        return replace(self, variables=kept, exported=self.exported - {name})

    def without_locals(self) -> State:
        state = self
        for name, value in self.callers.items():
            state = state.without(name) if value is None else replace(state, variables={**state.variables, name: value})
        return state

    def path(self, word: str) -> str:
        """Relative still, where the working folder is not known."""
        return os.path.join(self.variables.get("PWD", ""), word)

    def _parameter(self, name: str) -> str | None:
        if name == "#":
            return str(len(self.arguments) - 1) if all(map(is_sure, self.arguments[1:])) else UNKNOWN
        if name.isdecimal():
            earlier = self.arguments[1 : int(name)]
            return dict(enumerate(self.arguments)).get(int(name)) if all(map(is_sure, earlier)) else UNKNOWN
        return self.variables.get(name, UNKNOWN if _SHELLS_OWN.fullmatch(name) else None)

    def _value(self, reference: str) -> str:
        if folder := _FOLDER_OF.fullmatch(reference):
            return os.path.dirname(self.expanded(folder[1])) or UNKNOWN
        named = _PARAMETER.fullmatch(reference)
        if not named:
            return UNKNOWN
        value, operator = self._parameter(named[1] or named[2]), named[3] or ""
        doubt = DOUBT * (self.has_unseen_variables or not is_sure(value or ""))
        is_set = bool(value and value != DOUBT) if operator.startswith(":") else value not in (None, DOUBT)
        if operator.endswith("+"):
            return (self.expanded(named[4]) if is_set else "") + doubt
        return (self.expanded(named[4]) if operator[-1:] in ("-", "=") and not is_set else value or "") + doubt

    def expanded(self, word: str) -> str:
        def piece(found: re.Match[str]) -> str:
            text = found[0]
            if text[0] == '"':
                return re.sub(rf'\\["$\\`]|{_REFERENCE}', piece, text[1:-1])
            return text[1:-1] if text[0] == "'" else text[1:] if text[0] == "\\" else self._value(text)

        return re.sub(rf"{PIECE}|{_REFERENCE}", piece, word)

    def words(self, written: Sequence[str]) -> Iterator[str]:
        for word in written:
            if word in ('"$@"', "$@", '"${@}"'):
                yield from self.arguments[1:]
            else:
                yield from self.expanded(word).split() if word.startswith("$") else [self.expanded(word)]

    def file_names(self, written: Sequence[str]) -> Iterator[str]:
        """The words, and in the place of a pattern the files that match it."""
        for word in written:
            is_pattern = re.search(r"[*?\[]", re.sub(PIECE, "", word))
            for each in self.words([word]):
                if not (is_pattern and is_sure(each)):
                    yield each
                else:
                    yield from (sorted(glob.glob(each)) or [each]) if os.path.isabs(each) else [UNKNOWN]

    def with_defaults(self, written: Sequence[str]) -> State:
        """After the words' ${NAME:=VALUE}."""
        state = self
        for found in re.finditer(BRACES, " ".join(word for word in written if not word.startswith("'"))):
            if named := re.match(r"\$\{([A-Za-z_]\w*):?=", found[0]):
                state = state.assigned(named[1], state.expanded(found[0]))
        return state
