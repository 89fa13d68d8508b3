# Copyright (c) The gpuhost.opencl maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: opencl_report
short_description: Write one report for all the hosts of a play
version_added: 0.1.0
author: The gpuhost.opencl maintainers
description:
  - The engine of the role C(opencl_report). It runs on the controller, once, and collects each host's
    C(opencl_verify_result).
  - It replaces C(report.html), C(report.json), C(report.xml), C(report.prom) and C(history.json), and never reports
    a change.
  - An option that is left out comes from the role's variable of that name.
options:
  dir:
    description: The folder on the controller. If it is empty, nothing is written.
    type: str
  baseline:
    description: An earlier C(report.json), or its folder, to compare with. It may be the one about to be replaced.
    type: str
  title:
    description: What the report says that it comes from.
    type: str
  forget:
    description: Hosts, or single checks as C(HOST/CHECK), to drop from the history. C(HOST) may be a shell pattern.
    type: list
    elements: str
  check_only:
    description: Only make sure of the folder and the baseline.
    type: bool
    default: false
attributes:
  check_mode:
    description: Writes nothing.
    support: full
"""

EXAMPLES = r"""
- name: Refuse a bad folder before anything else is done
  gpuhost.opencl.opencl_report:
    dir: opencl-report
    check_only: true
  run_once: true
"""

RETURN = r"""
lines:
  description: The count of hosts by status, what changed since the baseline, and where the report is.
  returned: unless O(check_only) is set
  type: list
  elements: str
counts:
  description: The number of hosts for each status.
  returned: unless O(check_only) is set
  type: dict
failed_hosts:
  description: The hosts that fail.
  returned: unless O(check_only) is set
  type: list
  elements: str
page:
  description: The path of C(report.html), or null if none was written.
  returned: unless O(check_only) is set
  type: str
"""

# The work is in the action plugin of the same name.
ARGUMENTS = {
    "dir": {"type": "str"},
    "baseline": {"type": "str"},
    "title": {"type": "str"},
    "forget": {"type": "list", "elements": "str"},
    "check_only": {"type": "bool", "default": False},
}
