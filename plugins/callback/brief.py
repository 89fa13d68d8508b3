# Copyright (c) The gpuhost.opencl maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: brief
type: stdout
short_description: Print progress, then the causes and their fixes
version_added: 0.2.0
author: The gpuhost.opencl maintainers
description:
  - While the collection's tasks run, it shows one line of progress. Then it says what is wrong, on which hosts, what
    follows from it, and how to fix it.
  - Warnings, diffs, and the changes, failures and messages of other tasks appear as they do by default.
  - C(./run) selects it on a terminal. Anywhere else, set C(ANSIBLE_STDOUT_CALLBACK=gpuhost.opencl.brief).
extends_documentation_fragment:
  - ansible.builtin.default_callback
  - ansible.builtin.result_format_callback
"""

import shutil
import sys
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.plugins.callback.default import CallbackModule as Default

from ansible_collections.gpuhost.opencl.plugins.module_utils.text import printable
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome import registered
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.fleet import Fleet
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.invocation import PLAYBOOKS, Invocation
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.record import Record
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.render import brief, wrapping
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.render.progress import Progress
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.report.publishing import Published

_OWN_FOLDERS = (PLAYBOOKS, PLAYBOOKS.with_name("roles"))
_IN_THE_SUMMARY = ("opencl_binding_test", "opencl_profile", "opencl_benchmark", "opencl_restart")
"""The modules whose warnings it repeats."""
_COLORS = {
    "error": constants.COLOR_ERROR,
    "warning": constants.COLOR_WARN,
    "changed": constants.COLOR_CHANGED,
    "ok": constants.COLOR_OK,
    "info": constants.COLOR_SKIP,
}


def _parts(result: Any) -> tuple[str, Any, dict[str, Any]]:
    """A result's host, task and data. They have had public names only since ansible-core 2.19."""
    if hasattr(result, "result"):
        return result.host.get_name(), result.task, result.result
    return result._host.get_name(), result._task, result._result


def _file_of(task_or_play: Any) -> Path:
    return Path((task_or_play.get_path() or "").rpartition(":")[0]).resolve()


def _is_own(task_or_play: Any) -> bool:
    return any(folder in _file_of(task_or_play).parents for folder in _OWN_FOLDERS)


def _action(task: Any) -> str:
    return str(task.action).rpartition(".")[2]


