"""When the guard lets a service start, and what the audit says of the same hosts."""

from dataclasses import replace
from datetime import date

import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.module_utils.facts.layout import describe
from ansible_collections.gpuhost.opencl.plugins.module_utils.guard import policy
from ansible_collections.gpuhost.opencl.plugins.module_utils.guard.decision import Circumstances, decide
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.guard import Guarded
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.need import Need
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.snapshot import (
    Failure,
    Listing,
    Machine,
    Node,
    Override,
)
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.video import Video
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.waiver import Waiver
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.workload import Declaration
from lab.planning import H100, HEALTHY, MadeUpHost, card, device

TODAY = date(2027, 3, 1)
RADEON, IRIS = card("amd", "744c", "amdgpu", 5), card("intel", "9a49", "i915", 2)
DEAD_SECOND = HEALTHY.fit(card("nvidia", "2330", None, 2))


def passes(host, *waivers, vendors="auto", strict=False, **need):
    return decide(host.facts(vendors), waivers, TODAY, strict, Circumstances(Need(["compute"], **need))).passed


def with_variable(host, name, value):
    return replace(host, overrides=[Override(name, value, for_one_client=True)])


@pytest.mark.parametrize(
    "spare",
    [
        card("nvidia", "2330", "vfio-pci", 2),
        card("amd", "744c", "vfio-pci", 2),
        card("nvidia", "128b", None, 2),
        card("nvidia", "104a", "nouveau", 2),
        card("amd", "68f9", "radeon", 2),
    ],
)
@pytest.mark.parametrize("vendors", ["auto", "nvidia"])
def test_a_gpu_that_was_never_meant_to_compute_is_only_noted(spare, vendors):
    facts = HEALTHY.fit(spare).facts(vendors)
    assert (facts.status, [each.code for each in facts.findings]) == ("ok", ["gpu_not_for_compute"])
    assert passes(HEALTHY.fit(spare), vendors=vendors, strict=True)


def test_one_of_two_cards_is_enough_unless_two_are_expected():
    assert (passes(DEAD_SECOND), DEAD_SECOND.facts().status) == (True, "error")
    assert not passes(DEAD_SECOND, gpus=2)
    assert not passes(MadeUpHost().fit(replace(H100, kernel_driver="vfio-pci")).pocl())


def test_another_makers_gpu_stands_in_unless_the_plan_or_the_service_wants_its_own():
    nodes = Machine(nodes=[Node("/dev/dri/renderD128", IRIS.pci_address)])
    intel = MadeUpHost(machine=nodes).fit(IRIS).runtime("intel", device(IRIS))
    only_intel_works = intel.fit(replace(H100, kernel_driver=None))
    assert passes(only_intel_works)
    assert not passes(only_intel_works, vendors="nvidia")
    assert not passes(only_intel_works, makers={"compute": ["nvidia"]})
    assert passes(intel, makers={"compute": ["nvidia"]})


def test_the_gpu_that_a_program_takes_first_must_compute():
    second = replace(H100, pci_address="0000:02:00.0")
    for states, expected in ((("failed", "passed"), False), (("passed", "failed"), True)):
        devices = [device(gpu, kernel=state) for gpu, state in zip((H100, second), states, strict=True)]
        host = MadeUpHost(machine=HEALTHY.machine).fit(H100, second).runtime("nvidia", *devices)
        assert passes(host) == expected


@pytest.mark.parametrize(("state", "expected"), [("unchecked", True), ("failed", False)])
def test_a_gpu_that_another_process_has_to_itself_is_not_missed(state, expected):
    second = replace(H100, pci_address="0000:02:00.0")
    devices = device(H100), device(second, kernel=state)
    facts = MadeUpHost(machine=HEALTHY.machine).fit(H100, second).runtime("nvidia", *devices).facts()
    assert decide(facts, [], TODAY, False, Circumstances(Need(["compute"], gpus=2))).passed == expected


def with_video(host, vendors="none", **fields):
    usual = Video(host.gpus[0].pci_address, **{"api": "vaapi", "decode": ["h264"], **fields})
    machine = replace(host.snapshot.machine, nodes=[Node("/dev/dri/renderD128", usual.pci_address, mode=0o666)])
    return describe(replace(host.snapshot, machine=machine, video=[usual], video_expected=["decode"]), [vendors])


