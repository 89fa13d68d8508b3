"""Simulate a request with dnf, and carry it out."""

from __future__ import annotations

import json
import os
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, Collection, Sequence

from ...errors import Refusal
from ...model.config_file import ConfigFile
from ...model.settings import ChangeSettings
from ...model.snapshot import System
from ...system import atomic, files
from ..credentials import Login
from ..rpm import Rpm
from ..transaction import Effects, Request, Simulator, Unreachable
from .exclusion import DNF_CONF
from .files import SOURCES
from .session import Session

UNDER_WAY = "/var/lib/gpuhost-opencl/owed/transaction.json"
"""Exists while a transaction of ours runs, and after one was killed."""
_STATE = {"cachedir": "/var/cache/dnf", "persistdir": "/var/lib/dnf"}
_KERNEL = re.compile(r"a?kmod-(?!libs|devel)|.*-(kmod|dkms)$|kernel[\d.]*(-core|-modules.*)?$")


def _plain(version: str) -> str:
    return re.sub(r"^0:", "", version)


def _job(request: Request) -> dict[str, object]:
    fields = ("install", "purge", "reinstall", "forced", "version")
    return {name: getattr(request, name) for name in fields}


class DnfSimulator(Simulator):
    """Keeps all that dnf writes, and each staged file, in the scratch folder."""

    def __init__(self, scratch: str, settings: ChangeSettings, system: System) -> None:
        super().__init__()
        self._session = Session(scratch, settings, system)
        self._scratch = self._session.scratch
        self._session.conf.update({name: str(self._scratch / name) for name in _STATE}, logdir=scratch)
        self._lists_are_fresh = False

    def stage(self, file: ConfigFile) -> None:
        folder, name = os.path.split(file.path)
        if folder == SOURCES:
            copy = self._borrow(SOURCES, "sources") / name
            self._session.staged[SOURCES] = str(copy.parent)
        elif file.path == DNF_CONF:
            copy = self._scratch / name
            self._session.staged[DNF_CONF] = str(copy)
        else:
            return
        content = file.applied_to(files.read_bytes(str(copy) if copy.exists() else file.path))
        if content is None:
            copy.unlink(missing_ok=True)
        else:
            atomic.write(str(copy), content, 0o600)
        self._answers.clear()
        self._lists_are_fresh = False

    def _borrow(self, folder: str, name: str) -> Path:
        """A copy of what can be read of it, less downloaded packages and locks."""
        copy = self._scratch / name
        if not copy.exists():
            copy.mkdir()
            with suppress(OSError):
                shutil.copytree(folder, copy, ignore=shutil.ignore_patterns("*.rpm", "*.pid"), dirs_exist_ok=True)
        return copy

    def _ask(self, action: str, online: bool, **job: object) -> dict[str, Any]:
        for name, folder in _STATE.items():
            if online or name != "cachedir":
                self._borrow(folder, name)
        answer = self._session.ask(action, refresh=not self._lists_are_fresh, **job)
        self._lists_are_fresh = self._lists_are_fresh or online
        return answer

    def _answer(self, request: Request) -> Effects:
        effects = Effects(**self._ask("simulate", bool(request.install), **_job(request)))
        drivers = [name for name in effects.names if _KERNEL.match(name)]
        if drivers:
            raise Refusal(
                f"To {request} would also change {', '.join(drivers)}, and provisioning leaves the kernel and its "
                "drivers alone on this system. Update the driver as its vendor says, reboot, and run this again."
            )
        return effects

    def names_starting(self, prefix: str) -> Sequence[str] | None:
        try:
            return list(self._ask("names", True, prefix=prefix)["names"])
        except Unreachable:
            return None

    def fetch(self, url: str, login: Login | None) -> bytes:
        given = {"username": login.user, "password": login.password} if login else {}
        return bytes.fromhex(self._ask("fetch", False, url=url, login=given)["content"])


class DnfInstaller:
    def __init__(self, settings: ChangeSettings, system: System) -> None:
        self._settings, self._system = settings, system

    def _ask(self, action: str, **job: object) -> None:
        os.makedirs(os.path.dirname(UNDER_WAY), exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="gpuhost-opencl-") as scratch:
            Session(scratch, self._settings, self._system).change(action, refresh=True, under_way=UNDER_WAY, **job)

    def commit(self, request: Request, approved: Effects) -> None:
        limits = {"may_install": approved.installed, "may_remove": approved.removed}
        self._ask("commit", title=str(request), **limits, **_job(request))
        # dnf reports success although a package's own script has stopped its installation or its removal.
        present = {(each.name, _plain(each.version)) for each in Rpm(self._system).known()}
        undone = [name for name, version in approved.installed.items() if (name, _plain(version)) not in present]
        undone += [name for name, _version in present if name in approved.removed]
        if undone:
            raise Refusal(f"rpm left out {', '.join(sorted(undone))}. /var/log/dnf.rpm.log says why.")

    def finish(self, own: Collection[str]) -> None:
        noted = json.loads(files.read_bytes(UNDER_WAY) or b"{}")
        sides = {side: noted.get(side, {}) for side in ("incoming", "outgoing")}
        self._ask("finish", title="finish an interrupted transaction", **sides)
        atomic.remove(UNDER_WAY)
