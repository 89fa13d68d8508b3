"""When the guard lets a service start, and what the audit says of the same hosts."""

from dataclasses import replace
from datetime import date

import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.module_utils.guard import policy
from ansible_collections.gpuhost.opencl.plugins.module_utils.guard.decision import decide
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.snapshot import Failure, Listing, Override
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.waiver import Waiver
from lab.planning import H100, HEALTHY, MadeUpHost, card, device

TODAY = date(2027, 3, 1)
RADEON, IRIS = card("amd", "744c", "amdgpu", 5), card("intel", "9a49", "i915", 2)
DEAD_SECOND = HEALTHY.fit(card("nvidia", "2330", None, 2))


def passes(host, *waivers, vendors="auto", strict=False):
    return decide(host.facts(vendors), waivers, TODAY, strict).passed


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


def test_a_gpu_that_should_compute_and_does_not_still_fails():
    assert not passes(DEAD_SECOND)
    assert not passes(MadeUpHost().fit(replace(H100, kernel_driver="vfio-pci")).pocl())
    only_intel_works = MadeUpHost().fit(IRIS, replace(H100, kernel_driver="vfio-pci")).runtime("intel", device(IRIS))
    assert not passes(only_intel_works, vendors="intel,nvidia")
    assert not passes(MadeUpHost().fit(H100, card("nvidia", "128b", "nvidia", 2)).nvidia())


def test_no_fix_takes_a_working_card_back_to_an_old_cards_driver():
    finding = HEALTHY.fit(card("nvidia", "102d", None, 2)).facts().findings[0]
    assert (finding.code, finding.provision) == ("runtime_unsupported_gpu", None)
    assert "Take the card out, or waive this" in finding.fix


def test_integrated_graphics_with_no_runtime_stop_no_service_unless_they_are_named():
    host = HEALTHY.fit(replace(IRIS, pci_address="0000:00:02.0"))
    assert passes(host)
    assert not passes(host, vendors="nvidia,intel")
    assert not passes(HEALTHY.fit(card("intel", "56a0", "i915", 3))), "an Arc was fitted for a purpose"


def test_a_card_counts_once_however_many_runtimes_offer_it():
    second = replace(RADEON, pci_address="0000:06:00.0")
    nameless = device(RADEON, pci_address=None)
    one = MadeUpHost().fit(RADEON).runtime("amd", device(RADEON))
    assert len(one.runtime("mesa", nameless, platform="Clover").facts().working_gpus) == 1
    assert len(one.fit(second).runtime("mesa", nameless, nameless, platform="Clover").facts().working_gpus) == 2
    assert len(MadeUpHost().runtime("mesa", nameless).runtime("mesa", nameless, name="b").facts().working_gpus) == 1
    assert not passes(one.fit(second).runtime("amd", device(RADEON), name="older")), "two offers hide no dead card"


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
    assert passes(DEAD_SECOND, Waiver("no_gpu_device", "RMA", "0000:02:*", "2027-03-01"))
    assert passes(DEAD_SECOND, Waiver("driver_not_loaded", "RMA"), strict=True), "a cause covers its symptom"
    assert not passes(DEAD_SECOND, Waiver("no_gpu_device", "RMA", "0000:03:*"))
    expired = decide(DEAD_SECOND.facts(), [Waiver("no_gpu_device", "RMA", expires="2027-02-28")], TODAY, False)
    assert (expired.passed, expired.lines[-2]) == (False, "The waiver of no_gpu_device expired on 2027-02-28.")
    assert not passes(MadeUpHost().fit(H100).nvidia(), Waiver("no_gpu_device", "nothing waives the last GPU"))


@pytest.mark.parametrize(
    ("signal", "limit", "named"), [(6, "LimitNPROC=4", "LimitNPROC=4"), (31, None, "SystemCallFilter")]
)
def test_a_crash_that_the_services_settings_explain_is_not_held_against_the_runtime(signal, limit, named):
    failure = Failure("crashed", f"the probe was killed by signal {signal} (its name)")
    crashed = replace(HEALTHY.runtimes[0], listing=Listing(failure=failure))
    decision = decide(replace(HEALTHY, runtimes=[crashed]).facts(), [], TODAY, False, limit)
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
