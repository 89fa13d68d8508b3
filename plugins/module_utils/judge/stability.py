"""The rule about a workload that does not keep running."""

from __future__ import annotations

from typing import Iterator

from ..model.finding import ERROR, Finding
from ..model.workload import FROZEN, NOT_RUNNING, RESTARTING, STOPPED, Workload
from . import fixes
from .rule import rule
from .workloads import Running

_MESSAGES = {
    RESTARTING: "keeps ending and being restarted",
    STOPPED: "is stopped by a signal, and does no work",
    FROZEN: "is frozen, and does no work",
}
_OF_A_UNIT = {
    RESTARTING: ("journalctl", "-e", "-u"),
    STOPPED: ("systemctl", "kill", "-s", "CONT"),
    FROZEN: ("systemctl", "thaw"),
}
_OF_A_CONTAINER = {RESTARTING: ("logs", "--tail", "50"), FROZEN: ("unpause",)}
_IN_WORDS = {
    RESTARTING: "Find in its log why it ends, and mend that.",
    STOPPED: "Let it go on with `kill -CONT`, for the process that the evidence names.",
    FROZEN: "Unpause or thaw it, with what froze it.",
}


def _fix(workload: Workload, how: str) -> str:
    owner, remark = workload.owner, "  # for why it ends" if how == RESTARTING else ""
    if how == RESTARTING and any(line.startswith("supervisord") for line in workload.evidence):
        return "Find why it ends with `supervisorctl tail NAME stderr`, where it runs, and mend that."
    if workload.service:
        return fixes.sudo(*_OF_A_UNIT[how], workload.service) + remark
    if owner.engine in ("docker", "podman") and owner.uid is None and how in _OF_A_CONTAINER:
        return fixes.sudo(owner.engine, *_OF_A_CONTAINER[how], owner.name) + remark
    return _IN_WORDS[how]


@rule(ERROR)
def workload_unstable(case: Running) -> Iterator[Finding]:
    """A declared workload keeps ending and being restarted, or is stopped by a signal, or is frozen.

    A single restart, one by hand, and a burst that it has since outlived do not count.

    Seen as: The service is active whenever one looks, and gets little or nothing done.
    Evidence: The restarts that systemd, supervisord, the engine or the kubelet has counted, or the process's state.
    Fix: Find in its log why it ends; or let it go on.
    """
    workload = case.workload
    if workload.state == NOT_RUNNING and case.obstacle():
        return  # workload_not_running names the cause.
    if workload.unstable:
        message = f"The {workload.label} {_MESSAGES[workload.unstable]}."
        yield case.finding(message, _fix(workload, workload.unstable))
