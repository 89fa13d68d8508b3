"""Rules that say why a runtime or a video driver fails, from the experiments that were run on it and from its watch."""

from __future__ import annotations

import re
import shlex
from typing import Iterator

from ..model.diagnosis import Explanation, Upgrade
from ..model.finding import ERROR, Finding
from ..model.snapshot import Snapshot
from ..model.video import LIBVA_VARIABLES
from . import fixes, patients, sandboxes
from .patients import Patient
from .rule import Case, rule

_PIECES = re.compile(
    r"lib(nvidia-(nvvm|ptxjitcompiler|gpucomp|compiler)|igc|igdfcl|igdgmm|opencl-clang2?|amd_comgr|hsa-runtime64)\.so\.\d"
)
"""Libraries that a runtime cannot do without. It also looks for others that it does not need."""
_SOFTWARE = ("/usr/", "/opt/", "/lib")
"""Nothing under these is meant to be private."""


def _explained(case: Case, kind: str) -> Iterator[tuple[Patient, Explanation]]:
    return ((each, told) for each in patients.every(case) for told in each.diagnosis.cures if told.kind == kind)


def _unexplained(case: Case) -> Iterator[Patient]:
    """Those for which neither an experiment nor an earlier rule has a cause."""
    return (each for each in patients.every(case) if not each.diagnosis.cures and not each.cause_among(case.earlier))


@rule(ERROR)
def folder_unwritable(case: Case) -> Iterator[Finding]:
    """It fails with the account's temporary or cache folder, and works with one that can be written.

    Seen as: `CL_OUT_OF_HOST_MEMORY` (-6) or a failed build under `ProtectSystem=strict`; PoCL with no device.
    Evidence: The folder, how the runtime fails, and that it works with another.
    Fix: Let the account write there, or name another folder.
    """
    observer = case.host.observer
    for patient in patients.every(case):
        told, diagnosis = patient.diagnosis.cure("folder"), patient.diagnosis
        # No experiment moves a /tmp that is written into the runtime.
        fixed = [
            each for each in diagnosis.refused if each.path.startswith("/tmp/") and each.error in ("EROFS", "EACCES")
        ]
        if told:
            kinds, paths, proof = told.subjects, told.details, "it works with a folder that can be written"
        elif fixed and not diagnosis.cures and not any(map(_PIECES.match, diagnosis.missed)):
            kinds, paths, proof = ["temporary"], ["/tmp"], f"it was refused a file in /tmp, with {fixed[0].error}"
        else:
            continue
        if sandboxes.is_confined(observer):
            fix = sandboxes.give_folder(observer.owner)
        elif observer.unit:
            settings = {
                "temporary": "PrivateTmp=yes Environment=TMPDIR=/tmp",
                "cache": "CacheDirectory=%N Environment=XDG_CACHE_HOME=%C/%N",
            }
            edit = fixes.sudo("systemctl", "edit", observer.unit)
            fix = f"{edit}  # [Service] {' '.join(settings[kind] for kind in kinds)}"
        else:
            variables = " and ".join("TMPDIR" if kind == "temporary" else "XDG_CACHE_HOME" for kind in kinds)
            otherwise = f", or set {variables} to a folder that it can write" if told else ""
            fix = f"Let {observer.user} write to {' and '.join(paths)}{otherwise}."
        message = f"{patient.title} needs {' and '.join(paths)}, which {observer} cannot write."
        yield patient.cause(paths[0], message, [proof], fix)


def _out_of_cache(told: Explanation) -> str:
    """/usr/local/lib must stay on the linker's path, so there it is the files that go."""
    if all(path.startswith("/usr/local/lib") for path in told.details):
        return fixes.hide_libraries(told.details)
    folders = " and ".join(dict.fromkeys(path.rpartition("/")[0] for path in told.subjects))
    return f"Take {folders} out of the files in /etc/ld.so.conf.d, and run `sudo ldconfig`."


