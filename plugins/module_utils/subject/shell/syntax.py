"""The structure of a script for sh, dash or bash. Its words stay as they were written, with their quotes."""

from __future__ import annotations

import re
from collections import deque
from typing import Iterator, NamedTuple, Sequence, Union

SUBSTITUTION = r"\$\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
BRACES = r"\$\{(?:[^{}]|\{[^{}]*\})*\}"
PIECE = (
    rf"""'[^']*'|"(?:[^"\\$]|\\.|{SUBSTITUTION}|\$(?!\())*"|\\.|{SUBSTITUTION}|{BRACES}|`[^`]*`"""
    r"|(?<==)\([^()]*\)|[<>]\([^()]*\)"  # bash's arrays and process substitutions.
)
"""A part of a word in which spaces and operators do not end it."""

_REDIRECTION = r"&>>?|[0-9]?(?:<<<|<<-?|[<>]{1,2}[&|]?)(?!\()"
_TOKEN = re.compile(
    rf"#[^\n]*|&&|\|\||;;|{_REDIRECTION}|\(\(.*?\)\)|[\n;&|()]|(?:{PIECE}|[^ \t\n;&|()<>])+",
    re.DOTALL,
)
_OPERATORS = ("", "\n", ";", ";;", "&", "&&", "||", "|", "(", ")")
_CLOSING = ("then", "elif", "else", "fi", "do", "done", "esac", "}")
_DEPTH_LIMIT = 40


class Simple(NamedTuple):
    words: Sequence[str]
    writes: bool
    """Whether its output goes to a file."""


class Both(NamedTuple):
    """`first && second`, or `first || second`."""

    first: Command
    on_success: bool
    second: Command


class Not(NamedTuple):
    command: Command


class Group(NamedTuple):
    commands: Sequence[Command]


class Apart(NamedTuple):
    """In a process of its own: in brackets, in the background, or at the head of a pipeline."""

    command: Command


class If(NamedTuple):
    condition: Command
    then: Command
    otherwise: Command


class Case(NamedTuple):
    word: str
    arms: Sequence[tuple[Sequence[str], Command]]


class For(NamedTuple):
    name: str
    words: Sequence[str]
    body: Command


class While(NamedTuple):
    condition: Command
    body: Command


class Function(NamedTuple):
    name: str
    body: Command


Command = Union[Simple, Both, Not, Group, Apart, If, Case, For, While, Function]


def _tokens(text: str) -> Iterator[str]:
    """Without comments and the lines of here-documents."""
    position, previous = 0, ""
    endings: list[str] = []
    while found := _TOKEN.search(text, position):
        token, position = found[0], found.end()
        if re.fullmatch("[0-9]?<<-?", previous):
            endings.append(re.sub(r"""["'\\]""", "", token))
        while token == "\n" and endings:
            end = re.compile(rf"^\t*{re.escape(endings.pop(0))}$\n?", re.MULTILINE).search(text, position)
            position = end.end() if end else len(text)
        if not token.startswith("#"):
            yield (previous := token)


class _Parser:
    """It passes over what it does not understand, since a shell runs a script as far as it can."""

    def __init__(self, text: str) -> None:
        self._rest = deque(_tokens(text.replace("\\\n", "")))
        self._depth = 0

    @property
    def _next(self) -> str:
        return self._rest[0] if self._rest else ""

    def _take(self) -> str:
        return self._rest.popleft() if self._rest else ""

    def _accept(self, *tokens: str) -> bool:
        return self._next in tokens and bool(self._take())

    def _skip_lines(self) -> None:
        while self._accept("\n"):
            pass

    def group(self, *endings: str) -> Group:
        """Up to one of these, which is left."""
        commands = []
        while self._next not in ("", *endings):
            if self._next in (*_OPERATORS, *_CLOSING) and self._next != "(":
                self._take()
                continue
            command = self._pipeline()
            while self._next in ("&&", "||"):
                command = Both(command, self._take() == "&&", self._pipeline())
            commands.append(Apart(command) if self._accept("&") else command)
        return Group(commands)

    def _closed(self, ending: str) -> Group:
        group = self.group(ending)
        self._take()
        return group

    def _pipeline(self) -> Command:
        self._skip_lines()
        negated, command = self._accept("!"), self._command()
        if self._next == "|":
            command = Apart(command)
        while self._accept("|"):
            self._command()
        return Not(command) if negated else command

    def _command(self) -> Command:
        self._skip_lines()
        self._depth += 1
        if self._depth > _DEPTH_LIMIT:
            raise ValueError("it is nested too deeply")
        command = self._compound()
        if command is None:
            command = self._simple()
        else:
            self._words()  # Its redirections.
        self._depth -= 1
        return command

    def _compound(self) -> Command | None:
        if self._accept("("):
            return Apart(self._closed(")"))
        if self._accept("{"):
            return self._closed("}")
        if self._next in ("while", "until"):
            until, condition = self._take() == "until", self._closed("do")
            return While(Not(condition) if until else condition, self._closed("done"))
        readers = {"if": self._if, "case": self._case, "for": self._for}
        return readers[self._take()]() if self._next in readers else None

    def _if(self) -> Command:
        condition, then = self._closed("then"), self.group("elif", "else", "fi")
        following = self._take()
        if following == "elif":
            return If(condition, then, self._if())
        return If(condition, then, self._closed("fi") if following == "else" else Group([]))

    def _case(self) -> Command:
        word, arms = self._take(), []
        self._closed("in")
        while self._next and not self._accept("esac"):
            if not self._accept("\n", "(", ";;"):
                patterns = [each for each in iter(lambda: self._take() or ")", ")") if each != "|"]
                arms.append((patterns, self.group(";;", "esac")))
        return Case(word, arms)

    def _for(self) -> Command:
        name = self._take()
        words = self._words().words if self._accept("in") else ['"$@"' if name.isidentifier() else "$?"]
        self._closed("do")
        return For(name, words, self._closed("done"))

    def _simple(self) -> Command:
        simple = self._words(most=2 if self._next == "function" else None)
        is_function = simple.words[:1] == ["function"]
        if (is_function or len(simple.words) == 1) and self._accept("("):
            is_function = self._accept(")")
        return Function(simple.words[-1], self._command()) if is_function else simple

    def _words(self, most: int | None = None) -> Simple:
        words: list[str] = []
        writes = False
        while self._next and len(words) != most:
            if words[:1] == ["[["] and words[-1] != "]]":
                words.append(self._take())
            elif self._next in _OPERATORS or (self._next in _CLOSING and not words):
                break
            elif re.fullmatch(_REDIRECTION, self._next):
                operator, target = self._take(), self._take()
                writes |= operator.endswith(">") and target != "/dev/null"
            else:
                words.append(self._take())
        return Simple(words, writes)


def parse(text: str) -> Group:
    return _Parser(text).group()
