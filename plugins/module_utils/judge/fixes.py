"""Fixes that can be typed on the host's distribution. Whatever came from the host is quoted."""

from __future__ import annotations

import os
import shlex
from typing import Iterable

from ..errors import Refusal
from ..model.snapshot import LOADER_NAMES, VENDORS_FOLDER, Icd, Snapshot
from ..packages import databases
from ..packages.interface import PackageDatabase
from ..vendors.registry import VENDORS

LOADER_FOLDER = "/usr/local/lib/gpuhost-opencl"
LINKER_CONF = "/etc/ld.so.conf.d/00-gpuhost-opencl.conf"
"""Sorts ahead of CUDA's 000_cuda.conf."""
NOT_KNOWN = "The cause is not known."
"""judge/symptoms.py adds what to look at."""


def sudo(*argv: str) -> str:
    return f"sudo {shlex.join(argv)}"


def is_command(fix: str) -> bool:
    """Any other fix is a sentence."""
    return fix.startswith(("sudo ", "echo ", "unset ", "conda ", "/"))


def packages(host: Snapshot) -> PackageDatabase:
    """For the names of the host's packages."""
    return databases.of(host.system)


def _with_packages(host: Snapshot, verb: str, names: Iterable[str]) -> str:
    command = packages(host).command(verb)
    return sudo(*command, *names) if command else f"{verb.title()} {', '.join(names)} with the package manager."


def changes_packages(host: Snapshot, fix: str) -> bool:
    return any(_with_packages(host, verb, []).split()[:2] == fix.split()[:2] for verb in ("install", "remove"))


def install(host: Snapshot, names: Iterable[str]) -> str:
    return _with_packages(host, "install", names)


def reinstall(host: Snapshot, *names: str) -> str:
    return _with_packages(host, "reinstall", names)


def downgrade(host: Snapshot, versions: Iterable[str]) -> str:
    return _with_packages(host, "downgrade", versions)


def restore(host: Snapshot, package: str) -> str:
    """For a file of this package that is missing."""
    return reinstall(host, package) if host.has_package(package) else install(host, [package])


def provide(host: Snapshot, library: str) -> str:
    """A package that is installed has been found whole by then, so it is not the one."""
    package = packages(host).provider(library, host)
    if host.has_package(package):
        return f"Find the package that has {library}, or a build of the driver for this system: {package} lacks it."
    return install(host, [package])


def rebuild_initramfs(host: Snapshot, kernel: str) -> str:
    if host.system.family == "debian":
        return sudo("update-initramfs", "-u", "-k", kernel)
    return sudo("dracut", "--force", "--kver", kernel)


def set_for_all(setting: str) -> str:
    return f"echo {setting} | sudo tee -a /etc/environment  # a service needs it under Environment="


def remove(host: Snapshot, names: Iterable[str]) -> str:
    return _with_packages(host, "remove", names)


def install_loader(host: Snapshot) -> str:
    return install(host, [packages(host).loader])


def distribution_loader(host: Snapshot) -> str:
    folder = os.path.dirname(host.packaged_loader or "") or packages(host).loader_folder
    return f"{folder}/{LOADER_NAMES[0]}"


def prefer_loader(host: Snapshot) -> str:
    links = [sudo("ln", "-sf", distribution_loader(host), f"{LOADER_FOLDER}/{name}") for name in LOADER_NAMES]
    return " && ".join(
        [sudo("mkdir", "-p", LOADER_FOLDER), *links, register(LOADER_FOLDER, LINKER_CONF), "sudo ldconfig"]
    )


def install_runtime(host: Snapshot, name: str) -> str:
    try:
        return install(host, packages(host).runtime(name, host))
    except Refusal as refusal:
        return str(refusal)


def register(entry: str, file: str) -> str:
    return f"echo {shlex.quote(entry)} | sudo install -D -m 644 /dev/stdin {shlex.quote(file)}"


def hide_libraries(paths: Iterable[str]) -> str:
    """ldconfig takes any file whose name starts with lib, however it ends."""
    moves = (sudo("mv", path, f"{os.path.dirname(path)}/disabled-{os.path.basename(path)}") for path in paths)
    return " && ".join([*moves, "sudo ldconfig"])


def path_line(toolkit: str) -> str:
    return f'export PATH="$PATH":{shlex.quote(f"{toolkit}/bin")}'


def icd_file(vendor: str, entry: str) -> str:
    name = VENDORS[vendor].icd_file if vendor in VENDORS else f"{os.path.basename(entry).partition('.')[0]}.icd"
    return os.path.join(VENDORS_FOLDER, name)


def unregister(icds: Iterable[Icd]) -> str:
    """Loaders read only names that end in .icd."""
    steps = (
        sudo("mv", icd.file, f"{icd.file}.disabled") if icd.file else f"take {icd.entry} out of {icd.variable}"
        for icd in icds
    )
    return "; ".join(steps)


def dkms_key(distribution: str) -> str:
    return "/var/lib/shim-signed/mok/MOK.der" if distribution == "ubuntu" else "/var/lib/dkms/mok.pub"
