import datetime

from hypothesis import given
from hypothesis import strategies as st

from lab import fleet

TODAY = datetime.date.today()


def unmet(expect, **traits):
    findings = fleet.outcome(variables={"opencl_expect": expect}, **traits).findings
    return {finding.subject for finding in findings if finding.code == "expectation_unmet"}


def waived(pocl=True, **waiver):
    waivers = [{"code": "unplanned_runtime", "reason": "until March", **waiver}]
    outcome = fleet.outcome(variables={"opencl_waivers": waivers}, pocl=pocl)
    return outcome.status, {finding.code: finding.waived for finding in outcome.findings}


def test_expectations_as_people_type_them_are_met():
    typed = {
        "gpus": "2",
        "model": " l4",
        "min_driver_version": 580,
        "min_opencl_version": "3.0.0",
        "extensions": "CL_KHR_extension_1, cl_khr_extension_2",
    }
    assert unmet(typed) == set()


def test_each_expectation_can_fail():
    expect = {
        "gpus": 4,
        "model": "H100",
        "min_driver_version": "580.100",
        "min_opencl_version": 3.1,
        "extensions": ["cl_khr_fp16"],
    }
    assert unmet(expect) == set(expect)
    assert unmet({"model": "L4"}, uuids=()) == unmet({"gpus": 0}) == {"gpus"}


@given(st.sampled_from([None, "pocl", "po*"]), st.sampled_from([None, TODAY + datetime.timedelta(1)]))
def test_a_waived_finding_stays_and_no_longer_counts(subject, expires):
    assert waived(subject=subject, expires=expires) == ("ok", {"unplanned_runtime": "until March"})


def test_a_waiver_covers_only_its_subject():
    assert waived(subject="mesa") == ("error", {"unplanned_runtime": None, "waiver_unused": None})


def test_an_expired_waiver_covers_nothing_and_is_reported():
    yesterday = TODAY - datetime.timedelta(1)
    assert waived(expires=yesterday) == ("error", {"unplanned_runtime": None, "waiver_expired": None})
    assert waived(pocl=False, expires=yesterday) == ("warning", {"waiver_expired": None})


def test_a_waiver_that_matches_nothing_is_reported_and_fails_nothing():
    assert waived(pocl=False) == ("ok", {"waiver_unused": None})


def test_a_format_that_no_gpu_was_seen_to_handle_is_unmet():
    assert unmet({"decode": "h264", "encode": ["H.265"]}) == {"decode", "encode"}
