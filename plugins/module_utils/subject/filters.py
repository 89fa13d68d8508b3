"""A container's system call filter, built again from its profile with libseccomp, as runc and crun build it.

The kernel gives out the filter of a running process only to one that stops it.
"""

from __future__ import annotations

import ctypes
import errno
import os
from typing import Any, Mapping, Sequence

from ..errors import Refusal
from ..system import seccomp

_ERRNO, _TRACE, _LOG, _ALLOW = 0x00050000, 0x7FF00000, 0x7FFC0000, 0x7FFF0000
_ACTIONS = {
    "KILL": 0,
    "KILL_THREAD": 0,
    "KILL_PROCESS": 0x80000000,
    "TRAP": 0x00030000,
    "ERRNO": _ERRNO,
    "TRACE": _TRACE,
    "LOG": _LOG,
    "ALLOW": _ALLOW,
}
_OPERATORS = {name: number for number, name in enumerate(("NE", "LT", "LE", "EQ", "GE", "GT", "MASKED_EQ"), start=1)}
_UNKNOWN_CALL = -1


class _Comparison(ctypes.Structure):
    _fields_ = (("index", ctypes.c_uint), ("op", ctypes.c_int), ("first", ctypes.c_uint64), ("second", ctypes.c_uint64))


def _action(name: str, number: int | None) -> int:
    action = _ACTIONS[name[len("SCMP_ACT_") :]]
    return action | (errno.EPERM if number is None else number & 0xFFFF) if action in (_ERRNO, _TRACE) else action


def _conditions(rule: Mapping[str, Any]) -> list[Sequence[_Comparison]]:
    """Any one of them suffices. Comparisons of one argument are alternatives, and those of several must all hold."""
    every = [
        _Comparison(each["index"], _OPERATORS[each["op"][len("SCMP_CMP_") :]], each["value"], each.get("valueTwo", 0))
        for each in rule.get("args") or ()
    ]
    return [every] if len({each.index for each in every}) == len(every) else [[each] for each in every]


def _add_rules(library: ctypes.CDLL, context: ctypes.c_void_p, rules: Sequence[Any], default: int) -> int:
    """Returns the highest call that they name."""
    highest = 0
    for rule in rules:
        action = _action(rule["action"], rule.get("errnoRet"))
        for name in rule["names"]:
            call = library.seccomp_syscall_resolve_name(name.encode())
            highest = max(highest, call)
            if call == _UNKNOWN_CALL and default in (_LOG, _ALLOW) and action != default:
                raise ValueError(f"libseccomp does not know {name}")
            for each in _conditions(rule) if call != _UNKNOWN_CALL and action != default else ():
                array = (_Comparison * len(each))(*each)
                if library.seccomp_rule_add_array(context, ctypes.c_uint32(action), call, len(each), array):
                    raise ValueError(f"libseccomp refuses the rule for {name}")
    return highest


def _built(profile: Mapping[str, Any]) -> bytes:
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    default = _action(profile["defaultAction"], profile.get("defaultErrnoRet"))
    context = ctypes.c_void_p(library.seccomp_init(ctypes.c_uint32(default)))
    try:
        for name in profile.get("architectures") or ():  # The calls of one that cannot be added end the process.
            library.seccomp_arch_add(
                context, library.seccomp_arch_resolve_name(name[len("SCMP_ARCH_") :].lower().encode())
            )
        highest = _add_rules(library, context, profile.get("syscalls") or (), default)
        with open(os.memfd_create("filter"), "rb") as exported:
            if library.seccomp_export_bpf(context, exported.fileno()):
                raise ValueError("libseccomp cannot build it")
            exported.seek(0)
            return (seccomp.unknown_above(highest) if default & ~0xFFFF == _ERRNO else b"") + exported.read()
    finally:
        library.seccomp_release(context)


def build(profile: Mapping[str, Any]) -> bytes:
    """`profile` is the `linux.seccomp` of an OCI configuration."""
    try:
        return _built(profile)
    except (OSError, ValueError, TypeError, LookupError, AttributeError) as error:
        raise Refusal(f"its system call filter cannot be built again ({error})") from None
