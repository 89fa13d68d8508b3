"""Rules about the GPUs themselves and their kernel drivers."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterable, Iterator, Mapping

from ..model import versions
from ..model.finding import ERROR, INFO, WARNING, Finding
from ..model.snapshot import Gpu, Snapshot
from ..vendors import amd, nvidia
from ..vendors.registry import VENDORS
from ..vendors.spare import spare_gpus
from . import fixes, kernel_modules
from .rule import NO_VARIABLES, Case, by_provisioning, rule

_XE_SINCE = {"e2": (6, 12), "64": (6, 12), "b0": (6, 17)}
"""By the start of their ids, the GPUs that i915 never drove: Battlemage, Lunar Lake and Panther Lake."""


def by_new_driver(finding: Finding, case: Case, vendors: Iterable[str], variables: Mapping[str, str]) -> Finding:
    """For a fix that takes another driver from NVIDIA, which provisioning does not install on every system."""
    branch = variables.get("opencl_runtime_nvidia_branch")
    steps = fixes.packages(case.host).driver_steps("nvidia", case.host, int(branch) if branch else None)
    return replace(finding, fix=steps) if steps else by_provisioning(finding, vendors, variables)


def identify(gpu: Gpu) -> str:
    return f"{gpu.pci_address}: {gpu.vendor_id}:{gpu.device_id}, driver {gpu.kernel_driver or 'none'}"


def _planned(case: Case) -> Iterator[tuple[str, Gpu]]:
    """Each GPU that the plan needs, with the vendor that is to drive it, unless it has an error already."""
    blamed = {finding.subject for finding in case.earlier if finding.severity == ERROR}
    pairs = ((vendor, gpu) for vendor in case.plan.gpu_vendors for gpu in case.fitted(vendor))
    return ((vendor, gpu) for vendor, gpu in pairs if gpu.pci_address not in blamed)


@rule(INFO)
def unsupported_environment(case: Case) -> Iterator[Finding]:
    """The host is WSL2, where NVIDIA's Windows driver offers CUDA but no OpenCL.

    Seen as: `nvidia-smi` works under WSL2, and `clinfo` says `Number of platforms 0`.
    Evidence: The kernel's release.
    Fix: Run the work on Windows or on native Linux. Installing a Linux driver breaks CUDA there.
    """
    if case.host.system.wsl and (case.host.machine.wsl_nvidia or "nvidia" in case.plan.vendors):
        fix = "Run OpenCL on Windows or on native Linux. Do not install a Linux NVIDIA driver here."
        evidence = [f"kernel {case.host.system.kernel}"]
        yield Finding("WSL2", "NVIDIA offers no OpenCL under WSL2.", evidence, fix, blocks="nvidia")


@rule(INFO)
def gpu_not_for_compute(case: Case) -> Iterator[Finding]:
    """A GPU is a virtual function, or the host has a better one and this one is passed through or is a console's card.

    So is a processor's graphics with no runtime, beside a card that works. To use it, name its vendor in the plan.
    It is left out of the plan: nothing is installed for it, and it chooses no driver branch.

    Evidence: The PCI device and its driver.
    Fix: None is needed. To make sure of the number of working GPUs, set `gpus` in `opencl_expect`.
    """
    expected = [gpu for vendor in case.plan.gpu_vendors if vendor != "mesa" for gpu in case.fitted(vendor)]
    for gpu, use in spare_gpus(case.host).items():
        if gpu not in expected:
            message = f"The GPU at {gpu.pci_address} is not expected to compute: {use}."
            yield Finding(gpu.pci_address, message, [identify(gpu)], "If it should, set gpus in opencl_expect.")


@rule(ERROR)
def gpu_powered_off(case: Case) -> Iterator[Finding]:
    """The GPU's PCI configuration reads as all ones: it is switched off, as on an Optimus laptop, or fell off the bus.

    Runtime suspend is no fault.

    Seen as: `(rev ff)` in `lspci`; `GPU has fallen off the bus` in `dmesg`.
    Evidence: The PCI device.
    Fix: Switch it on, or power the machine off and on.
    """
    for vendor, gpu in _planned(case):
        if gpu.powered_off:
            yield Finding(
                gpu.pci_address,
                f"The GPU at {gpu.pci_address} has no power.",
                [identify(gpu), "its configuration space reads as ff"],
                "sudo prime-select on-demand  # on a laptop; a server must be powered off and on",
                reboot=True,
                blocks=vendor,
            )


def _fix_that_spares_working_gpus(case: Case, gpu: Gpu) -> str | None:
    """NVIDIA's cards share one driver, and no fix may take one that works back to the branch of one that does not."""
    last, working = nvidia.generation(gpu).last_branch, [each.label for each in case.usable_from("nvidia")]
    working += [
        f"the GPU at {each.pci_address}" for each in case.fitted("nvidia") if case.host.works_without_opencl(each)
    ]
    if gpu.vendor != "nvidia" or not working or not last or last > (nvidia.branch(case.host) or 0):
        return None
    return f"Take the card out, or waive this. It needs branch {last}, which {working[0]} would have to use too."


