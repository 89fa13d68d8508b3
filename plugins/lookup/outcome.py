# Copyright (c) The gpuhost.opencl maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: outcome
short_description: Tell how the current host came out
version_added: 0.2.0
author: The gpuhost.opencl maintainers
description:
  - Gives the verdict in C(opencl_verify_result). Unlike that variable, it fails if there is none, or if a role has
    changed the host since.
"""

EXAMPLES = r"""
- name: Audit and prove, without failing the host
  ansible.builtin.include_role:
    name: gpuhost.opencl.opencl_verify
    tasks_from: prove

- name: Decide for yourself
  ansible.builtin.debug:
    msg: "{{ lookup('gpuhost.opencl.outcome').status }}"
"""

RETURN = r"""
_raw:
  description:
    - One dictionary. C(status) is V(ok), V(warning), V(error), V(unreachable) or V(not_checked).
    - C(failures) says why the host fails, and is empty if it passes. C(points) is as C(opencl_verify_points).
  type: list
  elements: dict
"""

from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome import record


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: dict[str, Any], **_options: Any) -> list[dict[str, Any]]:
        found = record.current(variables)
        if not found:
            raise AnsibleLookupError("This host has not been verified since it was last changed.")
        return [{"status": found.outcome.status, "failures": found.outcome.failures, "points": found.outcome.points}]
