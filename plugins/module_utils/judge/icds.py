"""Rules about registrations and the libraries that they name."""

from __future__ import annotations

import itertools
import os
import re
from typing import Iterator

from ..model.finding import ERROR, WARNING, Finding
from ..model.snapshot import VENDORS_FOLDER, Device, Icd, Runtime, Snapshot
from ..vendors import nvidia, registry
from . import fixes
from .rule import EVERY_VENDOR, NO_VARIABLES, Case, rule


def _files(case: Case, fault: str) -> Iterator[tuple[str, Icd]]:
    """The vendors folder's files with a fault. What a variable names belongs to environment_override."""
    return ((icd.file, icd) for icd in case.host.icds if icd.fault == fault and icd.file and not icd.variable)


def _failures(case: Case, kind: str) -> Iterator[tuple[Runtime, list[Icd], str]]:
    for runtime in case.host.registered:
        if runtime.listing.failure and runtime.failed == kind:
            yield runtime, case.host.registrations(runtime), runtime.listing.failure.detail


def _is_spare(case: Case, runtime: Runtime) -> bool:
    """The plan has no use for it. One of an unknown vendor may be the only one for the host's GPU."""
    if runtime.vendor in registry.VENDORS:
        return bool(case.plan.vendors) and not case.plan.wants(runtime)
    return any(
        device.type == "gpu" for each in case.host.registered if each != runtime for device in each.listing.devices
    )


def _last_resort(case: Case, runtime: Runtime) -> str:
    if _is_spare(case, runtime):
        return f"{fixes.unregister(case.host.registrations(runtime))}  # the plan does not need it"
    return fixes.NOT_KNOWN


def is_leftover(case: Case, icd: Icd) -> bool:
    """The file of an unplanned runtime whose package was removed and not purged."""
    package = case.host.package(icd.package)
    return package is not None and package.status == "removed" and icd.vendor not in case.plan.vendors


def unregistered(case: Case) -> list[Runtime]:
    """Wanted runtimes that no file in the vendors folder names or means to name, one for each vendor."""
    # Mesa has two runtimes. A file for the one without a GPU does not stand for the one that has it.
    offering = {each.vendor for each in case.host.runtimes if each.listing.gpus}
    idle = {
        each.library
        for each in case.host.runtimes
        if each.vendor in offering and not each.listing.gpus and not each.failed
    }
    filed = {icd.vendor for icd in case.host.icds if not icd.variable and icd.library and icd.library not in idle}
    if any(icd.fault == "unreadable" and not icd.entry for icd in case.host.icds):
        return []
    # Containers get NVIDIA's library without its file, and often without a view of the PCI device.
    presumed = "nvidia" if case.plan.auto else None
    wanted = [each for each in case.host.runtimes if case.plan.wants(each) or each.vendor == presumed]
    best: dict[str, Runtime] = {}
    for runtime in sorted(wanted, key=lambda each: (bool(each.failed), -len(each.listing.devices))):
        best.setdefault(runtime.vendor, runtime)
    return [runtime for vendor, runtime in best.items() if vendor not in filed]


def file_for(host: Snapshot, runtime: Runtime) -> str:
    """Where to register it: under its usual name, unless a file of that name leads to another library."""
    taken = {icd.file for icd in host.icds if icd.found_by or (icd.library and icd.library != runtime.library)}
    taken -= {icd.file for each in host.runtimes if each.failed == "not_an_icd" for icd in host.registrations(each)}
    usual = fixes.icd_file(runtime.vendor, runtime.entry)
    numbered = (f"{usual[: -len('.icd')]}-{number}.icd" for number in itertools.count(2))
    return next(name for name in itertools.chain([usual], numbered) if name not in taken)


@rule(ERROR)
def icd_insecure(case: Case) -> Iterator[Finding]:
    """An account other than root can change an ICD file, its library, or a folder on the way to either.

    That account can run code in every OpenCL program. Root does not load it, and lists what it skipped as unchecked.

    Evidence: The path, and who can write to it.
    Fix: Give it to root and take away the others' write permission.
    """
    details = {icd.detail: (file, icd.vendor) for file, icd in _files(case, "insecure")}
    for runtime, icds, detail in _failures(case, "insecure"):
        details.setdefault(detail, (icds[0].label, runtime.vendor))
    for detail, (subject, vendor) in details.items():
        path = detail.rpartition(" can be written by ")[0]
        fix = f"{fixes.sudo('chown', '-h', 'root:root', path)} && {fixes.sudo('chmod', 'go-w', path)}"
        message = f"Through {subject}, another account than root can run code in every OpenCL program."
        yield Finding(subject, message, [detail], fix, blocks=vendor)


