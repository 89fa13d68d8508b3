"""What a module that DKMS builds needs in order to load: headers, and under Secure Boot a trusted key."""

from __future__ import annotations

from itertools import islice

from ...errors import Refusal
from ...judge import fixes
from ...model.snapshot import System
from ...packages.changing import DriverPackages
from ..context import PlanningContext
from ..steps import ChangePackages


def future_headers(context: PlanningContext, drivers: DriverPackages) -> list[str]:
    """Without these, the next update of the kernel gets no module, and the GPU is gone after the reboot."""
    return [*context.missing(drivers.future_kernel_headers(context.host)), *_next_headers(context)]


def _next_headers(context: PlanningContext) -> list[str]:
    """Of a kernel that is installed and waits for the next boot. It need not be the newest that is on offer."""
    coming = context.host.machine.next_kernel
    if not coming or coming.has_headers or coming.release == context.host.system.kernel:
        return []
    names = context.missing([context.manager.kernel_headers(coming.release)])
    return [name for name in names if context.available(name) is not None]


def headers(context: PlanningContext, drivers: DriverPackages) -> list[str]:
    """For the running kernel and for later ones. An image that is being built runs on another kernel than its own."""
    guesses = (name for name in drivers.usual_kernel_headers() if context.available(name) is not None)
    future = context.missing(drivers.future_kernel_headers(context.host) or islice(guesses, 1))
    future += _next_headers(context)
    own = context.manager.kernel_headers(context.host.system.kernel)
    if context.configuration.has_kernel_headers:
        return future
    if context.available(own) is not None:
        return [own, *future]
    if context.host.machine.nvidia_module:
        raise Refusal(f"A new driver could not be built, for {own} is not available. Upgrade the kernel and reboot.")
    context.notes.append(f"{own} is not available, so the driver will be built only for a newer kernel.")
    return future


def _key_creation(system: System) -> str:
    """Debian 12's DKMS makes its key only while it builds a module, with this command."""
    if system.distribution == "ubuntu":
        return "sudo update-secureboot-policy --new-key"
    if (system.distribution, system.release) != ("debian", "12"):
        return "sudo dkms generate_mok"
    key = fixes.dkms_key(system.distribution)
    return (
        f"sudo test -e {key} || sudo openssl req -new -x509 -nodes -days 36500 -subj '/CN=DKMS module signing key' "
        f"-newkey rsa:2048 -keyout /var/lib/dkms/mok.key -outform DER -out {key}"
    )


def check_secure_boot(context: PlanningContext, drivers: DriverPackages, step: ChangePackages) -> None:
    host = context.host
    builds = any(map(drivers.builds_kernel_module, step.effects.installed if step.effects else step.request.install))
    if host.machine.secure_boot and builds and not context.configuration.dkms_key_enrolled:
        raise Refusal(
            "Secure Boot is on, and the key that DKMS signs with is not enrolled, so the driver would fail. "
            f"1. {fixes.install(host, drivers.secure_boot_tools)}; {_key_creation(host.system)} "
            f"2. sudo mokutil --import {fixes.dkms_key(host.system.distribution)} "
            "3. Reboot, and choose Enroll MOK at the console. 4. Run this again. "
            "Or name a prebuilt, signed module in opencl_runtime_packages, or turn Secure Boot off."
        )
