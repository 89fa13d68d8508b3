# Copyright (c) The gpuhost.opencl maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: opencl_begin
short_description: Check a host's variables without touching it
version_added: 0.2.0
author: The gpuhost.opencl maintainers
description:
  - Refuses a bad value or a misspelt name among the variables of the audit and the report. It runs on the controller.
options:
  also:
    description: The further variables to check.
    type: list
    elements: str
    choices: [provision, restart, commands, benchmark, guard]
    default: []
    version_added: 0.3.0
  tags:
    description: Private. Those of a playbook's tags that were chosen.
    type: list
    elements: str
    version_added: 0.3.0
attributes:
  check_mode:
    description: Runs as usual.
    support: full
"""

EXAMPLES = r"""
- name: Check the variables
  gpuhost.opencl.opencl_begin:
    also: [commands]
  any_errors_fatal: true
"""

RETURN = r"""
verified:
  description: Whether this play has verified the host, and no role has changed it since.
  returned: success
  type: bool
"""

# The work is in the action plugin of the same name.
_FURTHER = ["provision", "restart", "commands", "benchmark", "guard"]
ARGUMENTS: dict[str, dict[str, object]] = {
    "also": {"type": "list", "elements": "str", "choices": _FURTHER, "default": []},
    "tags": {"type": "list", "elements": "str"},
}
