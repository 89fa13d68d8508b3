"""Remove the temporary files of a run that was killed."""

from __future__ import annotations

import os
import tempfile
from functools import partial
from typing import Iterable, Iterator

from ..model.snapshot import VENDORS_FOLDER
from ..system import atomic
from . import followups, journal
from .steps import Action, Step


def plan_removal(also: Iterable[str] = ()) -> Iterator[Step]:
    """A change is recorded before it begins, so the records name every folder. `also` are files that have none."""
    atomic.sweep(tempfile.gettempdir())  # Scratch is no part of the host's state, and needs no step.
    paths = [spelling for path in (*journal.paths(), *also) for spelling in (path, os.path.realpath(path))]
    folders = {os.path.realpath(each) for each in (VENDORS_FOLDER, str(followups.FOLDER), *map(os.path.dirname, paths))}
    for folder in sorted(folders):
        for path in atomic.leftovers(folder):
            yield Action(f"remove {path}, which an interrupted run left", partial(atomic.sweep, folder))
