"""The measuring process. Each row is sent as soon as it exists, so that a hang or a crash loses only the rest."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any, Iterable

from ...child.channel import Channel
from . import budget, compute, devices, pipeline, sysfs, transfer, zero_copy
from .libraries import cl
from .order import Order
from .rig import Rig, Row


def main(channel: Channel, **fields: Any) -> None:
    order = Order(**fields)
    found = devices.find()
    chosen = devices.choose(list(found), order.device, order.allow_cpu)
    budgets = {identity: _budget(identity, found[identity], order) for identity in chosen}
    for each in budgets.values():
        each.admit(order)
    for identity in chosen:
        channel.send(device=asdict(identity))
        try:
            with sysfs.nearby(identity.pci_address) as cpus:
                channel.send(values={"cpus": sorted(cpus)})
                _measure(channel, Rig(found[identity], budgets[identity]), identity, order)
        except (cl.Error, MemoryError) as error:
            channel.send(values={"error": str(error)[:1000] or "out of memory"})
        else:
            channel.send(values={"complete": True})
    channel.send(finished=True, peak_memory=budget.peak_memory())


def _budget(identity: devices.Identity, device: cl.Device, order: Order) -> budget.Budget:
    return budget.Budget(
        device=identity.name,
        max_memory=order.max_memory,
        resident=budget.peak_memory(),
        max_allocation=device.max_mem_alloc_size,
        global_memory=device.global_mem_size,
        unified=identity.unified_memory or identity.type == "cpu",
    )


def _measure(channel: Channel, rig: Rig, identity: devices.Identity, order: Order) -> None:
    def send(rows: Iterable[Row]) -> None:
        for table, row in rows:
            channel.send(table=table, row=row)

    shared: list[str] = []
    if {"zero_copy", "transfer", "pipeline"}.intersection(order.suites):  # The other two need its answer.
        sharing = list(zero_copy.run(rig))
        shared = [row["memory"] for row in sharing if row["zero_copy"]]
        send(("sharing", row) for row in sharing)
        channel.send(values={"zero_copy": bool(shared)})
    if "transfer" in order.suites:
        channel.send(values={"link": transfer.link_under_load(rig, identity.pci_address)})
        send(transfer.run(rig, order, shared))
    if "pipeline" in order.suites:
        send(pipeline.run(rig, order.frame, shared))
    if "compute" in order.suites:
        send(compute.run(rig))
