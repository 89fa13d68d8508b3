"""Made-up hosts for the report: snapshots that go through the real rules and the real outcome."""

import json
from dataclasses import replace
from datetime import date

from ansible_collections.gpuhost.opencl.plugins.module_utils.benchmark import sizes
from ansible_collections.gpuhost.opencl.plugins.module_utils.benchmark.request import DEFAULT_SIZES
from ansible_collections.gpuhost.opencl.plugins.module_utils.facts import expectations, layout, policy
from ansible_collections.gpuhost.opencl.plugins.module_utils.model import codec
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.benchmark import Measured
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.facts import Facts
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.finding import Finding
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.snapshot import (
    Device,
    Gpu,
    Icd,
    Listing,
    Loader,
    Machine,
    Node,
    Platform,
    Runtime,
    Snapshot,
    System,
)
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.workload import Workload
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome import building
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome import registered as from_tasks
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.host import HostOutcome
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.results import NamedProof, Results
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.settings.host import Settings
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.settings.variables import Variables

LIBRARY = "/usr/lib/x86_64-linux-gnu/libnvidia-opencl.so.1"
BOUND = {
    "verdict": "bound",
    "passed": True,
    "device": {"name": "NVIDIA L4"},
    "selection": "strict",
    "logs_device": True,
}
FALLS_BACK = {**BOUND, "verdict": "falls_back", "passed": False, "reason": "It ran on.", "fix": "Select by type."}


def observed(
    *,
    name="NVIDIA L4",
    driver="580.95.05",
    width=16,
    uuids=("a", "b"),
    pocl=False,
    stray=None,
    registered=True,
    module=None,
):
    """The facts of an NVIDIA host with one GPU for each UUID; `stray` is the name of a dangling ICD file."""
    addresses = [f"0000:{bus:02x}:00.0" for bus in range(1, len(uuids) + 1)]
    details = {"kernel": "passed", "driver_version": driver, "version": "OpenCL 3.0 CUDA"}
    extensions = [f"cl_khr_extension_{number}" for number in range(24)]
    gpus = [
        Device(name, "gpu", pci_address=at, uuid=uuid, extensions=extensions, **details)
        for at, uuid in zip(addresses, uuids, strict=True)
    ]
    runtimes = [Runtime(LIBRARY, "nvidia.so", "nvidia", listing=Listing([Platform("NVIDIA CUDA", devices=gpus)]))]
    if pocl:
        cpu = Platform("Portable Computing Language", devices=[Device("cpu-znver3", "cpu", kernel="passed")])
        runtimes.append(Runtime("/usr/lib/libpocl.so.2", "libpocl.so.2", "pocl", listing=Listing([cpu])))
    offered = runtimes if registered else runtimes[1:]
    icds = [
        Icd(each.entry, f"/etc/OpenCL/vendors/{each.vendor}.icd", None, each.library, each.vendor) for each in offered
    ]
    icds += [Icd("gone.so", stray, fault="dangling", detail="names gone.so")] if stray else []
    listed = Listing([platform for each in offered for platform in each.listing.platforms])
    snapshot = Snapshot(
        System("ubuntu", "24.04", "debian", "x86_64", "6.8.0"),
        Machine(
            [Gpu(at, "nvidia", "10de", "27b8", "nvidia", 2.5, width, 16.0, 16) for at in addresses],
            [Node(f"/dev/nvidia{node}") for node in ("0", "ctl", "-uvm")],
            nvidia_module=module,
        ),
        loaders=[Loader("/usr/lib/libOpenCL.so.1", "ocl-icd", ["libOpenCL.so.1"], version="2.3.2", listing=listed)],
        icds=icds,
        runtimes=runtimes,
    )
    return codec.dump(layout.describe(snapshot, ["auto"]))


def measured(host, peak):
    """A benchmark's result, rising to `peak` GB/s."""
    rows = [
        {
            "direction": direction,
            "memory": memory,
            "size": sizes.name(count),
            "bytes": count,
            "ms": (count + 2**18) / top / 1e6,
            "verified": True,
            "gb_per_s": top / (1 + 2**18 / count),
        }
        for memory, top in (("pinned", peak), ("pageable", peak / 3))
        for direction in ("h2d", "d2h")
        for count in sizes.parse_all(DEFAULT_SIZES)
    ]
    gpu = host["platforms"][0]["devices"][0]
    identity = {"name": gpu["name"], "pci_address": gpu["pci_address"]}
    return [{**identity, "transfers": rows, "link_limit_gb_per_s": 31.5, "advice": None, "warnings": []}]


def with_workloads(facts, states, root):
    workloads = [
        Workload("unit", name, state, [7], "video", "/opt/blur", True, evidence=["made up"])
        for name, state in states.items()
    ]
    faults = [
        Finding(
            each.name,
            f"{each.name} is on the CPU.",
            (),
            f"sudo systemctl restart {each.name}",
            "error",
            "workload_on_cpu",
        )
        for each in workloads
        if each.state == "on_cpu"
    ]
    observer = replace(facts.observer, uid=0 if root else 1000)
    return replace(facts, workloads=workloads, findings=[*faults, *facts.findings], observer=observer)


def results(*, peak=None, proofs=(), running=None, root=True, **traits):
    """`running` gives the state of each declared unit."""
    facts = observed(**traits)
    return Results(
        facts=with_workloads(codec.load(Facts, facts), running or {}, root),
        proofs=[NamedProof.of(name, proof) for name, proof in dict(proofs).items()],
        benchmark=[codec.load(Measured, device) for device in measured(facts, peak)] if peak else [],
    )


def outcome(host="a", *, variables=None, **traits):
    """`variables` are those of the policy, such as opencl_waivers."""
    settings, found = Settings(Variables(variables or {})), results(**traits)
    sent = codec.dump(settings.verify())
    wishes = policy.read_expectations("expect", sent["expect"]), policy.read_waivers("waivers", sent["waivers"])
    facts = expectations.apply(found.facts, *wishes, date.today())
    return building.build(host, replace(found, facts=facts), settings.policy())


def decided(facts, proofs=(), check_mode=False, variables=None, **options):
    """As opencl_outcome does it, from what tasks would have registered."""
    given = {"facts": {"ansible_facts": {"opencl": facts}}, "proofs": {"results": proofs}, **options}
    wanted = Settings(Variables(variables or {})).policy()
    return building.build("a", from_tasks.read(given, check_mode), wanted, options.get("playbook"))


def outcomes(count):
    """One in ten has PoCL, one in fifty an old driver, and one in a hundred a slow link."""
    kinds = {
        (pocl, old, slow): json.dumps(
            codec.dump(outcome(pocl=pocl, driver="570.86.15" if old else "580.95.05", peak=12 if slow else 26))
        )
        for pocl in (False, True)
        for old in (False, True)
        for slow in (False, True)
    }
    return [
        codec.load(HostOutcome, {**json.loads(kinds[n % 10 == 3, n % 50 == 7, n % 100 == 9]), "name": f"gpu-{n:05d}"})
        for n in range(count)
    ]


def three_causes(count):
    """Of every ten hosts, one has lost its ICD file, one has PoCL and one has half its lanes."""
    kinds = {1: outcome(registered=False), 2: outcome(pocl=True), 3: outcome(width=8, uuids="a")}
    healthy = outcome()
    return [replace(kinds.get(number % 10, healthy), name=f"gpu-{number:03d}") for number in range(count)]
