"""Plan that accounts join the groups that really own the device nodes."""

from __future__ import annotations

from typing import Iterator

from ..judge import access
from .context import PlanningContext
from .steps import Step, run_command

# Whoever is in one of these can become root, or read every secret.
_PRIVILEGED = ("adm", "disk", "docker", "kmem", "lxd", "shadow", "sudo", "wheel")


def plan_group_memberships(context: PlanningContext) -> Iterator[Step]:
    guarded = [node for _vendor, _pattern, nodes in access.needs(context.case) for node in nodes if ~node.mode & 0o006]
    for account in context.configuration.accounts:
        closed = {node.group: node for node in guarded if account.uid and node.gid not in account.groups}
        for group, node in closed.items():
            if group in _PRIVILEGED:
                context.notes.append(
                    f"{account.name} was not added to {group}, which owns {node.path} and grants far more than that. "
                    "Give the node to the group render."
                )
            elif access.group_would_help(node) and not group.isdigit():
                # gpasswd, unlike usermod, also takes accounts from a directory service.
                join = ("gpasswd", "--add", account.name, group)
                yield run_command(f"add {account.name} to the group {group}, for {node.path}", join)
                context.notes.append(f"Running processes of {account.name} get the group {group} only when restarted.")
            else:
                context.notes.append(f"No group that {account.name} could join may open {node.path}.")
