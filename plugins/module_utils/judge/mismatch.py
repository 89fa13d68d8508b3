"""The rule that NVIDIA's modules and its library are of one version, and whether a reboot would make them so."""

from __future__ import annotations

from typing import Iterator, Sequence

from ..model.finding import ERROR, Finding
from ..model.snapshot import ModuleFile, Snapshot
from ..vendors import nvidia
from . import fixes
from .rule import Case, rule


def _unlike(files: Sequence[ModuleFile], version: str) -> list[ModuleFile]:
    """Those that modprobe takes. Debian can have several drivers side by side, and one that suits is enough."""
    suited = {each.name for each in files if each.taken and each.version == version}
    return [each for each in files if each.taken and each.name not in suited]


def _described(file: ModuleFile) -> str:
    return f"{file.path} is {file.version}, {f'of the package {file.package}' if file.package else 'of no package'}"


def _replace(host: Snapshot, coming: Sequence[ModuleFile], wrong: Sequence[ModuleFile], library: str) -> str:
    """No file is moved unless the right one lies beneath it."""
    kernel = wrong[0].kernel
    hidden = {each.name for each in coming if each.version == library}
    if all(each.name in hidden and not each.package for each in wrong):
        moves = [fixes.sudo("mv", each.path, f"{each.path}.disabled") for each in wrong]
        steps = " && ".join([*moves, fixes.sudo("depmod", kernel), fixes.rebuild_initramfs(host, kernel)])
        return f"{steps}  # then reboot; if DKMS built it, take {wrong[0].version} out of DKMS too"
    sources = {bool(each.package) for each in host.runtimes_of("nvidia")}
    stray = " No package owns the library: if NVIDIA's installer left it, `nvidia-uninstall` removes it."
    fix = f"Install NVIDIA's modules for Linux {kernel} and its libraries at one version, from one source, and reboot."
    return fix + stray * (sources == {False})


def _remedy(host: Snapshot, library: str) -> tuple[str, list[str], str]:
    """What a reboot would do, how that is known, and the fix."""
    if host.system.container:
        return "A reboot is needed.", [], "sudo reboot  # the host; and keep driver libraries out of the image"
    kernel = host.machine.next_kernel.release if host.machine.next_kernel else host.system.kernel
    coming = [each for each in host.machine.nvidia_files if each.kernel == kernel]
    taken, wrong = [each for each in coming if each.taken], _unlike(coming, library)
    if wrong:
        return "A reboot alone would not help.", list(map(_described, wrong)), _replace(host, coming, wrong, library)
    evidence = list(map(_described, taken))
    if taken and kernel == host.system.kernel and not any(each.changed_since_boot for each in taken):
        fix = f"{fixes.rebuild_initramfs(host, kernel)} && sudo reboot"
        return "The right one was there at boot, so the initramfs has the other.", evidence, fix
    return "A reboot is needed.", evidence, "sudo reboot"


@rule(ERROR)
def driver_mismatch(case: Case) -> Iterator[Finding]:
    """NVIDIA's kernel modules and its library differ in version, after an upgrade or through another install's files.

    Seen as: `Failed to initialize NVML: Driver/library version mismatch`; `API mismatch` in `dmesg`; CUDA's error 999.
    Evidence: The versions, and the modules that the next boot takes.
    Fix: Reboot, if that brings the right modules. Otherwise first clear away the others, or rebuild the initramfs.
    """
    host = case.host
    module, library = host.machine.nvidia_module, nvidia.installed_version(host)
    if not (module and library and (case.plan.auto or "nvidia" in case.plan.vendors)):
        return
    wrong = _unlike([each for each in host.machine.nvidia_files if each.kernel == host.system.kernel], library)
    uvm = host.machine.nvidia_uvm or next((each.version for each in wrong if each.name == "nvidia-uvm"), library)
    if module == library == uvm:
        return
    odd = f"The loaded NVIDIA module is {module}" if module != library else f"NVIDIA's module nvidia-uvm is {uvm}"
    outlook, on_disk, fix = _remedy(host, library)
    libraries = [each.library for each in host.runtimes_of("nvidia")] or nvidia.decoders(host)
    evidence = [f"/proc/driver/nvidia/version: {module}", *libraries, *on_disk]
    message = f"{odd}, and the library is {library}. {outlook}"
    yield Finding("nvidia", message, evidence, fix, reboot=True, blocks="nvidia")
