"""A new root folder that looks like the old one, and whose writes go to memory.

It is put together in a tmpfs that only this mount namespace has, so nothing is left of it once its processes are gone.
"""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import signal
import stat
from contextlib import suppress
from typing import Iterable

from ..system import linux, mounts, proc
from ..system.mounts import Mount, is_below

WORKSHOP = "/dev/pts"
"""Every system has this folder, and the new root needs nothing that it covers."""
NEW, LAYERS = f"{WORKSHOP}/root", f"{WORKSHOP}/layers"

_BYTES_FOR_A_FILE = 8192
_LARGEST_COPY = 16 << 20
_PATIENCE = 3
_ACLS = ("system.posix_acl_access", "system.posix_acl_default")
_FLAGS = {"nosuid": linux.MS_NOSUID, "nodev": linux.MS_NODEV, "noexec": linux.MS_NOEXEC}
# No overlay can lie on these, or none is needed.
_ONLY_READ = re.compile(r"squashfs|erofs|iso9660|vfat|exfat|msdos|proc|sysfs|cgroup2?|hugetlbfs|rpc_pipefs|binfmt_misc")
_REMOTE = re.compile(r"nfs4?|cifs|smb3|ceph|9p|lustre|afs|gpfs|beegfs|fuse.*")
# A host may have thousands of these, and they are for its containers alone.
_OF_CONTAINERS = re.compile(r"/var/lib/kubelet/pods/|/run/(docker|containerd|k3s)/|.*/overlay2?/\w{64}/merged")


def _answers(path: str) -> bool:
    """A server that is down would hold up every run, even of a command that never asks it."""
    child = os.fork()
    if child == 0:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(_PATIENCE)
        try:
            os.statvfs(path)
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def _is_wanted(mount: Mount) -> bool:
    if is_below(mount.path, "/dev") or is_below(mount.path, proc.FOLDER) or _OF_CONTAINERS.match(mount.path):
        return False
    return mount.kind not in ("autofs", "nsfs") and (not _REMOTE.fullmatch(mount.kind) or _answers(mount.path))


def _like(original: str, copy: str) -> None:
    status = os.stat(original)
    with suppress(OSError):  # A user namespace has no other owner to give it.
        os.chown(copy, status.st_uid, status.st_gid)
    os.chmod(copy, stat.S_IMODE(status.st_mode))
    for name in _ACLS:
        with suppress(OSError):  # It has none.
            os.setxattr(copy, name, os.getxattr(original, name))


def below_proc(visible: Iterable[Mount]) -> list[str]:
    """The parts of /proc that are covered, or read-only."""
    return [each.path for each in visible if re.match(r"/proc/(?!\d|.*binfmt_misc)", each.path)]


def renew_proc(covered: Iterable[str]) -> None:
    """Mount one that shows this process's PID namespace, with those parts as they were."""
    linux.mount("proc", WORKSHOP, linux.MS_NOSUID | linux.MS_NODEV | linux.MS_NOEXEC, b"proc")
    for path in covered:
        with suppress(FileNotFoundError):
            linux.bind(path, WORKSHOP + path[len(proc.FOLDER) :])
    linux.mount(WORKSHOP, proc.FOLDER, linux.MS_MOVE)


