"""What the actions that stay on the controller share: their options, their host's settings, and how they refuse."""

from __future__ import annotations

from typing import Any, ClassVar, Mapping

from ansible.plugins.action import ActionBase

from ..module_utils.errors import Refusal
from ..module_utils.text import printable
from .settings.host import Settings
from .settings.variables import Variables


def play_of(task: Any) -> str:
    """The same for every batch of `serial`. Names will not do, since two plays may share one."""
    return str(task.get_play()._uuid)


class Action(ActionBase):  # type: ignore[misc]
    ARGUMENTS: ClassVar[Mapping[str, Any]]
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        self.variables, self.play = task_vars or {}, play_of(self._task)
        options = self.validate_argument_spec(self.ARGUMENTS)[1]
        try:
            return {"changed": False, **self.act(options, Settings(Variables(self.variables, self._templar.template)))}
        except Refusal as refusal:
            return {"changed": False, "failed": True, "msg": printable(str(refusal))}

    def act(self, options: Mapping[str, Any], settings: Settings) -> dict[str, Any]:
        raise NotImplementedError
