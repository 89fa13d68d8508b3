"""Simulate a request with apt, and carry it out."""

from __future__ import annotations

import glob
import os
import re
import shutil
import tempfile
from contextlib import contextmanager, suppress
from typing import Collection, Iterator, Sequence

from ...errors import Refusal
from ...model.config_file import ConfigFile
from ...model.settings import ChangeSettings
from ...system import commands, files
from ..credentials import Login
from ..transaction import Effects, Request, Simulator, Unreachable
from . import dpkg
from .command_line import ANY_RUNTIME, AptCommandLine
from .files import KEYRINGS, LOGINS, PREFERENCES, SOURCES, login_entry


class AptSimulator(Simulator):
    """Keeps all that apt writes, and each staged file, in the scratch folder."""

    def __init__(self, scratch: str, settings: ChangeSettings, assume_finished: bool) -> None:
        super().__init__()
        self._apt = AptCommandLine(scratch, settings)
        self._apt.options += ["-oAPT::Sandbox::User=root", f"-oDir::Cache={scratch}"]
        self._scratch = self._apt.scratch
        self._flags = ["--fix-broken"] if assume_finished else []
        self._must_refresh = False
        self._has_caches = False

    def stage(self, file: ConfigFile) -> None:
        folder, name = os.path.split(file.path)
        if folder in (SOURCES, LOGINS) and file.content:
            self._must_refresh, self._apt.lists_are_fresh = True, False
        if folder == LOGINS and file.content:
            self._apt.use_logins(file.content)
        if folder not in (SOURCES, PREFERENCES, KEYRINGS):
            return
        self._answers.clear()
        copy = self._scratch / os.path.basename(folder)
        if not copy.exists():
            copy.mkdir()
            for existing in glob.glob(f"{folder}/*"):
                (copy / os.path.basename(existing)).write_bytes(files.read_bytes(existing))
            setting = {SOURCES: "SourceParts", PREFERENCES: "PreferencesParts"}.get(folder)
            self._apt.options += [f"-oDir::Etc::{setting}={copy}"] if setting else []
        staged_keys = os.fsencode(self._scratch / "keyrings")
        if file.content is None:
            (copy / name).unlink(missing_ok=True)
        else:
            moved = folder == SOURCES and os.path.isdir(staged_keys)
            (copy / name).write_bytes(file.content.replace(KEYRINGS.encode(), staged_keys) if moved else file.content)

    def _answer(self, request: Request) -> Effects:
        self._borrow_caches()
        if self._must_refresh and not self._apt.lists_are_fresh:
            self._refresh()
        try:
            return self._apt.simulate(request, *self._flags)
        except commands.CommandFailed as failure:
            if request.install and not self._apt.lists_are_fresh:
                self._refresh()
                return self._answer(request)
            if self._apt.refresh_errors:
                wanted, why = ", ".join(request.install), " ".join(self._apt.refresh_errors)
                raise Unreachable(f"{wanted} must be downloaded, and apt could not fetch its lists: {why}") from None
            raise Refusal(f"apt cannot do this: {failure}") from None

    def _borrow_caches(self) -> None:
        """Even a simulation rewrites a stale cache, and building one takes seconds."""
        for cache in glob.glob("/var/cache/apt/*pkgcache.bin") if not self._has_caches else ():
            with suppress(OSError):
                shutil.copy2(cache, self._scratch)
        self._has_caches = True

    def _refresh(self) -> None:
        (self._scratch / "lists/partial").mkdir(parents=True, exist_ok=True)
        self._apt.options.append(f"-oDir::State::Lists={self._scratch}/lists")
        no_hooks = self._scratch / "no-hooks.conf"  # Update hooks write stamps and caches on the host.
        no_hooks.write_text("#clear APT::Update;\n")
        self._answers.clear()
        self._apt.update("-c", str(no_hooks))

    def brings_runtime(self, effects: Effects) -> bool:
        specs = [f"{name}={version}" for name, version in effects.installed.items()]
        shown = self._apt.run("apt-cache", "show", *specs) if specs else ""
        return bool(re.search(rf"^Provides:.* {ANY_RUNTIME}(?![\w.-])", shown, re.MULTILINE))

    def names_starting(self, prefix: str) -> Sequence[str] | None:
        self._borrow_caches()
        names = [] if self._must_refresh and not self._apt.lists_are_fresh else self._names(prefix)
        if not names and not self._apt.lists_are_fresh:
            self._refresh()
            names = self._names(prefix)
        return None if not names and self._apt.refresh_errors else names

    def _names(self, prefix: str) -> list[str]:
        return [name for name in self._apt.run("apt-cache", "pkgnames", prefix).split() if name.startswith(prefix)]

    def fetch(self, url: str, login: Login | None) -> bytes:
        """With apt's own downloader, which obeys the host's proxy and certificate settings."""
        target = self._scratch / "download"
        target.unlink(missing_ok=True)
        if login:
            self._apt.use_logins(login_entry(login).encode())
        try:
            self._apt.run("/usr/lib/apt/apt-helper", "download-file", url, str(target))
        except commands.CommandFailed as failure:
            raise Unreachable(f"Could not fetch a repository's key: {failure.output}") from None
        return files.read_bytes(str(target))

    def obstacle(self, own: Collection[str]) -> str | None:
        return self._apt.obstacle(own)