@rule(ERROR)
def icd_unreadable(case: Case) -> Iterator[Finding]:
    """The account cannot read an ICD file or its library. Loaders skip it in silence.

    Seen as: `clinfo` lists the GPU only under sudo.
    Evidence: The file, and what could not be read.
    Fix: Make it readable for all.
    """
    for file, icd in _files(case, "unreadable"):
        path = icd.library or os.path.dirname(icd.entry) or file
        fix = fixes.sudo("chmod", "a+rX", path)
        yield Finding(
            file,
            f"{file} {icd.detail}.",
            [f"{path}: permission denied"],
            fix,
            blocks=EVERY_VENDOR,
            provision=NO_VARIABLES if icd.library or not icd.entry else None,
        )


@rule(ERROR, repaired=True)
def icd_malformed(case: Case) -> Iterator[Finding]:
    """An ICD file is not exactly one line with a library's name.

    Loaders skip it in silence, or only some do. An empty file or a FIFO makes some loaders hang.

    Seen as: -1001, `CL_PLATFORM_NOT_FOUND_KHR`, after the file was edited on Windows.
    Evidence: The defect, and the library that the file means to name.
    Fix: Write the file again, or rename it if it names nothing usable.
    """
    expected = {file_for(case.host, each): each.entry for each in unregistered(case)}
    for file, icd in _files(case, "malformed"):
        entry = icd.entry if icd.library or icd.found_by else expected.get(file)
        yield Finding(
            file,
            f"{file} {icd.detail}.",
            [f"it means to name {icd.entry}" if icd.entry else "no library can be read from it"],
            fixes.register(entry, file) if entry else fixes.unregister([icd]),
            blocks=icd.vendor if icd.entry else EVERY_VENDOR,
        )


@rule(ERROR)
def icd_missing(case: Case) -> Iterator[Finding]:
    """A planned runtime is installed, and no file in the vendors folder names it.

    A variable that names it does not count: services and some loaders do not see it.

    Seen as: `nvidia-smi` works, and `clinfo` says `Number of platforms 0` or lists only the CPU.
    Evidence: The library, the GPUs that it offers when loaded directly, and any variable that names it.
    Fix: Write the ICD file.
    """
    for runtime in unregistered(case):
        file = file_for(case.host, runtime)
        if any(
            icd.fault and not icd.variable and not icd.found_by and (icd.vendor == runtime.vendor or icd.file == file)
            for icd in case.host.icds
        ):
            continue  # The file is there, and has a finding of its own.
        evidence = [f"{runtime.library} exists", *(f"it drives {gpu.label}" for gpu in runtime.listing.gpus)]
        evidence += [f"only {icd.variable} leads to it" for icd in case.host.registrations(runtime)]
        message = f"{runtime.entry} is installed, but {file} is missing and no other file names it."
        yield Finding(
            file,
            message,
            evidence,
            fixes.register(runtime.entry, file),
            blocks=runtime.vendor,
            provision=NO_VARIABLES if case.plan.wants(runtime) else None,
        )


@rule(ERROR)
def icd_dangling(case: Case) -> Iterator[Finding]:
    """An ICD file names a library that is gone or off the linker path, or is itself a broken link.

    Only a warning where a process, a unit or a login file can still find the library. Provisioning keeps such a file.

    Seen as: -1001, `CL_PLATFORM_NOT_FOUND_KHR`, after an upgrade of ROCm or a driver.
    Evidence: The name that leads nowhere.
    Fix: Point the file at the installed library, install the runtime, or rename the file.
    """
    installed = {runtime.vendor: runtime for runtime in unregistered(case)}
    for file, icd in _files(case, "dangling"):
        if is_leftover(case, icd):
            continue
        if icd.found_by:
            message = f"{file} {icd.detail}. Only programs with a library path of their own get that runtime."
            fix = f"Keep the file. To give every program that runtime, write the library's full path into {file}."
            yield Finding(file, message, icd.found_by, fix, severity=WARNING, blocks=icd.vendor)
            continue
        if icd.vendor in installed:
            fix = fixes.register(installed[icd.vendor].entry, file)
        elif icd.vendor in case.plan.vendors and not case.host.runtimes_of(icd.vendor):
            fix = f"{fixes.unregister([icd])}; {fixes.install_runtime(case.host, icd.vendor)}"
        else:
            fix = fixes.unregister([icd])
        evidence = [f"not found: {icd.entry or file}"]
        yield Finding(file, f"{file} {icd.detail}.", evidence, fix, blocks=icd.vendor, provision=NO_VARIABLES)


