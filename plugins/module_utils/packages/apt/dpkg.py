"""dpkg's database: which packages are there, and which of them owns a file. Needs no Python bindings."""

from __future__ import annotations

import glob
import re

from ...model.snapshot import Package
from ...system import commands

_FIELDS = ("Package", "Architecture", "Version", "source:Package", "db:Status-Status", "Provides", "db:Status-Want")
_STATUSES = {
    **dict.fromkeys(("installed", "triggers-pending", "triggers-awaited"), "installed"),
    **dict.fromkeys(("unpacked", "half-configured"), "unconfigured"),
    "half-installed": "incomplete",
    "config-files": "removed",
}


def parse_list(printed: str) -> list[Package]:
    rows = [row for row in (line.split("\t") for line in printed.split("\n")) if len(row) == len(_FIELDS)]
    native = {"all", *(row[1] for row in rows if row[0] == "dpkg")}
    return [
        Package(
            name=name,
            version=version,
            source=source,
            status=_STATUSES[status],
            architecture="" if architecture in native else architecture,
            provides=re.findall(r"(?:^|, )([^\s,]+)", provides),
            held=want == "hold",
        )
        for name, architecture, version, source, status, provides, want in rows
        if status in _STATUSES
    ]


def known() -> list[Package]:
    return parse_list(
        commands.ask("dpkg-query", "-W", "-f", "\t".join(f"${{{name}}}" for name in _FIELDS) + "\n") or ""
    )


def parse_owners(printed: str) -> dict[str, str]:
    """Path to package, from `dpkg-query -S`. Lines about diversions do not match."""
    return {path: name for name, path in re.findall(r"^([a-z0-9][a-z0-9+.-]*)(?::\S+|, \S+)*: (/.*)$", printed, re.M)}


def has_open_journal() -> bool:
    """dpkg is at work, or was killed at it."""
    return bool(glob.glob("/var/lib/dpkg/updates/[0-9]*"))
