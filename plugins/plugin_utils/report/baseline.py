"""The hosts of an earlier report. It is copied once for each run: under `serial`, the run may go on to replace it."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from ansible import constants

from ...module_utils.model import codec
from ..outcome import traits
from ..outcome.traits import Traits
from . import reading, writing


def _file_name(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


@dataclass(frozen=True)
class Baseline:
    name: str
    copy: Path
    """A folder with a file for each host, within the run's private temporary one."""

    @classmethod
    def open(cls, name: str, report_dir: str) -> Baseline:
        """The name is that of a report.json or of its folder."""
        copy = Path(constants.DEFAULT_LOCAL_TMP, f"opencl-baseline-{_file_name(name)}")
        copy.mkdir(exist_ok=True)
        with writing.alone_in(copy):
            if not (copy / "generated").exists():
                (copy / "generated").write_text(_copy_hosts(name, report_dir, copy))
        return cls(name, copy)

    @property
    def generated(self) -> str:
        """Empty on the first run with a rolling baseline, when there is no report yet."""
        return (self.copy / "generated").read_text()

    def of(self, host: str) -> Traits | None:
        path = self.copy / _file_name(host)
        return codec.load(Traits, json.loads(path.read_text())) if path.exists() else None


def _copy_hosts(name: str, report_dir: str, copy: Path) -> str:
    path, own = Path(name).expanduser().absolute(), Path(report_dir).expanduser().absolute()
    path = path / "report.json" if path.is_dir() or path == own else path
    if report_dir and path == own / "report.json" and not path.exists():
        return ""
    what = f"The baseline {name}"
    earlier = reading.parse_report(reading.content_of(path, what), what)
    for host in (host for host in earlier.hosts if host.facts):
        (copy / _file_name(host.name)).write_text(json.dumps(codec.dump(traits.of(host))))
    return earlier.generated
