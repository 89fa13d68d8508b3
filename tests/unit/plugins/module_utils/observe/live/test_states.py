"""From what was seen of processes, through their state, to the findings."""

import os
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.change import restart
from ansible_collections.gpuhost.opencl.plugins.module_utils.cpu.reading import Reading, Spent, Thread
from ansible_collections.gpuhost.opencl.plugins.module_utils.judge.rulebook import judge_workload
from ansible_collections.gpuhost.opencl.plugins.module_utils.judge.workloads import Running
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.finding import Finding
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.workload import Library, Load, Owner, Workload
from ansible_collections.gpuhost.opencl.plugins.module_utils.observe.live import nvidia, sampling, scan, states
from ansible_collections.gpuhost.opencl.plugins.module_utils.observe.live.use import Use

POCL, RUNTIME = Library("/l/libpocl.so.2", "pocl", "cpu"), Library("/l/libnvidia-opencl.so.1", "nvidia", "gpu")
NVDEC, IHD = Library("/l/libnvcuvid.so.1", "nvidia", "decode"), Library("/l/iHD_drv_video.so", "intel", "video")
DOUBT = Use("doubt", doubt="The driver does not tell.")
ALL = ("decode", "compute", "encode")


def on(compute=0, decode=0, encode=0, key="client", **more):
    load = {"compute": compute, "decode": decode, "encode": encode}
    return Use(key, "the driver", "0000:01:00.0", load, any(load.values()), **more)


def seen(*libraries, use=None, cores=0, pid=10, **more):
    process = scan.Process(pid, program="/bin/blur", libraries=libraries, has_loader=bool(libraries))
    return sampling.Sample(replace(process, **more), [use] if use else [], cores)


def settled(*samples, stages=("compute",), by="workloads"):
    blank = Workload("unit", "blur.service", "unknown", owner=Owner("unit", "blur.service"))
    return states.settle(
        replace(blank, declared=by in ("workloads", "guard"), declared_by=by, required=stages if by else ()), samples
    )


def judged(workload, planned=("nvidia",), seen=()):
    return {each.code: each for each in judge_workload(Running(workload, planned, True, seen, audited=True))}


@pytest.mark.parametrize(
    ("samples", "state"),
    [
        ([seen(POCL, RUNTIME)], "no_gpu"),
        ([seen(POCL, built=["blur"])], "no_gpu"),
        ([seen(POCL, built=["blur"], cores=2)], "on_cpu"),
        ([seen(POCL, RUNTIME, built=["blur"], cores=2, use=on(9))], "on_gpu"),
        ([seen(POCL, RUNTIME, launched=["blur"], use=DOUBT)], "on_cpu"),
        ([seen(RUNTIME, use=on(9)), seen(POCL, launched=["blur"], pid=11)], "mixed"),
        ([seen(RUNTIME, use=on())], "idle"),
        ([seen(RUNTIME, use=DOUBT)], "unknown"),
        ([seen(readable=False, use=on(9))], "unknown"),
        ([seen(program="/usr/bin/docker")], "unknown"),
    ],
)
def test_the_state(samples, state):
    assert settled(*samples).state == state


@pytest.mark.parametrize(
    ("sample", "stages", "wanted"),
    [
        (seen(RUNTIME, NVDEC, use=on(9, 3)), ALL, ["on_gpu", "on_gpu", "on_cpu"]),
        (seen(RUNTIME, use=on(9)), ["decode"], ["on_cpu"]),
        (seen(RUNTIME, use=on(), cores=3), ["decode"], ["on_cpu"]),
        (seen(RUNTIME, use=on()), ALL, ["idle"] * 3),
        (seen(RUNTIME, NVDEC, use=on(9)), ["decode"], ["unknown"]),
        (seen(POCL, NVDEC, use=on(2, 30)), ALL[:2], ["on_gpu", "on_cpu"]),
        (seen(use=on(90)), ["compute"], ["on_gpu"]),
        (seen(RUNTIME, IHD, use=on(9, ever={"compute"})), ["decode"], ["on_cpu"]),
        (seen(RUNTIME, IHD, use=on(9, ever=ALL)), ["decode"], ["on_cpu"]),
        (seen(RUNTIME, IHD, use=on(ever=ALL), cores=1), ALL, ["idle"] * 3),
        (seen(RUNTIME, IHD, use=on(0, 5, ever={"decode"})), ALL[:2], ["on_gpu", "on_cpu"]),
        (seen(RUNTIME, IHD, use=on(9, 5, 5, ever=ALL, one_video_engine=True)), ALL, ["unknown", "on_gpu", "unknown"]),
    ],
)
def test_each_stage(sample, stages, wanted):
    workload = settled(sample, stages=stages)
    assert list(workload.stages.values()) == wanted
    assert ("workload_stage_on_cpu" in judged(workload)) == ("on_cpu" in wanted) != workload.is_on_gpu


