"""Which workloads a change affects, which units are restarted, and when a rollout stops."""

import itertools
from dataclasses import replace

import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.change import affected_workloads, impact, offers
from ansible_collections.gpuhost.opencl.plugins.module_utils.change.offers import Offer
from ansible_collections.gpuhost.opencl.plugins.module_utils.change.restart import Rollout, Services
from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.module_utils.judge.rule import Case
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.plan import Plan
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.workload import Library, Workload
from ansible_collections.gpuhost.opencl.plugins.module_utils.packages import managers
from lab.planning import H100, HEALTHY, LIB, UBUNTU, Archive, MadeUpHost, device, package

POCL = Library(f"{LIB}/libpocl.so", "pocl", "cpu")
NVIDIA = Library(f"{LIB}/libnvidia.so", "nvidia", "gpu")
A_GPU, ONLY_POCL = Offer(["H100"]), Offer([], "It is sandboxed.", [POCL.path])


def unit(name, state, pid=1, **fields):
    return Workload("unit", name, state, [pid], **{"unit_state": "active", **fields})


def roll(named, afterwards=(), obstacle=None, dry_run=False, offer=A_GPU):
    """After a restart, a unit is seen as each of `afterwards`. Returns the outcomes, the restarts and the refusal."""
    restarted, looks, ticks = [], {}, itertools.count()

    def restart(name):
        restarted.append(name)
        looks[name] = itertools.chain(afterwards, itertools.repeat(afterwards[-1]))

    def look(name):
        return next(looks[name]) if name in looks else next(each for each in named if each.name == name)

    def blocks(unit):
        return obstacle if unit.name != "free" else None

    rollout = Rollout(
        Services(look, restart, lambda _: offer, blocks, lambda: next(ticks), lambda _: None), 10, dry_run
    )
    try:
        rollout.run(named)
    except Refusal as refusal:
        return [each.outcome for each in rollout.units], restarted, str(refusal)
    return [each.outcome for each in rollout.units], restarted, None


def test_only_a_unit_that_needs_it_is_restarted():
    named = [
        unit("cpu", "on_cpu"),
        unit("stale", "on_gpu", stale=True),
        unit("early", "no_gpu", has_loader=True),
        *(unit(state, state) for state in ("on_gpu", "idle", "no_gpu", "not_running", "unknown")),
    ]
    starting = [unit("", "not_running", unit_state="activating"), unit("", "no_gpu"), unit("", "idle")]
    assert roll(named, starting) == (["restarted"] * 3 + ["not_needed"] * 5, ["cpu", "stale", "early"], None)
    assert roll(named, obstacle="No GPU yet.", dry_run=True) == (["would_restart"] * 3 + ["not_needed"] * 5, [], None)


@pytest.mark.parametrize(
    "afterwards",
    [
        [unit("a", "on_cpu")],
        [unit("a", "no_gpu")],
        [unit("a", "unknown")],
        [unit("a", "on_gpu", stale=True)],
        [unit("a", "on_gpu"), unit("a", "not_running", unit_state="failed")],
        [unit("a", "on_gpu", pid) for pid in range(99)],
    ],
    ids=["on the CPU", "no GPU", "not seen", "stale", "dies", "keeps crashing"],
)
def test_the_first_unit_that_is_not_back_spares_the_rest(afterwards):
    outcomes, restarted, refusal = roll([unit("a", "on_cpu"), unit("b", "on_cpu")], afterwards)
    assert (outcomes, restarted) == (["failed", "not_reached"], ["a"])
    assert refusal.startswith("a is not back on the GPU.")


def test_nothing_is_restarted_onto_a_broken_host_or_from_a_list_with_a_typo():
    slow = unit("a", "on_cpu")
    assert roll([slow], obstacle="Reboot.") == (["refused"], [], "Nothing was restarted, because Reboot.")
    three = roll([unit("free", "on_cpu"), slow, unit("b", "on_cpu")], [unit("", "idle")], obstacle="Sandboxed.")
    assert three[:2] == (["restarted", "refused", "not_reached"], ["free"])
    assert roll([slow, unit("bb", "not_running", unit_state="not-found")])[:2] == ([], [])
    assert roll([unit("a", "on_gpu")], obstacle="Reboot.") == (["not_needed"], [], None)


RESTING = unit("a", "no_gpu", has_loader=True, libraries=[NVIDIA], at_rest=True)


def test_a_service_at_rest_is_left_alone_unless_its_process_is_offered_no_gpu():
    assert roll([RESTING]) == (["not_needed"], [], None)
    assert roll([RESTING], [unit("a", "idle")], offer=ONLY_POCL) == (["restarted"], ["a"], None)


