"""The ways to take one recorded change back. Each closes its record last, so a run that is killed can repeat it."""

from __future__ import annotations

import os
from abc import abstractmethod
from dataclasses import dataclass
from typing import Sequence

from ..model.config_file import replace_lines
from ..system import atomic
from . import followups, journal, rewriting
from .journal import Entry
from .steps import Step


@dataclass(frozen=True)
class TakeBack(Step):
    entry: Entry

    @abstractmethod
    def restore(self) -> None: ...

    def apply(self) -> None:
        followups.owe(self.entry.then)
        self.restore()
        journal.close(self.entry)


class RestoreFile(TakeBack):
    """What is at the path now is kept as `replaced`."""

    def summary(self) -> str:
        return f"{'put back' if self.entry.existed else 'remove'} {self.entry.path}"

    def restore(self) -> None:
        entry, replaced = self.entry, os.path.join(self.entry.folder, "replaced")
        if os.path.lexists(entry.path) and not os.path.lexists(replaced) and not entry.secret:
            journal.keep_copy(entry.path, replaced)
        if entry.existed:
            with atomic.replacing(entry.path) as draft:
                journal.copy(entry.original, draft)
        else:
            rewriting.remove(entry.path)


class RestoreMode(TakeBack):
    def summary(self) -> str:
        return f"put back the mode of {self.entry.path}"

    def restore(self) -> None:
        if os.path.exists(self.entry.path) and self.entry.mode is not None:
            os.chmod(self.entry.path, self.entry.mode)


@dataclass(frozen=True)
class RestoreLines(TakeBack):
    pattern: str
    lines: Sequence[str]

    def summary(self) -> str:
        return f"take our lines back in {self.entry.path}"

    def restore(self) -> None:
        entry, path = self.entry, os.path.realpath(self.entry.path)
        content = replace_lines(rewriting.read_whole(path) or b"", self.pattern, self.lines)
        if not content and not entry.existed:
            atomic.remove(path)
        else:
            # A record with an original is from a release that gave the file to root. It gets its owner back.
            rewriting.rewrite(path, content, like=entry.original if os.path.isfile(entry.original) else None)


class KeepLaterEdit(TakeBack):
    def summary(self) -> str:
        return f"leave {self.entry.path} as it is, since someone else has changed it"

    def restore(self) -> None:
        pass
