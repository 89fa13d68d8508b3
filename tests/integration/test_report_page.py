"""The report in a real browser, and its metrics before the real promtool."""

import re

import pytest

from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.fleet import Fleet
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.host import HostOutcome
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.report import writing
from lab import browser, fleet, hardware, video
from lab.host import Host

pytestmark = pytest.mark.thorough

HOSTILE = '<img src=x onerror="document.title=1"> </template></script><!-- {{ 6 * 7 }} "a" \\ \n b&host=+%#'


@pytest.fixture(scope="module")
def desk():
    with Host(browser.IMAGE) as host, browser.chromium(host) as open_page:
        yield host, open_page


def written(folder, hosts):
    writing.write(Fleet.of("audit", hosts), folder)
    return folder / "report.html"


def shown(page):
    return page.locator("tbody > tr > th button").all_inner_texts()


def opened(page):
    return page.locator("tbody > tr > th button[aria-expanded=true]").all_inner_texts()


def settled(page, text):
    """The page follows its address a moment after that has changed."""
    page.locator("#shown", has_text=text).wait_for()
    return shown(page)


def copied(page, button):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    button.press("Enter")
    page.wait_for_function("button => button.dataset.result", arg=button.element_handle())
    return page.evaluate("navigator.clipboard.readText()")


def test_the_table_by_keyboard_and_on_a_phone(desk, tmp_path):
    host, open_page = desk
    timed_out = {"verdict": "inconclusive", "passed": False, "reason": "It ran too long."}
    odd = {"name": HOSTILE, "stray": HOSTILE, "proofs": {HOSTILE: timed_out}, "running": {HOSTILE: "on_cpu"}}
    path = written(tmp_path, [*fleet.outcomes(12), fleet.outcome(HOSTILE, peak=20, **odd), HostOutcome("late")])
    host.sh("promtool check metrics", stdin=(tmp_path / "report.prom").read_bytes())
    assert browser.validated(tmp_path)["counts"]["ok"] == 11

    page = open_page(path)
    assert len(shown(page)) == 14
    page.get_by_label("Filter").focus()
    page.keyboard.type("driver differs")
    assert shown(page) == ["gpu-00007"]
    page.go_back()
    assert len(settled(page, "14 of 14")) == 14
    page.get_by_role("combobox", name="Status").select_option("not_checked")
    assert shown(page) == ["late"]

    page.locator("#causes a", has_text="gpu-00003").press("Enter")
    page.locator(".details").wait_for()
    assert page.evaluate("document.activeElement.textContent") == "gpu-00003"
    assert page.locator(".details:visible svg polyline").count() == 4
    assert "Copies on NVIDIA L4 at 0000:01:00.0" in page.locator(".details:visible").inner_text()
    assert re.search(r"1080p-nv12\s+[\d.]+ ms\s+[\d.]+ ms\s+3.0 times", page.locator(".details:visible").inner_text())
    page.keyboard.press("Space")
    assert page.locator(".details:visible").count() == 0

    page.get_by_role("button", name="GB/s up").press("Enter")
    assert shown(page)[:2] == ["late", "gpu-00009"]
    page.keyboard.press("Enter")
    assert shown(page)[-1] == "late"

    page.locator("#workloads a").click()
    assert len(settled(page, "1 of 14")) == 1
    page.locator("th button", has_text="onerror").click()
    page.reload()
    assert "{{ 6 * 7 }}" in page.locator(".details:visible").inner_text()
    look = "badge => { const style = getComputedStyle(badge); return [style.color, style.borderStyle]; }"
    passed, unchecked = (page.locator(f".points .{kind}").first.evaluate(look) for kind in ("pass", "not_checked"))
    assert all(one != other for one, other in zip(passed, unchecked, strict=True))
    page.evaluate("text => { location.hash = new URLSearchParams({host: text + '!', q: text, show: text}); }", HOSTILE)
    page.locator("#notice", has_text="is not in this report").wait_for()
    assert (page.locator("img").count(), page.title()[:13]) == (0, "OpenCL report")

    narrow = open_page(path, width=360, scheme="dark")
    narrow.locator("th button", has_text="onerror").click()
    assert narrow.evaluate("document.documentElement.scrollWidth") <= 360
    assert min(each.bounding_box()["height"] for each in narrow.locator("button:visible").all()) >= 44
    assert narrow.get_by_text("570.86.15", exact=True).is_visible()
    assert narrow.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(17, 20, 24)"


