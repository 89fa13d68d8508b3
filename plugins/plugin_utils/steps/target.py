"""Run one of the collection's modules on a task's host, and say in plain words why that did not work."""

from __future__ import annotations

import signal
from contextlib import contextmanager
from typing import Any, Iterator, Mapping, NoReturn

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ..actions import Action

_QUOTED_LINES = 3


class Stopped(Exception):
    """A step could not do its work."""


class Unreachable(Stopped):
    pass


class _Frozen(BaseException):
    """Not an Exception, which the connection would catch and retry."""


@contextmanager
def _deadline(seconds: float | None) -> Iterator[None]:
    """A task's own `timeout` has the alarm already, and then that one counts."""

    def ring(_number: int, _frame: object) -> NoReturn:
        raise _Frozen

    if not seconds or signal.getitimer(signal.ITIMER_REAL)[0]:
        yield
        return
    before = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    except _Frozen:
        raise Stopped(f"The host gave no answer within {seconds:.0f} seconds.") from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


class Target:
    def __init__(self, action: Action) -> None:
        self._action, self.host = action, action.host
        self.for_ansible: dict[str, Any] = {}
        """What of the modules' results the task must pass on: facts and warnings."""

    def run(
        self, module: str, options: Mapping[str, Any], seconds: float | None = None, *, warn: bool = True
    ) -> dict[str, Any]:
        """The module's result, failed or not. Raises Stopped if the module could not be started.

        `warn` is false for a module whose warnings repeat what the summary says.
        """
        action = self._action
        try:
            with _deadline(seconds):
                result: dict[str, Any] = action._execute_module(
                    f"gpuhost.opencl.{module}", dict(options), task_vars=action.variables
                )
        except AnsibleConnectionFailure as error:
            raise Unreachable(str(error).strip()) from None
        except AnsibleError as error:
            raise Stopped(str(error).strip()) from None
        result.pop("invocation", None)  # It repeats the options, which may hold secrets.
        self.for_ansible.setdefault("ansible_facts", {}).update(result.get("ansible_facts", {}))
        if not warn:
            result.pop("warnings", None)
        for key in ("warnings", "deprecations"):
            self.for_ansible.setdefault(key, []).extend(result.pop(key, ()))
        if "module_stdout" in result:
            return {"failed": True, "msg": self._why_no_result(module, result)}
        return result

    def _why_no_result(self, module: str, result: Mapping[str, Any]) -> str:
        printed = f"{result['module_stdout']}\n{result.get('module_stderr', '')}".splitlines()
        lines = [
            line.strip() for line in printed if line.strip() and not line.startswith(("Shared connection", "debug"))
        ]
        said = f'"{" ".join(lines[-_QUOTED_LINES:])[-500:]}"' if lines else f"exit code {result.get('rc')}"
        if any("gpuhost/opencl/plugins" in line for line in lines):
            return f"The module {module} crashed: {lines[-1]}"
        if lines and lines[-1].startswith(("sudo:", "su:")):
            return f"Ansible could not become root: {said}. Add -K if sudo asks for a password."
        return (
            f"The Python that Ansible chose on the host, {self._interpreter()}, did not run the module: {said}. "
            "Set ansible_python_interpreter to one that works, such as /usr/bin/python3."
        )

    def _interpreter(self) -> str:
        variables = self._action.variables
        facts = {**variables.get("ansible_facts", {}), **self.for_ansible["ansible_facts"]}
        named = str(self._action._templar.template(variables.get("ansible_python_interpreter", "auto")))
        return str(facts.get("discovered_interpreter_python", "python3")) if named.startswith("auto") else named
