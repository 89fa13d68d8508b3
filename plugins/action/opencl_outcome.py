# Copyright (c) The gpuhost.opencl maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from typing import Any, Mapping

from ansible import constants
from ansible.plugins.loader import callback_loader

from ansible_collections.gpuhost.opencl.plugins.plugin_utils import ledger
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.actions import Action
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome import building
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.host import Concluded
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.invocation import Invocation
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.render import summary
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.report.baseline import Baseline


def _as_message(lines: list[str]) -> str | list[str]:
    """Ansible's JSON output can show lines only as a list, and its YAML output would quote the items of one."""
    callback_loader.get("default", class_only=True)
    form = constants.config.get_config_value("result_format", plugin_type="callback", plugin_name="default")
    return "\n".join(lines) if form == "yaml" else lines


class ActionModule(Action):
    _requires_connection = False

    def act(self, options: Mapping[str, Any]) -> dict[str, Any]:
        if self.is_concluded():
            return {"skipped": True}
        policy, report = self.settings.policy, self.settings.report
        compared = report.baseline and (self.playbook or "drift" in policy.fail_on)
        before = Baseline.open(report.baseline, report.dir).of(self.host) if compared else None
        results = self.results()
        outcome = building.build(self.host, results, policy, self.playbook, before, Invocation.current())
        ledger.write(self.host, Concluded(self.play, outcome, results.last_lines))
        return {"msg": _as_message(summary.lines(outcome, results.last_lines)), "_ansible_verbose_always": True}
