# Copyright (c) The gpuhost.opencl maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: hosts
short_description: Give the playbooks' host pattern, unless it matches no host
version_added: 0.2.0
author: The gpuhost.opencl maintainers
description:
  - Ansible skips a play that has no host, and exits 0. A scheduled audit with a misspelt group would pass for ever.
  - Where another playbook imports one of the collection's, an empty group or a limit may still leave it with no host.
options:
  _terms:
    description: The pattern. Nothing means V(all).
    type: raw
"""

EXAMPLES = r"""
- name: Show the pattern
  ansible.builtin.debug:
    msg: "{{ lookup('gpuhost.opencl.hosts', opencl_hosts | default('all')) }}"
"""

RETURN = r"""
_raw:
  description: The pattern.
  type: list
  elements: str
"""

from typing import Any

from ansible import context
from ansible.errors import AnsibleLookupError
from ansible.inventory.manager import InventoryManager, split_host_pattern
from ansible.plugins.lookup import LookupBase

from ansible_collections.gpuhost.opencl.plugins.module_utils.parsers import spelling
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.invocation import started_directly


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[Any], variables: dict[str, Any], **_options: Any) -> list[str]:
        pattern = ",".join(split_host_pattern([term for term in terms if term])) or "all"
        groups = variables["groups"]
        if any(context.CLIARGS.get(option) for option in ("syntax", "listtags", "listtasks")):
            return [pattern]
        inventory = InventoryManager(self._loader, parse=False)
        for group, hosts in groups.items():
            inventory.add_group(group)
            for host in hosts:
                inventory.add_host(host, group=group)
        if not inventory.get_hosts(pattern) and (pattern not in groups or started_directly()):
            guess = spelling.meant(pattern, [*groups, *groups["all"]])
            hint = f" Did you mean {guess}?" if guess and guess != pattern else ""
            raise AnsibleLookupError(f"opencl_hosts is {pattern}, which matches no host, so nothing was checked.{hint}")
        inventory.subset(variables.get("ansible_limit"))
        if not inventory.get_hosts(pattern) and started_directly():
            raise AnsibleLookupError(f"--limit leaves no host of opencl_hosts, {pattern}, so nothing was checked.")
        return [pattern]
