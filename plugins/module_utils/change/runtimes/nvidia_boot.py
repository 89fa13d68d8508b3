"""Plan what NVIDIA's driver needs at boot. These files take effect at the next one; nothing is reloaded."""

from __future__ import annotations

from typing import Iterator

from ...model.config_file import ConfigFile
from .. import looking
from ..context import PlanningContext
from ..followups import INITRAMFS
from ..steps import Action, Step

_UNITS = "/etc/systemd/system"
_NOUVEAU = "/etc/modprobe.d/gpuhost-opencl-nouveau.conf"
_OPTIONS = "/etc/modprobe.d/gpuhost-opencl-nvidia.conf"
_PERSISTENCE_MODE = f"{_UNITS}/nvidia-persistenced.service.d/gpuhost-opencl.conf"
_PERSISTENCE_START = f"{_UNITS}/multi-user.target.d/gpuhost-opencl-persistenced.conf"
_NODES = f"{_UNITS}/gpuhost-opencl-nvidia-uvm.service"
_NODES_START = f"{_UNITS}/multi-user.target.d/gpuhost-opencl-nvidia-uvm.conf"

# The daemon gives up root for the account that its package made, which Ubuntu and Debian name differently.
_PERSISTENCE = """\
[Service]
ExecStart=
ExecStart=/bin/sh -c 'user=$$(getent passwd nvidia-persistenced nvpd | head -n 1 | cut -d: -f1); \\
    exec /usr/bin/nvidia-persistenced --persistence-mode --verbose $${user:+--user $$user}'
"""
# nvidia-modprobe would do the same, but Ubuntu's driver packages do not include it.
_NODES_UNIT = """\
[Unit]
Description=Create /dev/nvidia-uvm, which services without root cannot do
DefaultDependencies=no
After=systemd-modules-load.service systemd-udev-trigger.service
Before=basic.target

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/sbin/modprobe nvidia-uvm
ExecStart=/bin/sh -c 'test -e /dev/nvidia-uvm || \\
    mknod -m 666 /dev/nvidia-uvm c $$(sed -n "s/ nvidia-uvm$$//p" /proc/devices) 0'
"""


def plan_boot_files(context: PlanningContext, managed: bool) -> Iterator[Step]:
    """A driver that this collection did not install gets only what it lacks, or what was asked for."""
    settings = context.settings

    def ensure(
        path: str, text: str | None, purpose: str, then: str | None = None, reboot: str | None = None
    ) -> Iterator[Step]:
        return context.ensure(ConfigFile.managed(path, text), purpose, then, reboot)

    drivers = {gpu.kernel_driver for gpu in context.case.fitted("nvidia")}
    if managed or "nouveau" in drivers:
        blacklist = "blacklist nouveau\noptions nouveau modeset=0\n"
        reboot = "taking the GPU from nouveau" if "nouveau" in drivers else None
        yield from ensure(_NOUVEAU, blacklist, "keep nouveau off the GPU", INITRAMFS, reboot)
    options = settings.runtime_nvidia_module_options
    content = f"options nvidia {options}\n" if options else None
    yield from ensure(_OPTIONS, content, "set the module's options", INITRAMFS, "the NVIDIA module's options")
    if managed:
        on = settings.runtime_nvidia_persistence
        start = "[Unit]\nWants=nvidia-persistenced.service\n"
        yield from ensure(_PERSISTENCE_MODE, _PERSISTENCE if on else None, "set the persistence mode")
        yield from ensure(_PERSISTENCE_START, start if on else None, "set whether its daemon starts at boot")
    yield from plan_uvm_node(context, managed)


def plan_uvm_node(context: PlanningContext, managed: bool) -> Iterator[Step]:
    driven = any(gpu.kernel_driver == "nvidia" for gpu in context.case.fitted("nvidia"))
    lacks_node = driven and looking.lacks_uvm_node(context.host)
    if managed or lacks_node:
        unit = list(context.ensure(ConfigFile.managed(_NODES, _NODES_UNIT), "create /dev/nvidia-uvm"))
        yield from unit
        start = ConfigFile.managed(_NODES_START, f"[Unit]\nWants={_NODES.rpartition('/')[2]}\n")
        yield from context.ensure(start, "do that at boot")
        if unit and lacks_node and not managed:
            yield Action("load NVIDIA's runtime as root, to create the node now", looking.create_device_nodes)


def remove_boot_files(context: PlanningContext) -> Iterator[Step]:
    for path in (_NOUVEAU, _OPTIONS, _PERSISTENCE_MODE, _PERSISTENCE_START, _NODES_START, _NODES):
        yield from context.ensure(
            ConfigFile(path, None), "remove the NVIDIA driver", INITRAMFS if "modprobe" in path else None
        )
