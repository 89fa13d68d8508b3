"""report.json. docs/report.schema.json describes it."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any, Iterator

from ...module_utils.model import codec
from ..outcome.fleet import Fleet
from ..outcome.host import HostOutcome

FORMAT, VERSION = "gpuhost.opencl.report", 1


def entry(host: HostOutcome) -> Any:
    """In the format, `steps` has the repairs too."""
    dumped = codec.dump(replace(host, steps=[*host.steps, *host.repairs]))
    del dumped["repairs"]
    return dumped


def render(fleet: Fleet) -> Iterator[str]:
    """A line for each host, which keeps diffs readable and memory flat."""
    head = {
        "format": FORMAT,
        "version": VERSION,
        "generated": fleet.generated,
        "playbook": fleet.playbook,
        "baseline": fleet.baseline,
        "counts": fleet.counts,
        "misplaced_cores": fleet.misplaced_cores,
        "causes": codec.dump(fleet.causes),
    }
    yield json.dumps(head, indent=1)[:-2] + ',\n "hosts": ['
    for index, host in enumerate(fleet.hosts):
        yield f"{',' if index else ''}\n{json.dumps(entry(host))}"
    yield "\n]}\n"
