"""The variables of one host, checked and in one spelling.

Each is read when it is first needed. An audit must not fail on a template that only provisioning can fill in.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Iterator, Sequence

from ...module_utils.benchmark import request
from ...module_utils.errors import Refusal
from ...module_utils.parsers import change, kinds
from ...module_utils.vendors import planning, registry
from . import commands
from .declared import KNOWN, RESULTS, VARIABLES
from .variables import Variables

_PROBES_IN_A_VIEW, _SECONDS_TO_START = 20, 60
"""Bounds on an audit, for a host that freezes."""


@dataclass(frozen=True)
class Policy:
    """What fails a host."""

    require: Sequence[str] = ()
    fail_on: Sequence[str] = ("error",)


class Settings:
    def __init__(self, variables: Variables) -> None:
        """Refuses a misspelt name: ignoring it would skip a proof, drop a version pin or remove a guard."""
        self._variables = variables
        self._unknown = list(variables.unknown_names(KNOWN, RESULTS))
        for name, meant in self._unknown:
            if meant and kinds.is_empty(self._given(meant)):
                raise Refusal(f"There is no variable {name}. Did you mean {meant}? If it is your own, rename it.")

    def warnings(self) -> Iterator[str]:
        """About names that are no slip of the pen, and yet stand among a role's variables."""
        roles = tuple(name[: -len("result")] for name in RESULTS if name.endswith("_result"))
        for name, meant in self._unknown:
            unprefixed = next((each for each in VARIABLES if each.split("_", 2)[2:] == name.split("_", 1)[1:]), None)
            if not meant and (name.startswith(roles) or (unprefixed and kinds.is_empty(self._given(unprefixed)))):
                yield f"gpuhost.opencl ignores {name}." + (f" Did you mean {unprefixed}?" if unprefixed else "")

    def _given(self, name: str) -> Any:
        """By the operator, and not by a role's defaults."""
        return self._variables.get(name, unless=VARIABLES[name].written if name in VARIABLES else None)

    def __getitem__(self, name: str) -> Any:
        variable = VARIABLES[name]
        for each in filter(None, (name, variable.follows)):
            value = self._given(each)
            if not kinds.is_empty(value):
                return variable.read(each, value)
        return variable.default

    def _of_role(self, role: str, but: Sequence[str] = ()) -> dict[str, Any]:
        prefix = f"opencl_{role}_"
        short = (name[len(prefix) :] for name in VARIABLES if name.startswith(prefix))
        return {name: self[prefix + name] for name in short if name not in but}

    def _plan(self, role: str) -> list[str]:
        """A role's own, or else all that is planned or installed and that the purge keeps."""
        for name in (f"opencl_{role}_vendors", "opencl_purge_vendors"):
            own = kinds.vendors(name, self._given(name))
            if own:
                return own
        return list(dict.fromkeys([*self["opencl_purge_vendors"], *self["opencl_runtime_vendors"]]))

    def converge(self) -> dict[str, Any]:
        return {**{name: self[name] for name in change.READERS}, "opencl_purge_vendors": self._plan("purge")}

    def runtime(self) -> dict[str, Any]:
        return {"vendors": planning.parse(self["opencl_runtime_vendors"]), "reboot": self["opencl_runtime_reboot"]}

    def purge(self) -> dict[str, Any]:
        kept = {"workloads": self["opencl_verify_workloads"], "units": self["opencl_restart_units"]}
        return {"vendors": planning.parse(self._plan("purge")), **kept}

    def restart(self) -> dict[str, Any]:
        return {**self._of_role("restart"), "vendors": self._plan("verify") or [planning.AUTO]}

    def guard(self) -> dict[str, Any]:
        return {**self._of_role("guard"), "vendors": self._plan("guard") or [planning.AUTO]}

    def verify(self) -> dict[str, Any]:
        own = self._of_role("verify", but=["commands"])
        views = 1 + len(own["users"]) + len(own["workloads"])
        limit = int(own["timeout"] * _PROBES_IN_A_VIEW * views) + _SECONDS_TO_START
        return {**own, "vendors": self._plan("verify") or [planning.AUTO], "time_limit": limit}

    def commands(self) -> dict[str, Any]:
        """Ansible prints the items of a loop, so those only point to the `entries`, which may hold secrets."""
        entries = [commands.BUILT_IN, *self["opencl_verify_commands"]]
        items = [{"name": each.name, "number": number} for number, each in enumerate(entries)]
        profiled = [
            {**item, "has_budget": each.has_budget} for item, each in zip(items, entries) if each.profile is not None
        ]
        return {"entries": entries, "to_prove": items, "to_profile": profiled}

    def benchmark(self) -> dict[str, Any]:
        own = self._of_role("benchmark")
        own["suites"] = own["suites"] or list(request.DEFAULT_SUITES)
        try:
            request.parse(own)
        except Refusal as refusal:
            raise Refusal(f"In the variables opencl_benchmark_*: {refusal}") from None
        return own

    def report(self) -> dict[str, Any]:
        """Here an empty folder is not the default: it switches the report off."""
        return {**self._of_role("report"), **({"dir": ""} if self._given("opencl_report_dir") == "" else {})}

    def policy(self) -> Policy:
        if "drift" in self["opencl_verify_fail_on"] and not self["opencl_report_baseline"]:
            raise Refusal("opencl_fail_on has drift, and there is nothing to compare with. Set opencl_baseline.")
        return Policy(self["opencl_verify_require"], self["opencl_verify_fail_on"])

    def provision(self) -> None:
        """Refuse what a run that both installs and purges could not do."""
        kept, others = self._plan("purge"), self.converge()["opencl_purge_others"]
        for vendor in self.runtime()["vendors"]:
            if vendor not in kept and (registry.is_cpu(vendor) or (others and planning.AUTO not in kept)):
                raise Refusal(f"{vendor} is to be installed, and opencl_purge_vendors would have it purged again.")
