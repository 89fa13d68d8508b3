# Copyright (c) The gpuhost.opencl maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from pathlib import Path
from typing import Any, Mapping

from ansible import constants
from ansible.plugins.loader import callback_loader

from ansible_collections.gpuhost.opencl.plugins.modules.opencl_outcome import ARGUMENTS
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.actions import Action
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome import building, record, registered
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.invocation import Invocation
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.render import summary
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.report.baseline import Baseline
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.settings.host import Settings


def _as_message(lines: list[str]) -> str | list[str]:
    """Ansible's JSON output can show lines only as a list, and its YAML output would quote the items of one."""
    callback_loader.get("default", class_only=True)
    form = constants.config.get_config_value("result_format", plugin_type="callback", plugin_name="default")
    return "\n".join(lines) if form == "yaml" else lines


class ActionModule(Action):
    ARGUMENTS = ARGUMENTS

    def act(self, options: Mapping[str, Any], settings: Settings) -> dict[str, Any]:
        host, playbook = str(self.variables["inventory_hostname"]), options["playbook"]
        policy, report = settings.policy(), settings.report()
        # In a user's play, the folder of a rolling baseline may be known only to the report's role, and not exist yet.
        is_due = playbook or "drift" in policy.fail_on or Path(report["baseline"]).expanduser().exists()
        baseline = (
            Baseline.open(report["baseline"], report["dir"], report["forget"])
            if report["baseline"] and is_due
            else None
        )
        before = baseline.of(host, self.variables.get("ansible_facts", {})) if baseline else None
        history = None if report["baseline"] else Baseline.of_history(report["dir"], report["forget"])
        last = history.of(host, {}) if history else None
        kept = record.Record.of(options["earlier"])
        earlier = kept.outcome if kept and kept.roles_since(self.variables).isdisjoint(record.CHANGING_ROLES) else None
        interpreter = self._templar.template(self.variables.get("ansible_python_interpreter", "python3"))
        results = registered.read(options, bool(self._task.check_mode), interpreter)
        outcome = building.build(host, results, policy, playbook, before, Invocation.current(), earlier, last)
        memory = baseline.facts_after(before, outcome) if baseline and not self._task.check_mode else {}
        return {
            **({"ansible_facts": memory} if memory else {}),
            "status": outcome.status,
            "failures": outcome.failures,
            "points": outcome.points,
            "msg": _as_message(summary.lines(outcome, results.last_lines)),
            "record": record.Record(self.play, outcome, results.last_lines, record.events(self.variables)).text(),
        }
