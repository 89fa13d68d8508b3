"""The stage compute through CUDA, and through APIs that the tracer does not follow."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.binding.runs import Blindness, Run
from ansible_collections.gpuhost.opencl.plugins.module_utils.binding.verdict.decision import decide
from ansible_collections.gpuhost.opencl.plugins.module_utils.binding.verdict.evidence import Demands, Evidence
from ansible_collections.gpuhost.opencl.plugins.module_utils.binding.view import View
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.proof import STAGES
from ansible_collections.gpuhost.opencl.plugins.module_utils.trace.record import CudaUse, Device, Trace

VIEW = View(gpu_names=["GPU"], cuda_libraries=["libcuda.so.1"])
STARTED = CudaUse(sought=1, hooked=9, asked=1, asked_by_runtime=1)
DENIALS = ["cuda_decoy", "cuda_hidden", "cuda_runtime_decoy", "cuda_kernel_decoy"]


def run(rc=0, cuda=0, opencl=0, apis="cuda", use=STARTED, **more):
    devices = [Device("GPU", "gpu", launches=count, api=api) for api, count in (("cuda", cuda), ("opencl", opencl))]
    busy = sorted((each for each in devices if each.launches), key=lambda each: -each.launches)
    return Run("", rc, trace=Trace(1, device_queries=1, devices=busy, cuda=use, apis=apis.split()), **more)


FAILS = run(1, use=replace(STARTED, refused=1))


def conclude(control, stage="compute", view=VIEW, **others):
    """Any other run fails."""
    runs = {}
    while isinstance(step := decide(Evidence(view, runs, []), Demands(stages=[stage])), str):
        runs[step] = replace(others.get(step, control if step.startswith("control") else FAILS), name=step)
    return step, [name for name in runs if not name.startswith("control")]


@pytest.mark.parametrize(("apis", "denials"), [("cuda", DENIALS[:2]), ("cuda nvdec", DENIALS), ("cuda nvenc", DENIALS)])
def test_a_command_is_bound_only_if_it_fails_each_time_that_it_is_denied_cuda(apis, denials):
    control = run(cuda=5, apis=apis)
    proof, runs = conclude(control)
    assert (proof.verdict, proof.selection, proof.stages["compute"].api, runs) == ("bound", "strict", "cuda", denials)
    for name in denials:
        proof = conclude(control, **{name: run()})[0]
        assert (proof.verdict, proof.selection, proof.fallback) == ("falls_back", "loose", "software")


def test_a_failure_for_the_sake_of_video_shows_no_strictness():
    assert conclude(run(cuda=5, apis="cuda nvdec"), cuda_kernel_decoy=run(1))[0].selection == "unknown"


@pytest.mark.parametrize(
    "hidden", [run(cuda=5), run(1, cuda=5), run(None), run(timed_out=True), run(124, cpu_seconds=30.0)]
)
def test_a_run_that_kept_cuda_or_did_not_plainly_fail_proves_nothing(hidden):
    assert conclude(run(cuda=5), cuda_hidden=hidden)[0].verdict == "inconclusive"


@pytest.mark.parametrize(
    ("others", "verdict"),
    [
        ({}, "bound"),
        ({"hidden": run(1, cuda=9), "decoy": run(1, cuda=9), "cuda_decoy": run(1, opencl=5)}, "bound"),
        ({"hidden": run(cuda=9)}, "falls_back"),
        ({"cuda_decoy": run(opencl=5)}, "falls_back"),
    ],
)
def test_a_command_with_both_apis_must_need_each(others, verdict):
    proof = conclude(run(cuda=9, opencl=5), **others)[0]
    assert (proof.verdict, proof.stages["compute"].api) == (verdict, "cuda")


@pytest.mark.parametrize(("both", "verdict"), [(FAILS, "bound"), (run(), "falls_back"), (run(cuda=1), "inconclusive")])
def test_going_from_one_api_to_the_other_is_no_fallback(both, verdict):
    assert conclude(run(cuda=5), cuda_decoy=run(opencl=5), both_hidden=both)[0].verdict == verdict


@pytest.mark.parametrize(
    ("control", "verdict", "words"),
    [
        (run(), "not_on_gpu", "started CUDA"),
        (run(use=replace(STARTED, error=803)), "not_on_gpu", "error 803"),
        (run(apis="", use=CudaUse(sought=1)), "not_on_gpu", "could not load it"),
        (run(apis="", use=CudaUse()), "not_on_gpu", "none of its processes"),
        (run(apis="cuda nvdec"), "not_on_gpu", "none of its processes"),
        (run(use=CudaUse(sought=1)), "inconclusive", "saw no call"),
    ],
)
def test_asking_in_vain_is_told_from_never_asking(control, verdict, words):
    proof = conclude(control, view=replace(VIEW, gpu_names=[]), hidden=control)[0]
    assert (proof.verdict, words in proof.reason) == (verdict, True)


@pytest.mark.parametrize("gpu_names", [[], ["GPU"]])
@pytest.mark.parametrize(("rc", "verdict"), [(0, "falls_back"), (1, "inconclusive")])
def test_cuda_that_went_unseen_is_neither_bound_nor_off_the_gpu(gpu_names, rc, verdict):
    blind = Run("", blind=Blindness("there is no tracer"))
    view = replace(VIEW, gpu_names=gpu_names)
    assert conclude(blind, view=view, hidden=blind, cuda_hidden=replace(blind, rc=rc))[0].verdict == verdict


@settings(derandomize=True)
@given(st.sampled_from(STAGES), st.sets(st.sampled_from(["vulkan", "level_zero", "hip", "vdpau"])))
def test_a_stage_that_an_untraced_api_could_have_done_is_never_off_the_gpu(stage, apis):
    able = {"decode": {"vulkan", "vdpau"}, "compute": {"vulkan", "level_zero", "hip"}, "encode": {"vulkan"}}[stage]
    control = run(apis=" ".join(sorted(apis)), use=CudaUse())
    assert conclude(control, stage, hidden=control)[0].verdict == ("inconclusive" if apis & able else "not_on_gpu")
