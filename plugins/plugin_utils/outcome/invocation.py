"""How Ansible was started, so that a fix can be a command that works where it is pasted."""

from __future__ import annotations

import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Mapping, Sequence

from ansible import context

from ...module_utils.model.finding import Finding

PLAYBOOKS = Path(__file__).resolve().parents[3] / "playbooks"
_THIS_MACHINE = PLAYBOOKS / "localhost.ini"


def started_directly() -> bool:
    """Whether the command line names one of ours. A site's playbook that imports one may have other work to do."""
    named = context.CLIARGS.get("args") or ()
    return any(each.startswith("gpuhost.opencl.") or Path(each).resolve().parent == PLAYBOOKS for each in named)


def is_to_provision(variables: Mapping[str, str] | None) -> bool:
    """Of a finding's `provision`: whether provisioning is the fix, and not just another way to make it."""
    return "opencl_vendors" in (variables or {})


def is_provision_command(fix: str) -> bool:
    return bool(re.match(r"ansible-playbook gpuhost\.opencl\.provision |('[^']*run'|\S*run) provision -", fix))


@dataclass(frozen=True)
class Invocation:
    run_script: str | None = None
    """The checkout's ./run as it was typed, or None where ansible-playbook was called directly."""
    inventories: Sequence[str] = ()
    login: Sequence[str] = ()

    @classmethod
    def current(cls) -> Invocation:
        given = context.CLIARGS
        login = [f"--user={given['remote_user']}"] if given.get("remote_user") else []
        login += ["-K"] if given.get("become_ask_pass") else []
        return cls(os.environ.get("GPUHOST_OPENCL_RUN"), given.get("inventory") or (), login)

    def provision(self, hosts: Sequence[str], variables: Mapping[str, str]) -> str:
        program = (
            [self.run_script, "provision"] if self.run_script else ["ansible-playbook", "gpuhost.opencl.provision"]
        )
        where = [*(word for source in self.inventories for word in ("-i", source)), "--limit", ",".join(hosts)]
        if self.run_script and [Path(source).resolve() for source in self.inventories] == [_THIS_MACHINE]:
            where = []
        settings = (word for name, value in variables.items() for word in ("-e", f"{name}={value}"))
        return shlex.join([*program, *where, *self.login, "-b", *settings])

    def fix(self, finding: Finding, hosts: Sequence[str]) -> str:
        """A fix that is to provision names the hosts. Any other is typed on each of them."""
        return self.provision(hosts, finding.provision or {}) if is_to_provision(finding.provision) else finding.fix
