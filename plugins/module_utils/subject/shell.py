"""Read a start script as far as that can be done without running it: the variables that it exports, and its command.

Only what always happens counts. A line inside `if`, a loop or a function is passed over, and so is a value that takes
a command to work out.
"""

from __future__ import annotations

import os
import re
from typing import Iterator, Mapping, Sequence

from ..system import files

UNKNOWN = "\0"
"""Stands in a word for what cannot be told."""

_PIECE = r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.|\$\((?:[^()]|\([^()]*\))*\)|\$\{[^{}]*\}|`[^`]*`"""
_TOKEN = re.compile(rf"#[^\n]*|&&|\|\||<<|[0-9]?[<>]+&?|[\n;&|()]|(?:{_PIECE}|[^\s;&|()<>])+", re.DOTALL)
_VARIABLE = r"\$\{[^{}]*\}|\$\w+|\$\(.*\)|\$[@*#?!$]|`[^`]*`"
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_OPENING, _CLOSING = ("if", "case", "for", "while", "until", "{"), ("fi", "esac", "done", "}")
_LEADING = ("then", "else", "do", "!")
_ALWAYS_TRUE = ("cd", "export", "unset", "set", "umask", "ulimit", "mkdir", "echo", "sleep", ".", "source")
_SIZE_LIMIT, _DEPTH_LIMIT = 1 << 16, 4


def read(path: str) -> str:
    return os.fsdecode(files.read_bytes(path, _SIZE_LIMIT))


def _statements(text: str) -> Iterator[tuple[str, list[str]]]:
    """Each simple command outside any block, after the operator that leads to it. A here-document ends the reading."""
    depth, subshells, before, redirected = 0, 0, ";", False
    words: list[str] = []
    for token in [*_TOKEN.findall(text.replace("\\\n", "")), "\n"]:
        if token == "<<":
            return
        if token.startswith("#"):
            continue
        if token in ("\n", ";", "&", "&&", "||", "|", "(", ")"):
            if words and not (depth or subshells or token == "("):
                yield before, words
            subshells = max(0, subshells + (token == "(") - (token == ")"))  # A pattern of `case` has only the second.
            before, words = token if words or token != "\n" or before == ")" else before, []
        elif re.fullmatch(r"[0-9]?[<>]+&?", token) or redirected:
            redirected = not redirected
        elif not words and token in (*_OPENING, *_CLOSING, *_LEADING):
            depth, before = max(0, depth + (token in _OPENING) - (token in _CLOSING)), ";"
        else:
            words.append(token)


class Script:
    def __init__(self, environment: Mapping[str, str], arguments: Sequence[str] = ()) -> None:
        self._variables, self._exported = dict(environment), set(environment)
        self._arguments, self._exports_all = arguments, False
        self.sourced: list[str] = []

    def _value(self, reference: str) -> str:
        named = re.fullmatch(r"\$\{?([A-Za-z_]\w*)(?:(:?[-+=])(.*))?\}|\$([A-Za-z_]\w*)", reference, re.DOTALL)
        if not named:
            return UNKNOWN
        name, operator = named[1] or named[4], named[2] or ""
        value = self._variables.get(name, "")
        is_set = bool(value) if operator.startswith(":") else name in self._variables
        if operator.endswith("+"):
            return self._expanded(named[3]) if is_set else ""
        return self._expanded(named[3]) if operator and not is_set else value

    def _expanded(self, word: str) -> str:
        def piece(found: re.Match[str]) -> str:
            text = found[0]
            if text[0] == '"':
                return re.sub(rf'\\["$\\`]|{_VARIABLE}', piece, text[1:-1])
            return text[1:-1] if text[0] == "'" else text[1:] if text[0] == "\\" else self._value(text)

        return re.sub(rf"{_PIECE}|{_VARIABLE}", piece, word)

    def _words(self, written: Sequence[str]) -> Iterator[str]:
        for word in written:
            if word in ('"$@"', "$@"):
                yield from self._arguments
            else:
                yield from self._expanded(word).split() if word.startswith("$") else [self._expanded(word)]

    def _assign(self, word: str, export: bool) -> None:
        name, equals, value = word.partition("=")
        if equals and UNKNOWN not in value:
            self._variables[name] = value
        elif equals and name not in self._variables:
            self._variables[name] = UNKNOWN
        self._exported.update([name] if export or self._exports_all else [])

    def _environment(self) -> dict[str, str]:
        return {name: value for name, value in self._variables.items() if name in self._exported and value != UNKNOWN}

    def run(self, text: str, depth: int = 0) -> tuple[dict[str, str], list[str]]:
        """The variables and the words of the command that it ends in."""
        command: tuple[dict[str, str], list[str]] | None = None
        succeeded = True
        for before, written in _statements(text):
            if before in ("||", "|") or (before == "&&" and not succeeded):
                continue
            count = next((index for index, word in enumerate(written) if not _ASSIGNMENT.fullmatch(word)), len(written))
            settings, words = list(map(self._expanded, written[:count])), list(self._words(written[count:]))
            succeeded = not words or words[0] in _ALWAYS_TRUE or _file_is_there(words)
            if not words or words[0] in _ALWAYS_TRUE:
                for setting in settings:
                    self._assign(setting, export=False)
                self._builtin(words or [""], depth)
            elif words != ["exec"] and words[0] not in ("[", "test", "exit", "wait"):
                own = dict(each.split("=", 1) for each in settings if UNKNOWN not in each)
                command = {**self._environment(), **own}, words[words[0] == "exec" :]
                if words[0] == "exec":
                    break
        return command or (self._environment(), [])

    def _builtin(self, words: Sequence[str], depth: int) -> None:
        name, *rest = words
        for word in rest:
            if name == "export":
                self._assign(word, export=True)
            elif name == "unset":
                self._variables.pop(word, None)
            elif name == "set" and re.fullmatch("[-+][a-z]*a[a-z]*", word):
                self._exports_all = word[0] == "-"
        if name in (".", "source") and rest and UNKNOWN not in rest[0] and depth < _DEPTH_LIMIT:
            self.sourced.append(rest[0])
            self.run(read(rest[0]), depth + 1)


def _file_is_there(words: Sequence[str]) -> bool:
    is_test = len(words) > 2 and words[0] in ("[", "test") and words[1] in ("-e", "-f", "-r")
    return is_test and UNKNOWN not in words[2] and os.access(words[2], os.R_OK)
