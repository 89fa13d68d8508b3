# Copyright (c) The gpuhost.opencl maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from typing import Any, Callable, Mapping

from ansible.errors import AnsibleConnectionFailure

from ansible_collections.gpuhost.opencl.plugins.module_utils.text import printable, with_urls_masked
from ansible_collections.gpuhost.opencl.plugins.modules.opencl_step import ARGUMENTS
from ansible_collections.gpuhost.opencl.plugins.plugin_utils import ledger
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.actions import Action
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.host import Concluded
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.results import Results
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.steps import changing, checking
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.steps.context import SKIPPED, Context, Failed
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.steps.target import Stopped, Target, Unreachable

Step = Callable[[Context], Mapping[str, Any]]
_AUDITS: Mapping[str, Step] = {"audit": checking.audit, "verify": checking.verify, "recall": checking.audit}
_STEPS: Mapping[str, Step] = {
    **_AUDITS,
    "prove": checking.prove,
    "benchmark": checking.benchmark,
    "stop": checking.stop,
    "simulate": changing.simulate,
    "loader": changing.loader,
    "runtime": changing.runtime,
    "purge": changing.purge,
    "restart": changing.restart,
    "undo": changing.undo,
    "guard": changing.guard,
}


class ActionModule(Action):
    ARGUMENTS = ARGUMENTS

    def act(self, options: Mapping[str, Any]) -> dict[str, Any]:
        name, results, earlier = options["name"], self.results(), ledger.read(Results, self.host)
        if name == "recall" and self.is_concluded():
            return dict(SKIPPED)
        if name in _AUDITS and not self.playbook:
            results.stopped, results.unreachable = None, False
        if self.playbook and results.stopped and (results.unreachable or name not in _AUDITS):
            return dict(SKIPPED)
        target = Target(self)
        context = Context(self.settings, target, results, self.playbook, bool(self._task.check_mode), options)
        try:
            answer = _STEPS[name](context)
        except Stopped as stop:
            answer = self._stopped(stop, results, summary_follows=bool(self.playbook) or name in (*_AUDITS, "prove"))
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        if name == "recall" and earlier:
            results.keep_proofs_of(earlier)
        ledger.forget(Concluded, self.host)
        ledger.write(self.host, results)
        target.for_ansible.setdefault("warnings", []).extend(self.settings.warnings())
        return {**answer, **{key: value for key, value in target.for_ansible.items() if value}}

    def _stopped(self, stop: Stopped, results: Results, summary_follows: bool) -> Mapping[str, Any]:
        """Where a summary follows, it tells of the failure, and the host is failed after the report."""
        result = stop.result if isinstance(stop, Failed) else {}
        results.stopped, results.unreachable = results.stopped or str(stop), isinstance(stop, Unreachable)
        if summary_follows:
            return {key: value for key, value in result.items() if key not in ("failed", "exception")}
        if isinstance(stop, Unreachable):
            raise AnsibleConnectionFailure(str(stop))
        return {**result, "failed": True, "msg": printable(with_urls_masked(str(stop)))}
