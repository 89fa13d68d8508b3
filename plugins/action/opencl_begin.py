# Copyright (c) The gpuhost.opencl maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from typing import Any, Mapping

from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.modules.opencl_begin import ARGUMENTS
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.actions import Action
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome import invocation, record
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.settings.host import Settings


class ActionModule(Action):
    ARGUMENTS = ARGUMENTS

    def act(self, options: Mapping[str, Any], settings: Settings) -> dict[str, Any]:
        if options["tags"] == []:
            if invocation.started_directly():
                raise Refusal("The tags leave nothing to do. --list-tags shows those of the playbook.")
            return {"skipped": True}
        for name in ("verify", "policy", "report", *options["also"]):
            getattr(settings, name)()
        if "provision" in options["also"] and options["tags"] == ["verify"] and not settings["opencl_verify_enabled"]:
            raise Refusal("Only the tag verify is chosen, and opencl_verify is false: there is nothing to do.")
        last = record.current(self.variables)
        return {"verified": bool(last and last.play == self.play), "warnings": list(settings.warnings())}
