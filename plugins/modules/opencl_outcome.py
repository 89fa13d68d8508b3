# Copyright (c) The gpuhost.opencl maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: opencl_outcome
short_description: Decide from registered results whether a host passes
version_added: 0.2.0
author: The gpuhost.opencl maintainers
description:
  - Runs on the controller, by C(opencl_fail_on) and C(opencl_require), and never fails the host itself.
  - Register its result as C(opencl_verify_result), where M(gpuhost.opencl.opencl_report) looks for it.
options:
  facts:
    description: The result of M(gpuhost.opencl.opencl_facts).
    type: dict
  proofs:
    description: The result of a loop over M(gpuhost.opencl.opencl_binding_test), whose items have a C(name).
    type: dict
  profiles:
    description: Likewise for M(gpuhost.opencl.opencl_profile). One that fails is an error if its item C(has_budget).
    type: dict
  benchmark:
    description: The result of M(gpuhost.opencl.opencl_benchmark).
    type: dict
  changes:
    description: The results of the roles that changed the host, in their order.
    type: list
    elements: dict
  simulation:
    description: The result of M(gpuhost.opencl.opencl_converge) in check mode, before those.
    type: dict
  stopped:
    description: The message of a task that failed. It fails the host.
    type: str
  earlier:
    description: Its own earlier result, whose proofs count if the plan is the same and no role has changed the host.
    type: dict
  forgive_in_check_mode:
    description: In check mode, findings do not fail the host, since O(changes) would have repaired them.
    type: bool
    default: false
  playbook:
    description: Private. The collection's playbook that asks.
    type: str
attributes:
  check_mode:
    description: Runs as usual.
    support: full
"""

EXAMPLES = r"""
- name: Gather OpenCL facts
  gpuhost.opencl.opencl_facts:
  register: audit

- name: Decide
  gpuhost.opencl.opencl_outcome:
    facts: "{{ audit }}"
  register: opencl_verify_result
"""

RETURN = r"""
status:
  description: V(ok), V(warning), V(error), V(unreachable) or V(not_checked).
  returned: success
  type: str
failures:
  description: Why the host should fail; empty if it passes.
  returned: success
  type: list
  elements: str
points:
  description: The C(name) of each proof, and its five points as V(pass), V(fail) or V(not checked).
  returned: success
  type: list
  elements: dict
msg:
  description: The summary, as one text if Ansible prints YAML, and otherwise as a list of lines.
  returned: success
  type: raw
"""

# The work is in the action plugin of the same name.
ARGUMENTS: dict[str, dict[str, object]] = {
    **{name: {"type": "dict"} for name in ("facts", "proofs", "profiles", "benchmark", "simulation", "earlier")},
    "changes": {"type": "list", "elements": "dict"},
    "stopped": {"type": "str"},
    "forgive_in_check_mode": {"type": "bool", "default": False},
    "playbook": {"type": "str"},
}