CUDA, NVENC = Library("/l/libcuda.so.1", "nvidia", "cuda"), Library("/l/libnvidia-encode.so.1", "nvidia", "encode")
OPENCV, KERNEL, CODEC = "/l/cv2.abi3.so", "/c/blur/64-1-1-goffs0/blur.so", "/l/libavcodec.so.61"
VIDEO = {"ever": {"decode", "encode"}, "one_video_engine": True}


def sampled(sample, cores, words=()):
    """`cores` are by library, or by library and thread."""
    places = {(key, "job") if isinstance(key, str) else key: own for key, own in cores.items()}
    spent = [Spent(Thread(10, 10 + hash(name) % 99, name), path, own) for (path, name), own in places.items()]
    return replace(sample, cores=sum(cores.values()), reading=Reading(1, spent, {10: words}))


FOUND = {
    "it holds a context, and works on plain arrays": (
        sampled(seen(RUNTIME, use=on()), {OPENCV: 11}),
        "on_cpu",
        {"compute": "on_cpu"},
    ),
    "half of it": (sampled(seen(RUNTIME, use=on(3)), {OPENCV: 9, RUNTIME.path: 0.2}), "mixed", {"compute": "on_cpu"}),
    "a self-test on PoCL": (
        sampled(seen(RUNTIME, POCL, launched=["blur"], use=on(9)), {RUNTIME.path: 1}),
        "on_gpu",
        {"compute": "on_gpu"},
    ),
    "PoCL goes on": (
        sampled(seen(RUNTIME, POCL, launched=["blur"], use=on(9)), {KERNEL: 0.1}),
        "mixed",
        {"compute": "on_cpu"},
    ),
    "another CPU runtime": (
        sampled(seen(Library("/l/libintelocl.so", "unknown", "cpu")), {"/l/libintelocl.so": 0.1, "generated code": 3}),
        "on_cpu",
        {"compute": "on_cpu"},
    ),
    "a render node is open, and it decodes in software": (
        sampled(seen(IHD, use=DOUBT), {CODEC: 0.3}),
        "on_cpu",
        {"decode": "on_cpu"},
    ),
    "one camera, whose load NVML rounds to nothing": (
        sampled(seen(RUNTIME, NVDEC, CUDA, use=on()), {RUNTIME.path: 0.04, (CODEC, "av:h264:df0"): 0.005}),
        "on_gpu",
        {"decode": "on_gpu", "compute": "on_gpu"},
    ),
    "that camera in 10 bits": (
        sampled(
            seen(RUNTIME, CUDA, use=on(1)),
            {RUNTIME.path: 0.05, (CODEC, "av:h264:df0"): 0.22},
            ["ffmpeg", "-hwaccel", "cuda", "-i", "camera"],
        ),
        "mixed",
        {"decode": "on_cpu", "compute": "on_gpu"},
    ),
    "NVDEC, and a software encoder by choice": (
        sampled(seen(NVDEC, NVENC, CUDA, use=on(2, 9)), {"/l/libx264.so.164": 3}),
        "on_gpu",
        {"decode": "on_gpu"},
    ),
    "one video engine, and a software encoder by choice": (
        sampled(seen(IHD, use=on(4, 9, 9, **VIDEO)), {"/l/libx264.so.164": 3}),
        "on_gpu",
        {"decode": "on_gpu"},
    ),
    "PyTorch": (
        sampled(seen(CUDA, use=on(90), has_compute_library=True), {CUDA.path: 0.2, "/bin/python3": 0.8}),
        "on_gpu",
        {"compute": "on_gpu"},
    ),
    "a resting context, whose driver's own thread is awake": (
        sampled(seen(RUNTIME, use=on()), {(RUNTIME.path, "cuda-EvtHandlr"): 0.02}),
        "idle",
        {"compute": "idle"},
    ),
    "a heartbeat": (sampled(seen(RUNTIME, use=on(ever={"compute"})), {"/bin/blur": 0.05}), "idle", {"compute": "idle"}),
}


@pytest.mark.parametrize("case", FOUND)
def test_the_stages_are_found_and_judged_by_where_the_time_goes(case):
    sample, state, stages = FOUND[case]
    workload = settled(sample, stages=())
    assert (workload.state, workload.stages, workload.required) == (state, stages, list(stages))
    assert bool(judged(workload)) == ("on_cpu" in stages.values()) == bool(workload.cpu.misplaced) != workload.is_on_gpu


def test_a_video_drivers_shaders_are_not_compute():
    assert settled(seen(IHD, use=on(9, 5, 5, **VIDEO))).stages == {"compute": "on_cpu"}


def test_a_busy_child_counts_for_its_idle_master_unless_its_cores_are_accepted():
    child = sampled(seen(parent=9), {OPENCV: 2})
    members = [replace(seen(RUNTIME, use=on(), pid=9), reading=child.reading), child]
    workload = settled(*members)
    assert (workload.state, judged(workload)["workload_on_cpu"].provision) == ("on_cpu", None)
    assert not restart.need(workload, None)[0]
    assert states.settle(replace(workload, evidence=()), members, max_cpu_cores=2.5).state == "idle"