class Root:
    def __init__(self, limit: int, privileged: bool) -> None:
        """`limit` is the bytes that may be written in all. `privileged` is whether this is the host's own root."""
        self._mounts = mounts.visible()
        # With these, a folder can be renamed, and a large file too, without a copy.
        self._overlay_options = "redirect_dir=on,metacopy=on" if privileged else "userxattr"
        self._read_only: list[str] = []
        self.covered: list[str] = []
        """The folders whose writes are thrown away."""
        options = f"size={limit},nr_inodes={limit // _BYTES_FOR_A_FILE + 4096},mode=755"
        linux.mount("gpuhost-opencl", WORKSHOP, 0, b"tmpfs", options.encode())
        os.mkdir(NEW)
        os.mkdir(LAYERS, 0o700)

    def cover_everything(self) -> bool:
        """Each mount gets an overlay, or else cannot be written. False, with nothing done, if / can have none.

        A read-only one gets an overlay too: that keeps its sockets and named pipes apart from the host's.
        """
        top, *others = self._mounts
        if not self._place(top):
            return False
        for mount in filter(_is_wanted, others):
            with suppress(FileNotFoundError, PermissionError):  # It is gone, or it is another account's FUSE.
                if not self._place(mount):
                    linux.mount(mount.path, NEW + mount.path, linux.MS_BIND)
                    linux.make_read_only(NEW + mount.path)
        return True

    def cover_only(self, folders: Iterable[str]) -> None:
        """All else stays the host's. Without root, no overlay can lie on a folder that has a mount below it."""
        linux.bind("/", NEW)
        for folder in sorted(set(folders)):
            if not any(is_below(mount.path, folder) and mount.path != folder for mount in self._mounts):
                self.cover(folder)

    def _place(self, mount: Mount) -> bool:
        if is_below(mount.path, "/sys") or _ONLY_READ.fullmatch(mount.kind):
            return False
        status = os.stat(mount.path)
        if stat.S_ISSOCK(status.st_mode) or stat.S_ISFIFO(status.st_mode):
            return True  # It stays behind.
        if stat.S_ISREG(status.st_mode) and "rw" in mount.flags and status.st_size <= _LARGEST_COPY:
            _like(mount.path, shutil.copyfile(mount.path, self._layer(mount.path)))
            linux.bind(self._layer(mount.path), NEW + mount.path)
            return True
        flags = sum(_FLAGS.get(flag, 0) for flag in mount.flags)
        if not (stat.S_ISDIR(status.st_mode) and self.cover(mount.path, flags)):
            return False
        self._read_only += [mount.path] if "ro" in mount.flags else []
        return True

    def _layer(self, path: str) -> str:
        """It has the same name in every run."""
        return f"{LAYERS}/{hashlib.sha256(os.fsencode(path)).hexdigest()[:16]}"

    def cover(self, folder: str, flags: int = 0) -> bool:
        """Lay an overlay on one folder of the host, at its place in the new root."""
        upper, work = self._layer(folder), f"{self._layer(folder)}.work"
        os.makedirs(upper, exist_ok=True)
        os.makedirs(work, exist_ok=True)
        lower = os.open(folder, os.O_PATH)  # Its name might need escaping.
        options = f"lowerdir={proc.path('self', f'fd/{lower}')},upperdir={upper},workdir={work}"
        try:
            _like(folder, upper)
            linux.mount("overlay", NEW + folder, flags, b"overlay", f"{options},{self._overlay_options}".encode())
        except OSError:
            return False
        finally:
            os.close(lower)
        self.covered.append(folder)
        return True

    def can_show_own_processes(self) -> bool:
        """A user namespace gets no new /proc where parts of the old one are covered."""
        covers = (mount for mount in self._mounts if mount.path.startswith("/proc/"))
        return all(mount.kind in ("autofs", "binfmt_misc") for mount in covers)

    def show_own_processes(self, settings_read_only: bool) -> None:
        """For the first process of a new PID namespace."""
        old = next(mount for mount in self._mounts if mount.path == proc.FOLDER)
        options = ",".join(each for each in old.options if each.startswith(("hidepid=", "subset=")))
        linux.mount(
            "proc", f"{NEW}/proc", linux.MS_NOSUID | linux.MS_NODEV | linux.MS_NOEXEC, b"proc", options.encode()
        )
        kept = below_proc(self._mounts)
        settings = ["/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus"] if settings_read_only else []
        for source, path in [*((NEW + path, path) for path in settings), *zip(kept, kept)]:
            with suppress(FileNotFoundError):
                linux.bind(source, NEW + path)
                linux.make_read_only(NEW + path)

    def restore_read_only(self) -> None:
        """Once this process is in the new root, and has made there what the command needs."""
        for path in self._read_only:
            linux.make_read_only(path)
