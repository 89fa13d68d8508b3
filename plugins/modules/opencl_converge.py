#!/usr/bin/python
# Copyright (c) The gpuhost.opencl maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: opencl_converge
short_description: Plan and make the changes behind the OpenCL roles
version_added: 0.1.0
author: The gpuhost.opencl maintainers
description:
  - The engine of the roles C(opencl_loader), C(opencl_runtime) and C(opencl_purge). Use those.
  - Works with apt, without python3-apt, and with dnf 4. It needs no network unless a package must be downloaded.
  - With dnf it installs no kernel driver. Without dnf 4, or on an image-based system, it gives commands for packages.
  - Needs root only when there is something to change.
options:
  parts:
    description: What to converge, in this order. V(undo) stands alone, and takes back every change to a file.
    type: list
    elements: str
    choices: [loader, runtime, purge, undo]
    required: true
  vendors:
    description: The plan, as for M(gpuhost.opencl.opencl_facts). Required for V(runtime), and for V(purge)
      unless O(settings) has C(opencl_purge_vendors).
    type: list
    elements: str
  settings:
    description: The roles' variables by name, with C(opencl_proxy) and C(opencl_lock_timeout). Others are refused.
    type: dict
    default: {}
  workloads:
    description:
      - As for M(gpuhost.opencl.opencl_facts).
      - V(purge) keeps a runtime while a running workload that uses it would get no GPU at its next start. These,
        O(units) and the guarded units count even while they have no runtime loaded.
    type: raw
    version_added: 0.3.0
  units:
    description: More such workloads, as for M(gpuhost.opencl.opencl_restart).
    type: list
    elements: str
    default: []
    version_added: 0.3.0
attributes:
  check_mode:
    description: Simulates with apt or dnf. Package lists that are needed are fetched into a temporary folder.
    support: full
  diff_mode:
    description: Shows every package and file.
    support: full
"""

EXAMPLES = r"""
- name: See what provisioning would do
  gpuhost.opencl.opencl_converge:
    parts: [loader, runtime, purge]
    vendors: mesa
  check_mode: true
"""

RETURN = r"""
steps:
  description: Each step that was taken, or in check mode would be.
  returned: always
  type: list
  elements: str
repairs:
  description: What was repaired after new packages had registered themselves, which check mode cannot foresee.
  returned: always
  type: list
  elements: str
reboot:
  description: The changes that wait for a reboot, from this run or an earlier one.
  returned: always
  type: list
  elements: str
affected:
  description: The running workloads that must restart because of the steps, as they were seen before the steps.
  returned: always
  type: list
  elements: dict
  contains:
    kind:
      description: V(unit), V(container), V(pod) or V(process).
      type: str
    name:
      description: As in the workloads of M(gpuhost.opencl.opencl_facts).
      type: str
    label:
      description: The name for a sentence.
      type: str
    reason:
      description: The rest of that sentence.
      type: str
    state:
      description: Such as V(on_cpu).
      type: str
    pids:
      description: Its processes.
      type: list
      elements: int
    unit:
      description: The unit to give M(gpuhost.opencl.opencl_restart), or null.
      type: str
notes:
  description: What the operator should know, such as what a purge depends on, or what an undo will leave.
  returned: always
  type: list
  elements: str
"""

from dataclasses import asdict

from ansible_collections.gpuhost.opencl.plugins.module_utils.change import converge, services
from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.module_utils.module import DiscreetModule
from ansible_collections.gpuhost.opencl.plugins.module_utils.parsers import change, workloads
from ansible_collections.gpuhost.opencl.plugins.module_utils.text import plain

ARGUMENTS = {
    "parts": {"type": "list", "elements": "str", "choices": list(converge.PARTS), "required": True},
    "vendors": {"type": "list", "elements": "str"},
    "settings": {"type": "dict", "default": {}},
    "workloads": {"type": "raw"},
    "units": {"type": "list", "elements": "str", "default": []},
}


def main() -> None:
    module = DiscreetModule(argument_spec=ARGUMENTS, supports_check_mode=True)
    options, progress = module.params, converge.Progress()
    try:
        declared = [*workloads.parse(options["workloads"], "workloads"), *services.declared(options["units"])]
        convergence = converge.Convergence(change.read(options["settings"]), module.check_mode, progress, declared)
        convergence.run(options["parts"], options["vendors"])
    except (Refusal, OSError) as error:
        module.fail_json(msg=plain(str(error)), changed=bool(progress.steps), **plain(asdict(progress)))
    module.exit_json(changed=bool(progress.steps), **plain(asdict(progress)))


if __name__ == "__main__":
    main()
