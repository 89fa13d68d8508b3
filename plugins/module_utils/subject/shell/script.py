"""Follow a start script to the program that it ends in, and the variables that it gives that program.

Where only running a command would tell which way it goes, both ways are followed, and what they agree on counts.
"""

from __future__ import annotations

import itertools
import os
import re
from dataclasses import replace
from typing import Any, Callable, Iterable, Iterator, Mapping, Sequence

from . import builtins, conditions, syntax, text
from .state import DOUBT, Program, State, is_sure
from .text import UNKNOWN

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=(.*)", re.DOTALL)
_STEP_LIMIT, _WAY_LIMIT, _DEPTH_LIMIT, _ROUND_LIMIT = 3_000, 16, 6, 64


def _agreed(given: Mapping[str, str], ways: Sequence[Mapping[str, str]]) -> dict[str, str]:
    """Where they differ: the value that the script was given if any keeps it, or else the folders that all list."""
    agreed = {}
    for name in dict.fromkeys(name for way in ways for name in way):
        values = [way.get(name) for way in ways]
        if given.get(name) in values:
            agreed.update({name: given[name]} if name in given else {})
        elif None not in values:
            first, *others = (way[name].split(":") for way in ways)
            shared = [part for part in first if all(part in other for other in others)]
            agreed.update({name: ":".join(shared)} if shared else {})
    return agreed


def _program(given: Mapping[str, str], ways: Sequence[State]) -> Program:
    programs = [way.program or Program((), way.environment) for way in ways]
    shared = itertools.takewhile(lambda words: len(set(words)) == 1, zip(*(each.argv for each in programs)))
    return Program([words[0] for words in shared], _agreed(given, [each.environment for each in programs]))


def _started(words: Sequence[str], own: State, way: State) -> State:
    """`own` has the variables that are set for this command alone."""
    replaces = words[0] == "exec"
    first, *rest = [word.replace(DOUBT, "") for word in words[replaces:] if word != DOUBT] or [UNKNOWN]
    program = Program([way.path(first).replace(DOUBT, "") if "/" in first else first, *rest], own.environment)
    return replace(way, program=program, leaving="exec" * replaces, succeeded=None, has_changed_files=True)


def _unread(way: State) -> State:
    """After a part of the script that is out of reach, or beyond the limits."""
    return replace(way, has_unseen_variables=True, has_changed_files=True, succeeded=None)


def _forks(way: State) -> list[State]:
    return [way] if way.succeeded is not None else [replace(way, succeeded=each) for each in (True, False)]


def _arrived(ways: Iterable[State], *by: str) -> list[State]:
    return [replace(way, leaving="") if way.leaving in by else way for way in ways]


def _merged(given: Mapping[str, str], ways: Sequence[State]) -> State:
    """One in the place of too many. What they differ in is in doubt from here on."""
    agreed = _agreed(given, [way.variables for way in ways])
    names = {name for way in ways for name in way.variables}
    unlike = (name for name in names if len({way.variables.get(name) for way in ways}) > 1)
    return replace(
        ways[0],
        variables={**agreed, **{name: agreed.get(name, "") + DOUBT for name in unlike}},
        exported=frozenset.intersection(*(way.exported for way in ways)),
        has_unseen_variables=any(way.has_unseen_variables for way in ways),
        has_changed_files=True,
        succeeded=None,
    )


