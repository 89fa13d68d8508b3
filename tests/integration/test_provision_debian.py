"""Debian's own vendor packages: installed, broken and repaired. They find no device, so there is no proof."""

from dataclasses import replace

import pytest

from lab import hardware, images
from lab.hardware import NVIDIA, VENDORS

pytestmark = pytest.mark.thorough


@pytest.mark.parametrize(
    ("image", "vendors", "cards"),
    [
        (images.BARE, ["intel", "nvidia"], {"1eb8": "nvidia-kernel-dkms", "102d": "nvidia-tesla-470-kernel-dkms"}),
        (images.BARE_13, ["amd", "nvidia"], {"1eb8": "nvidia-kernel-dkms"}),
    ],
    ids=["12", "13"],
)
def test_an_image_is_built_from_a_bare_host_broken_and_repaired(boot, image, vendors, cards):
    host = boot(image)
    plan = {"opencl_vendors": vendors, "opencl_verify": False}
    host.sh(f"{images.OPEN_NON_FREE}; apt-get install -y --no-install-recommends nvidia-libopencl1")
    run = host.play("provision", **plan)
    assert run.code == 0, run.output
    assert "Status: not verified" in run.summary
    assert "python3-apt" not in host.installed()

    host.sh(f"cd {VENDORS}; rm nvidia.icd; sed -i 's/$/\\r/' *.icd")
    assert len(host.converge(vendors, purge_require_device=False)["steps"]) == 2
    again = host.play("provision", **plan)
    assert (again.code, again.changed) == (0, 0), again.output
    facts = host.diagnose(vendors)
    assert [loader["kind"] for loader in facts["loaders"]] == ["ocl-icd"]
    assert [icd["vendor"] for icd in facts["icds"]] == vendors
    assert {each["code"] for each in facts["findings"]} == {"no_gpu_device"}

    # The kernel module is only simulated: this shows that the release has packages by these names.
    for device_id, module in cards.items():
        hardware.fit(host, replace(NVIDIA, device_id=device_id, driver=None))
        result = host.converge("nvidia", "runtime", dry_run=True)
        assert f"+ {module} " in str(result["diff"]), result


def test_check_mode_on_a_stock_host_fetches_the_lists_that_it_lacks_and_leaves_none(boot):
    host = boot(images.BARE)
    hardware.fit(host, replace(NVIDIA, device_id="1eb8", driver=None))
    before = host.fingerprint()
    dry = host.play(
        "provision",
        "--check",
        "--diff",
        opencl_vendors="intel,nvidia",
        opencl_runtime_nvidia_components=True,
        opencl_video=True,
    )
    assert dry.code == 0, dry.output
    for name in ("intel-opencl-icd", "nvidia-kernel-dkms", "linux-headers-amd64", "intel-media-va-driver"):
        assert f"+ {name} " in dry.output
    assert host.fingerprint() == before
