"""The command under test, checked before anything runs."""

from __future__ import annotations

import os
import shutil
import signal
import stat
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any, Iterator, Mapping, Sequence

from ..child import jobs
from ..child.channel import Channel
from ..child.identity import Account
from ..errors import Refusal
from ..model.proof import FILES
from ..model.snapshot import SOFTWARE
from ..model.workload import CONTAINER
from ..probe import tasks
from ..probe.launch import probe
from ..rehearsal import container_copy, engines, entering, service_copy
from ..rehearsal.container_copy import ContainerCopy
from ..rehearsal.entering import Plan
from ..rehearsal.service_copy import ServiceCopy, Step
from ..subject import finding
from ..subject.subject import Subject
from ..system import elf, login, proc
from .options import check, command_words, container_name, isolation, variables
from .redaction import Redactor

_NOT_FOUND = "The command cannot be run: the program that its first word names was not found."
_TRIAL_TIME = 30


@dataclass(frozen=True)
class Command:
    subject: Subject
    """The account, the unit or the container that runs it."""
    steps: Sequence[Step]
    """None at all for the built-in workload. Only a service may have several."""
    environment: Mapping[str, str]
    account: Account | None
    chdir: str | None
    limit: float
    """Seconds after which a run is stopped."""
    endless: bool
    """Whether to last that long is to succeed."""
    plan: Plan
    forks: bool = False
    """Whether it is a service whose first process leaves the work to a daemon."""
    isolated: Sequence[str] = ()
    """What of the plan's isolation this host can give."""
    no_namespace: str | None = None
    """Why it can give none at all."""

    @property
    def redactor(self) -> Redactor:
        own_command = self.subject.service.values("ExecStart") if self.subject.service else ()
        return Redactor([*(word for step in self.steps for word in step.argv), *own_command], self.environment)

    @property
    def container(self) -> ContainerCopy | None:
        return self.plan.copy if isinstance(self.plan.copy, ContainerCopy) else None

    def program(self) -> str | None:
        """The file that the first word names."""
        name = self.steps[-1].program if self.steps else ""
        named = os.path.join(self.chdir or "", name) if "/" in name else name
        return shutil.which(named, path=self.environment.get("PATH"))

    def why_untraceable(self) -> str | None:
        """What about its program keeps the dynamic linker from loading an auditor."""
        if self.container:  # Its paths are not the host's.
            return None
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
        self.enter_folder()

    def enter_folder(self) -> None:
        try:
            if self.chdir:
                os.chdir(self.chdir)
        except OSError as error:
            raise Refusal(f"Cannot enter chdir {self.chdir!r}: {error.strerror}.") from None

    def execute(self, channel: Channel, environment: Mapping[str, str]) -> None:
        """In a child: become the command."""
        if not self.steps:
            probe(tasks.workload, environment, software=SOFTWARE)(channel)
            return
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        *earlier, last = self.steps
        try:
            for step in earlier:
                code = subprocess.call(step.argv, executable=step.program, env=environment)
                if code and not step.may_fail:
                    os._exit(code if code > 0 else 128 - code)
            os.execvpe(last.program, list(last.argv), environment)
        except FileNotFoundError:
            raise Refusal(_NOT_FOUND) from None
        except OSError as error:
            raise Refusal(f"The command cannot be run: {error.strerror}.") from None


@contextmanager
def prepared(options: Mapping[str, Any]) -> Iterator[Command]:
    """The command of a module's options, ready to be rehearsed any number of times."""
    check(options)
    argv, added, isolate = command_words(options), variables(options), isolation(options)
    subject = _subject(options)
    room = min(options["max_written_mib"] << 20, proc.available_memory() // 2)
    steps: Sequence[Step] = [Step(argv[0], argv)] if argv else []
    account, chdir = subject.account, options.get("chdir")
    copy: ServiceCopy | ContainerCopy | None = None
    inherited: Mapping[str, str] = account.environment(login.environment()) if account else login.environment()
    with ExitStack() as stack:
        if subject.service:
            copy = stack.enter_context(service_copy.of(subject, added, room, for_real=FILES not in isolate))
        elif subject.kind == CONTAINER:
            copy = container_copy.of(subject, room)
        if copy:
            account, chdir, inherited = copy.account, chdir or copy.working_folder, copy.environment
            steps = steps or _own_steps(copy)
        environment = {**inherited, **added}
        kernels = stack.enter_context(tempfile.TemporaryFile())
        plan = Plan(
            isolate,
            room,
            proc.path(os.getpid(), f"fd/{kernels.fileno()}"),
            _likely_written(steps, environment, chdir),
            environment.get("PATH", ""),
            bool(account and account.uid != os.geteuid()),
            copy,
        )
        endless = options.get("duration") is not None
        forks = bool(subject.service and not argv and subject.service.type == "forking")
        limit = options["duration" if endless else "timeout"]
        command = _tried(Command(subject, steps, environment, account, chdir, limit, endless, plan, forks))
        if (copy and command.no_namespace) or ((copy or options.get("isolate")) and command.isolated != isolate):
            why = (
                command.no_namespace
                or "No overlay can be laid on the root folder: that needs root, outside a container."
            )
            raise Refusal(f"It was not started, because it could change this host. {why} `isolate` can allow that.")
        yield command


def _subject(options: Mapping[str, Any]) -> Subject:
    if options.get("container") is not None:
        return finding.container(container_name(options))
    return finding.unit(options["unit"]) if options.get("unit") else finding.account(options.get("user") or None)


def _own_steps(copy: ServiceCopy | ContainerCopy) -> Sequence[Step]:
    if not copy.steps:
        raise Refusal(f"{copy.name} has no command of its own. Give it a cmd.")
    for step in copy.steps:
        engines.check([step.program, *step.argv[1:]])
    return copy.steps


def _likely_written(steps: Sequence[Step], environment: Mapping[str, str], chdir: str | None) -> list[str]:
    """The account's own folders, and those of the paths that the command is given."""
    given = [*(word.rpartition("=")[2] for step in steps for word in step.argv[1:]), *environment.values()]
    paths = [word for word in given if word.startswith("/") and not word.startswith(("/dev", proc.FOLDER, "/sys"))]
    folders = [path if os.path.isdir(path) else os.path.dirname(path) for path in paths]
    return list(dict.fromkeys([chdir or ".", "/tmp", "/var/tmp", *folders]))


def _tried(command: Command) -> Command:
    """With what an empty rehearsal shows that this host can do."""

    def work(channel: Channel) -> None:
        try:
            channel.send(isolated=entering.enter(command.plan, ()).isolated)
        except OSError as error:
            channel.send(problem=error.strerror)

    outcome = jobs.run(jobs.Job(work, _TRIAL_TIME, scratch=False))
    outcome.raise_refusal()
    if outcome.get("isolated") is not None:
        return replace(command, isolated=outcome.get("isolated"))
    why = outcome.get("problem") or f"the attempt {outcome.ending}"
    remedy = " Add --become." if os.geteuid() else ""
    return replace(command, no_namespace=f"No private mount namespace could be set up ({why}).{remedy}")
