"""Give jobs to worker.py, wait for dnf's locks, and put its problems into words."""

from __future__ import annotations

import inspect
import json
from pathlib import Path
from typing import Any

from ...errors import Refusal
from ...model.settings import ChangeSettings
from ...model.snapshot import System
from ...system import atomic, commands
from ...text import with_urls_masked
from ...vendors.releases import ENTERPRISE_LINUX, major
from .. import credentials
from ..locks import Locked, check_free, once_unlocked
from ..transaction import Unreachable
from . import repositories, worker
from .database import interpreter
from .files import OURS

_CONF = {"install_weak_deps": False, "clean_requirements_on_remove": False, "best": True, "exit_on_lock": True}
_TAIL = 1500
_EPEL = "set opencl_runtime_epel_repository=true"
_DEPENDENCIES = f"Vendors' packages often need EPEL and CRB: enable CRB, and {_EPEL}."
_VENDOR_OF = {"nvidia-driver": "nvidia", "cuda-": "nvidia", "intel-": "intel", "rocm-": "amd"}


def _shown(text: str) -> str:
    return " ".join(with_urls_masked(text).split())[:_TAIL]


def _where_to_get(name: str, system: System) -> str:
    """For a package that none of the host's repositories has."""
    vendor = next((vendor for start, vendor in _VENDOR_OF.items() if name.startswith(start)), None)
    if vendor and repositories.usual(vendor, system, "").url:
        return f"Its vendor's repository has it: set opencl_runtime_{vendor}_repository=true."
    if system.distribution in ENTERPRISE_LINUX and name == "ocl-icd-devel":
        return "Enable the CRB repository, which has it."
    if system.distribution in ENTERPRISE_LINUX and name != "ocl-icd":
        return f"EPEL may have it: {_EPEL}. Or add a repository that does."
    return "Add a repository that has it."


class Session:
    def __init__(self, scratch: str, settings: ChangeSettings, system: System) -> None:
        self.scratch = Path(scratch)
        self.conf: dict[str, object] = dict(_CONF)
        """Of dnf.conf, over what the host has there."""
        self.staged: dict[str, str] = {}
        """For a path of dnf's configuration, the one that stands in for it."""
        self._system, self._settings = system, settings
        proxy, login = credentials.split(settings.proxy, "opencl_proxy")
        if proxy:
            self.conf["proxy"] = proxy
        if login:
            self.conf.update(proxy_username=login.user, proxy_password=login.password)

    def ask(self, action: str, **job: object) -> dict[str, Any]:
        return once_unlocked(lambda: self._attempt({"action": action, **job}), self._settings)

    def change(self, action: str, **job: object) -> None:
        """dnf would wait for ever for its own locks, and not at all for rpm's."""
        rpm_lock = (commands.ask("rpm", "--eval", "%{_rpmlock_path}") or "").strip()
        once_unlocked(lambda: self._attempt({"action": action, **job}, rpm_lock), self._settings)

    def _attempt(self, job: dict[str, object], *locks: str) -> dict[str, Any]:
        check_free(*locks)
        answer = self._run(job)
        if "problem" in answer:
            raise self._refusal(answer["problem"], _shown(answer["details"]))
        return answer

    def _run(self, job: dict[str, object]) -> dict[str, Any]:
        """The job is in a private file, so that a password is in no argument and no variable."""
        python, script, path = interpreter(), self.scratch / "worker.py", self.scratch / "job"
        if not python:
            return {"problem": "unreachable", "details": "this host has no dnf 4"}
        common = {"conf": self.conf, "staged": self.staged, "ours": OURS, "release": major(self._system)}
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
            return Locked(details)
        if kind == "unreachable":
            return Unreachable(f"dnf could not download what it needs: {details}")
        hint = _DEPENDENCIES if "nothing provides" in details and self._system.distribution in ENTERPRISE_LINUX else ""
        wording = {
            "missing": f"No repository of this host has {details}. {_where_to_get(details, self._system)}",
            "misspelt": f"Capitals count in a package's name: {details}.",
            "hidden": f"dnf hides {details}: an exclusion, a version lock or a module's stream keeps it out.",
            "signature": f"A package has a bad signature, so nothing was installed. {details}.",
            "unapproved": f"dnf would now also change {details}. Run again to plan afresh.",
            "unsolvable": f"dnf cannot do this: {details}. {hint}".strip(),
        }
        return Refusal(wording.get(kind, f"dnf failed: {details}"))