@pytest.mark.parametrize("gpu", [IRIS, RADEON])
def test_a_host_with_no_opencl_is_judged_on_its_video(gpu):
    def said(facts, *stages, **more):
        return decide(facts, [], TODAY, False, Circumstances(Need(stages, **more))).lines

    host = MadeUpHost().fit(gpu)
    sound, bare = with_video(host), with_video(host, api=None, decode=[], fault="missing", error="no driver")
    assert (sound.status, sound.findings, sound.plan.vendors) == ("ok", [], [])
    assert said(sound, "decode") == said(sound) == [f"passed: the GPU at {gpu.pci_address}"]
    assert said(sound, "decode", decode=["hevc"])[0].startswith("expectation_unmet: No GPU can decode hevc.")
    assert said(sound, "decode", "encode")[-1].endswith("to encode on a GPU")
    assert [each.code for each in bare.findings] == ["video_driver_missing"]
    assert [line.partition(":")[0] for line in said(bare, "decode", "encode")] == ["video_driver_missing", "FAILED"]
    assert MadeUpHost().fit(replace(gpu, kernel_driver=None)).facts("none").findings[0].code == "driver_not_loaded"


def test_provisioning_a_host_with_no_opencl_installs_only_video_drivers():
    host = MadeUpHost().fit(IRIS).pocl()
    assert host.plan("none", "loader runtime purge", purge_vendors=["none"]).steps == []
    assert "intel-media-va-driver" in host.plan("none", video=True).installs


def test_the_cause_is_said_once_and_only_a_late_driver_is_waited_for():
    late = decide(MadeUpHost().fit(replace(H100, kernel_driver=None)).nvidia().facts(), [], TODAY, False)
    assert ([line.partition(":")[0] for line in late.lines], late.may_mend) == (["driver_not_loaded", "FAILED"], True)
    assert not decide(with_variable(HEALTHY, "OPENCV_OPENCL_DEVICE", "disabled").facts(), [], TODAY, False).may_mend


def test_a_service_that_computes_with_cuda_needs_no_opencl():
    for offered in ([H100.pci_address], []):
        facts = replace(HEALTHY, runtimes=(), icds=(), more={"cuda_gpus": offered}).facts("none")
        given = Circumstances(Need(["compute"], cuda=True))
        assert decide(facts, [], TODAY, False, given).passed == bool(offered)
        unknown = Circumstances(policy.Policy().need("new.service", means_opencl=False))
        assert decide(facts, [], TODAY, False, unknown).passed == bool(offered)


def test_the_stages_come_from_the_declaration_and_else_from_what_is_known():
    seen = Guarded("cam@.service", seen=Need(["decode"]), expected=Need(encode=["hevc"]))
    wishes = policy.Policy(workloads=[Declaration("unit", "cam@1*", ["compute"])], units=[seen])
    assert [wishes.need(f"{unit}.service", True).stages for unit in ("cam@1", "cam@2", "other")] == [
        ["compute"],
        ["decode", "encode"],
        ["compute"],
    ]
    assert wishes.need("other.service", False).stages == []
    assert wishes.need("other.service", True, ["encode"]).stages == ["encode"]


def test_no_fix_takes_a_working_card_back_to_an_old_cards_driver():
    finding = HEALTHY.fit(card("nvidia", "102d", None, 2)).facts().findings[0]
    assert (finding.code, finding.provision) == ("runtime_unsupported_gpu", None)
    assert "Take the card out, or waive this" in finding.fix


@pytest.mark.parametrize("graphics", [replace(IRIS, pci_address="0000:00:02.0"), card("amd", "164e", "amdgpu", 9)])
def test_a_processors_graphics_with_no_runtime_is_a_note_unless_it_is_named_or_alone(graphics):
    host = HEALTHY.fit(graphics)
    assert (passes(host), [(each.code, each.severity) for each in host.facts().findings]) == (
        True,
        [("gpu_not_for_compute", "info")],
    )
    assert host.facts(f"nvidia,{graphics.vendor}").status == MadeUpHost().fit(graphics).facts().status == "error"
    assert HEALTHY.fit(card("intel", "56a0", "i915", 3)).facts().status == "error", "an Arc was fitted for a purpose"