@rule(ERROR)
def runtime_unsupported_gpu(case: Case) -> Iterator[Finding]:
    """The installed runtime is too new or too old for the GPU. A GPU that works anyway is not reported.

    Seen as: -1001 or `Number of platforms 0` after an upgrade; NVIDIA's `is not supported by this driver` in `dmesg`.
    Evidence: The PCI device, its generation, and the runtime's version.
    Fix: Install the runtime, or the driver branch, that fits.
    """
    for vendor, gpu in _planned(case):
        # NVIDIA's runtime is its driver, without which there is no video either.
        needed = case.plan.opencl or (vendor == "nvidia" and not case.host.works_without_opencl(gpu))
        misfit = VENDORS[vendor].misfit(gpu, case.host) if needed else None
        if misfit and all(device.pci_address != gpu.pci_address for device in case.usable_from(vendor)):
            message = f"{VENDORS[vendor].title}'s runtime cannot drive the GPU at {gpu.pci_address}: {misfit.reason}."
            finding = Finding(gpu.pci_address, message, [identify(gpu)], reboot=misfit.reboot, blocks=vendor)
            vendors = [misfit.instead or each if each == vendor else each for each in case.plan.vendors]
            dead_end = misfit.dead_end or _fix_that_spares_working_gpus(case, gpu)
            if dead_end:
                yield replace(finding, fix=dead_end)
            elif vendor == "nvidia" and misfit.reboot:
                yield by_new_driver(finding, case, vendors, misfit.variables)
            else:
                yield by_provisioning(finding, vendors, misfit.variables)


def _load_driver(host: Snapshot, vendor: str, gpu: Gpu) -> tuple[str | None, bool]:
    """The fix, or None where it is to provision, and whether it needs a reboot."""
    if host.machine.reboot_pending:
        return "sudo reboot", True
    if gpu.kernel_driver in ("vfio-pci", "pci-stub"):
        return f"Take {gpu.vendor_id}:{gpu.device_id} out of /etc/modprobe.d and the kernel command line.", True
    if gpu.kernel_driver == "nouveau":
        return None, True
    own_module = vendor == "nvidia" or (
        gpu.vendor == "amd" and any("amdgpu" in each.name for each in host.installed if "dkms" in each.name)
    )
    if own_module and host.machine.secure_boot:
        key = fixes.dkms_key(host.system.distribution)
        return f"sudo mokutil --import {key}  # then confirm it at the next boot", True
    if vendor == "nvidia" and not nvidia.branch(host):
        return None, True
    first_kernel = _XE_SINCE.get(gpu.device_id[:2]) if gpu.vendor == "intel" else None
    if first_kernel and versions.parse(host.system.kernel) < first_kernel:
        return f"Boot Linux {versions.show(first_kernel)} or newer, whose driver xe is the first for this GPU.", True
    return f"{fixes.sudo('modprobe', _module(vendor, gpu))}  # dmesg says why, if it fails", False


def _module(vendor: str, gpu: Gpu) -> str:
    if gpu.vendor == "intel" and gpu.device_id[:2] in _XE_SINCE:
        return "xe"
    modules = VENDORS[gpu.vendor].kernel_drivers if gpu.vendor in VENDORS and vendor != "mesa" else ()
    return modules[0] if modules else {"nvidia": "nouveau", "intel": "i915"}.get(gpu.vendor, "amdgpu")


@rule(ERROR)
def driver_not_loaded(case: Case) -> Iterator[Finding]:
    """No kernel driver is bound to a planned GPU, or the wrong one is, such as nouveau or vfio-pci.

    Seen as: `NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver`; `Key was rejected by
    service` from `modprobe`.
    Evidence: The PCI device, its driver, Secure Boot, and what keeps the module out: a build that DKMS lacks, a kernel
    without it, a line in modprobe.d, or a boot option.
    Fix: That of the reason; or load the driver, blacklist nouveau, enrol its key, or release the card from vfio-pci.
    """
    host = case.host
    for vendor, gpu in _planned(case):
        # Mesa is not held to GPUs that another vendor's driver has, nor to makers that it may not know.
        if vendor == "mesa" and (gpu.vendor not in VENDORS or gpu.kernel_driver not in (None, "vfio-pci", "pci-stub")):
            continue
        if gpu.kernel_driver not in VENDORS[vendor].kernel_drivers:
            state = f"is held by {gpu.kernel_driver}" if gpu.kernel_driver else "has no kernel driver"
            secure = " Secure Boot is on, and rejects unsigned modules." if host.machine.secure_boot else ""
            fix, reboot = _load_driver(host, vendor, gpu)
            message = f"The GPU at {gpu.pci_address} {state}.{secure}"
            finding = Finding(gpu.pci_address, message, [identify(gpu)], reboot=reboot, blocks=vendor)
            finding = (
                replace(finding, fix=fix) if fix else by_new_driver(finding, case, case.plan.vendors, NO_VARIABLES)
            )
            yield kernel_modules.explained(finding, host, gpu, _module(vendor, gpu))


