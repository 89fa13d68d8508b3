"""Give jobs to worker.py, wait for dnf's locks, and put its problems into words."""

from __future__ import annotations

import inspect
import json
import time
from pathlib import Path
from typing import Any

from ...errors import Refusal
from ...model.settings import ChangeSettings
from ...model.snapshot import System
from ...system import atomic, commands, locks
from ...text import with_urls_masked
from ...vendors.releases import major
from .. import credentials
from ..transaction import Locked, Unreachable
from . import program, steps, worker
from .files import OURS

_SETTINGS = {"install_weak_deps": False, "clean_requirements_on_remove": False, "best": True, "exit_on_lock": True}
_PAUSE = 0.5
_TAIL = 1500


def _shown(text: str) -> str:
    return " ".join(with_urls_masked(text).split())[:_TAIL]


class Session:
    def __init__(self, scratch: str, settings: ChangeSettings, system: System) -> None:
        self.scratch = Path(scratch)
        self.settings: dict[str, object] = dict(_SETTINGS)
        """Of dnf.conf, over what the host has there."""
        self.staged: dict[str, str] = {}
        """For a path of dnf's configuration, the one that stands in for it."""
        self._system, self._patience = system, float(settings.lock_timeout)
        proxy, login = credentials.split(settings.proxy, "opencl_proxy")
        if proxy:
            self.settings["proxy"] = proxy
        if login:
            self.settings.update(proxy_username=login.user, proxy_password=login.password)

    def ask(self, action: str, **job: object) -> dict[str, Any]:
        answer = self._run({"action": action, **job})
        if "problem" in answer:
            raise self._refusal(answer["problem"], _shown(answer["details"]))
        return answer

    def ask_waiting(self, action: str, **job: object) -> None:
        """For a job that changes the host. dnf would wait for ever for its own locks, and not at all for rpm's."""
        deadline = time.monotonic() + self._patience
        rpm_lock = (commands.ask("rpm", "--eval", "%{_rpmlock_path}") or "").strip()
        while True:
            try:
                if locks.is_held(rpm_lock):
                    raise self._refusal("locked", f"{rpm_lock} is held")
                self.ask(action, **job)
                return
            except Locked:
                if time.monotonic() > deadline:
                    raise
            time.sleep(_PAUSE)

    def _run(self, job: dict[str, object]) -> dict[str, Any]:
        """The job is in a private file, so that a password is in no argument and no variable."""
        python, script, path = program.interpreter(), self.scratch / "worker.py", self.scratch / "job"
        if not python:
            return {"problem": "unreachable", "details": "this host has no dnf 4"}
        common = {"settings": self.settings, "staged": self.staged, "ours": OURS, "release": major(self._system)}
        script.write_text(inspect.getsource(worker))
        atomic.write(str(path), json.dumps({**common, **job}).encode(), 0o600)
        try:
            commands.run(python, "-I", "-B", str(script), str(path))
        except commands.CommandFailed as failure:
            last = failure.output.rpartition("\n")[2] or "it was killed"
            raise Refusal(f"dnf did not end its work: {_shown(last)}. Run this again.") from None
        return dict(json.loads(Path(f"{path}.answer").read_text()))

    def _refusal(self, kind: str, details: str) -> Refusal:
        if kind == "locked":
            return Locked(
                f"Another program has kept the packages locked for more than {self._patience:g} s ({details}). "
                "Run this again when it has ended, or raise opencl_lock_timeout."
            )
        if kind == "unreachable":
            return Unreachable(f"dnf could not download what it needs: {details}")
        hint = steps.for_missing_dependency(self._system) if "nothing provides" in details else ""
        wording = {
            "missing": f"No repository of this host has {details}. {steps.for_missing(details, self._system)}",
            "misspelt": f"Capitals count in a package's name: {details}.",
            "hidden": f"dnf hides {details}: an exclusion, a version lock or a module's stream keeps it out.",
            "signature": f"A package has a bad signature, so nothing was installed. {details}.",
            "unapproved": f"dnf would now also change {details}. Run again to plan afresh.",
            "unsolvable": f"dnf cannot do this: {details}. {hint}".strip(),
        }
        return Refusal(wording.get(kind, f"dnf failed: {details}"))