def _why_unloadable(case: Case, runtime: Runtime, detail: str) -> tuple[str, str]:
    """The dynamic linker's words in plain ones, and the fix."""
    host = case.host
    file, _colon, said = detail.partition(": ")
    if said.startswith("cannot open shared object file") and "/" not in file:
        return f"it needs {file}, which is missing", (
            _last_resort(case, runtime) if _is_spare(case, runtime) else fixes.provide(host, file)
        )
    if detail.startswith(("it is a ", "it is not a ")):
        return detail, f"{fixes.unregister(host.registrations(runtime))}  # no program of this host's kind can load it"
    if runtime.is_damaged:
        package = runtime.package if file == runtime.library else runtime.diagnosis.owners.get(file)
        rest = "an image that was built with a GPU has such files; on a host, reinstall what it belongs to"
        fix = fixes.reinstall(host, package) if package else f"{fixes.hide_libraries([file])}  # {rest}"
        return f"{'it' if file == runtime.library else file} is empty or damaged", fix
    newer = re.match(r"version `((?:GLIBC|GLIBCXX|CXXABI)_[\d.]+)' not found", said)
    if newer and file.startswith(("/lib", "/usr/lib")):
        system = f"{host.system.distribution} {host.system.release}"
        why = f"it was built for a newer system than {system}, whose {os.path.basename(file)} lacks {newer[1]}"
        return why, f"Install the runtime's build for {system} in its place, or upgrade the system."
    if said.startswith("cannot enable executable stack") and "/" in file:
        fix = f"{fixes.sudo('patchelf', '--clear-execstack', file)}  # or install a newer build"
        return f"{file} asks for an executable stack, which glibc 2.41 and SELinux refuse", fix
    if said.startswith("failed to map segment"):
        return detail, f"Check that {file} is not on a file system with noexec, and that `ulimit -v` allows it."
    return detail, _last_resort(case, runtime)


@rule(ERROR)
def icd_unloadable(case: Case) -> Iterator[Finding]:
    """A registered library cannot be loaded: it lacks a dependency, is damaged, or is built for another system.

    Seen as: -1001, with no other message.
    Evidence: The dynamic linker's error, or the library's processor and word size.
    Fix: That of the reason. One that the plan does not need is unregistered.
    """
    for runtime, icds, detail in _failures(case, "unloadable"):
        if any(icd.fault == "unreadable" for icd in icds):
            continue
        why, fix = _why_unloadable(case, runtime, detail)
        message = f"{runtime.library} cannot be loaded: {why}."
        yield Finding(icds[0].label, message, [detail], fix, blocks=runtime.vendor)


@rule(ERROR, repaired=True)
def icd_not_an_icd(case: Case) -> Iterator[Finding]:
    """An ICD file names a library that is no OpenCL runtime, or names the loader itself.

    Evidence: The entry point that the library lacks.
    Fix: Rename the file, and register the real runtime.
    """
    for runtime, icds, detail in _failures(case, "not_an_icd"):
        message = f"{runtime.library} is registered as a runtime, but {detail}."
        yield Finding(icds[0].label, message, [detail], fixes.unregister(icds), blocks=runtime.vendor)


def _fatal(case: Case, kind: str, verb: str) -> Iterator[Finding]:
    for runtime, icds, detail in _failures(case, kind):
        message = f"{runtime.library} {verb} when it is loaded, and takes every OpenCL program with it."
        fix = _last_resort(case, runtime)
        if fix == fixes.NOT_KNOWN and any(each.listing.gpus for each in case.host.registered):
            fix += f" Meanwhile, `{fixes.unregister(icds)}` lets programs use the other GPUs."
        yield Finding(icds[0].label, message, [detail], fix, blocks=EVERY_VENDOR)


@rule(ERROR)
def icd_crashes(case: Case) -> Iterator[Finding]:
    """A registered library kills the process that loads it.

    Seen as: `Segmentation fault` from `clinfo` and from every OpenCL program.
    Evidence: The signal or exit code, where it crashes, its last output, and what it was refused.
    Fix: That of its cause, or else what to look at next. One that the plan does not need is unregistered.
    """
    return _fatal(case, "crashed", "crashes")


@rule(ERROR)
def icd_hangs(case: Case) -> Iterator[Finding]:
    """A registered library does not answer within `timeout`.

    Seen as: `clinfo` never returns.
    Evidence: The library's last output.
    Fix: Look in `dmesg` for a stuck driver. One that the plan does not need is unregistered.
    """
    return _fatal(case, "hung", "hangs")


