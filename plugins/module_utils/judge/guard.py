"""Rules about the guard itself."""

from __future__ import annotations

from typing import Iterator

from ..model.finding import INFO, WARNING, Finding
from ..model.guard import BYPASS, WARN, Installation
from . import fixes
from .rule import rule


@rule(WARNING)
def guard_not_active(installed: Installation) -> Iterator[Finding]:
    """The guard is installed, and would not stop a service's next start.

    systemd has not loaded it, a later drop-in takes it away, the bypass file exists, or it was held back because it
    would have stopped a service that was on its GPU. The mode `warn` is only an info.

    Seen as: A guarded service restarts without its GPU, and its journal has no `FAILED`.
    Evidence: The file, or what systemd has in memory.
    Fix: Reload systemd, remove the file, or mend what the service's journal names and run the role again.
    """
    if installed.is_bypassed and installed.units:
        message = "The guard is bypassed: every service starts, with or without its GPU."
        yield Finding(BYPASS, message, [f"{BYPASS} exists"], fixes.sudo("rm", BYPASS))
    for unit in installed.not_loaded:
        fix = "sudo systemctl daemon-reload  # it can take GPUs away from running containers"
        message = f"{unit} would restart unguarded, since systemd was not reloaded."
        yield Finding(unit, message, ["systemd has it in memory without the guard"], fix)
    for unit in installed.overridden:
        fix = f"Give that drop-in a name that sorts earlier. `systemctl cat {unit}` shows which it is."
        yield Finding(unit, f"{unit} is not guarded: a later drop-in empties ExecStartPre.", ["ExecStartPre="], fix)
    for guarded in map(installed.policy.of, installed.units):
        if guarded.mode == WARN:
            fix = "Run the role opencl_guard with opencl_guard_mode=enforce."
            yield Finding(guarded.unit, f"The guard of {guarded.unit} only warns.", ["its mode is warn"], fix, INFO)
        for unit in () if guarded.mode == WARN else guarded.held_back:
            yield Finding(
                unit,
                f"The guard of {unit} only warns: when it was installed, it would have stopped a service on its GPU.",
                ["guard.json lists it as held back"],
                "Run the role opencl_guard again. It enforces the guard, or says what the service lacks.",
            )
