"""Run the measurements in a child, and turn what it reports into the result."""

from __future__ import annotations

import sys
from dataclasses import asdict, dataclass
from typing import Any, Iterable, Mapping

from ..child import jobs
from ..child.channel import Channel
from ..child.payload import Payload
from ..errors import Refusal
from ..model.snapshot import Gpu
from ..observe import pci
from ..probe import api, describe
from ..system.login import environment as session_environment
from . import advice, checks, link, other_users, sizes
from .measure import worker
from .request import Request

_ENVIRONMENT = {
    "PYOPENCL_NO_CACHE": "1",  # Its cache would be left in the home folder, and its lock can hang a later run.
    "OPENBLAS_NUM_THREADS": "1",  # Importing numpy would start a spinning thread for each core.
}


@dataclass(frozen=True)
class Result:
    devices: list[dict[str, Any]]
    problems: list[str]
    """Why the task fails; empty if it passes."""
    seconds: float
    peak_memory: int | None


def run(request: Request) -> Result:
    gpus = _gpus()
    users = other_users.of_gpus(gpus.values())
    outcome = _measure(request)
    outcome.raise_refusal()
    for address, later in other_users.of_gpus(gpus.values()).items():
        users[address] |= later

    devices = collect(outcome.messages)
    problems = []
    if not outcome.get("finished") or outcome.timed_out or outcome.code != 0:
        where = f" on {checks.label(devices[-1])}" if devices else " before it reached a device"
        problems.append(f"The benchmark {outcome.ending}{where}. {outcome.output[-1000:]}".strip())
    for device in devices:
        link.describe(device, gpus.get(device["pci_address"]))
        device["advice"] = advice.for_pipeline(device["pipeline"]) if device["complete"] else None
        device["warnings"] += checks.warnings(device, users.get(device["pci_address"], set()))
        problems += checks.problems(device, request.floors)
    peak = outcome.get("peak_memory")
    if peak and peak > request.order.max_memory:
        devices[-1]["warnings"].append(f"The runtime took the process to {peak >> 20} MiB, which is over max_memory.")
    return Result(devices, problems, outcome.seconds, peak)


def collect(messages: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Each device announces itself; its rows and single values follow."""
    devices: list[dict[str, Any]] = []
    for message in messages:
        if "device" in message:
            tables = ("transfers", "latencies", "sharing", "pipeline", "compute", "warnings")
            values = {"zero_copy": None, "cpus": None, "link": None, "error": None, "complete": False}
            devices.append({**message["device"], **values, **{table: [] for table in tables}})
        elif "row" in message:
            devices[-1][message["table"]].append(message["row"])
        elif "values" in message:
            devices[-1].update(message["values"])
    return devices


def _gpus() -> dict[str, Gpu]:
    try:
        return {gpu.pci_address: gpu for gpu in pci.gpus()}
    except OSError:
        return {}


def _measure(request: Request) -> jobs.Outcome:
    interpreter = request.python or sys.executable
    payload = Payload(worker.__name__.rpartition(".")[0], sizes.__name__, api.__name__, describe.__name__)

    def work(channel: Channel) -> None:
        try:
            environment = {**session_environment(), **_ENVIRONMENT}
            payload.execute([interpreter, "-I", "-Wignore"], environment, worker.main, channel, **asdict(request.order))
        except OSError as error:
            raise Refusal(f"The interpreter {interpreter!r} cannot be run: {error.strerror}.") from None

    return jobs.run(jobs.Job(work, request.timeout))
