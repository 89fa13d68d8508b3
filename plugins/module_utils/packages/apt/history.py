"""What dpkg has changed, and what apt can still get. Nothing here writes to the host."""

from __future__ import annotations

import glob
import re
import shutil
import tempfile
from contextlib import suppress
from typing import Sequence

from ...model.diagnosis import Upgrade
from ...model.snapshot import Package
from ...system import commands, files

_LOGS, _LOG_LIMIT = ("/var/log/dpkg.log.1", "/var/log/dpkg.log"), 32 << 20


def parse_upgrades(log: str, packages: Sequence[Package]) -> list[Upgrade]:
    """dpkg calls a reinstallation an upgrade too."""
    versions = {each.name: each.version for each in packages}
    found: dict[str, Upgrade] = {}
    for day, name, old, new in reversed(re.findall(r"(?m)^([0-9-]{10}) \S+ upgrade ([^\s:]+)\S* (\S+) (\S+)$", log)):
        if old != new and versions.get(name) == new:
            found.setdefault(name, Upgrade(name, day, old, new))
    return list(found.values())


def upgrades(packages: Sequence[Package]) -> list[Upgrade]:
    log = b"".join(files.read_bytes(path, _LOG_LIMIT) for path in _LOGS)
    return parse_upgrades(log.decode(errors="replace"), packages)


def kept(name: str, version: str) -> str | None:
    stem = glob.escape(f"{name}_{version.replace(':', '%3a')}")
    paths = sorted(glob.glob(f"/var/cache/apt/archives/{stem}_*.deb"))
    return next((path for path in paths if not path.endswith("_i386.deb") and not files.insecurity(path)), None)


def parse_offers(policy: str, names: Sequence[str]) -> dict[str, Sequence[str]]:
    """From `apt-cache policy`: the versions that a source has, and that no pin forbids."""
    offers: dict[str, Sequence[str]] = dict.fromkeys(names, ())
    for name, body in re.findall(r"(?m)^(\S+):\n((?: .*\n?)*)", policy):
        versions = re.findall(r"(?m)^ (?:\*\*\*|   ) (\S+) [0-9]+.*\n((?: {6,}.*\n?)*)", body)
        if name in offers:
            offers[name] = [version for version, sources in versions if re.search(r"(?m) Packages$", sources)]
    return offers


def offers(names: Sequence[str]) -> dict[str, Sequence[str]] | None:
    """Even a question rewrites a stale cache, so apt gets a copy."""
    if not glob.glob("/var/lib/apt/lists/*_Packages*"):
        return {}
    with suppress(OSError), tempfile.TemporaryDirectory(prefix="gpuhost-opencl-") as scratch:
        for cache in glob.glob("/var/cache/apt/pkgcache.bin"):
            shutil.copy2(cache, scratch)
        options = (f"-oDir::Cache={scratch}", "-oDir::Cache::srcpkgcache=", "-oAPT::Cmd::Pattern-Only=true")
        policy = commands.ask("apt-cache", *options, "policy", "--", *names)
        if policy is None:
            return None
        found = parse_offers(policy, names)
        for name in (name for name in names if not found[name] and f"{name}:\n" in policy):
            shown = commands.ask("apt-cache", *options, "showpkg", "--", name) or ""
            found[name] = re.findall(r"(?m)^\S+ (\S+)", shown.partition("Reverse Provides:")[2])
        return found
    return None
