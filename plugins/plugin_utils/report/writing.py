"""Replace the files of a report."""

from __future__ import annotations

import fcntl
import json
import os
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import Iterable, Iterator, Mapping, Sequence

from ...module_utils.errors import Refusal
from ...module_utils.model import codec
from ...module_utils.system import atomic
from ..outcome import history
from ..outcome.fleet import Fleet
from ..outcome.traits import Traits
from ..render import document, junit, page, prometheus
from ..render.wrapping import few
from . import reading


def check_folder(folder: Path) -> None:
    """Refuse early what could not be written later. Nothing is created."""
    existing = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    try:
        with tempfile.TemporaryFile(dir=existing):
            pass
    except OSError as error:
        raise Refusal(f"The report cannot be written to {folder}: {error.strerror}. Set opencl_report_dir.") from None
    if (folder / "history.json").exists():
        reading.read_history(folder)


@contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    """Two runs that end together must not lose each other's results."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def write(
    fleet: Fleet, folder: Path, forget: Sequence[str] = (), compared_with: Mapping[str, Traits] | None = None
) -> list[str]:
    """Returns what the operator should know about the metrics."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with alone_in(folder):
            earlier = reading.read_history(folder)
            kept = earlier.without(forget).after(fleet, compared_with)
            stored = {"format": history.FORMAT, "version": history.VERSION, **codec.dump(kept)}
            _replace(
                folder,
                {
                    "history.json": [json.dumps(stored)],
                    "report.json": document.render(fleet),
                    "report.html": page.render(fleet),
                    "report.xml": junit.render(fleet),
                    "report.prom": [prometheus.render(kept, fleet.time)],
                },
            )
    except OSError as error:
        raise Refusal(f"The report could not be written to {folder}: {error.strerror}.") from None
    notes = [f"Forgotten: {name}" if earlier.knows(name) else f"Nothing to forget of {name}" for name in forget]
    dropped = kept.dropped_from(earlier.without(forget))
    notes += [f"No longer declared, so no longer failed in the metrics: {few(dropped)}."] if dropped else []
    standing = kept.failures_before(fleet)
    if standing:
        advice = "Run that check again, or name it in opencl_report_forget."
        notes.append(f"Still failed in the metrics: {few(standing)}. {advice}")
    return notes


def _replace(folder: Path, contents: Mapping[str, Iterable[str]]) -> None:
    """All are complete on disk before the first replaces its forerunner."""
    atomic.sweep(str(folder))
    with atomic.scratch(str(folder)) as drafts:
        for name, parts in contents.items():
            with Path(drafts, name).open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
                file.writelines(parts)
                file.flush()
                os.fsync(file.fileno())
        for name in contents:
            Path(drafts, name).replace(folder / name)
