"""Explain what fails by finding the fewest differences with which it works.

Each experiment is a probe like the first, by the same account, and none loads what that account's programs would not.
"""

from __future__ import annotations

import glob
import os
import re
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Callable, Mapping, Sequence

from ...child import jobs
from ...model.diagnosis import Diagnosis, Explanation, Refused
from ...model.snapshot import LOADER_NAMES
from ...probe import folders
from ...system import files
from .. import overrides
from ..linker import Linker, is_foreign
from .watching import watched

_STEERING = re.compile(r"LD_PRELOAD|(CUDA|__NV|HSA|ROCR?|HIP|GPU|AMD|NEO|ZE|IGC|OCL|POCL|MESA)_.*|NEOReadDebugKeys")
_TRIED_SINGLY = 3
"""More variables than this are taken away together."""
_INSTALLERS_FOLDERS = (
    "/usr/local/lib",
    "/usr/local/lib64",
    "/usr/local/lib/*-linux-gnu",
    "/usr/local/nvidia/lib64",
    "/opt/rocm*/lib",
    "/opt/amdgpu*/lib/*-linux-gnu",
    "/opt/amdgpu*/lib64",
)
"""Where vendors put libraries, and may not have told the linker."""
_LOG_LIMIT = 4 << 20

_LIBRARY = re.compile(r"\.so(\.[0-9]+)*$|/glibc-hwcaps")
_PATH = "LD_LIBRARY_PATH"


@dataclass(frozen=True)
class Patient:
    """A runtime or a video driver that fails."""

    library: str | None
    first: str
    """A part of the name of the first file that its probe loads."""
    job: Callable[[Mapping[str, str], Sequence[str], str | None], jobs.Job]
    """Its probe: with these variables, these kinds of writable folder, and perhaps another copy of its library."""
    works: Callable[[jobs.Outcome], bool]
    settings: Sequence[tuple[str, Mapping[str, str]]] = ()
    """Variables that are known to help its like, each set with the kind of explanation that it would be."""
    steered_by: Sequence[str] = ()
    """Variables that it obeys, beyond the usual."""


@dataclass(frozen=True)
class Change:
    """One difference."""

    kind: str
    subjects: Sequence[str]
    details: Sequence[str] = ()
    variables: Mapping[str, str | None] = field(default_factory=dict)
    libraries: Sequence[str] = ()
    """Folders that come after the subject's own LD_LIBRARY_PATH, and before the linker's cache."""


@dataclass(frozen=True)
class Search:
    """What the dynamic linker looked for."""

    found: Mapping[str, str]
    missed: Sequence[str]


def parse_search(log: str) -> Search:
    """From LD_DEBUG=libs. The search for a name stops at the first file that is there."""
    last_tried: dict[str, str] = {}
    name = ""
    for wanted, tried in re.findall(r"^ *[0-9]+:\t *(?:find library=(\S+)|trying file=(.*))", log, re.MULTILINE):
        name = wanted or name
        if name and not os.path.exists(last_tried.get(name, "")):
            last_tried[name] = tried
    found = {name: path for name, path in last_tried.items() if os.path.exists(path)}
    return Search(found, [name for name in last_tried if name not in found])


