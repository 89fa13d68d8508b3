"""A run in ten seconds: the GPUs, what was changed and proved, then each cause with its one fix."""

from __future__ import annotations

import os
from collections import Counter
from typing import Callable, Iterable, Iterator, List, Mapping, Sequence, Tuple, TypeVar

from ...module_utils.judge import fixes
from ...module_utils.model.finding import ERROR, INFO, WARNING
from ...module_utils.model.workload import NO_GPU
from ..outcome.causes import Cause, Fix
from ..outcome.drift import LOSSES
from ..outcome.fleet import Fleet
from ..outcome.host import NOT_CHECKED, OK, HostOutcome, card_name
from ..outcome.invocation import is_to_provision
from ..outcome.troubles import STOPPED, UNPROVED
from ..report.publishing import Published
from . import benchmark_lines, cpu_lines, views, wrapping
from .wrapping import NAMED, few

Block = Tuple[str, List[str]]
"""A tone, which decides the colour, and lines."""
LastLines = Mapping[str, Sequence[Sequence[str]]]
"""For each host, what the command of each of its proofs printed last."""
_Variant = TypeVar("_Variant", Cause, Fix)

_VARIANTS, _GROUPS, _COMMAND_LINES, _HOSTS_IN_FULL = 2, 12, 3, 3
"""How much is shown before the reader is sent to the report."""
_CONSEQUENCES = {
    "cpu_first": "a CPU is listed ahead of the GPU",
    "expectation_unmet": "the host is not as expected",
    "loaders_disagree": "only some programs are offered the GPU",
    "no_gpu_device": "programs get no working GPU",
    "no_platform": "programs get error -1001",
    "workload_not_running": "a workload is down",
    "workload_on_cpu": "running work is on the CPU",
    "workload_stage_on_cpu": "a stage of running work is on the CPU",
    "workload_stale": "running work has a library that is gone",
    "workload_without_gpu": "running work has no GPU",
}


def render(
    fleet: Fleet, published: Published | None, width: int, last_lines: LastLines | None = None
) -> Iterator[Block]:
    return _Brief(fleet, published, width, last_lines or {}).blocks()


def _gpus(host: HostOutcome) -> Iterator[str]:
    if not host.facts:
        return
    working = Counter(gpu.name + (f", driver {gpu.driver_version}" if gpu.driver_version else "") for gpu in host.gpus)
    unused = {each.subject for each in host.facts.findings if each.code == "gpu_not_for_compute"}
    states = {
        **{card.pci_address: "not tried" for card in host.facts.untried_gpus},
        **dict.fromkeys(unused, "not in use"),
    }
    idle = Counter(
        f"{card_name(card)}, {states.get(card.pci_address, 'not working')}"
        for card in host.facts.gpus
        if not any(map(card.could_be, host.gpus))
    )
    names = [name if count == 1 else f"{count} x {name}" for name, count in (working + idle).items()]
    yield f"GPU: {'; '.join(names) or 'none'}"


def _running(host: HostOutcome) -> Iterator[str]:
    """A bystander, which has only listed the devices, is left out."""
    by_state: dict[str, list[str]] = {}
    for workload in (each for each in host.workloads if each.declared or each.state != NO_GPU):
        by_state.setdefault(views.standing(workload)[0], []).append(workload.name)
    if by_state:
        yield "Workloads: " + "; ".join(
            f"{state}: {few(sorted(set(names)))}" for state, names in sorted(by_state.items())
        )


def _with(fix: Fix) -> str:
    return " with" * bool(fix.variables) + "".join(f" -e {name}={value}" for name, value in fix.variables.items())


def _changes(host: HostOutcome) -> Iterator[str]:
    yield from (f"{'Would' if host.dry_run else 'Done'}: {step}" for step in host.steps)
    yield from (f"Repaired: {repair}" for repair in host.repairs)
    others = (each for each in host.drift or () if each.kind not in LOSSES and each.kind not in host.failures)
    yield from (f"Since the baseline: {change.message}" for change in others)


