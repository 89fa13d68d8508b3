"""Change a file only after recording what was there, so that nothing is ever lost and all can be put back.

Each change has a numbered folder under FOLDER. A folder with no record is a change that never began. Its record.json,
in version 1, holds:

    path      The file that was written or set aside
    existed   Whether something was there
    mode      The old mode, in octal, if only that was changed; otherwise null
    then      ldconfig or update-initramfs, if that must follow; otherwise null
    time      When, in UTC
    left      Optional: the SHA-256 of what the change left there, or "nothing"
    lines     Optional, for a shared file: the `pattern` of our lines, and those lines `before` and `after`
    secret    Optional: true for a file of logins
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import stat
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Sequence

from ..errors import Refusal
from ..model.config_file import ConfigFile, matching_lines
from ..packages.credentials import without_logins
from ..system import atomic, commands, files
from . import rewriting

FOLDER = "/var/lib/gpuhost-opencl/changes"
VERSION = 1
NOTHING = "nothing"
_UNDONE = ".undone"


@dataclass(frozen=True)
class Lines:
    """Our change to a file that others edit too."""

    pattern: str
    before: Sequence[str]
    after: Sequence[str]


@dataclass(frozen=True)
class Entry:
    folder: str
    path: str
    existed: bool
    mode: int | None
    """Set where only the mode was changed."""
    then: str | None
    left: str | None = None
    """The digest of what the change left at the path, or NOTHING; None where that was not recorded."""
    lines: Lines | None = None
    secret: bool = False

    @property
    def original(self) -> str:
        return os.path.join(self.folder, "original")


def is_ours(path: str) -> bool:
    """Whether the whole file is this collection's, which its name tells."""
    return "gpuhost-opencl" in path or os.path.basename(path) == "opencl-guard"


def digest(content: bytes | None) -> str:
    return NOTHING if content is None else hashlib.sha256(content).hexdigest()


def copy(source: str, target: str) -> None:
    atomic.remove(target)
    commands.run("cp", "--archive", "--no-target-directory", "--", source, target)


def keep_copy(path: str, target: str) -> None:
    """An earlier release wrote a mirror's password into its source file. No copy is to hold that."""
    content = files.read_bytes(path) if is_ours(path) and path.startswith("/etc/") else b""
    if without_logins(content) == content:
        copy(path, target)
    else:
        atomic.write(target, without_logins(content))


def _names() -> list[str]:
    return sorted(name for name in os.listdir(FOLDER) if name[:6].isdigit()) if os.path.isdir(FOLDER) else []


def _record(path: str, keep_original: bool, **details: object) -> None:
    folder = os.path.join(FOLDER, f"{max((int(name[:6]) for name in _names()), default=0) + 1:06d}")
    os.makedirs(FOLDER, exist_ok=True)
    os.mkdir(folder, 0o700)
    existed = os.path.lexists(path)
    if existed and keep_original:
        keep_copy(path, os.path.join(folder, "original"))
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    record = {"version": VERSION, "path": path, "existed": existed, "mode": None, "then": None, "time": now, **details}
    atomic.write(os.path.join(folder, "record.json"), json.dumps(record, indent=2).encode() + b"\n")


def record_file(file: ConfigFile, then: str | None) -> None:
    if file.secret:
        _record(file.path, False, then=then, existed=False, secret=True)
    elif file.own_lines:
        before, after = (
            matching_lines(each, file.own_lines) for each in (rewriting.read_whole(file.path), file.content)
        )
        _record(file.path, False, then=then, lines={"pattern": file.own_lines, "before": before, "after": after})
    else:
        _record(file.path, True, then=then, left=digest(file.content))


def record_link(path: str, then: str | None) -> None:
    _record(path, True, then=then)


def record_mode(path: str) -> None:
    _record(path, False, mode=f"{stat.S_IMODE(os.stat(path).st_mode):04o}")


def _lines(details: Any) -> Lines:
    re.compile(details["pattern"])
    return Lines(details["pattern"], [*map(str, details["before"])], [*map(str, details["after"])])


def parse_record(folder: str, content: bytes) -> Entry:
    try:
        details = json.loads(content)
        if details["version"] != VERSION:
            raise Refusal(f"{folder} is of format {details['version']}. Undo it with the release that wrote it.")
        if not os.path.isabs(details["path"]) or not isinstance(details["existed"], bool):
            raise ValueError("bad path")
        return Entry(
            folder=folder,
            path=details["path"],
            existed=details["existed"],
            mode=int(details["mode"], 8) if details.get("mode") else None,
            then=details.get("then"),
            left=details.get("left"),
            lines=_lines(details["lines"]) if details.get("lines") else None,
            secret=bool(details.get("secret")),
        )
    except (ValueError, KeyError, TypeError, re.error) as error:
        raise Refusal(f"{folder}/record.json is damaged ({error}). Mend it, or move that folder away.") from None


def entries() -> list[Entry]:
    """The changes that still stand, newest first."""
    folders = [os.path.join(FOLDER, name) for name in reversed(_names()) if not name.endswith(_UNDONE)]
    if not all(os.access(folder, os.X_OK) for folder in folders):
        raise Refusal(f"Reading {FOLDER} needs root. Add --become.")
    records = {folder: os.path.join(folder, "record.json") for folder in folders}
    found = [parse_record(folder, files.read_bytes(path)) for folder, path in records.items() if os.path.exists(path)]
    for entry in found:
        if entry.existed and entry.mode is None and not entry.lines and not os.path.lexists(entry.original):
            raise Refusal(f"{entry.folder} has lost its original. Move that folder away to undo the rest.")
    return found


def paths() -> list[str]:
    """Every file that a change has ever begun to write, the records among them."""
    records = [os.path.join(FOLDER, name, "record.json") for name in _names()]
    changed = []
    for record in records:
        with suppress(Refusal):
            changed.append(parse_record(record, files.read_bytes(record)).path)
    return [*records, *changed]


def close(entry: Entry) -> None:
    os.rename(entry.folder, entry.folder + _UNDONE)