class Script:
    def __init__(self, environment: Mapping[str, str], arguments: Sequence[str], knows_variables: bool) -> None:
        """`arguments` start with its name."""
        self._start = State(environment, frozenset(environment), arguments, has_unseen_variables=not knows_variables)
        self._functions: dict[str, syntax.Command] = {}
        self._steps = self._depth = 0
        self.sourced: list[str] = []
        self.missed: list[str] = []
        """The files that it looked for in vain."""

    def run(self, source: str) -> Program:
        """A way on which the script gives up early counts only if there is no other."""
        ways = self._run(syntax.parse(source), [self._start])
        through = [way for way in ways if way.leaving != "exit" and way.succeeded is not False]
        furthest = max(way.step for way in ways)
        return _program(self._start.variables, through or [way for way in ways if way.step == furthest])

    def _run(self, command: syntax.Command, ways: Sequence[State]) -> list[State]:
        """The ways that there are after it."""
        leaving = [way for way in ways if way.leaving]
        going: list[State] = []
        for each in (each for way in ways if not way.leaving for each in self._step(command, way)):
            if each.leaving:
                leaving.append(each)
            elif each not in going:
                going.append(each)
        return [*leaving, *(going if len(going) <= _WAY_LIMIT else [_merged(self._start.variables, going)])]

    def _step(self, command: syntax.Command, way: State) -> Iterable[State]:
        self._steps += 1
        if self._steps > _STEP_LIMIT and isinstance(command, (syntax.For, syntax.While)):
            return [_unread(way)]
        steps: Mapping[type, Callable[[Any, State], Iterable[State]]] = {
            syntax.Simple: self._simple,
            syntax.Group: self._group,
            syntax.Both: self._both,
            syntax.Not: self._not,
            syntax.Apart: self._apart,
            syntax.If: self._if,
            syntax.Case: self._case,
            syntax.For: self._for,
            syntax.While: self._while,
            syntax.Function: self._define,
        }
        return steps[type(command)](command, way)

    def _group(self, group: syntax.Group, way: State) -> list[State]:
        ways = [way if group.commands else replace(way, succeeded=True)]
        for command in group.commands:
            ways = self._run(command, ways)
        return ways

    def _answers(self, condition: syntax.Command, way: State) -> list[State]:
        return [fork for each in self._run(condition, [way]) for fork in ([each] if each.leaving else _forks(each))]

    def _both(self, both: syntax.Both, way: State) -> Iterator[State]:
        for each in self._answers(both.first, way):
            yield from self._run(both.second, [each]) if each.succeeded == both.on_success else [each]

    def _not(self, negation: syntax.Not, way: State) -> Iterator[State]:
        for each in self._run(negation.command, [way]):
            yield each if each.leaving else replace(each, succeeded=conditions.negated(each.succeeded))

    def _apart(self, apart: syntax.Apart, way: State) -> Iterator[State]:
        for each in self._run(apart.command, [way]):
            yield replace(way, succeeded=None, program=each.program, has_changed_files=each.has_changed_files)

    def _if(self, choice: syntax.If, way: State) -> Iterator[State]:
        for each in self._answers(choice.condition, way):
            yield from self._run(choice.then if each.succeeded else choice.otherwise, [each])

    def _case(self, case: syntax.Case, way: State) -> Iterator[State]:
        word = way.expanded(case.word)
        for patterns, body in case.arms:
            matches = conditions.matches(way, word, patterns)
            yield from [] if matches is False else self._run(body, [way])
            if matches:
                return
        yield replace(way, succeeded=True)

    def _for(self, loop: syntax.For, way: State) -> list[State]:
        ways = [replace(way, succeeded=True)]
        for word in itertools.islice(way.file_names(loop.words), _ROUND_LIMIT):
            begun = [each if each.leaving else each.assigned(loop.name, word) for each in ways]
            skipping = [] if is_sure(word) else [each for each in ways if not each.leaving]  # It may be no word at all.
            ways = _arrived(self._run(loop.body, begun), "continue") + skipping
        return _arrived(ways, "break")

    def _while(self, loop: syntax.While, way: State) -> list[State]:
        """One that comes round to where it has been is left there: it has started its program."""
        waiting = [way]
        seen: list[State] = []
        ended: list[State] = []
        while waiting:
            way = waiting.pop()
            if way.leaving or way in seen or len(seen) == _ROUND_LIMIT:
                ended.append(way if way.leaving else replace(way, leaving="exit"))
                continue
            seen.append(way)
            for each in self._answers(loop.condition, way):
                if each.succeeded:
                    waiting += _arrived(self._run(loop.body, [each]), "continue")
                else:
                    ended.append(each if each.leaving else replace(each, succeeded=True))
        return _arrived(ended, "break")

    def _define(self, function: syntax.Function, way: State) -> list[State]:
        self._functions[function.name] = function.body
        return [replace(way, succeeded=True)]

    def _simple(self, simple: syntax.Simple, way: State) -> list[State]:
        settings = list(itertools.takewhile(bool, map(_ASSIGNMENT.fullmatch, simple.words)))
        written = simple.words[len(settings) :]
        way = replace(
            way.with_defaults(simple.words),
            step=self._steps,
            succeeded=True,
            has_changed_files=way.has_changed_files or simple.writes,
        )
        words, own = list(way.words(written)), way
        for name, adds, value in (each.groups() for each in settings if each):
            own = own.assigned(name, own.expanded(f"${{{name}}}" * bool(adds) + value))
            own = replace(own, exported=own.exported | {name}) if words else own
        if not words:
            return [replace(own, succeeded=None) if re.search(r"\$\(|`", "".join(simple.words)) else own]
        if written[0] in ("[", "[[", "test"):
            test = conditions.Test(way, written)
            self.missed += test.missed
            return [replace(way, succeeded=test.answer)]
        if words[0] in self._functions:
            return self._call(self._functions[words[0]], words[1:], way)
        if words[0] in (".", "source") and words[1:]:
            return self._source(way.path(words[1]), way)
        return [builtins.run(words, way) or _started(words, own, way)]

    def _within(self, body: syntax.Command, way: State) -> list[State]:
        if self._depth == _DEPTH_LIMIT or self._steps > _STEP_LIMIT:
            return [_unread(way)]
        self._depth += 1
        ways = self._run(body, [way])
        self._depth -= 1
        return _arrived(ways, "return")

    def _call(self, body: syntax.Command, arguments: Sequence[str], way: State) -> list[State]:
        ways = self._within(body, replace(way, arguments=[way.arguments[0], *arguments], callers={}))
        return [replace(each.without_locals(), arguments=way.arguments, callers=way.callers) for each in ways]

    def _source(self, path: str, way: State) -> list[State]:
        path = path.replace(DOUBT, "")
        if UNKNOWN in path or self._steps > _STEP_LIMIT or not os.access(path, os.R_OK):
            return [_unread(way)]
        self.sourced += [] if path in self.sourced else [path]
        return self._within(syntax.parse(text.read(path)), way)
