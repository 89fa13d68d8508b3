"""Put into words why a GPU's kernel module is not loaded, and what would load it."""

from __future__ import annotations

from dataclasses import replace

from ..model.finding import Finding
from ..model.snapshot import Gpu, Hindrance, Snapshot
from ..vendors import nvidia
from . import fixes

_TO_AMDGPU = "radeon.si_support=0 radeon.cik_support=0 amdgpu.si_support=1 amdgpu.cik_support=1"


def _why(hindrance: Hindrance, kernel: str) -> str:
    return {
        "unbuilt": f"DKMS has not built {hindrance.module} for the running kernel, {kernel}",
        "older": f"the running kernel, {kernel}, is older than this GPU: no module's alias matches it",
        "absent": f"the running kernel, {kernel}, has no module {hindrance.module}",
    }.get(hindrance.kind, f"`{hindrance.text}` in {hindrance.place} switches {hindrance.module} off")


def _fix(host: Snapshot, hindrance: Hindrance) -> str:
    load, packages = fixes.sudo("modprobe", hindrance.module), fixes.packages(host)
    if hindrance.kind == "older":
        return "Install a newer kernel, such as the distribution's for new hardware or from its backports, and boot it."
    if hindrance.kind == "boot":
        return f"Take {hindrance.text} out of the boot loader's kernel options, and reboot."
    if hindrance.kind == "setting":
        comment_out = fixes.sudo("sed", "-i", f"{hindrance.line}s/^/#/", hindrance.place)
        return f"{comment_out} && {load}  # and rebuild the initramfs, which has a copy of that file"
    if hindrance.kind == "unbuilt":
        build = (
            f"{fixes.install(host, [packages.kernel_headers(host.system.kernel)])} && sudo dkms autoinstall && {load}"
        )
        return f"{build}  # if the build fails, see {hindrance.place}/build/make.log"
    if hindrance.module != "nvidia" and packages.more_kernel_modules():
        return f"{fixes.restore(host, packages.more_kernel_modules()[0])} && {load}"
    return f"Install the module {hindrance.module} for this kernel, or boot a kernel that has it."


def explained(finding: Finding, host: Snapshot, gpu: Gpu, module: str) -> Finding:
    """The finding that a GPU lacks its driver, with the reason where one is known. The first must be mended first."""
    if gpu.kernel_driver == "radeon":
        fix = f"Boot with the kernel options {_TO_AMDGPU}, which give a GCN card to amdgpu. Or plan mesa."
        return replace(finding, fix=fix, reboot=True)
    not_installed = module == "nvidia" and not nvidia.branch(host)
    own = [each for each in host.machine.hindrances if each.module == module]
    own = [each for each in own if each.kind != "older" or each.place == gpu.pci_address]
    if not own or gpu.kernel_driver or not_installed or host.system.container or host.machine.reboot_pending:
        return finding
    reasons = [_why(each, host.system.kernel) for each in own]
    return replace(
        finding,
        message=f"The GPU at {gpu.pci_address} has no kernel driver: {reasons[0]}.",
        evidence=[*finding.evidence, *reasons],
        fix=_fix(host, own[0]),
        reboot=own[0].kind in ("boot", "older"),
        provision=None,
    )