@pytest.mark.parametrize("before", [replace(RESTING, stale=True), unit("a", "on_cpu")])
@pytest.mark.parametrize("after", [RESTING, replace(RESTING, libraries=[]), replace(RESTING, state="unknown")])
def test_a_restart_is_confirmed_at_rest_only_with_a_gpu_on_offer(before, after):
    assert roll([before], [after]) == (["restarted"], ["a"], None)
    assert roll([before], [after], offer=ONLY_POCL)[0] == ["failed"]
    assert roll([before], [replace(after, pids=[pid]) for pid in range(99)])[0] == ["failed"]


def test_a_slow_start_is_not_taken_for_rest():
    loading = [unit("a", "no_gpu", at_rest=True)] * 8
    assert roll([unit("a", "on_cpu")], [*loading, unit("a", "on_cpu")])[0] == ["failed"]


def test_only_a_planned_gpu_whose_nodes_can_be_opened_is_an_offer():
    def offered(host, vendors="auto", **access):
        nodes = [replace(each, access=access.get(each.path[5:], "granted")) for each in host.machine.nodes]
        return offers.judge(replace(host, machine=replace(host.machine, nodes=nodes)).snapshot, [vendors])

    assert offered(HEALTHY.pocl()) == Offer(["GPU 2330"], "", [NVIDIA.path, POCL.path])
    assert not offered(HEALTHY, "intel").gpus
    assert not offered(MadeUpHost().fit(H100).nvidia().pocl(), "pocl").gpus
    for access, cause in (("blocked", "The sandbox of"), ("denied", "cannot be opened")):
        offer = offered(HEALTHY.pocl(), nvidiactl=access)
        assert (offer.gpus, cause in offer.obstacle) == ([], True)


def test_who_depends_on_a_runtime():
    def stranded(users=(), running=(), offer=ONLY_POCL):
        return len(list(affected_workloads.without_device(users, running, [POCL.path], lambda _: offer)))

    slow = unit("slow", "on_cpu", libraries=[POCL])
    spawning = unit("spawning", "no_gpu", 2, declared=True, required=["compute"])
    lister = Workload("process", "clinfo", "no_gpu", [3], libraries=[POCL])
    assert stranded([slow], [replace(slow, declared=True, required=["compute"]), spawning]) == 2
    assert stranded([slow], [spawning], A_GPU) == 0
    assert stranded([slow], [spawning], Offer(obstacle="It could not be asked.")) == 2
    assert stranded([], [spawning], Offer(runtimes=[])) == 0
    assert stranded([], [replace(spawning, required=["decode"]), replace(spawning, pids=[]), slow]) == 0
    assert [stranded([each]) for each in (lister, replace(lister, state="on_cpu"))] == [0, 1]
    assert stranded([replace(lister, state="on_cpu")], offer=None) == 0


def impact_of(host, **options):
    steps = host.plan("nvidia", dry_run=True, **options).steps
    return impact.impact_of(steps, Case(host.snapshot, Plan(["nvidia"])), managers.of(UBUNTU))


def test_the_impact_of_each_kind_of_step():
    purge = impact_of(HEALTHY.pocl())
    assert (purge.packages["removes"], purge.brings_gpu) == (["pocl-opencl-icd", "libpocl2"], False)
    assert impact_of(HEALTHY.pocl(), purge_method="unregister").unregistered == [POCL.path]
    twin = HEALTHY.register("twin", "libnvidia.so", library=f"{LIB}/libnvidia.so", vendor="nvidia")
    assert impact_of(twin).unregistered == []
    assert impact_of(MadeUpHost().fit(H100).runtime("nvidia", device(H100), registered=False)).brings_gpu
    upgrade = impact_of(
        HEALTHY.install(package("libc6")), archive=Archive(brings={"libc6": "2"}), runtime_nvidia_reinstall=True
    )
    assert upgrade.packages["replaces"] == ["libnvidia-compute-580", "nvidia-dkms-580"]


def test_who_waits_for_a_repair():
    slow, bystander = unit("slow", "on_cpu", libraries=[POCL]), unit("ffmpeg", "no_gpu", has_loader=True)
    running = [slow, bystander, replace(bystander, name="guarded", declared=True), unit("fine", "on_gpu")]
    assert [each.name for each in impact.waiting_for_gpu(running, cpu_is_planned=False)] == ["slow", "guarded"]
    assert [each.name for each in impact.waiting_for_gpu(running, cpu_is_planned=True)] == ["guarded"]
    both = impact.merged([*impact.losing([slow], [POCL.path], "removes"), *impact.waiting_for_gpu([slow], False)])
    assert [each.reason for each in both] == ["has libpocl.so loaded, which this run removes"]
