"""Rules that say why a runtime fails, from the experiments that were run on it and from what it printed."""

from __future__ import annotations

import re
import shlex
from dataclasses import replace
from typing import Iterator, Sequence

from ..model import versions
from ..model.finding import ERROR, INFO, Finding
from ..model.snapshot import Explanation, Gpu, Runtime, Snapshot
from ..vendors import intel_ids, registry
from . import drivers, fixes, sandboxes
from .hardware import identify
from .rule import EVERY_VENDOR, Case, Rule, following, rule

_PIECES = re.compile(
    r"lib(nvidia-(nvvm|ptxjitcompiler|gpucomp|compiler)|igc|igdfcl|igdgmm|opencl-clang2?|amd_comgr|hsa-runtime64)\.so\.\d"
)
"""Libraries that a runtime cannot do without. It also looks for others that it does not need."""
_SYMPTOMS = ("icd_unloadable", "icd_crashes", "kernel_failed", "platform_empty")
_QUOTED_LINES = 4


def _wanted(case: Case) -> Iterator[Runtime]:
    return (runtime for runtime in case.host.registered if case.plan.wants(runtime))


def _explained(case: Case, kind: str) -> Iterator[tuple[Runtime, Explanation]]:
    return ((each, each.explanation) for each in _wanted(case) if each.explanation and each.explanation.kind == kind)


def _title(runtime: Runtime) -> str:
    return f"{registry.title(runtime.vendor)}'s runtime" if runtime.vendor in registry.VENDORS else runtime.library


def _printed(runtime: Runtime) -> list[str]:
    lines = [line.strip()[:300] for line in runtime.said.splitlines() if line.strip()]
    return [f"it printed: {line}" for line in list(dict.fromkeys(lines))[-_QUOTED_LINES:]]


def _set_for_all(setting: str) -> str:
    return f"echo {setting} | sudo tee -a /etc/environment  # a service needs it under Environment="


def _cause(runtime: Runtime, subject: str, message: str, proof: Sequence[str], fix: str) -> Finding:
    errors = [device.kernel_error for device in runtime.listing.devices if device.kernel_error]
    symptom = errors[:1] or [f"{runtime.library} gives: {runtime.listing}"]
    return Finding(subject, message, [*symptom, *_printed(runtime), *proof], fix, blocks=runtime.vendor)


@rule(ERROR)
def folder_unwritable(case: Case) -> Iterator[Finding]:
    """A runtime fails with the account's temporary or cache folder, and works with one that can be written.

    Seen as: `CL_OUT_OF_HOST_MEMORY` (-6) or a failed build under `ProtectSystem=strict`; PoCL with no device.
    Evidence: The folder, how the runtime fails, and that it works with another.
    Fix: Let the account write there, or name another folder.
    """
    observer = case.host.observer
    for runtime in _wanted(case):
        told = runtime.explanation
        # No experiment moves a /tmp that is written into the runtime.
        suspect = (
            not told and not observer.temporary_folder and any(d.kernel == "failed" for d in runtime.listing.devices)
        )
        if told and told.kind == "folder":
            kinds, paths, proof = told.subjects, told.details, "it works with a folder that can be written"
        elif suspect and not any(map(_PIECES.match, runtime.missed)):
            kinds, paths, proof = ["temporary"], ["its temporary folder"], "no other difference made it work"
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
            fix = (
                f"Let {observer.user} write to {' and '.join(paths)}, or set {variables} to a folder that it can write."
            )
        message = f"{_title(runtime)} needs {' and '.join(paths)}, which {observer} cannot write."
        yield _cause(runtime, paths[0], message, [proof], fix)


def _out_of_cache(told: Explanation) -> str:
    """/usr/local/lib must stay on the linker's path, so there it is the files that go."""
    if all(path.startswith("/usr/local/lib") for path in told.details):
        return fixes.hide_libraries(told.details)
    folders = " and ".join(dict.fromkeys(path.rpartition("/")[0] for path in told.subjects))
    return f"Take {folders} out of the files in /etc/ld.so.conf.d, and run `sudo ldconfig`."