class CallbackModule(Default):  # type: ignore[misc]
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "gpuhost.opencl.brief"

    def __init__(self) -> None:
        super().__init__()
        self._progress = Progress(sys.stdout)
        self._play_id: str | None = None
        self._outcomes: dict[str, Record] = {}
        self._published: Published | None = None
        self._refusals: dict[str, list[str]] = {}
        """The hosts for each message."""
        self._needs_recap = False
        """Whether something has happened that no outcome tells of."""

    def v2_playbook_on_play_start(self, play: Any) -> None:
        # Each batch of `serial` starts the same play again, and the verdicts belong to the play before them.
        if play._uuid != self._play_id and _file_of(play) != PLAYBOOKS / "plays/end.yml":
            self._conclude()
        self._play, self._play_id = play, play._uuid

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        self._last_task_name = task.get_name().strip()
        parts = task.args.get("parts") if _action(task) == "opencl_converge" else None
        self._progress.begin(parts[0] if isinstance(parts, list) and len(parts) == 1 else _action(task))

    def v2_playbook_on_handler_task_start(self, task: Any) -> None:
        self.v2_playbook_on_task_start(task, False)

    def v2_runner_on_start(self, host: Any, task: Any) -> None:
        self._progress.host_started()

    def v2_runner_on_ok(self, result: Any) -> None:
        host, task, data = _parts(result)
        self._progress.host_done()
        found = Record.of(data) if _action(task) == "opencl_outcome" else None
        if found:
            self._outcomes[host] = found
        if _action(task) == "opencl_report" and "page" in data:
            self._published = Published(data["page"], data["notes"])
        in_a_users_play = _is_own(task) and not _is_own(self._play) and data.get("changed")
        if in_a_users_play or (not _is_own(task) and (data.get("changed") or self._run_is_verbose(result))):
            self._pass_on("v2_runner_on_ok", result)
            for changes in registered.read({"changes": [data]}).changes if in_a_users_play else ():
                for line in (*changes.steps, *changes.notes):
                    self._say(line, "changed", "  ")
        else:
            self._warn(result)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        host, task, data = _parts(result)
        self._progress.host_done()
        if _is_own(task) and _action(task) in ("opencl_begin", "opencl_outcome", "opencl_report") and "msg" in data:
            self._warn(result)
            self._refusals.setdefault(data["msg"], []).extend([] if task.run_once else [host])
        elif not (host in self._outcomes if _is_own(task) and _action(task) == "fail" else self._is_summed_up(task)):
            self._pass_on("v2_runner_on_failed", result, ignore_errors)

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self._progress.host_done()
        if not self._is_summed_up(_parts(result)[1]):
            self._pass_on("v2_runner_on_unreachable", result)

    def v2_runner_item_on_ok(self, result: Any) -> None:
        _host, task, data = _parts(result)
        if not _is_own(task) and (data.get("changed") or self._run_is_verbose(result)):
            self._pass_on("v2_runner_item_on_ok", result)
        else:
            self._warn(result)

    def v2_runner_item_on_failed(self, result: Any) -> None:
        if not self._is_summed_up(_parts(result)[1]):
            self._pass_on("v2_runner_item_on_failed", result)

    def v2_runner_on_skipped(self, result: Any) -> None:
        self._progress.host_done(skipped=True)
        self._warn(result)

    def v2_runner_item_on_skipped(self, result: Any) -> None:
        self._warn(result)

    def v2_on_file_diff(self, result: Any) -> None:
        host, task, data = _parts(result)
        self._progress.interrupt()
        if not _is_own(task):
            super().v2_on_file_diff(result)
        elif data.get("diff") and data.get("changed"):
            self._display.display(f"On {printable(host)}:\n{self._get_diff(data['diff']).rstrip()}")

    def v2_playbook_on_include(self, included_file: Any) -> None:
        pass

    def v2_playbook_on_no_hosts_remaining(self) -> None:
        pass

    def v2_playbook_on_stats(self, stats: Any) -> None:
        concluded = bool(self._outcomes or self._refusals)
        self._conclude()
        if self._needs_recap or not (concluded or stats.failures):
            super().v2_playbook_on_stats(stats)

    def _pass_on(self, event: str, *arguments: Any) -> None:
        self._progress.interrupt()
        self._needs_recap = True
        getattr(super(), event)(*arguments)

    def _is_summed_up(self, task: Any) -> bool:
        """Whether the host's outcome will tell of the task. Those that go on to it survive a lost connection."""
        return _is_own(task) and bool(task.ignore_unreachable) and (_is_own(self._play) or bool(task.ignore_errors))

    def _warn(self, result: Any) -> None:
        _host, task, data = _parts(result)
        repeated = _action(task) in _IN_THE_SUMMARY and self._is_summed_up(task)
        if (data.get("warnings") or data.get("deprecations")) and not repeated:
            self._progress.interrupt()
            self._handle_warnings(data)

    def _say(self, text: str, tone: str, indent: str = "") -> None:
        self._progress.interrupt()
        lines = wrapping.prose(text, shutil.get_terminal_size().columns, indent)
        self._display.display("\n".join(lines), color=_COLORS.get(tone))

    def _conclude(self) -> None:
        self._progress.interrupt()
        for message, hosts in self._refusals.items():
            where = f" for {hosts[0]}{f' and {len(hosts) - 1} more' if hosts[1:] else ''}" if hosts else ""
            self._say(f"ERROR{printable(where)}: {message}", "error")
        if self._outcomes:
            fleet = Fleet.of("", (each.outcome for each in self._outcomes.values()), Invocation.current())
            printed = {host: each.last_lines for host, each in self._outcomes.items()}
            for tone, lines in brief.render(fleet, self._published, shutil.get_terminal_size().columns, printed):
                self._display.display("\n".join(lines), color=_COLORS.get(tone))
        self._outcomes, self._refusals, self._published = {}, {}, None
