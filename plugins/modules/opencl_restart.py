#!/usr/bin/python
# Copyright (c) The gpuhost.opencl maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: opencl_restart
short_description: Restart services that are off their GPU, one at a time, and confirm that each is back
version_added: 0.2.0
author: The gpuhost.opencl maintainers
description:
  - Of the named units, restarts those that compute on the CPU, still have a runtime that was since removed or
    replaced, or have loaded OpenCL and missed the GPU. A unit that is stopped stays stopped, and one that is at rest
    and is offered a GPU is left alone.
  - Restarts a unit only if it would be offered a working GPU with its own account, variables and sandbox, and if its
    guard and its conditions would let it start. Otherwise it keeps running, and the task fails.
  - A container is restarted by its engine, and keeps its image and its options. One that a unit or Swarm runs is
    refused.
  - Each must be seen on a GPU, or at rest with one on offer, before the next is touched. The first that is not fails
    the task.
  - Needs root. For hosts to take turns, use the role C(opencl_restart).
options:
  units:
    description:
      - The services that may be restarted, in this order. A name may be a pattern, as in V(cam@*).
      - A container of Docker, Podman or nerdctl is given as V(container=NAME), or as a mapping with that key.
    type: list
    elements: raw
    required: true
  timeout:
    description: Seconds for one unit to restart and take its GPU.
    type: float
    default: 120
  vendors:
    description: The plan, as for M(gpuhost.opencl.opencl_facts). Only the GPUs of its runtimes count.
    type: list
    elements: str
    default: [auto]
    version_added: 0.3.0
  stop_after_failure:
    description: Skip the host if the module has failed on another in this play. The task needs a C(throttle) of 1,
      and no C(async).
    type: bool
    default: false
    version_added: 0.3.0
attributes:
  check_mode:
    description: Says which units need a restart now, and in RV(notes) what would keep them from it.
    support: full
"""

EXAMPLES = r"""
- name: Move the transcoders back to the GPU
  gpuhost.opencl.opencl_restart:
    units: [transcode, "cam@*"]
"""

RETURN = r"""
restarted:
  description: The units that were restarted and are back, or in check mode would be restarted.
  returned: always
  type: list
  elements: str
units:
  description: What became of each named unit.
  returned: always
  type: list
  elements: dict
  contains:
    unit:
      description: Its full name, or V(container=NAME).
      type: str
    outcome:
      description: V(restarted), V(not_needed), V(refused) (it was not touched), V(failed) or V(not_reached); in check
        mode, V(would_restart).
      type: str
    reason:
      description: Why, in a sentence.
      type: str
notes:
  description: In check mode, why a restart would be refused on the host as it is.
  returned: always
  type: list
  elements: str
  version_added: 0.3.0
"""

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.gpuhost.opencl.plugins.module_utils.change import restart, services
from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.module_utils.model import codec
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.affected import Restart
from ansible_collections.gpuhost.opencl.plugins.module_utils.text import plain

ARGUMENTS = {
    "units": {"type": "list", "elements": "raw", "required": True},
    "timeout": {"type": "float", "default": 120},
    "vendors": {"type": "list", "elements": "str", "default": ["auto"]},
    "stop_after_failure": {"type": "bool", "default": False},  # The action plugin sees to it.
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENTS, supports_check_mode=True)
    timeout, failure = module.params["timeout"], None
    units: list[Restart] = []
    notes: list[str] = []
    try:
        real = services.real(timeout, module.params["vendors"])
        restart.Rollout(real, timeout, module.check_mode, units, notes).run(services.named(module.params["units"]))
    except (Refusal, OSError) as error:
        failure = plain(str(error))
    restarted = [each.unit for each in units if each.outcome in (restart.RESTARTED, restart.WOULD_RESTART)]
    changed = bool(restarted) or any(each.outcome == restart.FAILED for each in units)
    result = plain({"changed": changed, "restarted": restarted, "units": codec.dump(units), "notes": notes})
    if failure:
        module.fail_json(msg=failure, **result)
    module.exit_json(**result)


if __name__ == "__main__":
    main()
