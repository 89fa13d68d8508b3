"""Whatever the runs were, the verdict keeps its promises."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.binding.runs import Blindness, Run
from ansible_collections.gpuhost.opencl.plugins.module_utils.binding.verdict.decision import decide
from ansible_collections.gpuhost.opencl.plugins.module_utils.binding.verdict.evidence import Demands, Evidence
from ansible_collections.gpuhost.opencl.plugins.module_utils.binding.view import View
from ansible_collections.gpuhost.opencl.plugins.module_utils.cpu.reading import Reading, Spent, Thread
from ansible_collections.gpuhost.opencl.plugins.module_utils.model import codec
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.proof import STAGES, Proof
from ansible_collections.gpuhost.opencl.plugins.module_utils.trace.record import Device, Engine, Kernel, Tally, Trace

VIEW = View(gpu_names=["GPU"], cpu_libraries=["pocl.so"])
WITHOUT = {
    "compute": ("hidden", "all_hidden", "decoy"),
    "decode": ("decode_hidden", "decode_decoy"),
    "encode": ("encode_hidden", "encode_decoy"),
}


def run(name, rc=0, gpu=0, cpu=0, cpu_items=1, decode=0, encode=0, **more):
    kernels = [Kernel("blur", 1, gpu, Tally())]
    devices = [
        Device("GPU", "gpu", queues=1, launches=gpu, work_items=gpu, kernels=kernels),
        Device("CPU", "cpu", queues=1, launches=cpu, work_items=cpu * cpu_items),
    ]
    engines = [Engine("decode", "nvdec", frames=decode, refused=1), Engine("encode", "nvenc", frames=encode, refused=1)]
    busy = [each for each in devices if each.launches]
    return Run(name, rc, trace=Trace(1, 1, device_queries=1, devices=busy, engines=engines), **more)


def ideal(name):
    """That of a command which has all three stages on the GPU, and is strict about each."""
    return run(name, gpu=100, decode=10, encode=10) if name.startswith("control") else run(name, rc=1)


def conclude(demands, make, view=VIEW):
    runs = {}
    while isinstance(step := decide(Evidence(view, runs, []), demands), str):
        assert step not in runs
        runs[step] = make(step)
    return step, runs


# Nearly all random runs are far from a pass, so these are ideal ones with a few things changed.
CHANGES = st.sampled_from(
    [
        *({"rc": rc} for rc in (0, 0, 1, -11, None)),
        {"timed_out": True},
        {"blind": Blindness("it was shy")},
        {"blind": Blindness("it was shy", at_work=True)},
        *({"gpu": gpu} for gpu in (0, 1)),
        *({"cpu": cpu, "cpu_items": items} for cpu, items in ((1, 1), (1, 1000), (6, 1), (200, 1))),
        *({stage: frames} for stage in ("decode", "encode") for frames in (0, 5)),
        {"left_traces": True},
        {"left_traces": True},
    ]
)
NAMES = ["control", "control", "control_again", "untraced", *(name for names in WITHOUT.values() for name in names)]
DEMANDS = st.builds(
    Demands,
    stages=st.lists(st.sampled_from(STAGES), min_size=1, unique=True),
    min_gpu_share=st.sampled_from([0.95, 0.5, 1]),
    min_kernels=st.sampled_from([None, None, 50]),
    frames=st.sampled_from([None, 10]),
)


@settings(max_examples=800, derandomize=True, deadline=None)
@given(DEMANDS, st.lists(st.tuples(st.sampled_from(NAMES), CHANGES), max_size=4))
def test_bound_by_trace_leaves_no_evidence_against_it(demands, changes):
    def make(name):
        base = {"gpu": 100, "decode": 10, "encode": 10} if name.startswith("control") else {"rc": 1}
        return run(name, **base | {key: value for to, change in changes if to == name for key, value in change.items()})

    proof, runs = conclude(demands, make)
    assert codec.dump(codec.load(Proof, codec.dump(proof))) == codec.dump(proof)
    assert proof.reason
    assert bool(proof.fix) == (proof.verdict != "bound")
    assert set(demands.stages) <= set(proof.stages)
    if proof.verdict != "bound":
        return
    assert all(proof.stages[stage].verdict == "bound" for stage in demands.stages)
    for stage in demands.stages:
        for without in (runs[name] for name in WITHOUT[stage] if name in runs):
            assert not without.succeeded or (without.name == "decoy" and without.trace.launches(gpu=True))
    assert ("control_again" in runs) == runs["control"].left_traces
    controls = [runs[name] for name in ("control", "control_again") if name in runs]
    assert proof.evidence == "trace"
    for control in controls:
        assert control.succeeded
        if "compute" in demands.stages:
            assert control.trace.gpu_share >= demands.min_gpu_share
            assert control.trace.launches(gpu=True) >= (demands.min_kernels or 1)
        assert all(control.trace.frames(stage) >= (demands.frames or 1) for stage in set(demands.stages) - {"compute"})


@given(DEMANDS)
def test_an_ideal_command_is_bound_and_strict(demands):
    proof, runs = conclude(demands, ideal)
    assert (proof.verdict, proof.selection, proof.evidence, proof.remarks, len(runs)) == (
        "bound",
        "strict",
        "trace",
        [],
        7,
    )


def conclude_with(control, demands=None, view=VIEW, **others):
    def make(name):
        return others.get(name) or (replace(control, name=name) if name.startswith("control") else run(name, rc=1))

    return conclude(demands or Demands(), make, view)[0]


@pytest.mark.parametrize(("cpu", "verdict"), [(5, "bound"), (6, "mixed")])
def test_the_least_share_is_enough(cpu, verdict):
    assert conclude_with(run("control", gpu=95, cpu=cpu)).verdict == verdict


def test_a_command_that_is_mixed_and_falls_back_is_said_to_do_both():
    proof = conclude_with(run("control", gpu=1, cpu=1), hidden=run("hidden", cpu=2))
    assert (proof.verdict, proof.fallback) == ("mixed", "cpu_runtime")
    assert "would not notice the loss" in proof.reason


def test_kernels_that_cannot_be_counted_are_not_taken_on_trust():
    blind = run("control", blind=Blindness("there is no tracer"))
    assert conclude_with(blind).verdict == "inconclusive"
    assert conclude_with(blind, Demands(exit_codes_suffice=True)).verdict == "bound"
    assert conclude_with(blind, Demands(min_kernels=1)).verdict == "inconclusive"
    assert conclude_with(blind, Demands(stages=["decode"])).verdict == "inconclusive"


def spending(library, cores, thread="job", **more):
    return Reading(8, [Spent(Thread(9, 9, thread), library, 8 * cores)], **more)


def test_work_on_the_cpu_outweighs_any_number_of_kernels():
    control = run("control", gpu=2000, reading=spending("/l/cv2.abi3.so", 11))
    proof = conclude_with(control, Demands(kernels=["blur"]))
    assert (proof.verdict, proof.cpu.misplaced) == ("mixed", 11)
    assert "11 cores in OpenCV's CPU code" in proof.reason
    assert conclude_with(control, Demands(max_cpu_cores=12)).verdict == "bound"


@pytest.mark.parametrize(("cores", "verdict"), [(0.2, "bound"), (1, "inconclusive"), (11, "mixed")])
def test_without_samples_the_threads_times_count(cores, verdict):
    proof = conclude_with(run("control", gpu=9, reading=spending("unknown code", cores, unsampled="it needs root")))
    assert (proof.verdict, proof.cpu.libraries) == (verdict, [])
    assert "because it needs root" in proof.cpu.unknown


def test_what_was_asked_of_a_gpu_is_required_unless_the_stages_are_listed():
    asks = run("control", gpu=9)
    asks = replace(asks, trace=replace(asks.trace, ffmpegs=1, hwaccel_unserved=1))
    assert conclude_with(asks).verdict == "mixed"
    listed = conclude_with(asks, Demands(stages=["compute"]))
    assert (listed.verdict, [each.code for each in listed.remarks]) == ("bound", ["decode_on_cpu"])


def test_a_transcode_needs_no_kernel_and_its_software_encoder_is_only_reported():
    control = run("control", decode=9, reading=spending("/l/libx264.so.164", 3))
    proof = conclude_with(replace(control, trace=replace(control.trace, device_queries=0)))
    assert (proof.verdict, list(proof.stages), proof.cpu.stages) == ("bound", ["decode"], {"encode": 3})


def test_a_command_that_works_on_without_its_gpu_until_a_time_limit_of_its_own_is_not_bound():
    proof = conclude_with(run("control", gpu=100, cpu_seconds=1.0), hidden=run("hidden", rc=124, cpu_seconds=10.0))
    assert (proof.verdict, proof.selection) == ("inconclusive", "loose")
    assert "worked on for 10.0 s of CPU time" in proof.reason