@rule(ERROR)
def library_shadowed(case: Case) -> Iterator[Finding]:
    """It gets another copy of a library that it needs, and fails with that copy and works without it.

    `LD_LIBRARY_PATH` leads to the copy, or the linker's cache does, or the run path of one of `programs`.

    Seen as: `undefined symbol` or `GLIBCXX_3.4.30 not found`; no platform in one environment only.
    Evidence: The file, what leads to it, and how the runtime fails.
    Fix: Take the folder out of the variable or of the linker's settings, or remove the copy.
    """
    for patient, told in _explained(case, "shadowed"):
        files = " and ".join(told.details) or "a library"
        folders = ":".join(dict.fromkeys(path.rpartition("/")[0] for path in told.details)) or "the folder"
        message = f"{patient.title} fails with {files}, which LD_LIBRARY_PATH puts ahead of the system's."
        fix = f"Take {folders} out of LD_LIBRARY_PATH, in the image, unit or shell that sets it."
        yield patient.cause(
            next(iter(told.details), "LD_LIBRARY_PATH"), message, ["it works without LD_LIBRARY_PATH"], fix
        )
    for patient, told in _explained(case, "cached"):
        files = " and ".join(told.subjects)
        message = f"{patient.title} fails with {files}, which the linker's cache puts ahead of the system's."
        yield patient.cause(told.subjects[0], message, ["it works with the system's"], _out_of_cache(told))
    for program in case.host.programs:
        if program.breaks:
            (library, *symptoms), paths = program.breaks.subjects, program.breaks.details
            yield Finding(
                paths[0],
                f"The run path of {program.name} leads to {' and '.join(paths)}, with which {library} fails.",
                [*(f"with it: {symptom}" for symptom in symptoms), "it works with the system's library of that name"],
                " && ".join(fixes.sudo("mv", path, f"{path}.disabled") for path in paths),
            )


@rule(ERROR)
def variable_breaks_runtime(case: Case) -> Iterator[Finding]:
    """It fails with a variable such as `LD_PRELOAD` or `HSA_OVERRIDE_GFX_VERSION`, and works without it.

    Evidence: The variable's name, and how the runtime fails.
    Fix: Remove the variable where it is set.
    """
    for patient, told in _explained(case, "variable"):
        own = [name for name in told.subjects if name not in LIBVA_VARIABLES]  # video_driver_name has those.
        if own:
            names = " and ".join(own)
            fix = f"unset {' '.join(map(shlex.quote, own))}  # in the image, unit or shell that exports it"
            yield patient.cause(
                own[0], f"{patient.title} fails because of {names}.", [f"it works without {names}"], fix
            )


@rule(ERROR)
def runtime_needs_variable(case: Case) -> Iterator[Finding]:
    """It fails on a GPU, and works with a variable that turns one of its features off, or picks Intel's older driver.

    Seen as: `CL_OUT_OF_HOST_MEMORY` (-6) from `clCreateCommandQueue` on an APU, after an upgrade of ROCm.
    Evidence: How the runtime fails, and the variable with which it works.
    Fix: Set the variable until another release of the runtime does without it.
    """
    for patient, told in _explained(case, "workaround"):
        setting = told.subjects[0]
        message = f"{patient.title} fails on this GPU unless {setting} is set."
        yield patient.cause(
            setting.partition("=")[0], message, [f"it works with {setting}"], fixes.set_for_all(setting)
        )


@rule(ERROR)
def package_damaged(case: Case) -> Iterator[Finding]:
    """A file that it loads or looks for belongs to a package, and is gone or no longer has that package's content.

    Seen as: `file too short`, `invalid ELF header` or a crash, after a full disk or a vendor's installer.
    Evidence: The files, as the package manager's own check finds them.
    Fix: Reinstall that package.
    """
    for patient in _unexplained(case):
        damaged, owners = patient.diagnosis.damaged, patient.diagnosis.owners
        if damaged:
            names = list(dict.fromkeys(owners[path] for path in damaged))
            message = f"{patient.title} fails, and {damaged[0]} is not as the package {names[0]} left it."
            proof = [f"{path} of {owners[path]} is gone or changed" for path in damaged]
            yield patient.cause(damaged[0], message, proof, fixes.reinstall(case.host, *names))