@rule(ERROR)
def icd_conflict(case: Case) -> Iterator[Finding]:
    """Each runtime works alone, and a loader that loads them together crashes or hangs.

    Seen as: `CommandLine Error: Option 'h' registered more than once!`, `LLVM ERROR: inconsistency in registered
    CommandLine options`.
    Evidence: The runtimes involved, and the loader's last output.
    Fix: Unregister the one that is not needed.
    """
    host = case.host
    if any(each.failed in ("crashed", "hung") for each in host.registered) or any(_files(case, "malformed")):
        return
    for loader in host.loaders:
        failure = loader.listing.failure
        if loader.on_linker_path and failure and failure.kind in ("crashed", "hung"):
            suspects = [runtime for runtime in host.registered if not runtime.failed]
            spare = [runtime for runtime in suspects if not case.plan.wants(runtime)] or suspects[1:]
            names = ", ".join(sorted(os.path.basename(runtime.entry) for runtime in suspects)) or "no runtime"
            yield Finding(
                loader.path,
                f"{loader.path} {failure.kind} with {names}, although no runtime does so alone.",
                [failure.detail],
                fixes.unregister(icd for each in spare for icd in host.registrations(each))
                or fixes.install_loader(host),
                blocks=EVERY_VENDOR,
            )
            return


def duplicates(host: Snapshot, runtime: Runtime) -> list[Icd]:
    """The runtime's files in the vendors folder, the one to keep first."""
    icds = [icd for icd in host.registrations(runtime) if not icd.variable and not icd.fault]
    return sorted(icds, key=lambda icd: (not icd.package, icd.file != fixes.icd_file(icd.vendor, icd.entry)))


@rule(WARNING, repaired=True)
def icd_duplicate(case: Case) -> Iterator[Finding]:
    """Two files name one library, so ocl-icd lists its platform twice.

    Seen as: FFmpeg's `More than one matching device found`.
    Evidence: The files.
    Fix: Rename all but one.
    """
    for runtime in case.host.registered:
        icds = duplicates(case.host, runtime)
        if len(icds) > 1:
            message = f"{len(icds)} files in {VENDORS_FOLDER} name {runtime.library}."
            evidence = [f"{icd.file} names {icd.entry}" for icd in icds]
            yield Finding(icds[1].label, message, evidence, fixes.unregister(icds[1:]))


def _lacking_for_builds(host: Snapshot, runtime: Runtime, error: str) -> tuple[str, str] | None:
    """What the compiler's own words say that it lacks, and the fix. No reinstallation would bring either."""
    target = re.search(r"cannot open file '[^']*/(gfx1\w{3})-amdgcn-mesa-mesa3d\.bc'", error)
    if target:
        unregister = fixes.unregister(host.registrations(runtime))
        fix = f"{unregister}  # then plan amd, or mesa for Rusticl, which drives it from Mesa 23.1"
        return f"Clover has no built-in functions for {target[1]}", fix
    if re.search(r"(cannot find|unable to find library) -l(c|m|gcc|gcc_s)\b", error):
        fix = fixes.install(host, fixes.packages(host).linking)
        return "it links each kernel, and the C library's development files or gcc's are missing", fix
    return None


def _on_nouveau(host: Snapshot, runtime: Runtime, device: Device) -> tuple[str, str] | None:
    """Clover lists these cards, and has no compiler for them."""
    gpus = [gpu for gpu in host.gpus if gpu.kernel_driver == "nouveau" and gpu.could_be(device)]
    if not gpus or not any(platform.name == "Clover" for platform in runtime.listing.platforms):
        return None
    card = nvidia.generation(gpus[0])
    if (card.last_branch or nvidia.DEFAULT_BRANCH) >= nvidia.OLDEST_PACKAGED_BRANCH:
        fix = "Use NVIDIA's own driver: provision with opencl_vendors=nvidia."
    else:
        fix = f"Use NVIDIA's legacy driver, of branch {card.last_branch} or older and without updates, or another card."
    return f"Clover builds no kernel for a card that nouveau drives, and this one is {card.name}", fix


@rule(ERROR)
def kernel_failed(case: Case) -> Iterator[Finding]:
    """A device is listed, but a small kernel does not build or run on it, or gives a wrong result.

    Seen as: `CL_BUILD_PROGRAM_FAILURE` (-11) or `CL_OUT_OF_RESOURCES` (-5) in every program.
    Evidence: The call that failed, with the build log.
    Fix: Install what the log asks for, or a driver that can compute on the card; or else what to look at next.
    """
    for runtime in case.host.registered:
        cause = next((each for each in case.earlier if each.blocks == runtime.vendor), None)
        for device in runtime.listing.devices:
            if device.kernel == "failed" and not (cause and cause.severity == ERROR):
                told = _lacking_for_builds(case.host, runtime, device.kernel_error or "")
                why, fix = told or _on_nouveau(case.host, runtime, device) or ("", _last_resort(case, runtime))
                message = f"{device.label} is listed, but cannot compute{f': {why}' if why else ''}."
                yield Finding(device.label, message, [device.kernel_error or ""], fix, blocks=runtime.vendor)
