import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.observe.next_kernel import chosen, has_nvidia

OLD, NEW, CLOUD = KERNELS = ["6.8.0-99-generic", "6.11.0-9-generic", "6.8.0-1015-aws"]


@pytest.mark.parametrize(
    ("grub", "kernel"),
    [
        ({}, NEW),
        ({"GRUB_DEFAULT": "0", "saved_entry": OLD, "next_entry": ""}, NEW),
        ({"GRUB_DEFAULT": "saved"}, NEW),
        ({"GRUB_DEFAULT": "saved", "saved_entry": f"gnulinux-advanced-1f>gnulinux-{OLD}-advanced-1f"}, OLD),
        ({"GRUB_DEFAULT": f"Advanced options for Ubuntu>Ubuntu, with Linux {OLD}"}, OLD),
        ({"GRUB_DEFAULT": "0", "next_entry": f"1f-{OLD}"}, OLD),
        ({"GRUB_FLAVOUR_ORDER": "aws generic"}, CLOUD),
        ({"GRUB_DEFAULT": "1>2"}, None),
    ],
)
def test_which_kernel_boots(grub, kernel):
    assert chosen(KERNELS, grub) == kernel


@settings(derandomize=True)
@given(st.permutations(KERNELS), st.text(max_size=20))
def test_any_setting_gives_an_installed_kernel_or_none_whatever_their_order(kernels, entry):
    assert chosen(kernels, {"GRUB_DEFAULT": entry}) == chosen(KERNELS, {"GRUB_DEFAULT": entry}) in (*KERNELS, None)


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize(
    ("path", "counts"),
    [
        ("updates/dkms/nvidia.ko.zst", True),
        ("updates/dkms/nvidia-current.ko", True),
        ("extra/nvidia.ko.xz", True),
        ("kernel/nvidia-580/bits/nvidia.ko.sig", False),
        ("kernel/drivers/video/fbdev/nvidia/nvidiafb.ko", False),
        ("kernel/drivers/platform/x86/nvidia-wmi-ec-backlight.ko.zst", False),
    ],
)
def test_what_counts_as_the_module(tmp_path, path, counts, listed):
    (tmp_path / "modules.dep").write_text(f"kernel/a.ko:\n{path}: kernel/a.ko\n" * listed)
    assert not has_nvidia(str(tmp_path))
    (tmp_path / path).parent.mkdir(parents=True)
    (tmp_path / path).touch()
    assert has_nvidia(str(tmp_path)) == counts
