"""The controller's part of a module that traces a command: it sends the tracer along."""

from __future__ import annotations

from typing import Any

from ansible import constants
from ansible.plugins.action.normal import ActionModule as Normal

from . import tracer_build


class TracedAction(Normal):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        options = self._task.args
        options.update(options.pop("entry", None) or {})
        if not self._task.check_mode:
            caches = f"{constants.ANSIBLE_HOME}/gpuhost.opencl", constants.DEFAULT_LOCAL_TMP
            options.update(tracer_build.module_arguments(*caches))
        result: dict[str, Any] = super().run(tmp, task_vars)
        result.pop("invocation", None)  # It repeats `env`, which may hold secrets.
        return result
