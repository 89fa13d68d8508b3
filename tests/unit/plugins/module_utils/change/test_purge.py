"""What the purge takes, and when it refuses."""

from dataclasses import replace

import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from lab.planning import CPU, H100, HEALTHY, VENDORS, Archive, MadeUpHost, card, device, package

BAN = "write /etc/apt/preferences.d/gpuhost-opencl-pocl, to keep PoCL from coming back"
PURGE = "purge pocl-opencl-icd, libpocl2"
WITHOUT_DEVICE = MadeUpHost().fit(H100).nvidia().pocl()


def test_pocl_goes_whole_and_is_kept_out():
    assert HEALTHY.pocl().plan().said == [PURGE, BAN]
    assert HEALTHY.pocl().plan("auto,pocl").said == []


def test_a_runtime_that_no_package_provides_gets_a_stand_in():
    host = MadeUpHost().fit(H100).runtime("nvidia", device(H100)).pocl()
    assert host.plan(parts="purge").said == [f"install an empty provider of opencl-icd; {PURGE}", BAN]


@pytest.mark.parametrize(
    ("archive", "named"), [(Archive(takes=("hashcat",)), "remove hashcat"), (Archive(brings={"x": "1"}), "install x")]
)
def test_a_purge_that_would_do_more_is_refused(archive, named):
    with pytest.raises(Refusal, match=f"would also {named}, so it was not done.*opencl_purge_method=unregister"):
        HEALTHY.pocl().plan(archive=archive)


def test_unregistering_keeps_the_packages_and_their_updates():
    assert HEALTHY.pocl().plan(purge_method="unregister").said == [
        f"set aside {VENDORS}/pocl.icd, to unregister an unplanned runtime"
    ]


def test_a_strangers_cpu_runtime_is_only_unregistered():
    host = HEALTHY.install(package("oneapi")).runtime("unknown", CPU, name="intelocl", owner="oneapi")
    assert host.plan().said == [f"set aside {VENDORS}/intelocl.icd, to unregister an unplanned runtime", BAN]


def test_other_gpu_runtimes_go_only_on_request_and_nvidias_package_never():
    iris = card("intel", "9a49", "i915", 2)
    host = HEALTHY.fit(iris).install(package("intel-opencl-icd", provides=["opencl-icd"]))
    host = host.runtime("intel", device(iris), owner="intel-opencl-icd")
    assert host.plan("nvidia", "purge").said == [BAN]
    assert host.plan("nvidia", "purge", purge_others=True).said == ["purge intel-opencl-icd", BAN]
    assert host.plan("intel", "purge", purge_others=True).said[0].startswith(f"set aside {VENDORS}/nvidia.icd")


def test_the_only_working_runtime_is_kept():
    with pytest.raises(Refusal, match="was kept, because no planned one"):
        WITHOUT_DEVICE.plan()
    assert PURGE in WITHOUT_DEVICE.plan(purge_require_device=False).said


@pytest.mark.parametrize("settings", [{}, {"purge_method": "unregister"}, {"purge_require_device": False}])
def test_a_runtime_that_a_running_service_depends_on_is_kept(settings):
    host = replace(HEALTHY.pocl(), stranded=("blur.service would get no GPU.",))
    with pytest.raises(Refusal, match=r"was kept.*blur\.service would get no GPU"):
        host.plan(**settings)
    assert "A real run keeps the runtime" in host.plan(dry_run=True, **settings).notes[0]


def test_check_mode_says_what_the_purge_depends_on():
    assert "a real run would stop there" in WITHOUT_DEVICE.plan(dry_run=True).notes[0]
    bare = MadeUpHost().fit(replace(H100, kernel_driver=None)).pocl().plan(dry_run=True)
    assert PURGE in bare.said, "the driver that is to come provides the runtime, so no stand-in is needed"
    assert "only if the steps before it give the host one" in bare.notes[-1]
    assert HEALTHY.pocl().plan(dry_run=True).notes == []


@pytest.mark.parametrize("dry_run", [True, False])
def test_the_purge_has_its_own_plan(dry_run):
    assert PURGE in HEALTHY.pocl().plan("nvidia,pocl", purge="nvidia", dry_run=dry_run).said
    assert HEALTHY.pocl().plan("nvidia", purge="nvidia,pocl", dry_run=dry_run).said == []
    with pytest.raises(Refusal, match="would install pocl, and the purge's plan would remove it again"):
        HEALTHY.plan("nvidia,pocl", purge="nvidia", dry_run=dry_run)


def test_unfinished_work_of_others_is_named_only_where_it_blocks():
    blocked = Archive(unfinished="another operation left mailer unfinished")
    assert MadeUpHost().fit(H100).runtime("nvidia", device(H100)).plan(parts="purge", archive=blocked).said == [BAN]
    with pytest.raises(Refusal, match=f"must {PURGE}, but another operation left mailer unfinished"):
        HEALTHY.pocl().plan(archive=blocked)
