"""A container's security profiles. What comes from its image runs under them, or does not run."""

from __future__ import annotations

import os
import re
import sys
from dataclasses import dataclass
from importlib.machinery import BuiltinImporter, FrozenImporter
from typing import Sequence

from ..errors import Refusal
from ..system import files, linux, proc
from . import bundle, confinement, filters

_APPARMOR = re.compile(r"(.+) \((?:enforce|complain|kill|mixed|user)\)")
_SELINUX = re.compile(r"\w+:\w+:(?!spc_t\b|unconfined)(\w+)(:.*)?")


def _label_file(pid: proc.Pid) -> str:
    """Before Linux 5.8 there is only the file that all security modules share."""
    own = proc.path(pid, "attr/apparmor/current")
    return own if files.read_text(own) else proc.path(pid, "attr/current")


def _label(pid: proc.Pid) -> str:
    return files.read_text(_label_file(pid)).rstrip("\0\n")


def apparmor_profile(label: str, own_label: str) -> str | None:
    """The one to change to. SELinux would keep a probe from its folder and its pipes, which have the host's labels."""
    if label == own_label:
        return None
    if selinux := _SELINUX.fullmatch(label):
        raise Refusal(f"its SELinux type {selinux[1]} cannot be taken on")
    found = _APPARMOR.fullmatch(label)
    return found[1] if found else None


@dataclass(frozen=True)
class Profiles:
    filters: Sequence[bytes] = ()
    apparmor: str | None = None

    @classmethod
    def of(cls, pid: int, container_id: str | None) -> Profiles:
        """Refuses, with a clause that follows "because", if they cannot be had."""
        apparmor = apparmor_profile(_label(pid), _label("self"))
        profile = bundle.of(pid, container_id).seccomp if confinement.filters_system_calls(pid) else None
        return cls([filters.build(profile)] if profile else (), apparmor)

    def open_label(self) -> int | None:
        """For `change_label`, while this process still has a /proc that shows it."""
        return os.open(_label_file("self"), os.O_WRONLY) if self.apparmor else None

    def change_label(self, descriptor: int | None) -> None:
        if descriptor is not None:
            os.write(descriptor, f"changeprofile {self.apparmor}".encode())
            os.close(descriptor)


def trust_no_files() -> None:
    """Before moving among a container's files. Python and the C library would load modules from there when needed."""
    sys.meta_path[:] = [BuiltinImporter, FrozenImporter]
    linux.look_up_accounts_in_files()
