"""What the hosts are compared with. It is copied once for each run: under `serial`, the run may go on to replace it."""

from __future__ import annotations

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Mapping, Sequence

from ansible import constants

from ...module_utils.model import codec
from ..outcome import drift, history, traits
from ..outcome.host import HostOutcome
from ..outcome.traits import Traits
from . import reading, writing

FACT, _VERSION = "opencl_memory", 1
"""A host's baseline also goes into Ansible's fact cache, which AWX keeps where it discards the report's folder."""


def _file_name(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


@dataclass(frozen=True)
class _Entry:
    host: str
    traits: Traits
    version: int = _VERSION


@dataclass(frozen=True)
class Baseline:
    name: str
    copy: Path
    """A folder with a file for each host, within the run's private temporary one."""
    is_rolling: bool
    """Whether it is the report's own folder."""
    forget: Sequence[str]

    @classmethod
    def open(cls, name: str, report_dir: str, forget: Sequence[str]) -> Baseline:
        """The name is that of a report.json or of its folder."""
        path, own = _report_of(name), Path(report_dir).expanduser().resolve()
        is_rolling = bool(report_dir) and path in (own, own / "report.json")
        copy = _copied(f"baseline {name}", lambda: _read(name, own / "report.json" if is_rolling else path, is_rolling))
        return cls(name, copy, is_rolling, forget)

    @classmethod
    def of_history(cls, report_dir: str, forget: Sequence[str]) -> Baseline | None:
        """Where no baseline is named: what the report's folder remembers, if it has a history."""
        folder = Path(report_dir).expanduser()
        if not (report_dir and os.path.exists(folder / "history.json")):
            return None
        copy = _copied(f"history {folder}", lambda: ("", reading.read_history(folder).baselines))
        return cls(report_dir, copy, False, forget)

    @property
    def generated(self) -> str:
        """Empty on the first run with a rolling baseline, when there is no report yet."""
        return (self.copy / "generated").read_text()

    def hosts(self) -> dict[str, Traits]:
        entries = (codec.load(_Entry, json.loads(path.read_text())) for path in self.copy.glob("*.json"))
        return {each.host: each.traits for each in entries if not history.starts_anew(each.host, self.forget)}

    def of(self, host: str, facts: Mapping[str, Any]) -> Traits | None:
        """`facts` are the host's ansible_facts."""
        path = self.copy / f"{_file_name(host)}.json"
        if history.starts_anew(host, self.forget):
            return None
        if path.exists():
            return codec.load(_Entry, json.loads(path.read_text())).traits
        if not (self.is_rolling and facts.get(FACT)):
            return None
        with reading.stored(str(facts[FACT]).encode(), f"The cached fact {FACT}", "baseline", FACT, _VERSION) as data:
            cached = _Entry(host, codec.load(_Entry, data).traits)
        path.write_text(json.dumps(codec.dump(cached)))  # For the report.
        return cached.traits

    def facts_after(self, before: Traits | None, host: HostOutcome) -> dict[str, str]:
        now = traits.of(host)
        if not (now and self.is_rolling):
            return {}
        return {FACT: json.dumps({"format": FACT, **codec.dump(_Entry(host.name, drift.remembered(before, now)))})}


def _copied(key: str, read: Callable[[], tuple[str, Mapping[str, Traits]]]) -> Path:
    copy = Path(constants.DEFAULT_LOCAL_TMP, f"opencl-baseline-{_file_name(key)}")
    copy.mkdir(exist_ok=True)
    with writing.alone_in(copy):
        if not (copy / "generated").exists():
            generated, hosts = read()
            for host, each in hosts.items():
                (copy / f"{_file_name(host)}.json").write_text(json.dumps(codec.dump(_Entry(host, each))))
            (copy / "generated").write_text(generated)
    return copy


def _report_of(name: str) -> Path:
    path = Path(name).expanduser().resolve()
    return path / "report.json" if path.is_dir() else path


def _read(name: str, path: Path, may_be_missing: bool) -> tuple[str, dict[str, Traits]]:
    """A report covers one run. The history beside it also knows the hosts that missed that run, and what each lost."""
    what = f"The baseline {name}"
    remembered = reading.read_history(path.parent).baselines if path.name == "report.json" else {}
    if may_be_missing and not path.exists():
        return "", dict(remembered)
    earlier = reading.parse_report(reading.content_of(path, what), what)
    reported = {host.name: found for host in earlier.hosts for found in [traits.of(host)] if found}
    return earlier.generated, {**reported, **remembered}