@rule(ERROR)
def library_shadowed(case: Case) -> Iterator[Finding]:
    """A runtime gets another copy of a library that it needs, and fails with that copy and works without it.

    `LD_LIBRARY_PATH` leads to the copy, or the linker's cache does, or the run path of one of `programs`.

    Seen as: `undefined symbol` or `GLIBCXX_3.4.30 not found`; no platform in one environment only.
    Evidence: The file, what leads to it, and how the runtime fails.
    Fix: Take the folder out of the variable or of the linker's settings, or remove the copy.
    """
    for runtime, told in _explained(case, "shadowed"):
        files = " and ".join(told.details) or "a library"
        folders = ":".join(dict.fromkeys(path.rpartition("/")[0] for path in told.details)) or "the folder"
        message = f"{_title(runtime)} fails with {files}, which LD_LIBRARY_PATH puts ahead of the system's."
        fix = f"Take {folders} out of LD_LIBRARY_PATH, in the image, unit or shell that sets it."
        yield _cause(
            runtime, next(iter(told.details), "LD_LIBRARY_PATH"), message, ["it works without LD_LIBRARY_PATH"], fix
        )
    for runtime, told in _explained(case, "cached"):
        files = " and ".join(told.subjects)
        message = f"{_title(runtime)} fails with {files}, which the linker's cache puts ahead of the system's."
        yield _cause(runtime, told.subjects[0], message, ["it works with the system's"], _out_of_cache(told))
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
    """A runtime fails with a variable such as `LD_PRELOAD` or `HSA_OVERRIDE_GFX_VERSION`, and works without it.

    Evidence: The variable's name, and how the runtime fails.
    Fix: Remove the variable where it is set.
    """
    for runtime, told in _explained(case, "variable"):
        names = ", ".join(told.subjects)
        fix = f"unset {' '.join(map(shlex.quote, told.subjects))}  # in the image, unit or shell that exports it"
        message = f"{_title(runtime)} fails because of {'some of ' if len(told.subjects) > 1 else ''}{names}."
        yield _cause(runtime, told.subjects[0], message, [f"it works without {names}"], fix)


@rule(ERROR)
def runtime_needs_variable(case: Case) -> Iterator[Finding]:
    """A runtime lists a GPU and fails on it, and works with a variable that turns one of its features off.

    Seen as: `CL_OUT_OF_HOST_MEMORY` (-6) from `clCreateCommandQueue` on an APU, after an upgrade of ROCm.
    Evidence: How the runtime fails, and the variable with which it works.
    Fix: Set the variable until another release of the runtime does without it.
    """
    for runtime, told in _explained(case, "workaround"):
        setting = told.subjects[0]
        message = f"{_title(runtime)} fails on this GPU unless {setting} is set."
        yield _cause(runtime, setting.partition("=")[0], message, [f"it works with {setting}"], _set_for_all(setting))


@rule(ERROR)
def runtime_incomplete(case: Case) -> Iterator[Finding]:
    """A runtime fails, and has looked in vain for a library that it cannot do without, such as its compiler.

    Seen as: `CL_BUILD_PROGRAM_FAILURE` (-11) with an empty build log.
    Evidence: The libraries that the dynamic linker did not find for it.
    Fix: Install the package that has the library, or tell the linker of the folder that has it already.
    """
    host = case.host
    for runtime, told in _explained(case, "unlisted"):
        names, folders = " and ".join(told.subjects), " and ".join(told.details)
        message = f"{_title(runtime)} needs {names}, and the linker does not know of the copy in {folders}."
        settings = (
            fixes.register(each, f"/etc/ld.so.conf.d/{each.strip('/').replace('/', '-')}.conf") for each in told.details
        )
        fix = " && ".join([*settings, "sudo ldconfig"])
        yield _cause(runtime, told.subjects[0], message, [f"it works with {folders} on the linker's path"], fix)
    for runtime in _wanted(case):
        pieces = list(filter(_PIECES.match, runtime.missed))
        builds = any("clBuildProgram" in (device.kernel_error or "") for device in runtime.listing.devices)
        if pieces and not runtime.explanation and (builds or runtime.vendor != "nvidia" or runtime.failed):
            package = fixes.packages(host).provider(pieces[0], host)
            fix = fixes.restore(host, package)
            if runtime.vendor == "nvidia" and sandboxes.is_confined(host.observer) and not runtime.package:
                fix = f"Upgrade NVIDIA's container toolkit on the host, which brings {pieces[0]} into containers."
            message = f"{_title(runtime)} needs {' and '.join(pieces)}, which is missing."
            yield _cause(runtime, pieces[0], message, [f"not found: {', '.join(pieces)}"], fix)


