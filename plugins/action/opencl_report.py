# Copyright (c) The gpuhost.opencl maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from dataclasses import replace
from typing import Any, Iterator, Mapping

from ansible_collections.gpuhost.opencl.plugins.module_utils.text import printable
from ansible_collections.gpuhost.opencl.plugins.modules.opencl_report import ARGUMENTS
from ansible_collections.gpuhost.opencl.plugins.plugin_utils import ledger
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.actions import Action
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome import building
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.host import Concluded, HostOutcome
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.results import Results
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.report import publishing

_NOT_REACHED = "The play did not get as far as checking this host."


class ActionModule(Action):
    ARGUMENTS = ARGUMENTS
    _requires_connection = False

    def act(self, options: Mapping[str, Any]) -> dict[str, Any]:
        given = {name: options[name] for name in ("dir", "baseline", "title", "forget") if options[name] is not None}
        settings, check_mode = replace(self.settings.report, **given), bool(self._task.check_mode)
        if options["check_only"]:
            publishing.check(settings, check_mode)
            return {"warnings": self.check_hosts([], self.variables["ansible_play_batch"])}
        title = settings.title or (self.playbook.name if self.playbook else "audit")
        fleet, published = publishing.publish(self._outcomes(), replace(settings, title=title), check_mode)
        ledger.write(self.play, published)
        lines = [
            f"Hosts: {fleet.tally}",
            *(f"Changed on {host.name}: {each.message}" for host in fleet.hosts for each in host.drift or ()),
            *published.notes,
            *([f"Report: {published.page}"] if published.page else []),
        ]
        return {"lines": [printable(line) for line in lines]}

    def _outcomes(self) -> Iterator[HostOutcome]:
        """This play's. A host that an earlier play failed has dropped out since, and keeps the outcome that it had."""
        active = set(self.variables["ansible_play_hosts"])
        for name in self.variables["ansible_play_hosts_all"]:
            found = ledger.read(Concluded, name)
            counts = found and (found.play == self.play or (name not in active and found.outcome.failures))
            yield found.outcome if found and counts else self._unconcluded(str(name))

    def _unconcluded(self, name: str) -> HostOutcome:
        """In a user's play, a host whose step has failed gets no further task."""
        results = ledger.read(Results, name)
        if results and results.play == self.play and results.stopped:
            return building.build(name, results, self.settings_of(name).policy)
        return HostOutcome(name, notes=[_NOT_REACHED])
