import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.observe import pci
from ansible_collections.gpuhost.opencl.plugins.module_utils.observe.diagnosis import experiments
from ansible_collections.gpuhost.opencl.plugins.module_utils.probe import folders

ROOT_PORT, AMD_PORT, PLX = ("8086", 16, 16), ("1002", 16, 16), ("10b5", 16, 16)


def link(tmp_path, *chain):
    """Of the last of these devices, each given as vendor, lanes and most lanes, and each below the one before."""
    folder = tmp_path / "pci0000:00"
    for number, (vendor, width, most) in enumerate(chain):
        folder /= f"0000:{number:02x}:00.0"
        folder.mkdir(parents=True)
        kind = "0x030000" if number == len(chain) - 1 else "0x060400"
        values = {"class": kind, "vendor": f"0x{vendor}", "current_link_width": width, "max_link_width": most}
        for name, value in values.items():
            (folder / name).write_text(f"{value}\n")
    (tmp_path / "bus").mkdir()
    (tmp_path / "bus" / folder.name).symlink_to(folder)
    (gpu,) = pci.gpus(str(tmp_path / "bus"))
    return gpu.link_width, gpu.max_link_width, gpu.link_at


@pytest.mark.parametrize(
    ("chain", "wanted"),
    [
        pytest.param([ROOT_PORT, ("10de", 8, 16)], (8, 16, None), id="a card in a narrow slot"),
        pytest.param([ROOT_PORT, AMD_PORT, AMD_PORT, AMD_PORT], (16, 16, "0000:01:00.0"), id="a healthy Radeon"),
        pytest.param([ROOT_PORT, ("1002", 1, 16), AMD_PORT, AMD_PORT], (1, 16, "0000:01:00.0"), id="a Radeon in x1"),
        pytest.param([ROOT_PORT, ("8086", 8, 8), *[("8086", 1, 1)] * 2], (8, 8, "0000:01:00.0"), id="an Arc"),
        pytest.param([ROOT_PORT, PLX, PLX, ("10de", 16, 16)], (16, 16, None), id="a server's switch"),
        pytest.param([ROOT_PORT, ("1b21", 4, 4), PLX, ("10de", 16, 16)], (4, 16, "0000:01:00.0"), id="a riser"),
        pytest.param([ROOT_PORT, *[("104c", 1, 1)] * 2, ("10de", 16, 16)], (16, 16, None), id="a virtual machine"),
    ],
)
def test_the_link_is_read_where_it_is_narrowest(tmp_path, chain, wanted):
    assert link(tmp_path, *chain) == wanted


@given(st.text())
def test_the_linkers_log_among_any_other_output(chatter):
    lines = ["find library=libthere.so.1 [0]; searching", "  trying file=/no/such", f"  trying file={__file__}"]
    lines += ["find library=libgone.so.4 [0]; searching", " search cache=/etc/ld.so.cache", "  trying file=/no/such"]
    search = experiments.parse_search("".join(f"{chatter}\n      59:\t{line}\n" for line in lines))
    assert (search.found, search.missed) == ({"libthere.so.1": __file__}, ["libgone.so.4"])


def test_a_probe_gets_a_folder_only_in_place_of_one_that_can_be_written(tmp_path):
    environment = {"HOME": str(tmp_path), "TMPDIR": f"{tmp_path}/absent", "POCL_CACHE_DIR": f"{__file__}/below"}
    assert folders.unwritable(environment) == {"temporary": f"{tmp_path}/absent", "cache": f"{__file__}/below"}
    given = folders.redirected(environment, "/scratch")
    assert (given["XDG_CACHE_HOME"], given.keys() & {"TMPDIR", "POCL_CACHE_DIR"}) == ("/scratch", set())
    assert folders.redirected(environment, "/scratch", ["temporary"])["TMPDIR"] == "/scratch"