@rule(ERROR)
def file_unreadable(case: Case) -> Iterator[Finding]:
    """It was refused a library or another installed file, whose mode or whose folder's mode shuts the account out.

    Seen as: It works only under sudo, after an installer ran with a strict umask.
    Evidence: The call that was refused.
    Fix: Let everyone read that file, or enter that folder.
    """
    for patient in () if any(each.code == "icd_unreadable" for each in case.earlier) else _unexplained(case):
        refused = [
            each for each in patient.diagnosis.refused if each.call == "open" and each.closed.startswith(_SOFTWARE)
        ]
        closed = list(dict.fromkeys(each.closed for each in refused))
        if closed:
            message = f"{patient.title} needs {refused[0].path}, and {closed[0]} is closed to {case.host.observer}."
            proof = [f"it was refused: {each}" for each in refused[:3]]
            yield patient.cause(closed[0], message, proof, fixes.sudo("chmod", "a+rX", *closed))


@rule(ERROR)
def runtime_incomplete(case: Case) -> Iterator[Finding]:
    """It fails, and has looked in vain for a library that it cannot do without, such as its compiler.

    Seen as: `CL_BUILD_PROGRAM_FAILURE` (-11) with an empty build log.
    Evidence: The libraries that the dynamic linker did not find for it.
    Fix: Install the package that has the library, or tell the linker of the folder that has it already.
    """
    host = case.host
    for patient, told in _explained(case, "unlisted"):
        names, folders = " and ".join(told.subjects), " and ".join(told.details)
        message = f"{patient.title} needs {names}, and the linker does not know of the copy in {folders}."
        settings = (
            fixes.register(each, f"/etc/ld.so.conf.d/{each.strip('/').replace('/', '-')}.conf") for each in told.details
        )
        fix = " && ".join([*settings, "sudo ldconfig"])
        yield patient.cause(told.subjects[0], message, [f"it works with {folders} on the linker's path"], fix)
    for patient in _unexplained(case):
        runtime, missed = patient.runtime, patient.diagnosis.missed
        if runtime:
            matters = "clBuildProgram" in patient.symptom or runtime.vendor != "nvidia" or runtime.failed
            pieces = list(filter(_PIECES.match, missed)) if matters else []
        else:
            pieces = [name for name in missed if f"{name}: cannot open shared object file" in patient.symptom]
        if pieces:
            fix = fixes.provide(host, pieces[0])
            if runtime and runtime.vendor == "nvidia" and sandboxes.is_confined(host.observer) and not runtime.package:
                fix = f"Upgrade NVIDIA's container toolkit on the host, which brings {pieces[0]} into containers."
            message = f"{patient.title} needs {' and '.join(pieces)}, which is missing."
            yield patient.cause(pieces[0], message, [f"not found: {', '.join(pieces)}"], fix)


def _to_blame(patient: Patient) -> tuple[Upgrade, str] | None:
    """With the proof. Where it could not be tried, a crash must have been in another package's library."""
    diagnosis = patient.diagnosis
    crashed, own = (diagnosis.owners.get(path or "") for path in (diagnosis.crashed_in, patient.library))
    for upgrade in (each for each in diagnosis.upgrades if each.cures):
        return upgrade, f"it was tried with the libraries of {upgrade.old}, and works"
    for upgrade in (each for each in diagnosis.upgrades if each.cures is None and each.package == crashed != own):
        return upgrade, f"{upgrade.old} could not be tried, since no copy of it is on the host"
    return None


def _go_back(host: Snapshot, upgrade: Upgrade) -> str:
    until = f"hold {upgrade.package} there until a later version is mended"
    if upgrade.way_back:
        return f"{fixes.downgrade(host, upgrade.way_back)}  # then {until}"
    return f"Get {upgrade.package} {upgrade.old} from an archive of old packages, go back to it, and {until}."


@rule(ERROR)
def upgrade_breaks_runtime(case: Case) -> Iterator[Finding]:
    """A package's version has changed, and it works with the old one, or crashes inside that other package's library.

    The old version is tried, without being installed, where the package manager has kept its file.

    Seen as: `Segmentation fault`, `undefined symbol` or no device, since an upgrade.
    Evidence: The package, both versions and the day; where it crashes; and whether the old version was tried.
    Fix: Go back to the old version.
    """
    for patient in _unexplained(case):
        blamed, site = _to_blame(patient), patient.diagnosis.crashed_in
        if blamed:
            upgrade, proof = blamed
            message = f"{patient.title} {f'crashes in {site}' if site else 'fails'}, and {upgrade}."
            yield patient.cause(upgrade.package, message, [proof], _go_back(case.host, upgrade))
