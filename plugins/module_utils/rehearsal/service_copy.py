"""The copy of a service. systemd sets up a placeholder with the service's settings, and each run takes its place.

So systemd itself reads every setting and expands the command line, and yet never runs the service's program.
What the user gave stays out of the unit, and with that out of the journal and `systemctl show`.
"""

from __future__ import annotations

import glob
import os
import re
import shutil
import signal
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Iterator, Mapping, NamedTuple, Sequence

from ..child import jobs
from ..child.channel import Channel
from ..child.identity import Account
from ..errors import Refusal
from ..subject import confinement, placeholder
from ..subject.confinement import Confinement
from ..subject.service import Service
from ..subject.subject import Subject
from ..system import commands, linux, proc, systemd
from . import sockets

# Beside those of every placeholder. None of them outlasts the unit.
_RESOURCES = re.compile(
    r"Limit\w+|UMask|Nice|CPU(Affinity|Quota\w*)|AllowedCPUs|TasksMax|AmbientCapabilities|LockPersonality"
    r"|(Load|Set|Import)Credential\w*|(No)?ExecPaths|NetworkNamespacePath|IPAddress\w+|MountImages"
)
_FOLDERS = {"Runtime": "/run", "State": "/var/lib", "Cache": "/var/cache", "Logs": "/var/log", "Configuration": "/etc"}
_PIECE = re.compile(r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\\.|\S)+""")
_NEXT = "gpuhost-opencl-next"
_SHELL = ("/bin/sh", "-c", "read _; exit 0")
_SEARCH_PATH = f"/usr/local/sbin:/usr/local/bin:{commands.SYSTEM_PATH}"
_START_TIME = 60


class Step(NamedTuple):
    """One ExecStart."""

    program: str
    argv: Sequence[str]
    may_fail: bool = False


@dataclass(frozen=True)
class ServiceCopy:
    service: Service
    pid: int
    """Of the placeholder."""
    steps: Sequence[Step]
    environment: Mapping[str, str]
    account: Account
    working_folder: str
    folders: Sequence[str]
    """Those that systemd would make for it, and give to its account."""
    leftovers: Sequence[str]
    """What the running service would remove as it stops."""

    @property
    def name(self) -> str:
        return self.service.name

    def confinement(self) -> Confinement:
        return Confinement.of(self.pid)

    def join(self, network: bool) -> None:
        confinement.join(self.pid, "mnt", *(["net"] if network else []))

    def move_in(self, held_by: Confinement) -> None:
        held_by.join_groups()
        held_by.take_on()

    def prepare(self) -> None:
        """In a new root whose writes are thrown away: make it as it is when the service starts."""
        for path in self.leftovers:
            with suppress(OSError):
                os.unlink(path)
        for folder in self.folders:
            if not os.path.exists(folder):
                os.makedirs(folder)
                linux.bind(folder, folder)  # It stays writable where its parent does not.
            if os.stat(folder).st_uid != self.account.uid:
                for parent, _folders, names in os.walk(os.path.realpath(folder)):
                    for name in (".", *names):
                        os.chown(f"{parent}/{name}", self.account.uid, self.account.gid, follow_symlinks=False)

    def close_in(self, held_by: Confinement) -> None:
        """In the child that runs its program next. A placeholder passes on its filters, and no other policy."""
        for key, request in (("AppArmorProfile", "exec {}"), ("SELinuxContext", "{}")):
            for name in self.service.values(key)[-1:]:
                with suppress(OSError) if name.startswith("-") else ExitStack():
                    proc.write("self", "attr/exec", request.format(name.lstrip("-")))
        if self.service.is_on("MemoryDenyWriteExecute"):
            with suppress(OSError):  # Where the kernel lacks this, systemd has used a filter.
                linux.prctl(linux.PR_SET_MDWE, 1)
        held_by.install_filters()


def command_lines(service: Service) -> list[tuple[str, str]]:
    """The prefix and the words of each ExecStart, still as a unit file has them."""
    lines = []
    for value in map(service.expand, service.values("ExecStart")):
        for line in " ".join("\0" if piece == ";" else piece for piece in _PIECE.findall(value)).split("\0"):
            quote, prefix, words = re.findall(r"""(["']?)([-@:+!]*)(.*)""", line.strip())[0]
            lines += [(prefix, quote + words)] if words else []
    return lines


def _steps(prefixes: Sequence[str], words: Sequence[str]) -> Iterator[Step]:
    lines = "\0".join(words).split(f"\0{_NEXT}\0")
    for prefix, argv in zip(prefixes, (line.split("\0") for line in lines)):
        program = argv[0] if "/" in argv[0] else shutil.which(argv[0], path=_SEARCH_PATH) or argv[0]
        yield Step(program, argv[1:] if "@" in prefix else argv, "-" in prefix)


def _quoted(text: str) -> str:
    """As one word of a unit file."""
    return '"{}"'.format(re.sub(r'["\\]', r"\\\g<0>", text).replace("%", "%%"))


def _managed(shown: Mapping[str, str]) -> dict[str, list[str]]:
    return {kind: [f"{top}/{name}" for name in shown[f"{kind}Directory"].split()] for kind, top in _FOLDERS.items()}


def _folder_settings(service: Service, managed: Mapping[str, Sequence[str]], for_real: bool) -> Iterator[str]:
    """systemd would make these folders on the host, and change their owner. So it is only told to show them."""
    if for_real:
        yield from (f"{key}={value}" for key, value in service.expanded() if key.partition("Directory")[0] in _FOLDERS)
        yield "RuntimeDirectoryPreserve=yes"  # Or the copy would take the real service's folder with it.
        return
    for kind, folders in managed.items():
        yield from [f"Environment={_quoted(f'{kind.upper()}_DIRECTORY=' + ':'.join(folders))}"] if folders else []
        for real in (os.path.realpath(each) for each in folders if os.path.exists(each) and kind != "Configuration"):
            if real.startswith(f"{_FOLDERS[kind]}/private/"):  # Of a dynamic account, in a folder that is root's alone.
                yield f"TemporaryFileSystem={_FOLDERS[kind]}/private:ro"
            yield f"BindPaths={_quoted(real)}"


def _working_folder(shown: str, home: str) -> str:
    """systemd shows one that may be missing after an exclamation mark."""
    folder = home if shown.lstrip("!") == "~" else shown.lstrip("!")
    return folder if folder and (not shown.startswith("!") or os.path.isdir(folder)) else "/"


def _held_here(pid: int, descriptor: int) -> str:
    """A path to another process's open file, which stays good for as long as this process lives."""
    own = os.open(proc.path(pid, f"fd/{descriptor}"), os.O_RDONLY)
    return proc.path(os.getpid(), f"fd/{own}")


def _start(service: Service, settings: Sequence[str], variables: int, lifeline: int) -> tuple[str, int]:
    """A unit that cannot open its files fails, and the journal raises an alert.

    So a child holds those two descriptors, and sees the start through even if the module dies.
    If the child is gone too by the time that systemd gets to it, the start is skipped.
    """
    module = os.getpid()

    def work(channel: Channel) -> None:
        signal.signal(signal.SIGTERM, lambda _number, _frame: None)
        environment_file, pipe = _held_here(module, variables), _held_here(module, lifeline)
        files = [f"EnvironmentFile={environment_file}", f"StandardInput=file:{pipe}"]
        channel.send(started=placeholder.start(service, [*settings, *files, "[Unit]", f"ConditionPathExists={pipe}"]))

    outcome = jobs.run(jobs.Job(work, _START_TIME, grace=5, scratch=False))
    outcome.raise_refusal()
    if not outcome.get("started"):
        raise Refusal(f"systemd did not start a copy of {service.name}: the request {outcome.ending}.")
    name, pid = outcome.get("started")
    return name, pid


def _words_of(pid: int) -> list[str]:
    """systemd reports the start a moment before the kernel shows them."""
    for _attempt in range(200):
        words = proc.arguments(pid)
        if tuple(words[: len(_SHELL)]) == _SHELL:
            return words[len(_SHELL) :]
        time.sleep(0.005)
    raise Refusal("The placeholder of the service does not show its command line.")


@contextmanager
def of(subject: Subject, variables: Mapping[str, str], room: int, for_real: bool) -> Iterator[ServiceCopy]:
    """`room` is the bytes that it may write to memory. With `for_real`, it writes to the host instead.

    The placeholder waits for the end of a pipe that only this process holds, so it cannot outlive it.
    """
    service = subject.service
    if not service:
        raise Refusal(f"{subject.name} is not a service of the system.")
    if os.geteuid() != 0:
        raise Refusal(f"Starting a copy of {service.name} needs root. Add --become.")
    if service.has_own_root:
        raise Refusal(f"{service.name} has a root folder of its own, in which its runtime cannot be hidden or traced.")
    keys = ("WorkingDirectory", "PIDFile", "MemoryMax", *(f"{kind}Directory" for kind in _FOLDERS))
    shown, lines = systemd.show(service.name, *keys), command_lines(service)
    managed = _managed(shown)
    powers = re.sub("[-@]", "", lines[-1][0]) if lines else ""
    with ExitStack() as stack:
        lifeline, held = os.pipe()
        stack.callback(os.close, lifeline)
        stack.callback(os.close, held)
        added = stack.enter_context(tempfile.TemporaryFile(dir="/run", buffering=0))
        escaped = {name: re.sub(r'["\\`$]', r"\\\g<0>", value) for name, value in variables.items()}
        added.write(os.fsencode("".join(f'{name}="{value}"\n' for name, value in escaped.items())))
        settings = [
            *(f"{key}={value}" for key, value in service.expanded() if _RESOURCES.fullmatch(key)),
            *_folder_settings(service, managed, for_real),
            # What it writes is counted as its memory.
            *([f"MemoryMax={int(shown['MemoryMax']) + room}"] if shown["MemoryMax"].isdigit() else []),
            "WorkingDirectory=/",
            "StandardOutput=null",
            f"ExecStart={powers}{' '.join(map(_quoted, _SHELL))} {f' {_NEXT} '.join(words for _, words in lines)}",
        ]
        name, pid = _start(service, settings, added.fileno(), lifeline)
        stack.callback(placeholder.stop, name)
        words, status, environment = _words_of(pid), proc.status(pid), proc.environment(pid)
        uid, gid, groups = int(status["Uid"][0]), int(status["Gid"][0]), [int(each) for each in status["Groups"]]
        account = Account(service.user or "root", uid, gid, groups, environment.get("HOME", "/root"))
        locks = (f"{glob.escape(folder)}/*{ending}" for folder in managed["Runtime"] for ending in ("pid", "lock"))
        yield ServiceCopy(
            service,
            pid,
            list(_steps([prefix for prefix, _words in lines], words)),
            environment,
            account,
            _working_folder(shown["WorkingDirectory"], account.home),
            [folder for kind, folders in managed.items() if kind != "Configuration" for folder in folders],
            [*sockets.held_by(subject.pids), shown["PIDFile"], *(path for each in locks for path in glob.glob(each))],
        )
