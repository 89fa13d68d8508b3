"""Hold the packages that a fix would install against what the host's sources have."""

from __future__ import annotations

import re
import shlex
from dataclasses import replace

from ..model.finding import Finding
from ..model.snapshot import Snapshot
from . import fixes


def _installation(host: Snapshot, fix: str) -> re.Match[str] | None:
    """A fix for an image has no sudo."""
    commands = (shlex.join(fixes.packages(host).command(verb)) for verb in ("install", "reinstall"))
    typed = "|".join(map(re.escape, filter(None, commands)))
    return re.search(rf"(sudo )?(?:{typed})((?: [a-z0-9][a-z0-9+.-]*[a-z0-9+])+)", fix) if typed else None


def wanted(host: Snapshot, fix: str) -> list[str]:
    found = _installation(host, fix)
    return found[2].split() if found else []


def checked(host: Snapshot, finding: Finding) -> Finding:
    """A command that could only fail gives way to what must come first."""
    found, packages = _installation(host, finding.fix), fixes.packages(host)
    if not found or host.offers is None:
        return finding
    if not host.offers:
        refresh = f"{found[1] or ''}{shlex.join(packages.refresh)} && "
        return replace(finding, fix=finding.fix[: found.start()] + refresh + finding.fix[found.start() :])
    names = found[2].split()
    lacking = [name for name in names if not host.offers.get(name, True)]
    lacking = [name for name in lacking if not (host.has_package(name) and len(names) > 1)]
    if not lacking:
        return finding
    place = "its image" if host.observer.own_files else "this host"
    fix = f"No package source of {place} has {' or '.join(lacking)}. {packages.where_to_get(lacking[0])}"
    return replace(finding, fix=f"{fix} Then: {finding.fix}")