@rule(INFO)
def gpu_compute_mode(case: Case) -> Iterator[Finding]:
    """An NVIDIA GPU takes one process at a time, and another has it, so no kernel could be tried.

    That is no fault, but the GPU is listed as unchecked. It is an error if the mode prohibits computing altogether.

    Seen as: `CL_INVALID_DEVICE` (-33) from `clCreateContext`; `E. Process` in `nvidia-smi`.
    Evidence: The mode, and the process that holds the GPU.
    Fix: None is needed. To share the GPU, set the default mode.
    """
    for runtime, told in _explained(case, "exclusive"):
        for address, holder in zip(told.subjects, told.details):
            message = f"The GPU at {address} is in exclusive compute mode, and {holder} has it."
            fix = f"{fixes.sudo('nvidia-smi', '-i', address, '-c', 'DEFAULT')}  # only if processes are to share it"
            yield _cause(runtime, address, message, ["NVML gives the mode EXCLUSIVE_PROCESS"], fix)
    for runtime, told in _explained(case, "prohibited"):
        fix = fixes.sudo("nvidia-smi", "-i", ",".join(told.subjects), "-c", "DEFAULT")
        message = f"The compute mode of the GPU at {told.subjects[0]} prohibits computing."
        yield replace(
            _cause(runtime, told.subjects[0], message, ["NVML gives the mode PROHIBITED"], fix), severity=ERROR
        )


def _has_small_bar(gpu: Gpu) -> bool:
    """Of Intel's discrete cards, Alchemist and Battlemage. Other GPUs compute with one."""
    discrete = gpu.vendor == "intel" and gpu.device_id.startswith(("56", "e2"))
    return discrete and gpu.largest_bar is not None and gpu.largest_bar <= 256 << 20


def _gpu_that_hides_the_rest(case: Case, runtime: Runtime) -> Gpu | None:
    """Until 2023, Intel's runtime gave up on every GPU once it met one that is too old for it."""
    if runtime.vendor != "intel" or runtime.listing.gpus or not () < versions.parse(runtime.version) < (24,):
        return None
    families = ((gpu, intel_ids.family(gpu.device_id)) for gpu in case.fitted("intel") if gpu.kernel_driver == "i915")
    return next((gpu for gpu, family in families if family and family.runtime == intel_ids.BEIGNET), None)


@rule(ERROR)
def runtime_declines_gpu(case: Case) -> Iterator[Finding]:
    """A runtime loads and does not take its GPU, and it, the kernel or an experiment tells why.

    Intel's needs Resizable BAR on a discrete card, and a release after 23.43 on Linux 6.8. It may miss an Arc A card
    that xe drives, and old releases miss one beside a Haswell. AMD's needs PCIe atomics for many cards, a variable for
    Polaris, and a kernel driver that is new enough.

    Seen as: `Number of devices 0`; `Small BAR detected for device`; `PCI rejects atomics` in `dmesg`.
    Evidence: What the runtime printed, the variables with which it works, or the GPU's absence from KFD's topology.
    Fix: That of the reason.
    """
    for runtime in _wanted(case):
        offered = {device.pci_address for device in runtime.listing.gpus}
        gpus = [gpu for gpu in case.fitted(runtime.vendor) if gpu.pci_address not in offered and None not in offered]
        old, told = _gpu_that_hides_the_rest(case, runtime), runtime.explanation
        gpus = [gpu for gpu in gpus if gpu != old]
        others = (each for each in case.earlier if not old or each.subject != old.pci_address)
        explained = any(each.fails and each.blocks in (runtime.vendor, EVERY_VENDOR) for each in others)
        if not gpus or runtime.failed not in (None, "refused") or explained:
            continue
        on_xe = [gpu for gpu in gpus if gpu.kernel_driver == "xe" and gpu.device_id.startswith("56")]
        absent = [gpu for gpu in gpus if runtime.vendor == "amd" and gpu.in_kfd is False]
        gpu, reboot = (absent or on_xe or gpus)[0], False
        if told and told.kind == "switch" and runtime.vendor == "amd":
            why, proof = "it is older than Vega", f"it works with {told.subjects[0]}"
            fix = _set_for_all(told.subjects[0])
        elif told and told.kind == "switch":
            why, proof = (
                f"it is too old for Linux {case.host.system.kernel}",
                f"it works with {' '.join(told.subjects)}",
            )
            fix = f"Install a newer release of the runtime. Until then, set {' and '.join(told.subjects)}."
        elif re.search(r"small bar|resizable bar", runtime.said, re.IGNORECASE) or _has_small_bar(gpu):
            why, proof, reboot = "the firmware has given the card a small BAR", identify(gpu), True
            fix = "Turn on Resizable BAR and Above 4G Decoding in the firmware's settings, and turn off CSM."
        elif "Incompatible kernel and userspace" in runtime.said:
            why, proof, reboot = "the kernel's amdgpu is too old for it", identify(gpu), True
            fix = "Boot a newer kernel, or install AMD's kernel driver of the runtime's release."
        elif on_xe:
            why, proof, reboot = "xe drives it, and the usual driver of an Arc A card is i915", identify(gpu), True
            fix = "Take the card out of force_probe, for xe and i915, in /etc/modprobe.d and the kernel command line."
        elif old:
            why, proof = f"releases as old as {runtime.version} may stop at the GPU at {old.pci_address}", identify(old)
            fix = "Install a release of the runtime from 24 on, or turn off the older GPU in the firmware's settings."
        elif absent:
            why, proof, reboot = "the kernel has left it out of KFD's topology", identify(gpu), True
            fix = "Move it to one of the processor's own slots, which have PCIe atomics, or plan mesa."
        else:
            continue
        message = f"{_title(runtime)} does not take the GPU at {gpu.pci_address}: {why}."
        yield replace(_cause(runtime, gpu.pci_address, message, [proof], fix), reboot=reboot)