def test_a_link_gives_exactly_the_hosts_that_need_a_fix_in_this_report_and_the_next(desk, tmp_path):
    open_page = desk[1]
    waiver = {"opencl_waivers": {"code": "unplanned_runtime", "reason": "a trial"}}
    others = [
        fleet.outcome("trial", pocl=True, variables=waiver),
        fleet.outcome("stray", stray="/v/unplanned_runtime.icd"),
    ]
    page = open_page(written(tmp_path, [*fleet.three_causes(300), *others]))
    needy = [f"gpu-{number:03d}" for number in range(2, 300, 10)]
    card = page.locator(".cause", has=page.locator("h3", has_text="unplanned_runtime"))
    card.get_by_text("and 18 more").press("Enter")
    assert settled(page, "30 of 302") == needy
    assert copied(page, card.get_by_text("Copy for --limit")).split(",") == needy
    assert copied(page, card.get_by_text("Copy the fix")) == card.locator("pre").inner_text()
    link = page.url.partition("#")[2]

    limit = page.get_by_text("Copy these for --limit")
    page.get_by_text("Show all hosts").click()
    settled(page, "302 of 302")
    page.get_by_label("Filter").fill("unplanned_runtime")
    assert copied(page, limit).split(",") == needy
    page.get_by_label("Filter").fill("no such thing")
    assert limit.is_disabled()
    page.locator("#index a", has_text="pcie_degraded").click()
    prose = page.locator(".cause:focus", has_text="Reseat the card")
    prose.wait_for()
    assert prose.get_by_text("Copy the fix").count() == 0

    page.get_by_text("1 host with a waived finding").click()
    assert settled(page, "1 of 302") == ["trial"]
    page.get_by_text("Show all hosts").click()
    assert len(settled(page, "302 of 302")) == 200
    page.get_by_text("Show 200 more").click()
    assert len(shown(page)) == 302

    later = written(tmp_path, [fleet.outcome("aaa", registered=False), *fleet.three_causes(300)[20:]])
    assert shown(open_page(later, address=link)) == needy[2:]
    assert opened(open_page(later, address="host=gpu-299")) == ["gpu-299"]


def test_a_service_that_is_off_the_gpu_in_several_ways_has_one_list(desk, tmp_path):
    states = {"a": "on_cpu", "b": "no_gpu", "c": "not_running", "d": "on_gpu"}
    hosts = [*(fleet.outcome(name, running={"blur": state}) for name, state in states.items()), fleet.outcome("e")]
    page = desk[1](written(tmp_path, hosts))
    page.locator("#workloads a", has_text="off the GPU").click()
    assert settled(page, "3 of 5") == ["a", "b", "c"]
    page.get_by_text("Show all hosts").click()
    settled(page, "5 of 5")
    page.get_by_label("Filter").fill("blur")
    assert shown(page) == ["a", "b", "c", "d"]


def test_the_page_of_a_real_run_with_a_waiver_a_baseline_and_a_video_chain(desk, boot):
    host = boot(video.IMAGE)
    hardware.unregister(host, "mesa", "rusticl", "pocl")
    hardware.fit(host, hardware.NVIDIA)
    hardware.install_runtime(host, hardware.NVIDIA)
    video.install_nvidia_libraries(host)
    video.make_clips(host)
    assert host.play("audit").code == 0
    host.sh(f"echo libpocl.so.2 >{hardware.VENDORS}/pocl.icd")
    command = (
        f"ffmpeg -hwaccel cuda -init_hw_device opencl=o:,device_type=gpu -filter_hw_device o -i {video.CLIPS['h264']}"
        " -vf format=yuv420p,hwupload,avgblur_opencl,hwdownload,format=yuv420p -f null -"
    )
    run = host.play(
        "prove",
        opencl_baseline=str(host.report),
        opencl_waivers=[{"code": "unplanned_runtime", "reason": HOSTILE.replace("{{ 6 * 7 }}", "")}],
        opencl_commands=[{"name": "blur", "cmd": command, "stages": "decode, compute", "profile": True}],
    )
    assert run.lines("    Stages: ") == ["decode falls_back, compute bound"], run.output

    page = desk[1](host.report / "report.html")
    for mark in ("changed since the baseline", "with a waived finding"):
        page.get_by_role("link", name=re.compile(f"1 host {mark}")).click()
        page.locator("#view", has_text=mark).wait_for()
        assert shown(page) == ["lab"]
    stages, way = (" ".join(text.split()) for text in page.locator(".way").all_inner_texts())
    assert re.fullmatch("decode .*falls_back nvdec, 10 frames → compute .*bound opencl", stages)
    assert re.fullmatch(r"decode 115.2 kB \S+ ms host 115.2 kB \S+ ms compute 115.2 kB \S+ ms host", way)
    assert (page.locator("img").count(), "Waived: <img src=x" in page.inner_text("body")) == (0, True)
