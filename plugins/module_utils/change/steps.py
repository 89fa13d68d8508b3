"""The kinds of change. A step describes itself and carries itself out, so check mode shows what a real run does."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Callable

from ..model.config_file import ConfigFile, matching_lines
from ..packages.transaction import Effects, Installer, Request
from ..system import atomic, commands, files
from ..text import with_urls_masked
from . import followups, journal, rewriting

_SHOWN_BYTES = 1 << 16


class Step(ABC):
    reboot: str | None = None
    """Why the change needs a reboot to take effect, if it does."""

    @abstractmethod
    def summary(self) -> str: ...

    def diff(self) -> dict[str, str]:
        """As Ansible's --diff takes it."""
        return {"prepared": f"{self.summary()}\n"}

    @abstractmethod
    def apply(self) -> None: ...


@dataclass(frozen=True)
class ChangePackages(Step):
    request: Request
    effects: Effects | None
    """None where the request could not be simulated, which only check mode accepts."""
    installer: Installer = field(compare=False)
    reboot: str | None = None

    def summary(self) -> str:
        return str(self.request)

    def diff(self) -> dict[str, str]:
        if not self.effects:
            return {"prepared": f"{self.summary()} (not simulated: the package lists could not be fetched)\n"}
        lines = [f"+ {name} {version}" for name, version in self.effects.installed.items()]
        return {"prepared": "\n".join([self.summary(), *lines, *(f"- {name}" for name in self.effects.removed), ""])}

    def apply(self) -> None:
        effects = self.effects or Effects()
        followups.UNDER_WAY.write([*self.request.install, *effects.names])
        self.installer.commit(self.request, effects)
        followups.UNDER_WAY.write([])


@dataclass(frozen=True)
class ChangeFile(Step):
    """Write a file, change our lines of it, or set it aside."""

    file: ConfigFile
    before: bytes | None = field(repr=False)
    purpose: str
    then: str | None = None
    reboot: str | None = None
    keep_owner: bool = False
    """The file is someone else's, and keeps its owner and its label. It gains the permissions of `file.mode`."""

    def summary(self) -> str:
        gone = self.file.content is None and self.file.own_lines is None
        verb = "write" if not gone else "remove" if journal.is_ours(self.file.path) else "set aside"
        return f"{verb} {self.file.path}, to {self.purpose}"

    def diff(self) -> dict[str, str]:
        contents = self.before or b"", self.file.content or b""
        if self.file.secret or any(b"\0" in content for content in contents):
            return super().diff()
        before, after = (self._shown(content) for content in contents)
        if before == after:
            return super().diff()
        return {"before_header": self.file.path, "after_header": self.file.path, "before": before, "after": after}

    def _shown(self, content: bytes) -> str:
        """Other people's lines may hold secrets."""
        if self.file.own_lines:
            return "".join(f"{line}\n" for line in matching_lines(content, self.file.own_lines))
        return with_urls_masked(content.decode(errors="replace"))[:_SHOWN_BYTES]

    def apply(self) -> None:
        file = self.file
        journal.record_file(file, self.then)
        followups.owe(self.then)
        if file.own_lines:
            rewriting.rewrite(os.path.realpath(file.path), file.applied_to(rewriting.read_whole(file.path)) or b"")
        elif file.content is None:
            rewriting.remove(file.path)
        elif self.keep_owner and not files.link_name(file.path):
            rewriting.rewrite(file.path, file.content, gains=file.mode & 0o444)
        else:
            with rewriting.labelled_by_policy(file.path):
                atomic.write(file.path, file.content, file.mode)


@dataclass(frozen=True)
class MakeLink(Step):
    path: str
    target: str
    then: str | None = None

    def summary(self) -> str:
        return f"link {self.path} to {self.target}"

    def apply(self) -> None:
        journal.record_link(self.path, self.then)
        followups.owe(self.then)
        with rewriting.labelled_by_policy(self.path), atomic.replacing(self.path) as draft:
            os.symlink(self.target, draft)


@dataclass(frozen=True)
class MakeReadable(Step):
    path: str

    def summary(self) -> str:
        return f"let every account read {self.path}"

    def apply(self) -> None:
        journal.record_mode(self.path)
        os.chmod(self.path, os.stat(self.path).st_mode | (0o555 if os.path.isdir(self.path) else 0o444))


@dataclass(frozen=True)
class Action(Step):
    """Anything else."""

    description: str
    action: Callable[[], object] = lambda: None

    def summary(self) -> str:
        return self.description

    def apply(self) -> None:
        self.action()


def run_command(description: str, argv: tuple[str, ...]) -> Action:
    return Action(description, lambda: commands.run(*argv))


class RepairAfterInstalling(Step):
    """What new packages register cannot be known before they are there. The caller observes and repairs afresh."""

    def summary(self) -> str:
        return "check what the new packages registered, and repair it"

    def apply(self) -> None:
        pass
