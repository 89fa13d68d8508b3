"""What provisioning mends in the vendors folder, and what it must leave."""

from dataclasses import replace

from ansible_collections.gpuhost.opencl.plugins.module_utils.child.identity import Account
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.snapshot import Machine, Node, Override
from lab.planning import CPU, H100, HEALTHY, LIB, VENDORS, MadeUpHost, card, device

RADEON, IRIS = card("amd", "744c", "amdgpu"), card("intel", "9a49", "i915", 2)
GONE = {"fault": "dangling", "detail": "names libsdk.so, which is not on the linker path"}


def repairs(host, vendors="auto"):
    return [said.replace(f"{VENDORS}/", "").partition(",")[0] for said in host.plan(vendors, "runtime").said]


def test_each_fault_gets_its_repair_and_writing_comes_first():
    host = MadeUpHost().fit(H100).runtime("nvidia", device(H100), registered=False)
    host = replace(host, machine=HEALTHY.machine).register("gone", "libsdk.so", **GONE)
    assert repairs(host) == ["write nvidia.icd", "set aside gone.icd"]
    twin = HEALTHY.register("twin", "libnvidia.so", library=f"{LIB}/libnvidia.so", vendor="nvidia")
    assert repairs(twin) == ["set aside twin.icd"]
    assert repairs(HEALTHY.configure(private={f"{VENDORS}/nvidia.icd"})) == ["let every account read nvidia.icd"]


def test_a_library_that_a_service_finds_by_itself_stays_registered():
    found = ["LD_LIBRARY_PATH of /etc/systemd/system/sdk.service leads to /opt/sdk/libsdk.so"]
    host = HEALTHY.register("sdk", "libsdk.so", **GONE, found_by=found)
    planned, facts = host.plan(parts="runtime"), host.facts()
    assert (planned.said, facts.status) == ([], "warning")
    assert "sdk.service" in planned.notes[0]
    assert "mv" not in facts.findings[0].fix.split()
    assert repairs(HEALTHY.register("sdk", "libsdk.so", fault="malformed", found_by=found)) == ["write sdk.icd"]


def test_a_new_registration_takes_no_other_runtimes_file():
    host = MadeUpHost().fit(IRIS).runtime("unknown", CPU, name="intel")
    host = host.runtime("intel", device(IRIS), name="igdrcl", registered=False)
    assert repairs(host, "intel") == ["write intel-2.icd"]
    assert f"{VENDORS}/intel-2.icd" in next(each.fix for each in host.facts().findings if each.code == "icd_missing")


def test_an_empty_platform_goes_unless_someone_may_get_a_device_from_it():
    host = HEALTHY.runtime("mesa", name="rusticl")
    assert repairs(host) == ["set aside rusticl.icd"]
    assert repairs(host.configure(rusticl_users=["/etc/systemd/system/blur.service"])) == []
    assert repairs(replace(HEALTHY.runtime("intel"), overrides=[Override("ZE_AFFINITY_MASK", "9")])) == []


def test_of_two_runtimes_for_one_card_the_better_stays():
    host = MadeUpHost().fit(RADEON).runtime("amd", device(RADEON))
    host = host.runtime("mesa", device(RADEON, pci_address=None), platform="Clover")
    assert repairs(host) == ["set aside mesa.icd"]


def test_an_account_joins_the_nodes_group_unless_that_is_a_way_to_root():
    def joined(group):
        node = Node("/dev/dri/renderD128", IRIS.pci_address, mode=0o660, gid=44, group=group)
        host = replace(MadeUpHost().fit(IRIS).runtime("intel", device(IRIS)), machine=Machine(nodes=[node]))
        return host.configure(accounts=[Account("blur", 1000, 1000, [1000], "/")]).plan(parts="runtime")

    assert joined("render").said == ["add blur to the group render, for /dev/dri/renderD128"]
    assert joined("docker").said == []
    assert "grants far more" in joined("docker").notes[0]


def test_rusticl_is_added_to_what_logins_have_and_no_other_line_is_shown():
    before = b"TOKEN=s3cret\nexport RUSTICL_ENABLE=iris\nLANG=C"
    host = MadeUpHost().fit(RADEON).runtime("mesa", name="Rusticl", platform="rusticl")
    step = host.configure(files={"/etc/environment": before}, rusticl_drivers=["iris"]).plan("mesa").steps[0]
    assert step.file.applied_to(before) == b"TOKEN=s3cret\nRUSTICL_ENABLE=iris,radeonsi\nLANG=C"
    assert "s3cret" not in f"{step} {step.diff()}"
