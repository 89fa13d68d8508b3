"""The command under test, checked before anything runs."""

from __future__ import annotations

import os
import shutil
import signal
import stat
from dataclasses import dataclass, field
from typing import Any, Mapping, Sequence

from ..child.channel import Channel
from ..child.identity import Account
from ..errors import Refusal
from ..probe import tasks
from ..probe.launch import probe
from ..system import elf, login
from . import transient
from .options import check, command_words, variables
from .redaction import Redactor
from .service import Service

NOT_FOUND = "The command cannot be run: the program that its first word names was not found."


@dataclass(frozen=True)
class Command:
    argv: Sequence[str] | None
    """None for the built-in workload, or for the service's own command."""
    environment: Mapping[str, str]
    account: Account | None
    chdir: str | None
    limit: float
    """Seconds after which a run is stopped."""
    endless: bool
    """Whether to last that long is to succeed."""
    service: Service | None = None
    """The unit whose copy runs it. That has its account and its environment already."""
    added: Mapping[str, str] = field(default_factory=dict)
    """What the option env put into the environment."""

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Command:
        check(options)
        argv, added, chdir = command_words(options), variables(options), options.get("chdir")
        endless = options.get("duration") is not None
        service = Service.load(options["unit"]) if options.get("unit") else None
        account = Account.named(options["user"]) if options.get("user") else None
        inherited = account.environment(login.environment()) if account else login.environment()
        if service:
            account, inherited = transient.identity(service)
        limit = options["duration" if endless else "timeout"]
        return cls(argv, {**inherited, **added}, account, chdir, limit, endless, service, added)

    @property
    def redactor(self) -> Redactor:
        own_command = self.service.values("ExecStart") if self.service else ()
        return Redactor([*(self.argv or ()), *own_command], self.environment)

    def program(self) -> str | None:
        """The file that the first word names."""
        name = self.argv[0] if self.argv else ""
        named = os.path.join(self.chdir or "", name) if "/" in name else name
        return shutil.which(named, path=self.environment.get("PATH"))

    def why_untraceable(self) -> str | None:
        """What about its program keeps the dynamic linker from loading an auditor."""
        path = self.program()
        program = elf.read(path) if path else None
        if path and os.stat(path).st_mode & (stat.S_ISUID | stat.S_ISGID):
            return "the program is setuid or setgid"
        if program and not program.interpreter:
            return "the program is statically linked"
        return None

    def move_in(self) -> None:
        """In a child: take on the command's account and folder."""
        if self.account:
            self.account.assume()
        try:
            if self.chdir:
                os.chdir(self.chdir)
        except OSError as error:
            raise Refusal(f"Cannot enter chdir {self.chdir!r}: {error.strerror}.") from None

    def execute(self, channel: Channel, environment: Mapping[str, str]) -> None:
        """In a child: become the command."""
        if self.argv is None:
            probe(tasks.workload, environment)(channel)
            return
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        try:
            os.execvpe(self.argv[0], list(self.argv), environment)
        except FileNotFoundError:
            raise Refusal(NOT_FOUND) from None
        except OSError as error:
            raise Refusal(f"The command cannot be run: {error.strerror}.") from None
