"""The one reader of /proc/PID. A process can end, or shut us out, at any moment: every reader may raise OSError."""

from __future__ import annotations

import errno
import os
import time
from contextlib import suppress
from typing import Iterator, NamedTuple, Union

Pid = Union[int, str]
"""A number, or "self"."""
FOLDER = "/proc"
_DELETED = " (deleted)"


class Stat(NamedTuple):
    parent: int
    started: int
    """Clock ticks since boot, which tell a process from a later one with the same number."""
    cpu_ticks: int = 0


def pids() -> set[int]:
    return {int(name) for name in os.listdir(FOLDER) if name.isdigit()}


def path(pid: Pid, entry: str = "") -> str:
    return f"/proc/{pid}/{entry}"


def read(pid: Pid, entry: str) -> bytes:
    with open(path(pid, entry), "rb", buffering=0) as file:
        return file.readall()


def write(pid: Pid, entry: str, text: str) -> None:
    with open(path(pid, entry), "w") as file:
        file.write(text)


def name(pid: Pid) -> str:
    """The kernel cuts it at 15 bytes."""
    return read(pid, "comm").decode(errors="replace").strip()


def executable(pid: Pid) -> str:
    """Zombies and kernel threads have none."""
    return os.readlink(path(pid, "exe"))


def parse_stat(content: bytes) -> Stat:
    """The program's name comes first, in brackets, and may hold spaces and brackets itself."""
    fields = content.rpartition(b")")[2].split()
    if len(fields) < 20:
        raise ProcessLookupError(errno.ESRCH, "the process has ended")
    return Stat(parent=int(fields[1]), started=int(fields[19]), cpu_ticks=int(fields[11]) + int(fields[12]))


def stat(pid: Pid) -> Stat:
    return parse_stat(read(pid, "stat"))


def start_time(started: int) -> float:
    """A Stat's `started`, on the clock that files are stamped by."""
    return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + started / os.sysconf("SC_CLK_TCK")


def children(parent: int) -> set[int]:
    found = set()
    for pid in pids():
        with suppress(OSError):
            if stat(pid).parent == parent:
                found.add(pid)
    return found


def parse_status(content: bytes) -> dict[str, list[str]]:
    lines = content.decode(errors="replace").split("\n")
    return {key: value.split() for key, _colon, value in (line.partition(":") for line in lines)}


def status(pid: Pid) -> dict[str, list[str]]:
    return parse_status(read(pid, "status"))


def parse_environment(content: bytes) -> dict[str, str]:
    pairs = (os.fsdecode(entry).partition("=") for entry in content.split(b"\0"))
    return {variable: value for variable, equals, value in pairs if variable and equals}


def environment(pid: Pid) -> dict[str, str]:
    """As it was when the program started."""
    return parse_environment(read(pid, "environ"))


def limits(pid: Pid) -> list[tuple[int, int]]:
    """The soft and the hard one of each resource, in the order of their numbers. -1 is none."""
    rows = (row[26:].replace(b"unlimited", b"-1").split() for row in read(pid, "limits").splitlines()[1:])
    return [(int(row[0]), int(row[1])) for row in rows]


def control_groups(pid: Pid) -> dict[str, str]:
    """Its group for each controller. The controller of cgroup v2 is ""."""
    rows = (line.split(":", 2) for line in os.fsdecode(read(pid, "cgroup")).split("\n"))
    return {row[1]: row[2] for row in rows if len(row) == 3}


def threads(pid: Pid) -> list[int]:
    return [int(number) for number in os.listdir(path(pid, "task"))]


def arguments(pid: Pid) -> list[str]:
    return os.fsdecode(read(pid, "cmdline")).split("\0")[:-1]


def descriptors(pid: Pid) -> list[int]:
    return [int(number) for number in os.listdir(path(pid, "fd"))]


def open_files(pid: Pid) -> dict[int, str]:
    """What each of its descriptors leads to."""
    opened = {}
    for number in descriptors(pid):
        with suppress(OSError):  # It was closed meanwhile.
            opened[number] = os.readlink(path(pid, f"fd/{number}"))
    return opened


def memory_map(pid: Pid) -> Iterator[bytes]:
    """Its maps in pieces of whole lines, since a large program has a million. The kernel splits no line that fits."""
    descriptor = os.open(path(pid, "maps"), os.O_RDONLY)
    try:
        yield from iter(lambda: os.read(descriptor, 1 << 16), b"")
    finally:
        os.close(descriptor)


def parse_mapped_files(content: bytes) -> set[tuple[str, bool]]:
    """Each file in these lines of maps, and whether it has since been deleted or replaced."""
    rows = (line.split(None, 5) for line in content.split(b"\n"))
    names = {os.fsdecode(row[5]) for row in rows if len(row) == 6 and row[5].startswith(b"/")}
    return {(without_deleted(name), name.endswith(_DELETED)) for name in names}


def without_deleted(name: str) -> str:
    return name[: -len(_DELETED)] if name.endswith(_DELETED) else name


def available_memory() -> int:
    """In bytes."""
    with open("/proc/meminfo", "rb") as file:
        return int(parse_status(file.read())["MemAvailable"][0]) << 10


def in_user_namespace() -> bool:
    return read("self", "uid_map").split() != [b"0", b"0", b"4294967295"]


def hides_others() -> bool:
    """Whether /proc is mounted with hidepid, for this account."""
    return not os.path.exists(path(1, "stat"))
