"""Who owns the files that a failing probe used or wanted, whether they are whole, and what changed lately."""

from __future__ import annotations

import os
import re
import tempfile
from contextlib import suppress
from typing import Sequence

from ...child import jobs
from ...model.diagnosis import Diagnosis, Upgrade
from ...model.snapshot import Snapshot
from ...packages import databases
from ...packages.interface import PackageDatabase
from ...system import elf
from ..linker import Linker
from .experiments import Bench, Change, Search

_MOST_TRIED, _MOST_ASKED = 3, 200
_INSEPARABLE = re.compile(r"/(libc\.so|ld-linux)")
"""Another C library needs its own dynamic linker."""


def _siblings(host: Snapshot, upgrade: Upgrade, upgrades: Sequence[Upgrade]) -> list[Upgrade]:
    """The packages of one source depend on each other's very version."""
    sources = {each.name: each.source for each in host.installed}
    return [each for each in upgrades if (sources[each.package], each.old) == (sources[upgrade.package], upgrade.old)]


def _works_with(bench: Bench, database: PackageDatabase, archives: Sequence[str], used: Sequence[str]) -> bool | None:
    """With the libraries of these archives in the place of those that it used. Nothing is installed."""
    with suppress(OSError), tempfile.TemporaryDirectory(prefix="gpuhost-opencl-") as root:
        for archive in archives:
            database.unpack(archive, root)
        places = (place for path in used for place in (path, os.path.realpath(path), os.path.join("/usr", path[1:])))
        folders = [root + each for each in dict.fromkeys(map(os.path.dirname, places)) if os.path.isdir(root + each)]
        library = bench.patient.library or ""
        if (
            not folders
            or os.statvfs(root).f_flag & os.ST_NOEXEC
            or (library in used and not os.path.isfile(root + library))
        ):
            return None
        job = bench.job([Change("", (), libraries=folders)], root + library if library in used else None)
        return bench.patient.works(jobs.run(job))
    return None


def _upgrades(bench: Bench, host: Snapshot, diagnosis: Diagnosis) -> list[Upgrade]:
    """The likeliest are tried in their old version, where the package manager has kept it."""
    database, owners = databases.of(host.system), diagnosis.owners
    every, crashed = database.upgrades(host.installed), owners.get(diagnosis.crashed_in or "")
    found = sorted(
        (each for each in every if each.package in owners.values()), key=lambda each: each.package != crashed
    )
    for index, upgrade in enumerate(found[:_MOST_TRIED]):
        family = _siblings(host, upgrade, every)
        used = [path for path, owner in owners.items() if any(each.package == owner for each in family)]
        archives = list(filter(None, (database.kept(each.package, each.old) for each in family)))
        if len(archives) == len(family) and not any(map(_INSEPARABLE.search, used)):
            found[index] = upgrade._replace(way_back=archives, cures=_works_with(bench, database, archives, used))
        elif upgrade.package == crashed:
            offers = database.offers([each.package for each in family]) or {}
            if all(each.old in offers.get(each.package, ()) for each in family):
                found[index] = upgrade._replace(way_back=[database.exactly(each.package, each.old) for each in family])
        if found[index].cures:
            break
    return found


def _was_written_in_place(path: str) -> bool:
    """A package manager gives a file the time of its build."""
    with suppress(OSError):
        status = os.stat(path)
        return abs(status.st_mtime - status.st_ctime) < 1 or not elf.read(path)
    return False


def added(diagnosis: Diagnosis, search: Search, bench: Bench, host: Snapshot, complaint: str) -> Diagnosis:
    """`complaint` is how it failed. Only the packages of the files that stand out are read through."""
    database, linker = databases.of(host.system), Linker.of(bench.environment)
    wanted = [f"{folder}/{name}" for name in search.missed for folder in linker.system_folders]
    wanted += [
        each.path for each in diagnosis.refused if each.error == "ENOENT" and each.path.startswith(("/usr", "/opt"))
    ]
    named = re.findall(r"/[^\s:;']+\.so[.0-9]*", complaint)
    named += filter(_was_written_in_place, search.found.values())
    odd = list(filter(None, [bench.patient.library, diagnosis.crashed_in, *named, *wanted]))[:_MOST_ASKED]
    real = {path: os.path.realpath(path) for path in (*odd, *search.found.values())}
    by_file = database.owners({*real, *real.values()})
    owners = {path: by_file.get(file) or by_file.get(path, "") for path, file in real.items()}
    diagnosis = diagnosis._replace(owners={path: owner for path, owner in owners.items() if owner})
    broken = database.damaged(sorted({owners[path] for path in odd if owners[path]}))
    gone = {os.path.realpath(path) for path in broken}
    damaged = list({file: path for path, file in real.items() if file in gone and owners[path]}.values())
    return diagnosis._replace(damaged=damaged, upgrades=[] if damaged else _upgrades(bench, host, diagnosis))
