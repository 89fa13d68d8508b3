"""The timer's metrics of workloads."""

from ansible_collections.gpuhost.opencl.plugins.module_utils.guard import exported
from ansible_collections.gpuhost.opencl.plugins.module_utils.guard.decision import Decision
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.cpu import Cpu
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.facts import Facts
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.finding import Finding
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.workload import Load, Workload


def samples(*workloads, findings=()):
    text = exported.metrics(Facts("ok", [], [], [], workloads=workloads), Decision(True, findings, []), 0)
    return [line.removeprefix("opencl_workload_") for line in text.splitlines() if line.startswith("opencl_workload")]


def test_processes_of_one_name_are_on_the_gpu_only_if_all_are():
    good, slow, unseen = (Workload("process", "a", state) for state in ("on_gpu", "on_cpu", "unknown"))
    assert 'on_gpu{kind="process",name="a"} 1' in samples(good, good)
    assert 'on_gpu{kind="process",name="a"} 0' in samples(good, slow, unseen)
    assert not [line for line in samples(good, unseen) if line.startswith("on_gpu")]


def test_a_load_that_is_not_known_and_a_waived_finding_have_no_sample():
    name = 'a"\n'
    findings = [
        Finding(name, "", code=f"workload_{code}", waived=why) for code, why in (("stale", None), ("on_cpu", "ok"))
    ]
    lines = samples(Workload("unit", name, "on_gpu", load=Load(compute=40)), findings=findings)
    assert [line for line in lines if line.startswith(("load", "findings"))] == [
        r'load_percent{kind="unit",name="a\"\n",engine="compute"} 40',
        r'findings{kind="unit",name="a\"\n",code="workload_stale",severity=""} 1',
    ]


def test_the_cores_of_processes_of_one_name_add_up_by_stage():
    busy = Workload("process", "a", "on_cpu", cpu=Cpu(1.3, stages={"compute": 1.1, "driver": 0.1}, misplaced=1.1))
    assert [line for line in samples(busy, busy, busy, Workload("unit", "b", "unknown")) if "cores" in line] == [
        'cpu_cores{kind="process",name="a",stage="compute"} 3.3',
        'cpu_cores{kind="process",name="a",stage="driver"} 0.3',
        'cpu_cores{kind="process",name="a",stage="other"} 0.3',
        'misplaced_cpu_cores{kind="process",name="a"} 3.3',
    ]
