"""Who on this host has a variable that the observer lacks: a running process, a unit, or someone's login file."""

from __future__ import annotations

import glob
import os
import pwd
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Iterator, Mapping, Sequence

from ..model.snapshot import Icd
from ..system import files, proc
from . import overrides

_UNIT_FOLDERS = ("/etc/systemd/*", "/run/systemd/*", "/lib/systemd/*")
_UNITS = ("*.service", "*.d/*.conf")
_OTHER_STARTERS = ("/etc/crontab", "/etc/cron.d/*", "/var/spool/cron/crontabs/*", "/etc/supervisor/conf.d/*.conf")
# The files of variables that a unit reads, and the programs that it starts, which are often scripts.
_REFERENCE = re.compile(r"^[ \t]*(?:EnvironmentFile|ExecStart)[ \t]*=.*", re.MULTILINE)
_PATH = re.compile(r"(?<![\w/.])/[^\s\"';]+")
_SIZE_LIMIT = 1 << 16


@dataclass(frozen=True)
class Setter:
    place: str
    value: str = field(repr=False)


def _text(path: str) -> str:
    content = files.read_bytes(path, _SIZE_LIMIT)
    return "" if b"\0" in content else os.fsdecode(content)


def _texts() -> Iterator[tuple[str, str, str]]:
    """Each file that can set variables, with its text and the home that it stands for."""
    homes = sorted({user.pw_dir for user in pwd.getpwall()})
    folders = [*_UNIT_FOLDERS, *(f"{glob.escape(home)}/.config/systemd/user" for home in homes)]
    patterns = [*(f"{folder}/{unit}" for folder in folders for unit in _UNITS), *_OTHER_STARTERS]
    paths = {path: "" for pattern in patterns for path in sorted(glob.glob(pattern))}
    paths.update({path: home for home in homes for path in overrides.home_files(home)})
    paths.update(dict.fromkeys(overrides.login_files({}), ""))
    for path, home in paths.items():
        text = _text(path)
        yield path, text, home
        for named in (named for line in _REFERENCE.findall(text) for named in _PATH.findall(line)):
            yield from ((each, _text(each), home) for each in glob.glob(re.sub("%[iI]", "*", named)))


def values_in(text: str, name: str, home: str = "") -> list[str]:
    """What the text assigns to the variable, with the text's own other variables filled in where they are plain."""
    known: dict[str, str] = {"HOME": home}
    found = []
    for _line, variable, written in overrides.parse_assignments(text) if name in text else ():
        value = re.sub(r"\$\{(\w+)\}|\$(\w+)", lambda used: known.get(used[1] or used[2], ""), written)
        known[variable] = re.sub(r"(?<![^:])~(?=/)", lambda _tilde: home, value)
        found += [known[variable]] if variable == name else []
    return found


def _neighbours() -> Iterator[tuple[int, str]]:
    """The processes that share this root folder, and so its registrations, each with a name for people."""
    for pid in sorted(proc.pids() - {os.getpid()}):
        with suppress(OSError):
            if os.path.samefile(proc.path(pid, "root"), "/"):
                yield pid, f"process {pid} ({proc.name(pid)})"


def of(name: str) -> list[Setter]:
    found = [Setter(path, value) for path, text, home in _texts() for value in values_in(text, name, home)]
    for pid, label in _neighbours():
        with suppress(OSError, KeyError):
            found.append(Setter(label, proc.environment(pid)[name]))
    return list(dict.fromkeys(found))


def _loaded(entries: Sequence[str]) -> Mapping[str, list[str]]:
    """The processes that have each library loaded, however they found it."""
    users: dict[str, list[str]] = {entry: [] for entry in entries}
    for pid, label in _neighbours():
        with suppress(OSError):
            mapped = proc.read(pid, "maps")
            for entry in entries:
                ending = re.escape(os.fsencode(entry if "/" in entry else f"/{entry}")) + rb"[.0-9]*\n"
                users[entry] += [f"{label} has it loaded"] if re.search(ending, mapped) else []
    return users


def with_other_users(icds: Sequence[Icd]) -> list[Icd]:
    """A library that the observer cannot find may still be found by others. Only then is the host searched."""
    lost = [icd.entry for icd in icds if icd.entry and not icd.library and icd.fault in ("dangling", "malformed")]
    if not lost:
        return list(icds)
    users = _loaded(lost)
    for setter in of("LD_LIBRARY_PATH"):
        for entry in (entry for entry in lost if "/" not in entry):
            folders = (folder for folder in re.split("[:;]", setter.value) if os.path.isfile(f"{folder}/{entry}"))
            users[entry] += [f"LD_LIBRARY_PATH of {setter.place} leads to {folder}/{entry}" for folder in folders][:1]
    return [replace(icd, found_by=tuple(dict.fromkeys(users.get(icd.entry, ())))[:5]) for icd in icds]