@dataclass(frozen=True)
class Bench:
    patient: Patient
    environment: Mapping[str, str]

    def job(self, changes: Sequence[Change] = (), library: str | None = None) -> jobs.Job:
        given = {**self.environment, **{name: value for each in changes for name, value in each.variables.items()}}
        added = [folder for each in changes for folder in each.libraries]
        given.update({_PATH: ":".join(filter(None, [given.get(_PATH), *added]))} if added else {})
        writable = [each.subjects[0] for each in changes if each.kind == "folder"]
        return self.patient.job({name: value for name, value in given.items() if value is not None}, writable, library)

    def traced(self, others: Sequence[jobs.Job] = (), watch: bool = False) -> tuple[Search, list[jobs.Outcome]]:
        """The libraries that it looks for; its own outcome, and those of other jobs that run meanwhile."""
        log = bytearray()
        job = self.job([Change("", (), variables={"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": None})])
        job = replace(job, work=watched(job.work, self.patient.first)) if watch else job
        logged = replace(job, watch=lambda data: log.extend(data if len(log) < _LOG_LIMIT else b""))
        outcomes = jobs.run_all([logged, *others])
        return parse_search(os.fsdecode(bytes(log))), outcomes

    def _cured(self, trials: Sequence[Sequence[Change]], outcomes: Sequence[jobs.Outcome]) -> Sequence[Change]:
        return next((each for each, outcome in zip(trials, outcomes) if self.patient.works(outcome)), ())

    def _try(self, trials: Sequence[Sequence[Change]]) -> Sequence[Change]:
        return self._cured(trials, jobs.run_all([self.job(each) for each in trials]))

    def _suspects(self) -> list[list[Change]]:
        """What is amiss or unusual in its surroundings, in the groups that are tried alone. The most specific first."""
        unwritable = [[Change("folder", [kind], [path])] for kind, path in folders.unwritable(self.environment).items()]
        path = [[Change("shadowed", [_PATH], variables={_PATH: None})]] if self.environment.get(_PATH) else []
        usual = {name for name in self.environment if _STEERING.fullmatch(name) and name not in overrides.VARIABLES}
        steering = (name for name in sorted(self.environment) if name in usual or name in self.patient.steered_by)
        unset = [Change("variable", [name], variables={name: None}) for name in steering]
        return [*unwritable, *path, *([[each] for each in unset] if len(unset) <= _TRIED_SINGLY else [unset])]

    def _other_libraries(self, search: Search, linker: Linker) -> list[Change]:
        """The system's copy where the cache prefers another, and one that it missed although an installer left it."""
        ahead = [path for name, path in search.found.items() if _cached_ahead(linker, name, path)]
        own = [glob.escape(os.path.dirname(self.patient.library))] if self.patient.library else []
        unlisted = {name: path for name in search.missed for path in _copies(name, [*_INSTALLERS_FOLDERS, *own])[:1]}
        places = list(dict.fromkeys(map(os.path.dirname, unlisted.values())))
        changes = (
            Change("cached", ahead, [*map(os.path.realpath, ahead)], libraries=linker.system_folders),
            Change("unlisted", list(unlisted), places, libraries=places),
        )
        return [each for each in changes if each.subjects]

    def _fewest(self, changes: Sequence[Change]) -> Sequence[Change]:
        """Of those with which it works: by halves, and then leaving out one at a time."""
        middle = len(changes) // 2
        fewer = self._try([changes[:middle], changes[middle:]]) if middle else ()
        if not fewer and len(changes) > 2:
            fewer = self._try([[*changes[:index], *changes[index + 1 :]] for index in range(len(changes))])
        return self._fewest(fewer) if fewer else changes

    def diagnose(self) -> tuple[Diagnosis, Search]:
        """Each difference alone and all together, while the failure is watched. Then those that its search suggests."""
        groups, linker = self._suspects(), Linker.of(self.environment)
        together = [each for group in groups for each in group]
        settings = [
            Change(kind, [f"{name}={value}" for name, value in variables.items()], variables=variables)
            for kind, variables in self.patient.settings
        ]
        trials = [*groups, *([each] for each in settings), *([together] if len(groups) > 1 else [])]
        trials += [[*together, each] for each in settings if together]
        search, (seen, *outcomes) = self.traced([self.job(each) for each in trials], watch=True)
        cure = self._cured(trials, outcomes)
        libraries = [] if cure else self._other_libraries(search, linker)
        if libraries:
            every = [*together, *libraries]
            cure = self._try([*([each] for each in libraries), *([every] if len(every) > 1 else [])])
        hidden = {path: own for name, path in search.found.items() for own in [_hidden(linker, name, path)] if own}
        return Diagnosis(
            cures=_explanations(self._fewest(cure), [path for path in hidden if _by_variable(linker, path)]),
            tried=list(dict.fromkeys(each.kind for each in (*together, *settings, *libraries))),
            missed=search.missed,
            hidden=hidden,
            refused=_telling([Refused(*each) for each in seen.get("refused") or ()], search),
            crashed_in=seen.get("crashed_in"),
        ), search


def _explanations(changes: Sequence[Change], shadowing: Sequence[str]) -> list[Explanation]:
    found = []
    for kind, own in ((kind, list(group)) for kind, group in groupby(changes, lambda each: each.kind)):
        details = shadowing if kind == "shadowed" else [detail for each in own for detail in each.details]
        found.append(Explanation(kind, [subject for each in own for subject in each.subjects], details))
    return found


def _closed(path: str) -> str:
    """Of a path that may not be read, the step whose mode is to blame."""
    steps = ["/".join(path.split("/")[: count + 1]) for count in range(1, path.count("/") + 1)]
    shut = (each for each in steps if not os.access(each, os.X_OK if os.path.isdir(each) else os.R_OK))
    step = next(shut, "")
    return os.path.realpath(step) if files.is_private(step) else ""


def _telling(refused: Sequence[Refused], search: Search) -> list[Refused]:
    """Without the places where a library is merely not, and what is asked of a terminal."""
    found = []
    for each in refused:
        sought = each.call == "stat" or _LIBRARY.search(each.path)
        usual = each.error in ("ENOENT", "ENOTDIR") and (sought or not each.path.startswith("/"))
        elsewhere = search.found.get(os.path.basename(each.path), each.path) != each.path
        if not (usual or elsewhere or (each.call == "ioctl" and not each.path.startswith("/dev/"))):
            found.append(each._replace(closed=_closed(each.path)) if each.error == "EACCES" else each)
    return found


def _hidden(linker: Linker, name: str, path: str) -> str | None:
    """The copy that would be found without LD_LIBRARY_PATH, or else the one in the system's own folders."""
    others = (linker.without_library_path().resolve(name), replace(linker, library_path=(), cache={}).resolve(name))
    return next((each for each in others if each and each != os.path.realpath(path)), None)


def _by_variable(linker: Linker, path: str) -> bool:
    return linker.without_library_path().resolve(os.path.basename(path)) != os.path.realpath(path)


def _cached_ahead(linker: Linker, name: str, path: str) -> bool:
    own = replace(linker, library_path=(), cache={}).resolve(name)
    in_cache = path in linker.cache.get(name, ())
    return name not in LOADER_NAMES and in_cache and own is not None and own != os.path.realpath(path)


def _copies(name: str, patterns: Sequence[str]) -> list[str]:
    """No program would load these by itself, so only those count that nobody but root can have put there."""
    paths = (path for pattern in patterns for path in sorted(glob.glob(f"{pattern}/{glob.escape(name)}")))
    return [
        path for path in paths if not (re.search("[:;]", path) or is_foreign(path) or _has_insecure_neighbour(path))
    ]


def _has_insecure_neighbour(path: str) -> bool:
    """The whole folder is put on the linker's path."""
    return any(map(files.insecurity, [path, *glob.glob(f"{glob.escape(os.path.dirname(path))}/*.so*")]))