def test_a_card_counts_once_however_many_runtimes_offer_it():
    second = replace(RADEON, pci_address="0000:06:00.0")
    nameless = device(RADEON, pci_address=None)
    one = MadeUpHost().fit(RADEON).runtime("amd", device(RADEON))
    assert len(one.runtime("mesa", nameless, platform="Clover").facts().working_gpus) == 1
    assert len(one.fit(second).runtime("mesa", nameless, nameless, platform="Clover").facts().working_gpus) == 2
    assert len(MadeUpHost().runtime("mesa", nameless).runtime("mesa", nameless, name="b").facts().working_gpus) == 1
    assert not passes(one.fit(second).runtime("amd", device(RADEON), name="older"), gpus=2), (
        "two offers hide no dead card"
    )


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("OPENCV_OPENCL_DEVICE", ["", ":GPU:", "NVIDIA", ":dGPU:0", "::2330", ":CPU|GPU:GPU"], []),
        ("OPENCV_OPENCL_DEVICE", [], ["disabled", ":CPU:", "Portable", "nvidia", ":GPU:1", ":iGPU:", ":::", "::1"]),
        ("OPENCV_OPENCL_RUNTIME", ["", "/opt/libOpenCL.so"], ["disabled"]),
        ("PYOPENCL_CTX", ["", "0", "nvidia", "CUDA:0", "0:gpu"], ["portable", "1", "a", "intel", "0:7", "0:0:0"]),
        ("PYOPENCL_TEST", ["nvidia;portable", "0:0"], ["portable:cpu", "1"]),
    ],
)
def test_a_clients_variable_counts_only_where_it_keeps_the_client_off_the_gpu(name, good, bad):
    for value in [*good, *bad]:
        host = with_variable(HEALTHY.pocl(), name, value)
        codes = [(each.code, each.severity) for each in host.facts("auto,pocl").findings]
        assert codes == ([("environment_override", "error")] if value in bad else []), value
        assert passes(host, vendors="auto,pocl") == (value in good)


@pytest.mark.parametrize(("value", "status"), [("nvidia", "ok"), ("$CHOICE", "ok"), ("portable", "warning")])
def test_a_variable_that_only_other_sessions_have_is_judged_by_its_value(value, status):
    override = Override("PYOPENCL_CTX", None, ["/etc/environment:1"], written=[value], for_one_client=True)
    assert replace(HEALTHY, overrides=[override]).facts().status == status


def test_a_waiver_holds_for_its_subject_until_it_expires():
    assert passes(DEAD_SECOND, Waiver("expectation_unmet", "RMA", "gpus", "2027-03-01"), gpus=2)
    assert passes(DEAD_SECOND, Waiver("driver_not_loaded", "RMA"), strict=True), "a cause covers its symptom"
    assert not passes(DEAD_SECOND, Waiver("driver_not_loaded", "RMA", "0000:03:*"), strict=True)
    expired = decide(DEAD_SECOND.facts(), [Waiver("driver_not_loaded", "RMA", expires="2027-02-28")], TODAY, True)
    assert (expired.passed, expired.lines[-2]) == (False, "The waiver of driver_not_loaded expired on 2027-02-28.")
    assert not passes(MadeUpHost().fit(H100).nvidia(), Waiver("no_gpu_device", "nothing waives the last GPU"))


@pytest.mark.parametrize(
    ("signal", "limit", "named"), [(6, "LimitNPROC=4", "LimitNPROC=4"), (31, None, "SystemCallFilter")]
)
def test_a_crash_that_the_services_settings_explain_is_not_held_against_the_runtime(signal, limit, named):
    failure = Failure("crashed", f"the probe was killed by signal {signal} (its name)")
    crashed = replace(HEALTHY.runtimes[0], listing=Listing(failure=failure))
    decision = decide(replace(HEALTHY, runtimes=[crashed]).facts(), [], TODAY, False, Circumstances(limit=limit))
    assert (decision.passed, named in decision.lines[0]) == (False, True)
    assert "disabled" not in " ".join(decision.lines)


def test_waivers_are_stored_as_people_type_them():
    typed = {"code": " No_GPU_device", "reason": 'a "100%" \n reason', "expires": date(2027, 3, 1), "subject": None}
    stored = policy.Policy(waivers=[policy.waiver(typed)]).content()
    assert policy.parse(stored).waivers == [Waiver("no_gpu_device", 'a "100%" \n reason', "*", "2027-03-01")]
    for bad in ({"code": "x"}, {**typed, "expires": "March"}, {**typed, "subjcet": "0000:02:*"}):
        with pytest.raises(Refusal, match="waiver"):
            policy.waiver(bad)
    for content in (b"", b"[]", b'{"version": 2}'):
        with pytest.raises(Refusal, match="Install the guard again"):
            policy.parse(content)
