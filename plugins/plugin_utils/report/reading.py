"""Read what an earlier run stored: a report.json as a baseline, and the history behind the metrics."""

from __future__ import annotations

import json
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, Iterator

from ...module_utils.errors import Refusal
from ...module_utils.model import codec
from ..outcome import history
from ..outcome.fleet import Fleet
from ..outcome.history import History
from ..outcome.host import STATUSES, HostOutcome
from ..render import document


@contextmanager
def stored(content: bytes, what: str, file: str, form: str, version: int) -> Iterator[Any]:
    """json takes UTF-8 with or without a byte-order mark, UTF-16, and any line ending."""
    try:
        data = json.loads(content)
        if data["format"] != form:
            raise ValueError("it is something else")
        if not isinstance(data["version"], (int, float)):
            raise ValueError("its version is not a number")
        if data["version"] > version:
            raise Refusal(f"{what} is of version {data['version']}. Reading it needs a newer collection.")
        yield data
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        why = f"it has no {error}" if isinstance(error, KeyError) else error
        raise Refusal(f"{what} is not a whole {file}: {why}.") from None


def parse_report(content: bytes, what: str) -> Fleet:
    with stored(content, what, "report.json", document.FORMAT, document.VERSION) as report:
        hosts = [codec.load(HostOutcome, {**host, "facts": host["facts"]}) for host in report["hosts"]]
        written = int(datetime.strptime(report["generated"].replace(" ", "T"), "%Y-%m-%dT%H:%M:%S%z").timestamp())
        return Fleet(report["playbook"], written, hosts, report["counts"], causes=())


def content_of(path: Path, what: str) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise Refusal(f"{what} cannot be read: {error.strerror}.") from None


def read_history(folder: Path) -> History:
    """A folder from before there was a history has only its last report to start one from."""
    kept, report = folder / "history.json", folder / "report.json"
    if kept.exists():
        what = f"{kept}, which keeps the results of earlier runs and may be deleted,"
        with stored(content_of(kept, what), what, "history", history.FORMAT, history.VERSION) as data:
            read = codec.load(History, {**data, "hosts": data["hosts"]})
            odd = {check.status for host in read.hosts.values() for check in host.checks.values()} - set(STATUSES)
            if odd:
                raise ValueError(f"there is no status {min(odd)!r}")
            return read
    try:
        return History().after(parse_report(content_of(report, ""), ""))
    except Refusal:  # There is none, or it is about to be replaced because it is damaged.
        return History()
