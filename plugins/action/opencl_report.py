# Copyright (c) The gpuhost.opencl maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from typing import Any, Iterator, Mapping

from ansible_collections.gpuhost.opencl.plugins.module_utils.text import printable
from ansible_collections.gpuhost.opencl.plugins.modules.opencl_report import ARGUMENTS
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.actions import Action
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome import building, record, registered
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.host import HostOutcome
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.report import publishing
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.settings.host import Policy, Settings


class ActionModule(Action):
    ARGUMENTS = ARGUMENTS

    def act(self, options: Mapping[str, Any], settings: Settings) -> dict[str, Any]:
        given = {name: own if options[name] is None else options[name] for name, own in settings.report().items()}
        wanted = publishing.ReportSettings(**{**given, "title": given["title"] or "audit"})
        if options["check_only"]:
            publishing.check(wanted, self._task.check_mode)
            return {}
        fleet, published = publishing.publish(
            self._outcomes(), self.variables["groups"]["all"], wanted, self._task.check_mode
        )
        lines = [
            f"Hosts: {fleet.tally}",
            *(f"Changed on {host.name}: {each.message}" for host in fleet.hosts for each in host.drift or ()),
            *published.notes,
            *([f"Report: {published.page}"] if published.page else []),
        ]
        return {
            "lines": [printable(line) for line in lines],
            "counts": fleet.counts,
            "failed_hosts": [host.name for host in fleet.hosts if host.failures],
            **vars(published),
        }

    def _outcomes(self) -> Iterator[HostOutcome]:
        """This play's. A host that has dropped out keeps the verdict, or the failure of a role, that ended it."""
        active = set(self.variables["ansible_play_hosts"])
        for name in map(str, self.variables["ansible_play_hosts_all"]):
            own = self.variables["hostvars"][name]
            found = record.current(own)
            if found and (found.play == self.play or (name not in active and found.outcome.failures)):
                yield found.outcome
                continue
            results = registered.read({"changes": list(record.role_results(own).values()), "playbook": "audit"})
            if results.stopped and name not in active:
                yield building.build(name, results, Policy())
            else:
                yield HostOutcome(name, notes=["The play did not get as far as checking this host."])