class AptInstaller:
    def __init__(self, settings: ChangeSettings) -> None:
        self._settings = settings

    @contextmanager
    def _command_line(self) -> Iterator[AptCommandLine]:
        with tempfile.TemporaryDirectory(prefix="gpuhost-opencl-") as scratch:
            yield AptCommandLine(scratch, self._settings)

    def commit(self, request: Request, approved: Effects) -> None:
        with self._command_line() as apt:
            if _effects(apt, request) != approved:
                apt.update()
            # Everything is downloaded first, so that a dead mirror or a full disk stops the run before it has begun.
            try:
                apt.carry_out(request, "--download-only")
            except commands.CommandFailed:
                if apt.lists_are_fresh:
                    raise
                apt.update()
                apt.carry_out(request, "--download-only")
            unapproved = set(apt.simulate(request).removed) - set(approved.removed)
            if unapproved:
                raise Refusal(f"apt would now also remove {', '.join(sorted(unapproved))}. Run again to plan afresh.")
            _refuse_obstacle(apt, [*request.install, *approved.names])
            apt.carry_out(request, *([] if approved.removed else ["--no-remove"]))

    def mark(self, how: str, names: Sequence[str]) -> None:
        with self._command_line() as apt:
            apt.run_waiting("apt-mark", how, *names)

    def finish(self, own: Collection[str]) -> None:
        with self._command_line() as apt:
            waiting = [each.spec for each in dpkg.known() if each.status == "unconfigured" and each.spec in own]
            with suppress(commands.CommandFailed):  # What dpkg cannot finish alone, apt does next, or reports.
                if waiting:
                    apt.run_waiting("dpkg", "--force-confdef", "--force-confold", "--configure", *waiting)
            left = [each for each in dpkg.known() if each.unfinished and each.spec in own]
            apt.run_waiting("dpkg", "--triggers-only", "--pending")
            if left:
                _refuse_obstacle(apt, own)
                incomplete = [each.spec for each in left if each.status == "incomplete"]
                apt.carry_out(Request(incomplete, reinstall=True), "--fix-broken", "--no-remove")


def _effects(apt: AptCommandLine, request: Request) -> Effects | None:
    try:
        return apt.simulate(request)
    except commands.CommandFailed:
        return None


def _refuse_obstacle(apt: AptCommandLine, own: Collection[str]) -> None:
    obstacle = apt.obstacle(own)
    if obstacle:
        raise Refusal(f"{obstacle}.")