def test_an_inherited_client_counts_once():
    samples = [
        seen(RUNTIME, use=on(30)),
        seen(RUNTIME, use=on(30), pid=11),
        seen(RUNTIME, use=on(5, key="own"), pid=12),
    ]
    assert settled(*samples).load == Load(35, 0, 0)


def test_a_busy_worker_without_a_gpu_is_named_and_a_master_or_a_helper_is_not():
    master, holder = seen(RUNTIME, cores=1, pid=9), seen(RUNTIME, use=on(9), parent=9)
    helper = seen(RUNTIME, cores=1, pid=12, parent=10)
    assert judged(settled(master, holder, helper)) == {}
    found = judged(settled(master, holder, seen(RUNTIME, cores=1, pid=11, parent=9)))
    assert found["workload_without_gpu"].message.endswith("workers without a GPU: 11.")


def test_each_process_of_a_declared_name_needs_a_gpu():
    blank = Workload("process", "blur", "unknown", declared=True, declared_by="workloads", required=["compute"])
    workload = states.settle(blank, [seen(RUNTIME, use=on(9), parent=7), seen(RUNTIME, pid=11, parent=8)])
    assert (list(judged(workload)), workload.is_on_gpu) == (["workload_without_gpu"], False)


def test_a_planned_pocl_excuses_only_what_was_not_declared():
    sample = seen(POCL, launched=["blur"])
    assert judged(settled(sample, by=None), ["nvidia", "pocl"]) == {}
    assert judged(settled(sample), ["nvidia", "pocl"])["workload_on_cpu"].severity == "error"


def test_one_that_takes_its_gpu_on_demand_passes_at_rest_if_it_is_offered_one():
    def codes(sample, *lacks):
        case = Running(replace(settled(sample), on_demand=True), ["nvidia"], True, audited=True, lacks=lacks)
        return [(each.code, each.severity, each.cause) for each in judge_workload(case)]

    lack = Finding("intel", "", fix="Install it.", severity="error", code="video_driver_missing")
    assert codes(seen()) == []
    assert codes(seen(), lack) == [("workload_without_gpu", "error", "video_driver_missing")]
    assert codes(seen(cores=2)) == [("workload_without_gpu", "error", None)]
    assert codes(seen(POCL, launched=["blur"]))[0][0] == "workload_on_cpu"


def test_bystanders_and_desktops_raise_no_alarm():
    assert judged(settled(seen(POCL, RUNTIME, cores=4), by=None)) == {}
    assert judged(settled(seen(replace(IHD, stale=True), use=on(0, 5)), by=None)) == {}
    assert judged(settled(seen(), by="guard"))["workload_without_gpu"].severity == "info"


def test_a_program_that_chose_the_cpu_is_not_told_to_restart():
    finding = judged(settled(seen(POCL, RUNTIME, launched=["blur"])), ["nvidia", "pocl"])["workload_on_cpu"]
    assert (finding.provision, "ask for a GPU" in finding.fix) == (None, True)


def test_a_stale_service_is_not_restarted_into_a_host_that_has_no_runtime_for_it():
    cause = Finding("0000:01:00.0", "", fix="sudo reboot", severity="error", code="driver_mismatch", blocks="nvidia")
    finding = judged(settled(seen(replace(RUNTIME, stale=True), use=on(9))), seen=[cause])["workload_stale"]
    assert (finding.cause, finding.fix, finding.provision) == ("driver_mismatch", "sudo reboot", None)


SAMPLES = st.builds(
    lambda libraries, **more: seen(*libraries, **more),
    st.lists(st.sampled_from([POCL, RUNTIME, NVDEC, replace(POCL, stale=True), replace(RUNTIME, stale=True)])),
    use=st.sampled_from([None, DOUBT, on(), on(9)]),
    cores=st.sampled_from([0, 1]),
    launched=st.sampled_from([[], [], ["blur"]]),
    readable=st.booleans(),
)


@given(st.lists(SAMPLES, min_size=1, max_size=4))
def test_a_declared_workload_passes_only_if_all_was_seen_and_nothing_speaks_against_it(samples):
    workload = settled(*samples)
    if not judged(workload) and workload.state != "unknown":
        assert any(each.held for each in samples)
        assert all(each.process.readable and not each.process.launched for each in samples)
        assert not any(library.stale for each in samples for library in each.process.libraries)


def test_a_context_that_nvml_does_not_list_is_a_doubt():
    answer = nvidia.Answer([{"address": "0000:01:00.0", "pids": [4711], "samples": None}])
    assert list(answer.uses(seen(RUNTIME).process)) == []
    assert "container" in next(answer.uses(seen(RUNTIME, has_cuda_context=True).process)).doubt
    assert next(answer.uses(seen(RUNTIME, pid=4711).process)).load is None, "as under MIG"


def test_a_process_that_ends_or_whose_number_is_reused_is_left_out():
    own = scan.read(os.getpid(), ())
    assert list(sampling.watch([own], 0.001, 1)) == [own.pid]
    assert sampling.watch([replace(own, started=own.started - 1), replace(own, pid=1 << 23)], 0.001, 1) == {}
    assert scan.read(1 << 23, ()) is None
