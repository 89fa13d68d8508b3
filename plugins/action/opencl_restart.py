# Copyright (c) The gpuhost.opencl maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible import constants
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action.normal import ActionModule as Normal

from ansible_collections.gpuhost.opencl.plugins.plugin_utils.actions import play_of


class ActionModule(Normal):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        """Hosts do not see each other's results within a task, so a file names the one whose restart is not through."""
        if self._task.check_mode or not boolean(self._task.args.get("stop_after_failure", False)):
            return dict(super().run(tmp, task_vars))
        host = (task_vars or {})["inventory_hostname"]
        turn = Path(constants.DEFAULT_LOCAL_TMP, f"opencl-restart-{play_of(self._task)}")
        if turn.exists() and turn.read_text() != host:
            note = f"No service was restarted here, because the restarts ended with a failure on {turn.read_text()}."
            return {"changed": False, "skipped": True, "msg": note, "notes": [note], "warnings": [note]}
        turn.write_text(host)
        result = dict(super().run(tmp, task_vars))
        if not result.get("failed"):
            turn.unlink()
        return result
