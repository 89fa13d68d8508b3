"""What the collection must know about a way for programs to reach a GPU."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from typing import Collection, Mapping, Sequence

from ..model.snapshot import UNKNOWN


def is_named(path: str, patterns: Sequence[str]) -> bool:
    """Here a library is known by a regular expression for the start of its file's name."""
    name = os.path.basename(path)
    return any(re.match(pattern, name) for pattern in patterns)


@dataclass(frozen=True)
class Driver:
    """A library that carries out an API's calls. A process loads it only when it asks for that API."""

    pattern: str
    vendor: str = UNKNOWN
    cpu: bool = False
    """It does the work on the CPU."""
    shared: bool = False
    """It serves other APIs too, so it counts only beside this one's loader."""
    unless: Sequence[str] = ()
    """The libraries that load it for their own ends."""


@dataclass(frozen=True)
class Advice:
    """How FFmpeg spells it."""

    turn_on: Mapping[str, str] = field(default_factory=dict)
    """For each stage, the options that ask for it."""
    pixel_format: str = ""
    """Of frames that stay on the GPU. Two APIs with the same one can pass frames on without a copy."""
    filters: str = ""
    """The title of the API that can process such frames."""


@dataclass(frozen=True)
class Api:
    name: str
    """As it is written in a result."""
    title: str
    stages: Sequence[str]
    drivers: Sequence[Driver]
    """The first that matches decides."""
    loaders: Sequence[str] = ()
    """What programs link to reach a driver. Many do, and never call it."""
    helpers: Sequence[str] = ()
    """The rest of its stack: compilers, and the libraries that only prepare a GPU's work."""
    traced: bool = False
    """Whether the tracer follows it."""
    engines: Sequence[str] = ()
    """The stages for which the tracer's record has an engine of it."""
    entry_point: str = ""
    """A symbol of every driver. Root hides no file without it, whatever a traced command names."""
    siblings: str = ""
    """A pattern of the files that its loader would try next, in the folder of a driver that is hidden."""
    advice: Advice = Advice()

    def has_loader(self, paths: Collection[str]) -> bool:
        return any(is_named(path, self.loaders) for path in paths)

    def drivers_among(self, paths: Collection[str]) -> dict[str, Driver]:
        """Of the files that a process has loaded."""
        found: dict[str, Driver] = {}
        for driver in self.drivers:
            matches = re.compile(driver.pattern).match
            named = [path for path in paths if path not in found and matches(path.rpartition("/")[2])]
            if not named or (driver.shared and not self.has_loader(paths)):
                continue
            if not any(is_named(path, driver.unless) for path in paths):
                found.update(dict.fromkeys(named, driver))
        return found
