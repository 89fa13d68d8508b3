"""report.json. docs/report.schema.json describes it."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any, Iterator

from ...module_utils.model import codec
from ..outcome.causes import Cause, Fix
from ..outcome.fleet import Fleet
from ..outcome.host import HostOutcome

FORMAT, VERSION = "gpuhost.opencl.report", 1


def entry(host: HostOutcome) -> Any:
    """In the format, `steps` has the repairs too."""
    dumped = codec.dump(replace(host, steps=[*host.steps, *host.repairs]))
    del dumped["repairs"]
    return dumped


def _cause(cause: Cause) -> Any:
    """What stands beside `hosts` must be right for every one of them."""
    shared = cause.fixes[0] if len(cause.fixes) == 1 else Fix("", cause.hosts)
    restarts = [name for name, hosts in shared.restarts.items() if len(hosts) == len(cause.hosts)]
    return {**codec.dump(shared), "restarts": restarts, **codec.dump(cause)}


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
        "causes": [_cause(each) for each in fleet.causes],
        "membership": codec.dump(fleet.membership),
    }
    yield json.dumps(head, indent=1)[:-2] + ',\n "hosts": ['
    for index, host in enumerate(fleet.hosts):
        yield f"{',' if index else ''}\n{json.dumps(entry(host))}"
    yield "\n]}\n"