def _proved(host: HostOutcome) -> Iterator[str]:
    """A failed proof is a cause."""
    verdicts: dict[str, list[str]] = {}
    for proof in (each for each in host.proofs if each.passed):
        blind = ", by exit codes alone" if proof.points["fails_without_gpu"].detail == "by exit codes alone" else ""
        verdicts.setdefault(f"{proof.verdict}{f' on {proof.device}' if proof.device else ''}{blind}", []).append(
            f"{proof.name} ({proof.chain})" if proof.chain else proof.name
        )
    yield from (f"Proved {verdict}: {', '.join(names)}" for verdict, names in verdicts.items())


def _remarks(host: HostOutcome) -> Iterator[str]:
    """The last note of a host that was not audited, or not proved, is among the causes."""
    told = UNPROVED in host.failures or not (host.facts or host.stopped or host.dry_run)
    yield from (f"Note: {note}" for note in host.notes[: -1 if told else None])
    yield from (f"Waived: {each.code} ({each.waiver})" for each in host.findings if each.waived)


def _restarts(host: HostOutcome) -> Iterator[str]:
    """After a real change, they are among the causes."""
    yield from (f"Would need a restart: {each.label} {each.reason}." for each in host.to_restart if host.dry_run)


def _outliers(host: HostOutcome) -> Iterator[str]:
    yield from (f"Fewer or more GPUs than its peers: {each.message}" for each in host.outliers if each.kind == "count")


