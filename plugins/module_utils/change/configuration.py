"""What planners need to know beyond the audit's snapshot. It is read once, before they run."""

from __future__ import annotations

import glob
import os
from dataclasses import dataclass, field
from typing import Collection, Iterable, Mapping, Sequence

from ..child.identity import Account
from ..judge import fixes
from ..model.snapshot import VENDORS_FOLDER, Snapshot
from ..observe import machine, set_elsewhere
from ..system import files, login
from . import followups

LOGIN_FILE = login.FILE
RUSTICL = login.RUSTICL
# Every file that is wholly ours has the collection's name in its own.
_WATCHED = (
    LOGIN_FILE,
    f"{VENDORS_FOLDER}/*.icd",
    f"{fixes.LOADER_FOLDER}/*",
    "/etc/*/*gpuhost-opencl*",
    "/etc/*/*/*gpuhost-opencl*",
    "/etc/systemd/system/*/*gpuhost-opencl*",
)


@dataclass(frozen=True)
class Configuration:
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """The content of each watched file that exists; empty where it cannot be read."""
    links: Mapping[str, str] = field(default_factory=dict)
    private: Collection[str] = ()
    """The registrations, their libraries and their folders, where the mode shuts other accounts out."""
    accounts: Sequence[Account] = ()
    """Those that are to use the GPU."""
    has_systemd: bool = True
    local_is_read_only: bool = False
    """About /usr/local."""
    has_kernel_headers: bool = False
    held_kernel: Sequence[str] = ()
    """The kernel's packages that an earlier run held."""
    dkms_key_enrolled: bool = False
    rusticl_drivers: Sequence[str] = ()
    """Those that every login gets."""
    rusticl_is_set: bool = False
    """Whether the probes had its variable."""
    rusticl_users: Sequence[str] = ()
    """The processes and files that enable Rusticl for themselves."""


def read_files(patterns: Iterable[str], limit: int = files.TEXT_LIMIT) -> dict[str, bytes]:
    return {path: files.read_bytes(path, limit) for pattern in patterns for path in sorted(glob.glob(pattern))}


def observe(host: Snapshot, also: Sequence[str], users: Sequence[str]) -> Configuration:
    found = read_files([*_WATCHED, *also])
    shared = [os.path.dirname(VENDORS_FOLDER), VENDORS_FOLDER, *(p for i in host.icds for p in (i.file, i.library))]
    idle_mesa = any(each.vendor == "mesa" and not each.listing.devices for each in host.registered)
    return Configuration(
        files=found,
        links={path: os.readlink(path) for path in found if os.path.islink(path)},
        private={path for path in shared if path and files.is_private(path)},
        accounts=[Account.look_up(user) for user in dict.fromkeys(users)],
        has_systemd=os.path.isdir("/etc/systemd"),
        local_is_read_only=os.path.isdir("/usr/local") and bool(os.statvfs("/usr/local").f_flag & os.ST_RDONLY),
        has_kernel_headers=os.path.isdir(f"/lib/modules/{host.system.kernel}/build"),
        held_kernel=followups.HELD_KERNEL.read(),
        dkms_key_enrolled=machine.is_enrolled(fixes.dkms_key(host.system.distribution)),
        rusticl_drivers=[name for name in login.system_wide().get(RUSTICL, "").split(",") if name],
        rusticl_is_set=RUSTICL in login.environment(),
        rusticl_users=[each.place for each in set_elsewhere.of(RUSTICL) if each.value] if idle_mesa else [],
    )