_CODES = {each.code for each in [*globals().values(), *vars(drivers).values()] if isinstance(each, Rule)}


def _vendor(host: Snapshot, finding: Finding) -> str | None:
    """Whose runtime the finding is about. One that crashes blocks every vendor, and its file tells whose it is."""
    if finding.code == "icd_crashes":
        return next((icd.vendor for icd in host.icds if icd.label == finding.subject), None)
    if finding.code == "no_gpu_device":
        return next((gpu.vendor for gpu in host.gpus if gpu.pci_address == finding.subject), finding.subject)
    return finding.blocks


def _logged(case: Case, finding: Finding, vendor: str | None) -> list[str]:
    """The kernel's lines about the finding's GPU, or else about each GPU of its vendor."""
    named = [gpu for gpu in case.host.gpus if finding.subject.endswith(gpu.pci_address)]
    gpus = named or (case.fitted(vendor) if vendor else [])
    return [line for gpu in gpus for line in drivers.quoted(case.host, gpu.pci_address)]


def connect(case: Case) -> list[Finding]:
    """The findings so far, with each symptom of a runtime pointed at its cause, or else given what the runtime said."""
    causes = {each.blocks: each for each in reversed(case.earlier) if each.code in _CODES and each.blocks}
    findings = []
    for finding in case.earlier:
        vendor = _vendor(case.host, finding)
        cause, runtimes = causes.get(vendor or ""), case.host.runtimes_of(vendor or "")
        if finding.code == "no_gpu_device" and finding.cause == gpu_compute_mode.code:
            findings += [finding] if any(each.code == finding.cause and each.fails for each in case.earlier) else []
        elif finding.code in _SYMPTOMS and cause and cause.severity == ERROR:
            blocks = EVERY_VENDOR if finding.blocks == EVERY_VENDOR else None
            findings.append(replace(following(cause, finding), blocks=blocks))
        elif finding.code == "driver_not_loaded":
            evidence = dict.fromkeys([*finding.evidence, *_logged(case, finding, vendor)])
            findings.append(replace(finding, evidence=list(evidence)))
        elif finding.code in (*_SYMPTOMS, "no_gpu_device") and not finding.cause:
            said = [
                line
                for runtime in runtimes
                for line in _printed(runtime)
                if line[12:] not in " ".join(finding.evidence)
            ]
            said += [f"it looked in vain for {', '.join(each.missed)}" for each in runtimes if each.missed]
            said += _logged(case, finding, vendor)
            findings.append(replace(finding, evidence=list(dict.fromkeys([*finding.evidence, *said]))))
        else:
            findings.append(finding)
    return findings