class _Brief:
    def __init__(self, fleet: Fleet, published: Published | None, width: int, last_lines: LastLines) -> None:
        self._fleet, self._published, self._width, self._last_lines = fleet, published, width, last_lines
        self._see = "see the report" if published and published.page else "run with -v to see them"

    def blocks(self) -> Iterator[Block]:
        yield from self._common(_gpus, "", most=4)
        yield from self._common(_changes, "changed", most=_GROUPS if len(self._fleet.hosts) > 1 else None)
        yield from self._common(_restarts, WARNING)
        yield from self._common(_running, "", most=4)
        yield from self._common(_proved, OK)
        yield from self._on_the_cpu()
        yield from self._figures()
        yield from self._causes()
        yield from self._common(_outliers, WARNING)
        yield from self._common(_remarks, INFO)
        yield from (self._prose(note, WARNING) for note in (self._published.notes if self._published else ()))
        yield from self._ending()

    def _prose(self, text: str, tone: str = "", indent: str = "") -> Block:
        return tone, wrapping.prose(text, self._width, indent)

    def _on(self, hosts: Sequence[str]) -> str:
        if len(self._fleet.hosts) == 1:
            return ""
        if len(hosts) == len(self._fleet.hosts):
            return f" on all {len(hosts)} hosts"
        return f" on {few(hosts)}"

    def _common(
        self, lines_of: Callable[[HostOutcome], Iterable[str]], tone: str, most: int | None = _GROUPS
    ) -> Iterator[Block]:
        """Each line once, with the hosts that it is true of."""
        groups: dict[str, list[str]] = {}
        for host in self._fleet.hosts:
            for line in dict.fromkeys(lines_of(host)):
                groups.setdefault(line, []).append(host.name)
        for line, hosts in list(groups.items())[:most]:
            where = self._on(sorted(hosts)).strip()
            yield self._prose(f"{line} ({where})" if where else line, tone)
        if most and len(groups) > most:
            yield self._prose(f"... and {len(groups) - most} more like these; {self._see}.", tone)

    def _on_the_cpu(self) -> Iterator[Block]:
        """Loads differ from host to host, so the busiest stands for all. Stages that were chosen so share one line."""
        groups: dict[tuple[str, bool], list[tuple[cpu_lines.Line, str]]] = {}
        found = [(line, host.name) for host in self._fleet.hosts for line in cpu_lines.of(host)]
        for line, host in sorted(found, key=lambda each: (-each[0].cpu.misplaced, -each[0].cpu.cores)):
            groups.setdefault((line.name, bool(line.cpu.misplaced)), []).append((line, host))
        misplaced = [self._busiest(group) for (_name, wrong), group in groups.items() if wrong]
        chosen = [self._busiest(group) for (_name, wrong), group in groups.items() if not wrong]
        yield from (self._prose(line, WARNING) for line in misplaced[:NAMED])
        if len(misplaced) > NAMED:
            yield self._prose(f"... and {len(misplaced) - NAMED} more like these; {self._see}.", WARNING)
        if self._fleet.misplaced_cores and (len(misplaced) > 1 or len(self._fleet.hosts) > 1):
            where = self._on(sorted(host.name for host in self._fleet.hosts if host.misplaced_cores))
            total = cpu_lines.cores(self._fleet.misplaced_cores)
            yield self._prose(f"Spent on work that was meant for a GPU: {total}{where}.", WARNING)
        if chosen:
            more = f"; and {len(chosen) - 1} more" if len(chosen) > 1 else ""
            yield self._prose(chosen[0] + more)

    def _busiest(self, group: Sequence[tuple[cpu_lines.Line, str]]) -> str:
        (line, host), others = group[0], len({host for _line, host in group}) - 1
        where = self._on([host]).strip() + (f", the busiest of {others + 1} hosts" if others else "")
        return f"{line.name}: {line.text}" + (f" ({where})" if where else "")

    def _figures(self) -> Iterator[Block]:
        hosts = [host for host in self._fleet.hosts if host.benchmark or host.profiles]
        for host in hosts[:_HOSTS_IN_FULL]:
            where = self._on([host.name])
            for profile in host.profiles:
                yield self._prose(f"Profile of {profile.name}{where}: {profile.way}")
                yield from (self._prose(line, indent="  ") for line in profile.advice)
            yield from [self._prose(f"Measured{where}:")] if where and host.benchmark else []
            for line in benchmark_lines.describe(host.benchmark):
                yield self._prose(line.strip(), indent="" if line == line.lstrip() else "  ")
        if len(hosts) > _HOSTS_IN_FULL:
            yield self._prose(f"{len(hosts) - _HOSTS_IN_FULL} more hosts have figures; {self._see}.")

    def _causes(self) -> Iterator[Block]:
        by_code: dict[tuple[str, str], list[Cause]] = {}
        audited = (host.facts for host in self._fleet.hosts if host.facts)
        minor = tuple({each.reason for own in audited for each in own.unchecked if each not in own.unchecked_in_short})
        for cause in self._fleet.causes:
            if not (cause.code == NOT_CHECKED and cause.message.endswith(minor)):
                by_code.setdefault((cause.code, cause.severity), []).append(cause)
        for (code, _severity), alike in sorted(by_code.items(), key=lambda item: item[0][0] == NOT_CHECKED):
            shown = alike[:_GROUPS] if code == NOT_CHECKED else self._some(alike)
            for cause in shown:
                yield from self._cause(cause)
            yield from self._others(alike[len(shown) :], "Others of this kind")

    def _some(self, variants: Sequence[_Variant]) -> Sequence[_Variant]:
        return variants if len(variants) <= _VARIANTS or len(self._fleet.hosts) == 1 else variants[:1]

    def _others(self, rest: Sequence[Cause | Fix], what: str) -> Iterator[Block]:
        hosts = sorted({host for each in rest for host in each.hosts})
        yield from [self._prose(f"{what}{self._on(hosts)}; {self._see}.", indent="  ")] if hosts else []

    def _cause(self, cause: Cause) -> Iterator[Block]:
        where = self._on(sorted(cause.hosts))
        if cause.code == NOT_CHECKED:
            yield self._prose(f"NOT CHECKED {cause.message}" + (f" ({where.strip()})" if where else ""), WARNING)
            return
        heading = f"{cause.severity.upper()} {cause.code}"
        shown = self._some(cause.fixes)
        if cause.code == STOPPED:
            yield from (self._prose(f"{heading}{self._on(sorted(fix.hosts))}: {fix.fix}", ERROR) for fix in shown)
        else:
            yield self._prose(f"{heading}{where}: {cause.message}", cause.severity)
            yield from self._details(cause, shown)
        yield from self._others(cause.fixes[len(shown) :], "Other fixes are needed")

    def _details(self, cause: Cause, shown: Sequence[Fix]) -> Iterator[Block]:
        if cause.leads_to:
            effects = [f"{_CONSEQUENCES.get(code, 'there is another finding')} ({code})" for code in cause.leads_to]
            yield self._prose(f"So {', and '.join(effects)}.", indent="  ")
        hosts = (host for host in self._fleet.hosts if host.name == cause.hosts[0])
        for proof, lines in (pair for host in hosts for pair in zip(host.proofs, self._last_lines.get(host.name, ()))):
            if f"proof_{proof.verdict}" == cause.code and f"{proof.name}: {proof.reason}" in cause.message:
                yield from (self._prose(f"| {line}", indent="  ") for line in lines)
        for fix in shown:
            if fix.fix and (cause.severity != INFO or len(self._fleet.causes) == 1):
                yield from self._fix(fix, "Fix" + self._only_on(fix.hosts, cause.hosts))
            restarts = [name + self._only_on(hosts, fix.hosts) for name, hosts in fix.restarts.items()]
            yield from [self._prose(f"Then restart {few(restarts)}.", indent="  ")] if restarts else []

    def _only_on(self, some: Sequence[str], hosts: Sequence[str]) -> str:
        return self._on(sorted(some)) if len(some) < len(hosts) else ""

    def _fix(self, fix: Fix, label: str) -> Iterator[Block]:
        reboot = ", then reboot" if fix.reboot else ""
        if is_to_provision(fix.variables):
            yield from self._provision(fix, label, reboot)
        elif not fixes.is_command(fix.fix):
            how = "provision does it" if fix.provision else "by hand"
            yield self._prose(f"{label} ({how}{reboot}): {fix.fix}", indent="  ")
        else:
            command, comment = wrapping.split_comment(fix.fix)
            lines = wrapping.command(command, self._width, "    ")
            if fix.provision and len(lines) > _COMMAND_LINES:
                instead = f"For the commands to type instead, {self._see}."
                yield self._prose(f"{label}: run provision{reboot}. {instead}", indent="  ")
                return
            how = f"run provision{_with(fix)}, or this" if fix.provision else "run this"
            yield self._prose(f"{label}: {how}{reboot}{f' ({comment})' if comment else ''}:", indent="  ")
            yield "", lines

    def _provision(self, fix: Fix, label: str, reboot: str) -> Iterator[Block]:
        lines = wrapping.command(fix.fix, self._width, "    ")
        if len(lines) > _COMMAND_LINES + 1 or max(map(len, lines)) > 2 * self._width:
            yield self._prose(
                f"{label}: provision them{_with(fix)}{reboot}. For the command, {self._see}.", indent="  "
            )
        else:
            yield self._prose(f"{label}: run this here{reboot}:", indent="  ")
            yield "", lines

    def _ending(self) -> Iterator[Block]:
        hosts, page = self._fleet.hosts, self._published and self._published.page
        failed = sum(bool(host.failures) for host in hosts)
        if len(hosts) == 1:
            result = f"{hosts[0].name}: {hosts[0].status.replace('_', ' ')}{', FAILED' if failed else ''}."
        else:
            result = f"{len(hosts)} hosts: {self._fleet.tally}{f'; {failed} FAILED' if failed else ''}."
        mode = " Check mode: nothing was changed." if any(host.dry_run for host in hosts) else ""
        report = f" Report: {min(page, os.path.relpath(page), key=len)}" if page else ""
        yield self._prose(result + mode + report, ERROR if failed else OK if hosts[0].status == OK else WARNING)
