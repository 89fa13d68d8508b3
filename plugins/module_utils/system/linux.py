"""The system calls that Python 3.8's os module lacks."""

from __future__ import annotations

import ctypes
import errno
import os
import pwd

CLONE_NEWNS = 0x00020000
CLONE_NEWCGROUP = 0x02000000
CLONE_NEWUTS = 0x04000000
CLONE_NEWIPC = 0x08000000
CLONE_NEWUSER = 0x10000000
CLONE_NEWPID = 0x20000000
CLONE_NEWNET = 0x40000000

MS_RDONLY, MS_NOSUID, MS_NODEV, MS_NOEXEC = 1, 2, 4, 8
MS_REMOUNT = 0x20
MS_BIND = 0x1000
MS_MOVE = 0x2000
MS_REC = 0x4000
MS_SLAVE = 0x80000

PR_SET_PDEATHSIG = 1
PR_SET_DUMPABLE = 4
PR_SET_KEEPCAPS = 8
PR_CAPBSET_DROP = 24
PR_SET_CHILD_SUBREAPER = 36
PR_SET_NO_NEW_PRIVS = 38
PR_CAP_AMBIENT = 47
PR_SET_MDWE = 65

_CAPABILITY_VERSION_3 = 0x20080522
_MNT_DETACH = 2
_PROCESSORS = ("x86_64", "aarch64", "ppc64le")
_NUMBERS = {
    "bpf": (321, 280, 361),
    "connect": (42, 203, 328),
    "execve": (59, 221, 11),
    "mmap": (9, 222, 90),
    "perf_event_open": (298, 241, 319),
    "pivot_root": (155, 41, 203),
    "ptrace": (101, 117, 26),
    "seccomp": (317, 277, 358),
}

_libc = ctypes.CDLL(None, use_errno=True)


def _checked(name: str, result: int) -> int:
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{name}: {os.strerror(number)}")
    return result


def _call(name: str, *arguments: object) -> None:
    _checked(name, _libc[name](*arguments))


def number_of(name: str) -> int:
    if os.uname().machine not in _PROCESSORS:
        raise OSError(errno.ENOSYS, f"{name}: its number on this processor is not known")
    return _NUMBERS[name][_PROCESSORS.index(os.uname().machine)]


def syscall(name: str, *arguments: object) -> int:
    """For those that the C library does not wrap either."""
    words = (ctypes.c_long(each) if isinstance(each, int) else each for each in (number_of(name), *arguments))
    return _checked(name, _libc.syscall(*words))


def prctl(option: int, first: int, second: int = 0) -> None:
    _call("prctl", option, *(ctypes.c_ulong(value) for value in (first, second, 0, 0)))


def unshare(flags: int) -> None:
    _call("unshare", flags)


def setns(descriptor: int) -> None:
    _call("setns", descriptor, 0)


def set_capabilities(effective: int, permitted: int, inheritable: int = 0) -> None:
    halves = [mask >> shift & 0xFFFFFFFF for shift in (0, 32) for mask in (effective, permitted, inheritable)]
    _call("capset", (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)(*halves))


def mount(source: str, target: str, flags: int, kind: bytes | None = None, options: bytes | None = None) -> None:
    _call("mount", os.fsencode(source), os.fsencode(target), kind, ctypes.c_ulong(flags), options)


def own_mounts() -> None:
    """Move to a copy of this mount namespace, from which no mount spreads."""
    unshare(CLONE_NEWNS)
    mount("none", "/", MS_REC | MS_SLAVE)


def bind(source: str, target: str) -> None:
    """With the mounts below it."""
    mount(source, target, MS_BIND | MS_REC)


def make_read_only(path: str) -> None:
    """This mount alone. In a user namespace, the restrictions that it has already must be named again."""
    kept = os.statvfs(path).f_flag & (MS_NOSUID | MS_NODEV | MS_NOEXEC)
    mount("none", path, MS_REMOUNT | MS_BIND | MS_RDONLY | kept)


def switch_root(folder: str) -> None:
    """Make a mount the root of this namespace, and let go of the old one."""
    os.chdir(folder)
    syscall("pivot_root", b".", b".")
    _call("umount2", b".", _MNT_DETACH)
    os.chdir("/")


def look_up_accounts_in_files() -> None:
    """From now on, whatever nsswitch.conf says."""
    for database in (b"passwd", b"group", b"initgroups"):
        _call("__nss_configure_lookup", database, b"files")
    pwd.getpwall()  # Before glibc 2.34, this too takes a module, which is loaded now.
