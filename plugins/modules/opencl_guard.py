#!/usr/bin/python
# Copyright (c) The gpuhost.opencl maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: opencl_guard
short_description: Install a check that keeps services from starting without a GPU
version_added: 0.1.0
author: The gpuhost.opencl maintainers
description:
  - The engine of the role C(opencl_guard). Installs C(/usr/local/bin/opencl-guard), which needs only Python 3.8.
  - It tries the guard first, in the place of each named service that runs. Where it would stop one that is on its
    GPU now, it is installed to only warn.
  - Each change is recorded, so the playbook C(gpuhost.opencl.undo) takes it back.
options:
  state:
    description: V(absent) removes the program, the drop-ins, the timer and its metrics.
    type: str
    choices: [present, absent]
    default: present
  vendors:
    description: The plan, as for M(gpuhost.opencl.opencl_facts).
    type: list
    elements: str
    default: [auto]
  units:
    description:
      - Services that run the check before they start, as their own account and in their own sandbox. One that only
        runs a container is refused.
      - A container is given as V(container=NAME), or as a mapping with that key. Its start cannot be stopped, so the
        timer watches it, which takes O(metrics_dir).
    type: list
    elements: raw
    default: []
  exclusive:
    description: Remove the guard from units that are not named, and likewise the timer, waivers and
      workloads. V(false) only adds.
    type: bool
    default: false
  mode:
    description: For the named units. With V(warn) the guard only logs, and every start goes ahead at once.
    type: str
    choices: [enforce, warn]
    default: enforce
    version_added: 0.3.0
  wait:
    description: The seconds for which a start of the named units waits for a GPU that is not ready yet.
    type: float
    default: 30
    version_added: 0.3.0
  expect:
    description: As for M(gpuhost.opencl.opencl_facts). The named units need its C(gpus), C(decode) and C(encode).
    type: dict
    version_added: 0.3.0
  waivers:
    description:
      - Findings that do not stop a service. Each has C(code) and C(reason), and may have C(subject), a shell pattern,
        and C(expires), its last day, which is judged each time that the guard runs.
      - No waiver lets a service start without a working GPU.
    type: list
    elements: dict
    default: []
  workloads:
    description:
      - What must be on the GPU, as for M(gpuhost.opencl.opencl_facts). A guarded unit needs its C(stages).
      - The timer exports the state of each, and of the guarded units and all else that has loaded a runtime.
    type: raw
  strict:
    description: Fail on any error finding, not only on those that take the GPU away.
    type: bool
    default: false
  metrics_dir:
    description: The folder of node_exporter's textfile collector. If it is set, a timer writes metrics there.
    type: path
  user:
    description: The account of the timer's check. It must be able to write to O(metrics_dir).
    type: str
    default: root
  interval:
    description: The time between the timer's checks.
    type: str
    default: 10min
  reload:
    description: Run C(systemctl daemon-reload) after a change. A service that is loaded gets the guard only then.
    type: bool
    default: false
attributes:
  check_mode:
    description: Lists the steps.
    support: full
  diff_mode:
    description: Shows every unit file.
    support: full
"""

EXAMPLES = r"""
- name: Install only the program
  gpuhost.opencl.opencl_guard:
    vendors: nvidia
"""

RETURN = r"""
steps:
  description: Each step that was taken, or in check mode would be.
  returned: always
  type: list
  elements: str
removed:
  description: What loses its guard, or goes altogether, in words.
  returned: always
  type: list
  elements: str
needs:
  description: For each named unit, the stages for which it must be offered a GPU. With none, any one will do.
  returned: always
  type: dict
  version_added: 0.3.0
held_back:
  description: The units whose guard only warns, because it would have stopped them while they are on their GPU.
  returned: always
  type: list
  elements: str
  version_added: 0.3.0
notes:
  description: What the operator should know. Each is also a warning.
  returned: always
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.module_utils.facts import policy
from ansible_collections.gpuhost.opencl.plugins.module_utils.guard import install
from ansible_collections.gpuhost.opencl.plugins.module_utils.text import plain

ARGUMENTS = {
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "vendors": {"type": "list", "elements": "str", "default": ["auto"]},
    "units": {"type": "list", "elements": "raw", "default": []},
    "exclusive": {"type": "bool", "default": False},
    "mode": {"type": "str", "choices": ["enforce", "warn"], "default": "enforce"},
    "wait": {"type": "float", "default": 30},
    "expect": {"type": "dict"},
    "waivers": {"type": "list", "elements": "dict", "default": []},
    "workloads": {"type": "raw"},
    "strict": {"type": "bool", "default": False},
    "metrics_dir": {"type": "path"},
    "user": {"type": "str", "default": "root"},
    "interval": {"type": "str", "default": "10min"},
    "reload": {"type": "bool", "default": False},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENTS, supports_check_mode=True)
    progress, failure = install.GuardProgress(), None
    try:
        expect = policy.read_expectations("expect", module.params["expect"]).given
        install.converge(install.Guard(**{**module.params, "expect": expect}), module.check_mode, progress)
    except (Refusal, OSError) as error:
        failure = plain(str(error))
    result = plain({key: getattr(progress, key) for key in ("steps", "removed", "needs", "held_back", "notes", "diff")})
    for note in result["notes"]:
        module.warn(note)
    if failure:
        module.fail_json(msg=failure, changed=bool(progress.steps), **result)
    module.exit_json(changed=bool(progress.steps), **result)


if __name__ == "__main__":
    main()
