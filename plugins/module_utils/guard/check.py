"""opencl-guard: fail unless this process, as it is, gets a GPU that computes."""

from __future__ import annotations

import argparse
import os
import resource
import sys
import time
from contextlib import suppress
from datetime import date
from typing import Sequence

from ..child import jobs
from ..errors import Refusal
from ..facts.gathering import gather
from ..model.facts import Facts
from ..system import atomic, files, proc
from ..text import plain, printable
from . import exported, policy
from .decision import decide

_FEW_TASKS, _LITTLE_MEMORY = 256, 1 << 30


def _tight_limits() -> str | None:
    """A limit of the service's, which the guard shares, that is low enough to make a healthy runtime fail."""
    found = [
        ("LimitNPROC", resource.getrlimit(resource.RLIMIT_NPROC)[0] if os.geteuid() else -1, _FEW_TASKS),
        ("LimitAS", resource.getrlimit(resource.RLIMIT_AS)[0], 16 * _LITTLE_MEMORY),
    ]
    with suppress(OSError, KeyError):
        group = f"/sys/fs/cgroup{proc.control_groups('self')['']}"
        for name, file, low in (("TasksMax", "pids.max", _FEW_TASKS), ("MemoryMax", "memory.max", _LITTLE_MEMORY)):
            value = files.read_text(f"{group}/{file}")
            found += [(name, int(value), low)] if value.isdigit() else []
    return " and ".join(f"{name}={value}" for name, value, low in found if 0 <= value <= low) or None


def _say(line: str) -> None:
    sys.stderr.write(f"opencl-guard: {printable(line)}\n")


def _policy() -> policy.Policy:
    """A file that cannot be read waives nothing, and keeps no healthy service from starting."""
    try:
        return policy.parse(files.read_bytes(policy.PATH) if os.path.exists(policy.PATH) else None)
    except Refusal as refusal:
        _say(str(refusal))
        return policy.Policy()


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="opencl-guard", description=__doc__)
    parser.add_argument("--vendors", default="auto", help="the plan (default: auto)")
    parser.add_argument("--timeout", type=float, default=30, help="seconds for one probe (default: 30)")
    parser.add_argument("--strict", action="store_true", help="fail on any error finding")
    parser.add_argument("--metrics", metavar="FILE", help="also look at what runs, and write Prometheus metrics there")
    options, wishes = parser.parse_args(arguments), _policy()
    try:
        with jobs.one_at_a_time():  # The service's limits on tasks and memory were set for one program.
            declared = [each.entry for each in wishes.workloads]
            facts = gather(options.vendors, options.timeout, workloads=declared, discover=bool(options.metrics))
    except (Refusal, OSError) as error:
        _say(f"{error} This service has {_tight_limits()}." if _tight_limits() else str(error))
        facts = Facts("error", [], [], [])
    decision = decide(facts, wishes.waivers, date.today(), options.strict, _tight_limits())
    for line in decision.lines:
        _say(line)
    if options.metrics:
        try:
            atomic.sweep(os.path.dirname(os.path.abspath(options.metrics)))
            atomic.write(options.metrics, plain(exported.metrics(facts, decision, time.time())).encode())
        except OSError as error:
            _say(f"cannot write {options.metrics}: {error.strerror}")
            return 2
    return 0 if decision.passed else 1
