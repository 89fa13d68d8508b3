"""The hardware and the kernel's side of it: GPUs, their device nodes, and who may open those."""

from __future__ import annotations

import glob
import hmac
import os
import re
import stat
from contextlib import suppress
from dataclasses import replace
from typing import Iterator, Sequence

from ..model.snapshot import Gpu, Machine, Node
from ..system import files, proc
from ..vendors.nvidia import NVLINK_5_BOARDS
from ..vendors.registry import VENDORS
from . import cdi, kernel_modules, next_kernel, nodes, pci
from .live import kfd

_SECURE_BOOT = "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
_NVIDIA_HELPER = "/usr/bin/nvidia-modprobe"
REBOOT_MARK = "/run/gpuhost-opencl/reboot"


def reboot_reasons() -> list[str]:
    """The changes that provisioning has made since boot, and that wait for the next one."""
    return files.read_text(REBOOT_MARK).splitlines()


def is_enrolled(key: str) -> bool:
    """shim copies the list of Machine Owner Keys, with each certificate whole, to where the kernel can show it."""
    certificate = files.read_bytes(key)
    lists = glob.glob("/sys/firmware/efi/mok-variables/MokListRT") + glob.glob("/sys/firmware/efi/efivars/MokListRT-*")
    return bool(certificate) and any(certificate in files.read_bytes(path) for path in lists)


def _runs(name: str) -> bool:
    """Where processes are hidden from this one, it gets the benefit of the doubt."""
    for pid in proc.pids():
        with suppress(OSError):
            if proc.name(pid) == name:
                return True
    return proc.hides_others()


def can_run_nvidia_helper() -> bool:
    """Whether this process would gain root from it, which NoNewPrivileges= and other settings of a unit prevent."""
    with suppress(OSError):
        status = os.stat(_NVIDIA_HELPER)
        setuid = status.st_mode & stat.S_ISUID and status.st_uid == 0 and os.access(_NVIDIA_HELPER, os.X_OK)
        allowed = (
            proc.status("self").get("NoNewPrivs") != ["1"] and not os.statvfs(_NVIDIA_HELPER).f_flag & os.ST_NOSUID
        )
        return bool(setuid and allowed)
    return False


def parse_majors(devices: str) -> dict[str, int]:
    characters = devices.partition("Block devices:")[0]
    return {
        f"/dev/{name}": int(major) for major, name in re.findall(r"(?m)^ *([0-9]{1,4}) (nvidia-uvm|kfd)$", characters)
    }


def _nodes(gpus: Sequence[Gpu]) -> Iterator[Node]:
    owners = {os.path.basename(path): path.split("/")[-3] for path in glob.glob(f"{pci.DEVICES}/*/drm/renderD*")}
    # A virtio display keeps its nodes one folder further down.
    owners.update({os.path.basename(path): "" for path in glob.glob(f"{pci.DEVICES}/*/virtio*/drm/renderD*")})
    patterns = {pattern for vendor in VENDORS.values() for pattern in vendor.nodes}
    for path in sorted(path for pattern in patterns for path in glob.glob(pattern)):
        owner = owners.get(os.path.basename(path))
        if owner is None or any(gpu.pci_address == owner for gpu in gpus):
            yield nodes.on_the_host(path, owner)


def _identity() -> str:
    """Clones of one image may share the id, so the name is part of it. machine-id(5) asks that only a hash is shown."""
    name = b"gpuhost.opencl " + os.fsencode(os.uname().nodename)
    return hmac.new(name, files.read_bytes("/etc/machine-id"), "sha256").hexdigest()[:16]


def observe() -> Machine:
    """Must come before any probe: loaded by root, NVIDIA's library creates the nodes that it misses."""
    try:
        gpus, bus_error = pci.gpus(), None
    except OSError as error:
        gpus, bus_error = [], f"{pci.DEVICES} cannot be read: {error.strerror}."
    module = re.search(r"NVRM version:.*?\s(\d+\.\d+(?:\.\d+)?)\b", files.read_text("/proc/driver/nvidia/version"))
    unbound = [gpu for gpu in gpus if not gpu.kernel_driver]
    has_nvidia = any(gpu.vendor == "nvidia" for gpu in gpus)
    switches = pci.nvswitches() if has_nvidia else []
    switches += pci.nvlink_bridges() if has_nvidia and any(gpu.device_id in NVLINK_5_BOARDS for gpu in gpus) else []
    return Machine(
        gpus=[replace(gpu, in_kfd=kfd.offers(gpu.pci_address)) if gpu.vendor == "amd" else gpu for gpu in gpus],
        nodes=list(_nodes(gpus)),
        nvidia_module=module[1] if module else files.read_text("/sys/module/nvidia/version") or None,
        secure_boot=files.read_bytes(_SECURE_BOOT, 8)[4:5] == b"\x01",  # After four bytes of attributes.
        wsl_nvidia=bool(glob.glob("/usr/lib/wsl/lib/libcuda.so*")),
        reboot_pending=reboot_reasons(),
        bus_error=bus_error,
        device_specs=cdi.observe(),
        majors=parse_majors(files.read_text("/proc/devices")),
        hindrances=kernel_modules.observe(unbound) if unbound else [],
        next_kernel=next_kernel.observe() if has_nvidia else None,
        nvswitches=switches,
        fabric_manager_runs=bool(switches) and _runs("nv-fabricmanage"),
        identity=_identity(),
    )


def as_seen(machine: Machine) -> Machine:
    """With each node's access as this process has it."""
    return replace(machine, nodes=[nodes.as_seen(node) for node in machine.nodes])
