"""What AnsibleModule lacks: keeping its options to itself, and stopping when nobody waits for it."""

from __future__ import annotations

import os
import select
import signal
import sys
from contextlib import contextmanager
from typing import Iterator

from ansible.module_utils.basic import AnsibleModule

_HOW_OFTEN = 0.1


class DiscreetModule(AnsibleModule):  # type: ignore[misc]
    """For options that may hold secrets. Ansible would write them to the host's log, and return them with the result.

    no_log will not do: Ansible would mask a command's words throughout the result, "gpu" among them.
    """

    def log(self, msg: str, log_args: object = None) -> None:
        super().log("Invoked. The arguments are not logged.")

    def exit_json(self, **result: object) -> None:
        super().exit_json(**result, invocation={})

    def fail_json(self, msg: str, **result: object) -> None:
        super().fail_json(msg, **result, invocation={})


@contextmanager
def while_awaited() -> Iterator[None]:
    """Exit as soon as the controller has gone. The keepers then end what they were running.

    After Ctrl-C, sshd sends a module no signal. It only stops reading the module's output.
    """
    parent, output = os.getppid(), select.poll()
    output.register(sys.__stdout__ or 1, 0)

    def look(_number: int, _frame: object) -> None:
        if output.poll(0) or os.getppid() != parent:
            signal.setitimer(signal.ITIMER_REAL, 0)
            sys.exit(1)

    signal.signal(signal.SIGALRM, look)
    signal.setitimer(signal.ITIMER_REAL, _HOW_OFTEN, _HOW_OFTEN)  # A child does not inherit it.
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
