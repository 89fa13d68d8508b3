"""Rules about a GPU that works now, and what the next boot or the next update of the kernel will leave of it."""

from __future__ import annotations

from typing import Iterator

from ..model import versions
from ..model.finding import INFO, WARNING, Finding
from ..model.snapshot import NextKernel, Package, Snapshot
from ..vendors import nvidia
from . import fixes
from .rule import Case, rule


def _has_own_driver(case: Case) -> bool:
    """A container's kernel is its host's. Where a container loads the module, the host has no library."""
    host = case.host
    outside = not (host.system.container or host.system.wsl or host.observer.own_files)
    return outside and "nvidia" in case.plan.vendors and bool(nvidia.installed_version(host))


def _tied(host: Snapshot) -> list[Package]:
    names = fixes.packages(host).kernel_updates_tied_to_nvidia([each.spec for each in host.installed])
    return [each for each in host.installed if each.spec in names]


def _held_driver(host: Snapshot) -> list[str]:
    return [each.spec for each in fixes.packages(host).nvidia_driver(host) if each.held]


def _release(host: Snapshot, names: list[str]) -> str:
    return fixes.sudo(*fixes.packages(host).command("release"), *names)


def _give_module(host: Snapshot, kernel: NextKernel) -> str:
    packages, release = fixes.packages(host), kernel.release
    prebuilt = packages.prebuilt_nvidia_module(host, release)
    if kernel.by_dkms or any(packages.builds_nvidia_module(each.name) for each in host.installed):
        headers = [] if kernel.has_headers else [fixes.install(host, [packages.kernel_headers(release)])]
        build = " && ".join([*headers, fixes.sudo("dkms", "autoinstall", "-k", release)])
        return f"{build}  # if the build fails, this kernel needs a newer driver"
    if not prebuilt:
        return f"Install NVIDIA's module for {release} before the next boot, or make the boot loader keep this kernel."
    moving = [*_tied(host), *packages.nvidia_driver(host)]
    held = [each.spec for each in moving if each.held]
    # An update brings the newest kernel with its module. This kernel's own may need a driver that is off the mirror.
    same_flavour = release.rpartition("-")[2] == host.system.kernel.rpartition("-")[2]
    by_update = same_flavour and any("nvidia" in each.name for each in _tied(host))
    install = fixes.install(host, [*(() if by_update else prebuilt), *(each.spec for each in moving)])
    pin = "; with opencl_runtime_nvidia_version, provision a newer one instead" if held else ""
    return f"{f'{_release(host, held)} && ' if held else ''}{install}  # it may upgrade the driver, so reboot next{pin}"


@rule(WARNING)
def next_kernel_without_driver(case: Case) -> Iterator[Finding]:
    """The kernel that the next boot takes has no NVIDIA module, so the GPU will be gone after it.

    That is the newest kernel in `/boot`, unless GRUB's settings name another. Its signed module was kept back with a
    held driver, or DKMS lacked its headers or failed to build.

    Seen as: After the boot, `NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver`.
    Evidence: Both kernels, and the driver's packages that are held.
    Fix: Install that kernel's module, or its headers for DKMS.
    """
    host, kernel = case.host, case.host.machine.next_kernel
    counts_on_it = host.machine.nvidia_module or host.machine.reboot_pending
    if kernel and not kernel.has_nvidia and counts_on_it and _has_own_driver(case):
        evidence = [f"running: {host.system.kernel}", f"no nvidia.ko under /lib/modules/{kernel.release}"]
        yield Finding(
            "nvidia",
            f"The next boot takes Linux {kernel.release}, which has no NVIDIA module. The GPU will be gone after it.",
            [*evidence, *(f"held: {name}" for name in _held_driver(host))],
            _give_module(host, kernel),
        )


@rule(WARNING, repaired=True)
def driver_held_alone(case: Case) -> Iterator[Finding]:
    """NVIDIA's driver is held, its modules are Ubuntu's signed ones, and the kernel is free to move on without them.

    Seen as: `The following packages have been kept back`, with the modules among them, while a kernel is installed.
    Evidence: The driver's packages that are held.
    Fix: Hold the kernel too, or release the driver.
    """
    host = case.host
    held = _held_driver(host) if _has_own_driver(case) else []
    free = [each.spec for each in _tied(host) if not each.held] if held else []
    if free:
        yield Finding(
            "nvidia",
            "The NVIDIA driver is held and the kernel is not, so an update can bring a kernel with no module for it.",
            [f"held: {name}" for name in held],
            f"{fixes.sudo(*fixes.packages(host).command('hold'), *free)}  # or release the driver",
        )


@rule(WARNING)
def fabric_manager_will_not_start(case: Case) -> Iterator[Finding]:
    """The fabric manager still runs, but it or the driver was upgraded alone. It starts only beside its own version.

    Seen as: After the boot, CUDA's error 802.
    Evidence: Both versions.
    Fix: Install the two at one version.
    """
    host, driver = case.host, nvidia.installed_version(case.host)
    if host.machine.fabric_manager_runs and _has_own_driver(case):
        managers = [each for each in host.installed if fixes.packages(host).is_fabric_manager(each.name)]
        if managers and all(versions.upstream(each.version) != driver for each in managers):
            yield Finding(
                managers[0].name,
                "The fabric manager is not of the driver's version. After the next boot, no GPU will compute.",
                [f"{managers[0].name}: {managers[0].version}", f"the driver: {driver}"],
                f"Before the next boot, install {managers[0].name} and the driver at one version.",
            )


@rule(INFO)
def kernel_waits_for_driver(case: Case) -> Iterator[Finding]:
    """The kernel is held with NVIDIA's driver, whose signed modules exist only for some kernels. It gets no updates.

    Evidence: The kernel's packages that are held.
    Fix: Release both, or change to a driver that DKMS builds, which can be held alone.
    """
    host = case.host
    driver = _held_driver(host) if _has_own_driver(case) else []
    tied = _tied(host) if driver else []
    if tied and all(each.held for each in tied):
        yield Finding(
            "nvidia",
            "The kernel gets no updates, not even for security, while the NVIDIA driver is held.",
            [f"held: {each.spec}" for each in tied],
            "To let both move on, take out opencl_runtime_nvidia_hold and opencl_runtime_nvidia_version, run "
            f"`{_release(host, driver)}`, and provision.",
        )