def outdated_card(case: Case) -> Gpu | None:
    """A GPU that runs on a 4xx driver although every NVIDIA GPU of the host could have a current one."""
    gpus, branch = case.fitted("nvidia"), nvidia.branch(case.host)
    stuck = any((nvidia.generation(gpu).last_branch or nvidia.DEFAULT_BRANCH) < 500 for gpu in gpus)
    return gpus[0] if gpus and branch and branch < 500 and not stuck else None


@rule(WARNING)
def driver_outdated(case: Case) -> Iterator[Finding]:
    """NVIDIA's driver is of a 4xx branch on a card that has a current one, or is too old for a CUDA toolkit.

    Seen as: `CUDA driver version is insufficient for CUDA runtime version`.
    Evidence: The branch, and the card or the toolkit.
    Fix: Move to a newer branch.
    """
    branch, gpu = nvidia.branch(case.host), outdated_card(case)
    evidence = [f"{identify(gpu)} is {nvidia.generation(gpu).name}"] if gpu else []
    reasons = ["the card has a current branch"] if gpu else []
    for toolkit in case.host.development.toolkits:
        needed = nvidia.first_branch_for_cuda(toolkit.version)
        if branch and branch < needed:
            reasons.append(f"CUDA {toolkit.version} needs {needed} or newer")
            evidence.append(f"{toolkit.path} is CUDA {toolkit.version}")
    if reasons:
        message = f"The NVIDIA driver is of branch {branch}, and {' and '.join(reasons)}."
        newer = {"opencl_runtime_nvidia_branch": str(nvidia.DEFAULT_BRANCH)}
        yield by_new_driver(
            Finding("nvidia", message, evidence, reboot=True), case, ["nvidia", *case.plan.vendors], newer
        )


@rule(WARNING)
def kernel_unsupported(case: Case) -> Iterator[Finding]:
    """AMD does not list the running kernel for the installed ROCm. Known for ROCm 6.0 to 7.1 on Ubuntu and Debian.

    Seen as: `amdgpu-dkms` fails to build after a kernel upgrade.
    Evidence: The kernel, and AMD's list.
    Fix: Boot a listed kernel, or move to a ROCm release that lists this one.
    """
    system = case.host.system
    for runtime in case.host.runtimes_of("amd")[:1]:
        listed = amd.listed_kernels(system, runtime.version)
        if listed is not None and runtime.library.startswith("/opt/") and (case.plan.auto or case.plan.wants(runtime)):
            yield Finding(
                system.kernel,
                f"AMD does not support ROCm {runtime.version} on kernel {system.kernel}.",
                [f"listed for {system.distribution} {system.release}: {', '.join(listed) or 'no kernel'}"],
                f"Boot kernel {' or '.join(listed)}." if listed else "Use a ROCm release that supports this system.",
                reboot=bool(listed),
            )


@rule(WARNING)
def pcie_degraded(case: Case) -> Iterator[Finding]:
    """The link has fewer lanes than the card supports, so every copy is slower. A low speed at idle is no fault.

    Seen as: `Width x8 (downgraded)` in `lspci -vv`.
    Evidence: Both widths.
    Fix: Reseat the card, or move it to a wider slot.
    """
    for _vendor, gpu in _planned(case):
        if gpu.link_width and gpu.max_link_width and gpu.link_width < gpu.max_link_width and not gpu.suspended:
            yield Finding(
                gpu.pci_address,
                f"The GPU at {gpu.pci_address} has {gpu.link_width} of its {gpu.max_link_width} PCIe lanes.",
                [identify(gpu), f"width x{gpu.link_width}, maximum x{gpu.max_link_width}"],
                "Reseat the card or move it to a wider slot, and check the firmware's lane settings.",
                reboot=True,
            )


def toolkit_off_path(host: Snapshot) -> str | None:
    toolkits = [each for each in host.development.toolkits if each.has_nvcc]
    newest = max(toolkits, key=lambda each: versions.parse(each.version), default=None)
    return newest.path if newest and not host.development.nvcc_on_login_path else None


@rule(INFO)
def cuda_not_on_path(case: Case) -> Iterator[Finding]:
    """A CUDA toolkit is installed, and `nvcc` is not on the login path. OpenCL does not need it.

    Seen as: `nvcc: command not found`.
    Evidence: The toolkit.
    Fix: Add its `bin` folder in `/etc/profile.d`.
    """
    toolkit = toolkit_off_path(case.host)
    if toolkit:
        fix = fixes.register(fixes.path_line(toolkit), "/etc/profile.d/cuda.sh")
        yield Finding(
            toolkit,
            "nvcc is not on the login path.",
            [f"{toolkit}/bin/nvcc exists"],
            fix,
            provision=NO_VARIABLES if "nvidia" in case.plan.vendors else None,
        )
